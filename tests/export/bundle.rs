//! What the jar and the Flux file hold.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;

use zip::ZipArchive;

use crate::support::Folder;

#[test]
fn only_what_is_named_is_packed_and_secrets_stay_in_the_jar() {
    let job = "
name: job
parameters: {password: null, input: null, table: table.csv}
spouts: [{id: lines, file: '${input}'}]
bolts:
  - id: 'a$${b}'
    from: lines
    grouping: {partial_key: line}
    set: {password: '${password}'}
    shell: {command: [python3, bolt.py, '--table=${table:path}'], env: {TOKEN: '${password}'}}
  - {id: out, from: lines, file: {path: /dev/null, append: true}}
";
    let files = ["jobs/bolt.py", "jobs/table.csv", "jobs/lib/util.py", "jobs/.env", "in.txt"];
    let folder = files.into_iter().fold(Folder::new(), |folder, name| folder.with(name, "a\n"));
    let folder = folder.with("jobs/job.yaml", job);
    let given = ["--set=password=hunter2", "--set=input=in.txt", "--include=jobs/lib"];
    let outcome = folder.eyewall(&[&["export", "storm", "jobs/job.yaml"], &given[..]].concat());

    let packed = ["in.txt", "jobs/bolt.py", "jobs/job.yaml", "jobs/lib/util.py", "jobs/table.csv"];
    let listed = outcome.lines().into_iter().filter_map(|line| line.strip_prefix("  "));
    let rest = ["the value of --set password", "the value of --set input", "/dev/null"];
    assert_eq!(Vec::from_iter(listed), [&packed[..], &rest].concat());

    let jar = File::open(folder.path("storm/topology.jar")).unwrap();
    assert_eq!(jar.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let jar = ZipArchive::new(jar).unwrap();
    let names = jar.file_names().map(|name| name.unwrap().into_owned());
    let files = names.filter_map(|name| Some(name.strip_prefix("resources/files")?.to_owned()));
    let whole = packed.map(|name| folder.path(name).canonicalize().unwrap().display().to_string());
    assert_eq!(Vec::from_iter(files), whole);

    let flux = folder.read("storm/flux.yaml");
    assert!(flux.contains(r#"["topology.max.spout.pending",2048]"#), "{flux}");
    assert!(!(flux + &outcome.out).contains("hunter2"));
    let graph = folder.eyewall(&["graph", "storm/flux.yaml"]);
    assert!(graph.out.contains("a${b}") && graph.out.contains("eyewall_key_0"), "{graph:?}");
}

#[test]
fn the_topology_file_is_never_replaced() {
    let job = "spouts: [{id: times, generator: {fields: {at: now}}}]";
    let folder = Folder::new().with("flux.yaml", job);
    folder.eyewall(&["export", "storm", "flux.yaml", "--out=."]).assert(1, "would replace");
    assert_eq!(folder.read("flux.yaml"), job);
}

#[test]
fn a_pattern_packs_only_what_it_would_read() {
    let folder = Folder::job("name: job\nspouts: [{id: lines, file: 'data/*'}]");
    let folder = folder.with("data/a", "a\n").with("data/.env", "b\n").with("data/old/c", "c\n");
    let outcome = folder.eyewall(&["export", "storm", "job.yaml"]);
    let listed = outcome.lines().into_iter().filter_map(|line| line.strip_prefix("  "));
    assert_eq!(Vec::from_iter(listed), ["data/a", "job.yaml"]);
}

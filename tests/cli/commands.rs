use std::fs::read_to_string;

use crate::examples::path_with_pystorm;
use crate::support::*;

#[test]
fn the_committed_schema_is_current() {
    let committed = read_to_string(repository("docs/topology.schema.json")).unwrap();
    let is_current = Folder::new().eyewall(&["schema"]).out == committed;
    assert!(is_current, "run `cargo run -- schema > docs/topology.schema.json`");
}

#[test]
fn the_starters_run() {
    for (language, cell) in [("yaml", "215.75"), ("python", "true")] {
        let folder = Folder::new();
        folder.eyewall(&["new", "my job", "--language", language]).assert(0, "");
        let mut command = folder.command(EYEWALL, &["run", "my job/topology.yaml"]);
        let outcome = finish(command.env("PATH", path_with_pystorm()), "");
        assert!(outcome.lines().iter().any(|line| line.contains(cell)), "{outcome:?}");
    }
}

#[test]
fn the_rust_starter_is_a_package_that_depends_on_this_one() {
    let folder = Folder::new();
    folder.eyewall(&["new", "lost", "--language=rust", "--library=."]).assert(2, "no Cargo.toml");
    folder.eyewall(&["new", "2 My \"job\"", "--language", "rust"]).assert(0, "");
    let args = ["metadata", "--no-deps", "--offline", "--manifest-path=2 My \"job\"/Cargo.toml"];
    let outcome = finish(&mut folder.command(env!("CARGO"), &args), "");
    let package = &json_lines(outcome.lines()[0])[0]["packages"][0];
    assert_eq!(package["dependencies"][0]["path"], env!("CARGO_MANIFEST_DIR"));
}

#[test]
fn new_never_overwrites() {
    let folder = Folder::new().with("orders.csv", "mine");
    folder.eyewall(&["new", "."]).assert(2, "orders.csv exists already");
    assert_eq!(folder.read("orders.csv"), "mine");
    assert!(!folder.path("topology.yaml").exists());
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Folder::new().eyewall(&["completions", shell]).out.contains("set-aside"));
    }
}

/// Those that begin with `name:` are whole files, for the `examples` folder.
#[test]
fn the_topologies_in_the_manual_have_no_faults() {
    let manual = read_to_string(repository("docs/topology-files.md")).unwrap();
    let blocks = manual.split("```yaml\n").filter_map(|rest| Some(rest.split_once("```")?.0));
    let files = Vec::from_iter(blocks.filter(|block| block.starts_with("name:")));
    assert!(!files.is_empty());
    for file in files {
        let folder = Folder::job(file);
        std::os::unix::fs::symlink(repository("examples/data"), folder.path("data")).unwrap();
        folder.run(&[]).assert(0, "");
    }
}

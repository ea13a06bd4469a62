//! Profiles, by name and from a file.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};

use eyewall::manifest::Profile;
use eyewall::prelude::*;

use crate::support::{EYEWALL, Folder, assert_faults, finish, json_lines, repository};

const JOB: &str = "
spouts:
  - {id: numbers, generator: {rows: 3, fields: {n: {sequence: {start: 1}}}}}
bolts:
  - {id: double, from: numbers, select: n * 2 AS n}
  - {id: print, from: double, stdout: csv}
";

/// The most roots that were ever on their way, of a spout that says three and a topology that says two.
fn most_pending(profiles: &[&str]) -> u64 {
    most_pending_from(3, profiles)
}

fn most_pending_from(own: usize, profiles: &[&str]) -> u64 {
    let mut topology = Topology::new("pending");
    topology.max_pending(2);
    let emit = |out: &mut SpoutEmitter| {
        out.reliable().emit((1,));
        Ok(if out.emitted() < 100 { Next::Ready } else { Next::Done })
    };
    topology.spout_fn("ones", emit).outputs(["n"]).max_pending(own).blocking();
    // A root that waits for its replay stays pending.
    let hour = Duration::from_secs(3_600);
    topology.replays(Backoff { limit: 1, first: hour, longest: hour });
    let refuse = |_: Tuple<'_>, out: &mut Emitter| {
        out.fail("not now");
        Ok(())
    };
    topology.bolt_fn("refuse", refuse).shuffle("ones");
    for text in profiles {
        Profile::parse("given", *text).unwrap().apply(&mut topology).unwrap();
    }
    let mut stepper = topology.stepper().unwrap();
    (0..200).for_each(|_| _ = stepper.step());
    stepper.metrics().counts("ones").emitted
}

fn faults(profile: &str) -> Vec<String> {
    let folder = Folder::job(JOB).with("fast.yaml", profile);
    let outcome = folder.eyewall(&["check", "job.yaml", "--profile", "fast.yaml"]);
    assert_eq!(outcome.code, 2, "{outcome:?}");
    outcome.err.lines().filter_map(|line| line.strip_prefix("fast.yaml:")).map(Into::into).collect()
}

#[test]
fn each_file_in_tuning_is_built_in_and_leaves_the_results_alone() {
    let files = std::fs::read_dir(repository("tuning")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let names =
        BTreeSet::from_iter(names.filter_map(|name| Some(name.strip_suffix(".yaml")?.to_owned())));
    assert_eq!(names, Profile::names().map(str::to_owned).collect());
    for name in names {
        assert_eq!(Folder::job(JOB).run(&["--profile", &name]).lines(), ["n", "2", "4", "6"]);
    }
}

#[test]
fn a_profile_overrides_the_topology_and_its_components() {
    assert_eq!(most_pending(&[]), 3);
    assert_eq!(most_pending(&["config: {max_pending: 5}"]), 5);
    assert_eq!(
        most_pending(&["components: {ones: {max_pending: 7}}\nconfig: {max_pending: 5}"]),
        7
    );
    assert_eq!(
        most_pending(&["components: {ones: {max_pending: 7}}", "config: {max_pending: 5}"]),
        5
    );
    assert_eq!(most_pending(&["blocking: {max_pending: 6}\nconfig: {max_pending: 5}"]), 6);
    let not_blocking = "components: {ones: {blocking: false}}";
    assert_eq!(most_pending(&[not_blocking, "blocking: {max_pending: 6}"]), 3);
    assert_eq!(most_pending(&["reset: true"]), 100);
    assert_eq!(most_pending(&["config: {max_pending: 5}\nreset: true"]), 5);
}

#[test]
fn a_profile_sets_parallelism_and_placement() {
    let mut topology = Topology::new("wide");
    topology.inlet("feed").outputs(["n"]);
    topology.bolt_fn("add", |_, _| Ok(())).parallelism(2).shuffle("feed");
    let profile = "config: {pinning: false}\ncomponents: {add: {parallelism: 3}}";
    Profile::parse("given", profile).unwrap().apply(&mut topology).unwrap();
    let metrics = topology.run().unwrap().metrics;
    assert_eq!(Vec::from_iter(metrics.tasks_of("add").map(|task| task.core)), [None; 3]);
}

#[test]
fn a_reset_repairs_a_file_that_asks_for_a_core_that_is_not_there() {
    let job = JOB.replace("select:", "on_cores: 1000, select:");
    let folder = Folder::job(&job).with("plain.yaml", "reset: true");
    folder.run(&[]).assert(1, "1000");
    assert_eq!(folder.run(&["--profile", "plain.yaml"]).lines().len(), 4);
}

#[test]
fn settings_that_could_change_results_are_refused_at_their_lines() {
    let profile = "\
config:
  tracking: false
  accept_replays: true
  batch_byte: 1KiB
  parallelism: 2
  ring_slots: many
components:
  double: {tick_every: 1s}
  print: {pinning: false}
name: fast
ring_slots: 4
";
    let expected = [
        (2, "only settings that affect speed, and `tracking` is not one"),
        (3, "`accept_replays` is not one"),
        (4, "did you mean `batch_bytes`?"),
        (5, "put it under `components`"),
        (6, "`ring_slots`"),
        (8, "`tick_every` is not one"),
        (9, "put it under `config`"),
        (10, "has no key `name`"),
        (11, "`ring_slots` is a setting; put it under `config`"),
    ];
    assert_faults(&faults(profile), &expected);
    assert_faults(&faults(JOB), &[(2, "this is a topology, and not a profile")]);
}

#[test]
fn what_does_not_fit_the_topology_is_reported_in_the_profile() {
    let profile =
        "config:\n  ring_slots: 3\ncomponents:\n  duble: {}\n  print:\n    parallelism: 0\n";
    let expected = [(2, "a power of two"), (4, "did you mean `double`?"), (6, "at least 1")];
    assert_faults(&faults(profile), &expected);
}

#[test]
fn an_unknown_name_gets_a_suggestion_and_a_missing_file_its_cause() {
    let folder = Folder::job(JOB);
    folder.run(&["--profile", "low_latency"]).assert(2, "did you mean `low-latency`?");
    folder.run(&["--profile", "quick"]).assert(2, "the choices are `low-latency`, `throughput`");
    folder.run(&["--profile", "quick.yaml"]).assert(2, "quick.yaml: cannot read it");
}

#[test]
fn no_sink_overwrites_the_profile() {
    let job = JOB.replace("stdout: csv", "file: fast.yaml");
    let folder = Folder::job(&job).with("fast.yaml", "reset: true");
    folder.run(&["--profile", "fast.yaml"]).assert(1, "it is also an input");
    assert_eq!(folder.read("fast.yaml"), "reset: true");
}

#[test]
fn a_submitted_topology_runs_with_its_profile() {
    let job = JOB.replace("rows: 3", "rate: 10");
    let folder = Folder::job(&job).with("wide.yaml", "components: {double: {parallelism: 3}}");
    let command = |line: &str| {
        let mut command = folder.command(EYEWALL, &Vec::from_iter(line.split(' ')));
        command.env("EYEWALL_HOME", folder.path("home"));
        command
    };
    let mut supervisor = command("serve --ui 0").spawn().unwrap();
    let mut log = BufReader::new(supervisor.stderr.take().unwrap()).lines();
    log.find(|line| line.as_ref().unwrap().contains("http://"));
    let calls = [
        "submit job.yaml --profile nowhere",
        "submit job.yaml --profile wide.yaml --json",
        "kill job",
    ];
    let [unknown, submitted, killed] = calls.map(|line| finish(&mut command(line), ""));
    supervisor.kill().and(supervisor.wait()).unwrap();

    unknown.assert(2, "there is no profile of this name");
    assert_eq!(json_lines(submitted.lines()[0])[0]["executors"], 5);
    killed.assert(0, "");
}

#[test]
fn only_an_entry_for_the_spout_ends_its_strict_order() {
    for profile in ["reset: true", "config: {max_pending: 5}", "blocking: {max_pending: 5}"] {
        assert_eq!(most_pending_from(1, &[profile]), 1, "{profile}");
    }
    assert_eq!(most_pending_from(1, &["components: {ones: {max_pending: 7}}"]), 7);
}

#[test]
fn a_reset_leaves_earlier_profiles_in_force() {
    let folder = Folder::job(JOB)
        .with("far.yaml", "components: {double: {on_cores: 1000}}")
        .with("plain.yaml", "reset: true");
    folder.run(&["--profile=far.yaml", "--profile=plain.yaml"]).assert(1, "core 1000");
}

#[test]
fn cores_may_be_written_as_ranges() {
    for cores in ["1000-1001", "'1000,1002-1003'", "[1000-1001, 1003]"] {
        let job = JOB.replace("select:", &format!("on_cores: {cores}, select:"));
        Folder::job(&job).run(&[]).assert(1, "core 1000");
        let folder = Folder::job(JOB).with("far.yaml", format!("config: {{cores: {cores}}}"));
        folder.run(&["--profile=far.yaml"]).assert(1, "core 100");
    }
    assert_faults(&faults("config: {cores: 3-1}"), &[(1, "as in `2-5,8`")]);
}

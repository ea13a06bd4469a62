use std::path::Path;
use std::process::{Command, Stdio};

use eyewall::prelude::*;
use tempfile::TempDir;

use crate::support::*;

/// Set for the copy of this program that plays the engine. It names the file for the process ids.
const PID_FILE: &str = "EYEWALL_TEST_PID_FILE";

/// Starts a child that has a child, and calls `then` with their process ids.
fn with_family(then: impl FnOnce(Vec<i64>)) {
    let Chain { topology, seen, dir: _dir } = Chain::new(1, bolt("Parent"));
    let _running = topology.start().unwrap();
    eventually(|| !seen.rows().is_empty());
    let Value::List(pids) = &seen.rows()[0][0] else { panic!("not a list") };
    then(pids.iter().map(int).collect());
}

/// A zombie is not alive, and nothing need reap orphans in a container.
fn is_alive(pid: &i64) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn no_child_outlives_its_run() {
    let mut family = Vec::new();
    with_family(|pids| {
        assert!(pids.iter().all(is_alive));
        family = pids;
    });
    eventually(|| !family.iter().any(is_alive));
}

#[test]
fn no_child_outlives_an_engine_that_is_killed() {
    if let Some(file) = std::env::var_os(PID_FILE) {
        return with_family(|pids| {
            std::fs::write(file, format!("{} {}\n", pids[0], pids[1])).unwrap();
            std::thread::sleep(Duration::from_secs(120));
        });
    }
    fetched("venv");
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("family");
    let mut engine = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "lifetime::no_child_outlives_an_engine_that_is_killed"])
        .env(PID_FILE, &file)
        .env("TMPDIR", dir.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let written = || std::fs::read_to_string(&file).unwrap_or_default();
    eventually(|| written().ends_with('\n'));
    let family = Vec::from_iter(written().split_whitespace().map(|pid| pid.parse().unwrap()));
    assert!(family.iter().all(is_alive) && has_pid_dir(dir.path()));
    engine.kill().unwrap();
    engine.wait().unwrap();
    eventually(|| !family.iter().any(is_alive));
    assert!(!has_pid_dir(dir.path()));
}

fn has_pid_dir(dir: &Path) -> bool {
    let mut names = dir.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.any(|name| name.to_string_lossy().starts_with("eyewall-pids-"))
}

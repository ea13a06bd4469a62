//! An exported topology on Apache Storm, against its local run.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::Child;
use std::time::{Duration, Instant};

use crate::support::{Folder, finish, json_lines, repository};

const TASKS: usize = 29;

struct Cluster(Child);

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Gives Storm's log, once every task has reached the end of its input.
fn run_on_storm(folder: &Folder) -> String {
    let storm = repository("target/storm");
    assert!(fs::exists(format!("{storm}/pom.xml")).unwrap(), "run tests/export/setup");
    let path = format!("{}:{storm}/*:.", folder.path("storm/topology.jar").display());
    let source = repository("tests/export/Cluster.java");
    let compile = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", &path, "-d", ".", &source];
    finish(&mut folder.command("javac", &compile), "").assert(0, "");

    let log = File::create(folder.path("storm.log")).unwrap();
    let temporary = format!("-Djava.io.tmpdir={}", folder.path("").display());
    let options = ["-XX:TieredStopAtLevel=1", "-Dlog4j2.level=INFO", &temporary, "-cp", &path];
    let mut java = folder.command("java", &options);
    java.args(["Cluster", "storm/flux.yaml"]).stdout(log.try_clone().unwrap()).stderr(log);
    let mut cluster = Cluster(java.spawn().unwrap());
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        let log =
            String::from_utf8_lossy(&fs::read(folder.path("storm.log")).unwrap()).into_owned();
        if log.matches("the input has ended").count() >= TASKS {
            return log;
        }
        assert!(cluster.0.try_wait().unwrap().is_none() && Instant::now() < deadline, "{log}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// The sorted lines of each file. Windows by the clock differ from run to run, but not in their sum.
fn results(folder: &Folder, out: &str) -> BTreeMap<String, Vec<String>> {
    let read = |name: String| {
        let text = folder.read(&format!("{out}/{name}"));
        let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
        if name == "moments.jsonl" {
            let totals = json_lines(&text).into_iter().map(|row| row["total"].as_i64().unwrap());
            lines = vec![totals.sum::<i64>().to_string()];
        }
        lines.sort();
        (name, lines)
    };
    let files = folder.path(out).read_dir().unwrap();
    files.map(|file| read(file.unwrap().file_name().into_string().unwrap())).collect()
}

#[test]
fn storm_gives_the_local_result() {
    let folder = Folder::new();
    let job = repository("tests/export/job/job.yaml");
    let [here, there] = ["here", "there"].map(|name| {
        fs::create_dir(folder.path(name)).unwrap();
        format!("--set=out={}", folder.path(name).display())
    });
    folder.eyewall(&["run", &job, &here]).assert(3, "set aside");
    folder.eyewall(&["export", "storm", &job, &there]).assert(0, "");
    let flux = folder.read("storm/flux.yaml");
    let components = flux.lines().filter_map(|line| line.strip_prefix("  - "));
    let tasks = components.filter_map(|line| json_lines(line)[0]["numTasks"].as_u64());
    assert_eq!(tasks.sum::<u64>(), TASKS as u64);

    let log = run_on_storm(&folder);
    let on_storm = results(&folder, "there");
    assert_eq!(on_storm, results(&folder, "here"));

    let sizes = Vec::from_iter(on_storm.iter().map(|(name, lines)| (&**name, lines.len())));
    let expected = [
        ("large.jsonl", 2),
        ("moments.jsonl", 1),
        ("oddities.jsonl", 3),
        ("other.jsonl", 6),
        ("outcomes.jsonl", 21),
        ("refused.jsonl", 1),
        ("stored.jsonl", 20),
        ("totals.jsonl", 44),
    ];
    assert_eq!(sizes, expected);
    assert_eq!(on_storm["moments.jsonl"], ["2001000"]);
    let (acks, fails) = on_storm["outcomes.jsonl"].split_at(20);
    assert!(acks.iter().all(|ack| ack.ends_with("true]")), "acked before it was stored: {acks:?}");
    assert_eq!(fails, [r#"["fail", 7, false]"#]);
    assert_eq!(log.matches("Shell Process Exception: set aside").count(), 2, "{log}");
    assert_eq!(log.matches("Shell Process Exception").count(), 2, "{log}");
}

//! Kills a real process at random moments. `KILLS=1000` asks for more than the usual number.

use std::fs;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const JOB: &str = "
parameters: {tasks: 1, rate: 40000}
config: {epoch_every: 15ms}
spouts:
  - id: readings
    file: {path: '*.in', format: csv, time: time, time_format: unix_ms, lag: 20ms, rate: '${rate}', types: {time: timestamp}}
    parallelism: 2
bolts:
  - {id: copy, from: readings, file: copy.csv, parallelism: '${tasks}'}
  - id: windows
    from: readings
    parallelism: ${tasks}
    window: {sliding: 900ms, every: 300ms, group_by: sensor, select: 'window_start, sensor, count(*), sum(value), last(value)'}
  - {id: write, from: windows, file: windows.jsonl}
";

fn prepared() -> Folder {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(6));
    folder.write("job.yaml", JOB);
    for name in ["a.in", "b.in", "c.in"] {
        let row =
            |n: i64| format!("{},s{},{}\n", n - random.i64(0..25), random.u8(..40), random.u16(..));
        folder.write(
            name,
            "time,sensor,value\n".to_owned() + &String::from_iter((100..8_000).map(row)),
        );
    }
    folder
}

fn results(folder: &Folder) -> (Vec<String>, Vec<String>, Vec<String>) {
    (folder.sorted("copy.csv"), folder.sorted("windows.jsonl"), folder.sorted("late.jsonl"))
}

/// Runs `call()` until it ends by itself, with `code`. Returns how often it was signalled.
fn run_through_signals(
    folder: &Folder,
    code: i32,
    signal: Signal,
    mut call: impl FnMut() -> String,
) -> usize {
    for signals in 0.. {
        let mut child = folder.command(&call()).stderr(Stdio::piped()).spawn().unwrap();
        // A busy machine takes longer to get anywhere.
        std::thread::sleep(ms(fastrand::u64(..120 + 5 * signals as u64)));
        let has_ended = child.try_wait().unwrap().is_some();
        if !has_ended {
            kill_process(Pid::from_child(&child), signal).unwrap();
        }
        let outcome = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&outcome.stderr);
        assert!(
            outcome.status.code().is_none_or(|found| found == code || found == 0 && !has_ended),
            "{said}"
        );
        if has_ended {
            return signals;
        }
    }
    unreachable!()
}

#[test]
fn killed_runs_give_what_an_undisturbed_one_gives() {
    let calm = prepared();
    calm.exits(3, "run job.yaml --set rate=none --set-aside late.jsonl");
    let expected = results(&calm);
    let wanted = std::env::var("KILLS").map_or(40, |kills| kills.parse().unwrap());
    let (mut kills, mut jobs) = (0, 0);
    while kills < wanted {
        let folder = prepared();
        let call = || {
            format!(
                "run job.yaml --state state --set-aside late.jsonl --set tasks={}",
                fastrand::u8(1..5)
            )
        };
        (kills, jobs) = (kills + run_through_signals(&folder, 3, Signal::KILL, call), jobs + 1);
        assert!(results(&folder) == expected, "job {jobs} differs, after {kills} kills in all");
    }
    println!("{kills} kills in {jobs} jobs, and each gave the undisturbed result");
}

#[test]
fn a_child_that_dies_rolls_the_job_back() {
    let folder = Folder::new();
    let job = "
config: {epoch_every: 20ms}
spouts: {id: a, generator: {rows: 200, rate: 1000, fields: {n: {sequence: {}}}}}
bolts:
  - {id: b, from: a, shell: {command: [python3, child.py]}, outputs: [n], stateless: true}
  - {id: c, from: b, file: {path: out, format: lines}}
";
    folder.write("job.yaml", job);
    folder.write("child.py", include_str!("child.py"));
    assert_says(&folder.exits(0, "run job.yaml --state state"), "1 rolled back");
    assert_eq!(folder.lines("out"), Vec::from_iter((0..200).map(|n| n.to_string())));
}

#[test]
fn sensor_days_writes_each_day_once_and_whole_through_stops() {
    let (folder, examples) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/examples"));
    fs::copy(format!("{examples}/sensor_days.yaml"), folder.path("job.yaml")).unwrap();
    fs::copy(format!("{examples}/data/sensor.csv"), folder.path("in.csv")).unwrap();
    folder.exits(0, "run job.yaml --set input=in.csv --set output=calm");
    let rate = folder.lines("in.csv").len() * 2;
    let call = || {
        format!("run job.yaml --set input=in.csv --set output=days --set rate={rate} --state state")
    };
    assert!(run_through_signals(&folder, 0, Signal::TERM, call) > 1);
    assert_eq!(folder.lines("days"), folder.lines("calm"));
}

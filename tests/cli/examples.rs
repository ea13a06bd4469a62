use std::collections::BTreeMap;
use std::process::Command;

use serde_json::json;

use crate::support::*;

fn example(folder: &Folder, name: &str, sets: &[&str]) -> Outcome {
    let file = repository(&format!("examples/{name}.yaml"));
    let sets = sets.iter().flat_map(|set| ["--set", set]);
    folder.eyewall(&Vec::from_iter(["run", &file].into_iter().chain(sets)))
}

fn log_line(second: u32, status: u32, bytes: &str) -> String {
    let time = format!("01/Mar/2024:09:{:02}:{:02} +0000", second / 60, second % 60);
    format!("192.0.2.1 - - [{time}] \"GET / HTTP/1.1\" {status} {bytes} \"-\" \"curl\"\n")
}

/// A `PATH` whose `python3` has pystorm.
pub fn path_with_pystorm() -> String {
    static SETUP: std::sync::Once = std::sync::Once::new();
    SETUP.call_once(|| {
        assert!(Command::new(repository("tests/multilang/setup")).status().unwrap().success());
    });
    format!("{}:{}", repository("target/multilang/venv/bin"), std::env::var("PATH").unwrap())
}

#[test]
fn access_log_is_in_time_order_and_the_same_at_any_parallelism() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut log, mut totals) = (String::new(), BTreeMap::<_, (u64, u64)>::new());
    for index in 0..3_000 {
        let (second, status) = (index + random.u32(..60), [200, 304, 404][random.usize(..3)]);
        let bytes = if status == 304 { 0 } else { random.u64(1..9_999) };
        log += &log_line(second, status, &if bytes == 0 { "-".into() } else { bytes.to_string() });
        let total = totals.entry((second / 10 * 10, status)).or_default();
        *total = (total.0 + 1, total.1 + bytes);
    }
    let expected = Vec::from_iter(totals.iter().map(|((start, status), (hits, bytes))| {
        let start = format!("2024-03-01T09:{:02}:{:02}Z", start / 60, start % 60);
        json!({"window_start": start, "status": status, "hits": hits, "bytes": bytes})
    }));
    let folder = Folder::new().with("my.log", log);
    for parallelism in ["parallelism=1", "parallelism=2", "parallelism=5"] {
        let outcome = example(&folder, "access_log", &["input=./my.log", parallelism]);
        assert_eq!((outcome.code, json_lines(&outcome.out)), (0, expected.clone()));
    }
}

#[test]
fn access_log_reports_a_cut_line_and_a_late_one() {
    let log = [log_line(100, 200, "1"), "192.0.2.1 - - [01/\n".into(), log_line(60, 200, "2")];
    let folder = Folder::new().with("my.log", log.concat());
    let outcome = example(&folder, "access_log", &["input=my.log", "lag=30s"]);
    outcome.assert(3, "read 3 records");
    outcome.assert(3, "1 set aside, 1 late");
    assert_eq!(["my.log:2:", "my.log:3:"].map(|at| outcome.err.matches(at).count()), [1, 1]);
    assert_eq!(json_lines(&outcome.out).len(), 1);
}

#[test]
fn sensor_days_takes_a_clock_that_steps_back() {
    let readings = "Value;Timestamp\r\n5;2024-03-01 23:30:00\r\n7.5;2024-03-02 00:20:00\r\n\
                    -1;2024-03-01 23:25:00\r\n";
    let folder = Folder::new().with("in.csv", readings);
    example(&folder, "sensor_days", &["input=in.csv", "output=days", "rate=1000"]).assert(0, "");
    let days = [
        json!({"window_start": "2024-03-01T00:00:00Z", "readings": 2, "min": -1.0, "max": 5.0}),
        json!({"window_start": "2024-03-02T00:00:00Z", "readings": 1, "min": 7.5, "max": 7.5}),
    ];
    assert_eq!(json_lines(&folder.read("days")), days);
}

#[test]
fn bundled_inputs_are_found_from_any_folder() {
    for (name, field, records) in [("access_log", "hits", 60), ("sensor_days", "readings", 32)] {
        let rows = json_lines(&example(&Folder::new(), name, &[]).out);
        assert_eq!(rows.iter().map(|row| row[field].as_u64().unwrap()).sum::<u64>(), records);
    }
}

fn cells(lines: Vec<&str>) -> Vec<String> {
    let rows = lines.into_iter().filter(|line| line.ends_with(|last: char| last.is_ascii_digit()));
    rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect()
}

#[test]
fn word_count_ranks_words() {
    let folder = Folder::new().with("text", "b a b\n\nc  b a\n");
    let outcome = example(&folder, "word_count", &["input=text", "top=2"]);
    assert_eq!(cells(outcome.lines()), ["b 3", "a 2"]);
}

#[test]
fn python_word_count_reads_a_path_from_the_working_directory() {
    let folder = Folder::new().with("text", "b a b\nc b a\n");
    let file = repository("examples/multilang/word_count.yaml");
    let mut command = folder.command(EYEWALL, &["run", &file, "--set=input=text", "--set=least=2"]);
    let outcome = finish(command.env("PATH", path_with_pystorm()), "");
    assert_eq!(cells(outcome.sorted()), ["a 2", "b 3"]);
}

/// `cargo test` builds the examples, unless it is given only some targets.
#[test]
fn a_program_with_its_own_parts_has_the_whole_command() {
    let program = std::path::Path::new(EYEWALL).with_file_name("examples/own_parts");
    let file = repository("examples/own_parts.yaml");
    let folder = Folder::job("spouts:\n- {id: a, range: {from: -1, too: 3}}");
    let call = |args: &[&str]| finish(&mut folder.command(&program, args), "");
    assert_eq!(call(&["run", &file, "--set", "to=12"]).lines(), ["2", "3", "5", "7", "11"]);
    call(&["check", "job.yaml"]).assert(2, "`from`: expected a whole number from 0 up, not `-1`");
    call(&["check", "job.yaml"]).assert(2, "`range` has no key `too`; did you mean `to`?");
    assert!(call(&["schema"]).out.contains("\"primes\""));
    assert!(call(&["completions", "bash"]).out.contains("own_parts"));
}

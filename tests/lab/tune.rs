//! `eyewall tune`. Which settings win depends on the machine, so no test says.

use std::collections::BTreeSet;
use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::OpenOptionsExt;

use serde_json::{Value, json};

use crate::support::{EYEWALL, Folder, Outcome, finish, json_lines, repository};

const NUMBERS: &str = "
spouts:
  - {id: numbers, generator: {rows: 2000, fields: {n: {sequence: {start: 1}}}}}
bolts:
  - {id: print, from: numbers, stdout: csv}
";

fn tune(folder: &Folder, options: &[&str]) -> Outcome {
    fs::create_dir_all(folder.path("tmp")).unwrap();
    let mut command =
        folder.command(EYEWALL, &[&["tune", "job.yaml", "--for=1s"], options].concat());
    finish(command.env("TMPDIR", folder.path("tmp")), "")
}

#[track_caller]
fn findings(folder: &Folder, options: &[&str]) -> Value {
    let outcome = tune(folder, &[options, &["--json"]].concat());
    assert_eq!(outcome.lines().len(), 1, "{outcome:?}");
    json_lines(&outcome.out).remove(0)
}

fn names(folder: &Folder, inner: &str) -> BTreeSet<String> {
    let files = fs::read_dir(folder.path(inner)).unwrap();
    files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

#[test]
#[cfg(all(feature = "kafka", feature = "rabbitmq", feature = "redis", feature = "sockets"))]
fn no_real_sink_source_or_state_is_touched() {
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (at, datagrams) = (tcp.local_addr().unwrap(), udp.local_addr().unwrap());
    let job = format!(
        "
spouts:
  - {{id: kafka, kafka: {{brokers: '{at}', topic: in, columns: [n: int]}}}}
  - {{id: keyed, kafka: {{brokers: '{at}', topic: in, columns: [n: int], metadata: key}}}}
  - {{id: rabbit, rabbitmq: {{url: 'amqp://{at}', queue: in, format: csv, columns: [n: int]}}}}
  - {{id: stream, redis_stream: {{url: 'redis://{at}', stream: in, pattern: '(?<n>.+)'}}}}
  - {{id: feed, tcp: {{connect: '{at}'}}}}
  - {{id: datagrams, udp: {{listen: '{datagrams}'}}}}
  - {{id: child, shell: [touch, spout-ran], outputs: [n]}}
  - {{id: tail, file: {{path: numbers.txt, follow: true, rate: 1}}}}
bolts:
  - {{id: replaced, from: kafka, file: kept.csv}}
  - {{id: added, from: [keyed, kafka.dead_letters], file: {{path: kept.jsonl, append: true}}}}
  - {{id: made, from: rabbit, file: new.jsonl}}
  - {{id: print, from: [stream, tail], stdout: jsonl}}
  - {{id: dash, from: child, file: '-'}}
  - {{id: to_kafka, from: keyed, kafka: {{brokers: '{at}', topic: out, key: key}}}}
  - {{id: to_rabbit, from: feed, rabbitmq: {{url: 'amqp://{at}', queue: out}}}}
  - {{id: to_redis, from: feed, reads: [line], redis: {{url: 'redis://{at}', command: [INCR, '{{line}}']}}}}
  - {{id: to_tcp, from: datagrams, tcp: '{at}'}}
  - {{id: to_udp, from: datagrams, udp: '{datagrams}'}}
  - {{id: script, from: kafka, shell: [touch, bolt-ran]}}
"
    );
    let folder = Folder::job(&job)
        .with("numbers.txt", lines(200, |n| n.to_string()))
        .with("rows.jsonl", lines(200, |n| json!({"n": n, "key": "k"}).to_string()))
        .with("kept.csv", "precious")
        .with("kept.jsonl", "precious")
        .with("state/catalogue", "precious");
    let mut before = names(&folder, "");
    let samples =
        [("kafka keyed child", "rows.jsonl"), ("rabbit stream feed datagrams", "numbers.txt")];
    let samples = samples
        .iter()
        .flat_map(|(ids, file)| ids.split(' ').map(move |id| format!("--sample={id}={file}")));
    let samples = Vec::from_iter(samples);
    let mut options = Vec::from_iter(samples.iter().map(String::as_str));
    options.extend(["--stub=script", "--out=out.yaml"]);
    for mode in [&[][..], &["--checkpoints", "--force"]] {
        let found = findings(&folder, &[&options, mode].concat());
        assert!(found["runs"][0]["tuples_per_second"]["min"].as_f64().unwrap() > 0.0);
    }

    before.extend(["out.yaml", "tmp"].map(String::from));
    assert_eq!(names(&folder, ""), before);
    assert_eq!((names(&folder, "tmp").len(), names(&folder, "state").len()), (0, 1));
    for file in ["kept.csv", "kept.jsonl", "state/catalogue"] {
        assert_eq!(folder.read(file), "precious");
    }
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0; 8]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[cfg(all(feature = "redis", feature = "sockets"))]
fn each_part_that_could_do_harm_is_refused_by_name_before_anything_runs() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let at = listener.local_addr().unwrap();
    let folder = Folder::job(&format!(
        "
spouts:
  - {{id: feed, tcp: {{connect: '{at}'}}}}
  - {{id: child, shell: [touch, ran], outputs: [line]}}
bolts:
  - {{id: find, from: feed, redis_lookup: {{url: 'redis://{at}', command: [GET, a], into: a}}}}
  - {{id: print, from: [find, child], stdout: jsonl}}
"
    ));
    let outcome = tune(&folder, &[]);
    outcome.assert(
        2,
        "job.yaml:3:16: `feed`: `tcp` would take real messages; give it `--sample feed=FILE`",
    );
    outcome
        .assert(2, "`child`: it is not known what `shell` reads and writes; give `--trust child`");
    outcome.assert(2, "or `--stub find` to replace it\n3 faults");
    let calls = [
        ("--trust=feed", "would take real messages"),
        ("--trust=print", "always replaced"),
        ("--trust=chlid", "did you mean `child`?"),
        ("--stub=child", "`--stub` is for bolts"),
        ("--sample=find=x", "`--sample` is for spouts"),
    ];
    for (option, message) in calls {
        tune(&folder, &[option]).assert(2, message);
    }
    tune(&folder, &["--stub=find", "--trust=find"]).assert(2, "has been given `--trust` already");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err() && !folder.path("ran").exists());
}

#[test]
fn a_child_runs_only_once_it_is_trusted() {
    let job = format!(
        "{NUMBERS}  - {{id: child, from: numbers, shell: [touch, ran], outputs: [n], restarts: 0}}\n"
    );
    let folder = Folder::job(&job.replace("print, from: numbers", "print, from: child"));
    tune(&folder, &["--stub=child"]).assert(2, "another bolt reads `child`");
    assert!(!folder.path("ran").exists());
    // It does not speak the protocol.
    tune(&folder, &["--trust=child"]).assert(1, "child");
    assert!(folder.path("ran").exists());
}

#[test]
fn nothing_is_taken_from_a_pipe() {
    let reader = |path| {
        format!("spouts: [{{id: in, file: '{path}'}}]\nbolts: [{{id: out, from: in, stdout: csv}}]")
    };
    let lookup = NUMBERS.replace("stdout: csv", "lookup: {path: 'pi*.csv', key: n}");
    let folder = Folder::new();
    rustix::fs::mkfifoat(rustix::fs::CWD, folder.path("pipe.csv"), 0o600.into()).unwrap();
    let mut options = fs::File::options();
    options.read(true).write(true).custom_flags(libc::O_NONBLOCK);
    let mut pipe = options.open(folder.path("pipe.csv")).unwrap();
    pipe.write_all(b"n\n1\n").unwrap();
    for job in [reader("pipe.csv"), reader("pi*.csv"), reader("-"), lookup] {
        fs::write(folder.path("job.yaml"), job).unwrap();
        tune(&folder, &[]).assert(2, "would read a pipe");
    }
    fs::write(folder.path("job.yaml"), NUMBERS).unwrap();
    tune(&folder, &["--sample=numbers=pipe.csv"]).assert(2, "save it to a file");
    assert_eq!(pipe.read(&mut [0; 8]).unwrap(), 4);
}

#[test]
fn the_badly_set_example_gives_the_same_results_with_its_profile() {
    let text = fs::read(repository("examples/data/opticks.txt")).unwrap();
    let job = fs::read_to_string(repository("examples/badly_set.yaml")).unwrap();
    let folder = Folder::job(&job).with("data/opticks.txt", &text[..150_000]);
    let found = findings(&folder, &["--out=fast.yaml", "--report=fast.html", "--plots=plots"]);
    assert_eq!(found["trials"][0]["change"], "the defaults");
    assert_eq!(
        [&found["runs"][0]["settings"], &found["runs"][1]["settings"]],
        ["file", "defaults"]
    );
    assert_eq!(found["improved"], found["best"] != "file");
    assert!(folder.read("fast.yaml").ends_with(found["profile"].as_str().unwrap()));
    assert_eq!(folder.read("fast.html").matches("<svg").count(), 2);
    assert_eq!(names(&folder, "plots").len(), 2);
    let (before, after) = (folder.run(&[]), folder.run(&["--profile=fast.yaml"]));
    assert!(before.sorted().len() > 1 && before.sorted() == after.sorted(), "{before:?} {after:?}");
}

#[test]
fn parallelism_stays_wherever_results_or_their_order_hang_on_it() {
    let job = "
spouts:
  - id: rows
    generator:
      time: at
      fields: {at: {time: {start: 2024-01-01, step: 10ms}}, key: {int: {min: 1, max: 9}}}
bolts:
  - {id: free, from: rows, select: '*'}
  - {id: keyed, from: free, window: {tumbling: 1s, group_by: key, select: 'key, count(*) AS n'}}
  - {id: total, from: keyed, window: {tumbling: 1m, select: sum(n) AS n}}
  - {id: last, from: total, filter: n > 0}
  - {id: print, from: last, stdout: csv}
  - {id: early, from: rows, filter: key > 1}
  - {id: batches, from: early, window: {tumbling: 9 tuples, processing_time: true, select: sum(key) AS n}}
";
    let order = "its one task keeps the order of tuples";
    let fixed = json!({
        "rows": "it is a source",
        "total": "its grouping fixes it",
        "last": order,
        "print": "it is a sink",
        "early": order,
        "batches": "it is a sink",
    });
    assert_eq!(findings(&Folder::job(job), &[])["fixed_parallelism"], fixed);
    let any_order = &findings(&Folder::job(job), &["--any-order"])["fixed_parallelism"];
    assert_eq!([&any_order["last"], &any_order["early"]], [&Value::Null, &json!(order)]);

    let unsteady = job.replace("{int: {min: 1, max: 9}}", "{int: {min: 1, max: 9}}, now: now")
        + "  - {id: clock, from: rows, file: clock.csv}\n";
    let unsteady = unsteady
        .replace("  - {id: last, from: total, filter: n > 0}\n", "")
        .replace("from: last", "from: total");
    let found = findings(&Folder::job(&unsteady), &[]);
    assert_eq!(found["fixed_parallelism"]["free"], "the output differs from run to run");
}

#[test]
fn a_latency_bound_is_met_or_missed_at_its_rate() {
    let folder = Folder::job(&format!("config: {{tracking: false}}{NUMBERS}"));
    let found = findings(&folder, &["--p99=1h", "--rate=50_000"]);
    assert_eq!(found["meets_bound"], true);
    assert!(found["runs"][0]["p99_ns"]["min"].as_f64().unwrap() > 0.0);
    // A schedule can only be fallen behind.
    assert!(found["runs"][0]["tuples_per_second"]["max"].as_f64().unwrap() < 51_000.0);

    let missed = tune(&folder, &["--p99=1ns", "--rate=50k", "--force"]);
    assert!(missed.code == 1 && missed.out.contains("miss the bound of 1.00 ns"), "{missed:?}");
    tune(&folder, &["--p99=1ms", "--rate=10", "--force"]).assert(2, "give `--for 2501s`");
    tune(&folder, &["--p99=1ms"]).assert(2, "--rate");
}

#[test]
fn a_sample_that_is_too_small_or_of_another_format_is_refused() {
    let job = "spouts: [{id: in, file: {path: in.log, format: combined_log}}]\nbolts: [{id: out, from: in, stdout: csv}]";
    let log = fs::read_to_string(repository("examples/data/access.log")).unwrap();
    let folder =
        Folder::job(job).with("in.log", log).with("other.txt", lines(500, |n| n.to_string()));
    tune(&folder, &[]).assert(2, "the sample is too small");
    tune(&folder, &["--sample=in=other.txt"]).assert(2, "other.txt");
    tune(&folder, &["--sample=in=missing.txt"]).assert(2, "missing.txt");
}

#[test]
fn no_file_is_replaced_unasked_and_none_but_a_profile_at_all() {
    let folder =
        Folder::job(NUMBERS).with("job.profile.yaml", "reset: true").with("notes.html", "mine");
    let calls: [(&[&str], _); 6] = [
        (&[], "job.profile.yaml exists; give `--force`"),
        (&["--force", "--out=job.yaml"], "job.yaml exists and is not a profile"),
        (&["--force", "--profile=./job.profile.yaml"], "goes on top of that one"),
        (&["--force", "--report=notes.html"], "not from an earlier report"),
        (&["--out=nowhere/fast.yaml"], "cannot write nowhere/fast.yaml"),
        (&["--out=same", "--report=same"], "cannot be the same file"),
    ];
    for (options, message) in calls {
        tune(&folder, options).assert(2, message);
    }
    assert_eq!(
        ["job.yaml", "job.profile.yaml", "notes.html"].map(|file| folder.read(file)),
        [NUMBERS, "reset: true", "mine"]
    );

    let outcome = tune(&folder, &["--force", "--out=job.profile.yaml"]);
    assert!(
        outcome.lines()[0].starts_with("SETTINGS")
            && outcome.out.contains("Wrote job.profile.yaml")
    );
    assert!(folder.read("job.profile.yaml").starts_with("# From `eyewall tune`"));
}

#[test]
fn a_flux_file_is_refused() {
    let flux = repository("examples/flux/clicks.yaml");
    Folder::new().eyewall(&["tune", &flux]).assert(2, "only a topology file can be tuned");
}

#[test]
fn the_order_of_each_key_is_kept_through_a_bolt_with_several_tasks() {
    let job = NUMBERS.replace("print, from: numbers", "print, from: keyed")
        + "  - {id: early, from: numbers, select: 'n, n % 4 AS k'}
  - {id: keyed, from: early, parallelism: 2, grouping: {fields: k}, select: 'k, n'}\n";
    let early = |job: &str| findings(&Folder::job(job), &[])["fixed_parallelism"]["early"].take();
    assert_eq!(early(&job), "its one task keeps the order of tuples");
    assert_eq!(early(&job.replace("{fields: k}", "shuffle")), Value::Null);
}

#[test]
fn strict_order_is_left_alone() {
    let job = NUMBERS.replace("generator:", "max_pending: 1, generator:");
    let found = findings(&Folder::job(&job), &[]);
    assert!(!found["trials"].to_string().contains("max_pending"), "{found}");
    assert!(found["notes"].to_string().contains("only `--any-order` raises it"));
}

#[test]
fn a_plot_of_the_users_is_refused_before_the_search() {
    let folder = Folder::job(NUMBERS).with("plots/tune-search.svg", "mine");
    tune(&folder, &["--plots=plots"]).assert(2, "tune-search.svg exists");
}

use std::fs::{File, read_to_string};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::Path;

use eyewall::Report;
use eyewall::prelude::*;
use eyewall::tuple::Map;

use crate::support::*;

fn topology(sink: Sink, names: &[&str], rows: Vec<Vec<Value>>, tasks: usize) -> Topology {
    let mut topology = Topology::new("write");
    topology.spout("rows", move || IterSpout::new(rows.clone())).outputs(names.to_vec());
    topology.operator("sink", sink).parallelism(tasks).shuffle("rows");
    topology
}

fn write(sink: Sink, names: &[&str], rows: Vec<Vec<Value>>) -> Result<Report, RunError> {
    topology(sink, names, rows, 1).run()
}

fn written(output: Output, names: &[&str], rows: Vec<Vec<Value>>) -> String {
    let folder = Folder::new();
    let mut simulation = eyewall::testing::Simulation::new(
        topology(Sink::file(folder.path("out")).format(output), names, rows, 1),
        0,
    )
    .unwrap();
    simulation.finish().unwrap();
    read_to_string(folder.path("out")).unwrap()
}

fn numbers(count: i64) -> Vec<Vec<Value>> {
    (0..count).map(|n| values![n, "x".repeat(n as usize % 90)]).collect()
}

fn io_error(error: RunError) -> ErrorKind {
    let RunError::Failed { cause, .. } = error else { panic!("{error}") };
    cause.chain().find_map(|error| error.downcast_ref::<io::Error>()).unwrap().kind()
}

#[test]
fn each_kind_of_value_has_its_form() {
    let names = ["n", "x", "nan", "d", "t", "s\"", "none", "m"];
    let (at, map) = (time("2024-01-31T15:05:00.25+01:00"), Map::from_iter([("k", values![true])]));
    let rows =
        || vec![values![-1, 0.1, f64::NAN, Decimal::new(150, 2), at, "a,\n", NULL, map.clone()]];
    assert_eq!(
        written(Output::Jsonl, &names, rows()).trim_end(),
        r#"{"n":-1,"x":0.1,"nan":null,"d":1.50,"t":"2024-01-31T14:05:00.25Z","s\"":"a,\n","none":null,"m":{"k":[true]}}"#
    );
    assert_eq!(
        written(Output::Csv, &names, rows()),
        "n,x,nan,d,t,\"s\"\"\",none,m\n-1,0.1,NaN,1.50,2024-01-31T14:05:00.25Z,\"a,\n\",,\"{\"\"k\"\":[true]}\"\n"
    );
    assert_eq!(written(Output::Lines, &["a", "b"], vec![values![1, "=x"]]), "1\t=x\n");
    assert_eq!(written(Output::Csv, &["a"], vec![]), "a\n");
}

#[test]
fn text_stays_text_in_a_spreadsheet() {
    let cells = values!["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t1", "a;=1", "-2.5", -3, NULL];
    let found = written(Output::Csv, &["=h"], cells.into_iter().map(|cell| vec![cell]).collect());
    let expected = "'=h '=1+1 '+1 '-1+1 '@SUM(A1) \"' =1\" \"'\t1\" \"a;=1\" -2.5 -3 \"\" ";
    assert_eq!(found.replace('\n', " "), expected);
}

#[test]
fn a_table_lines_up_and_cannot_drive_a_terminal() {
    let rows = vec![values!["東京", 5, "\x1b[2J\u{9b}\u{202e}\n"], values!["Oslo x", 1200, NULL]];
    let expected =
        "city       n  note\n東京       5  \\u{1b}[2J\\u{9b}\\u{202e}\\n\nOslo x  1200\n";
    assert_eq!(written(Output::Table, &["city", "n", "note"], rows), expected);
}

#[test]
fn parallel_tasks_write_one_header_and_whole_lines() {
    let folder = Folder::new();
    topology(Sink::file(folder.path("out.CSV")), &["n", "s"], numbers(40_000), 3).run().unwrap();
    let text = read_to_string(folder.path("out.CSV")).unwrap();
    let mut lines: Vec<_> = text.strip_prefix("n,s\n").unwrap().lines().collect();
    let mut expected: Vec<_> =
        numbers(40_000).iter().map(|row| format!("{},{}", row[0], row[1])).collect();
    lines.sort();
    expected.sort();
    assert!(lines == expected);
}

#[test]
fn a_line_is_in_the_file_when_its_tuple_is_acked() {
    struct Watcher(std::path::PathBuf, u64, u64);

    impl Spout for Watcher {
        fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
            if self.1 == self.2 && self.1 < 5 {
                self.1 += 1;
                out.id(self.1).emit((self.1,));
            }
            Ok(if self.2 == 5 { Next::Done } else { Next::Wait })
        }

        fn ack(&mut self, id: u64) {
            assert!(read_to_string(&self.0).unwrap().ends_with(&format!("{{\"n\":{id}}}\n")));
            self.2 = id;
        }
    }

    let folder = Folder::new();
    let (path, mut topology) = (folder.path("out"), Topology::new("prompt"));
    topology.operator("sink", Sink::file(&path)).shuffle("watcher");
    topology.spout("watcher", move || Watcher(path.clone(), 0, 0)).outputs(["n"]);
    assert_eq!(topology.run().unwrap().metrics.counts("sink").executed, 5);
}

#[test]
fn a_file_is_replaced_only_by_a_run_that_starts() {
    let folder = Folder::new();
    let path = folder.write("out", "precious\n");
    let copy = |from: &Path, sinks: &[&str]| {
        let (from, mut topology) = (from.to_owned(), Topology::new("copy"));
        for sink in sinks {
            topology.operator(sink, Sink::file(&path)).shuffle("lines");
        }
        topology.spout("lines", move || FileSpout::lines(&from));
        topology
    };
    let empty = folder.write("empty", "");
    copy(&empty, &["sink"]).check().unwrap();
    assert!(copy(&folder.path("missing"), &["sink"]).run().is_err());
    std::fs::hard_link(&path, folder.path("alias")).unwrap();
    for sink in ["a_sink", "sink"] {
        assert_mentions(
            copy(&folder.path("alias"), &[sink]).run().unwrap_err(),
            &["it is also an"],
        );
    }
    assert_mentions(copy(&empty, &["a", "b"]).run().unwrap_err(), &["another sink"]);
    assert_eq!(read_to_string(&path).unwrap(), "precious\n");
    copy(&empty, &["sink"]).run().unwrap();
    assert_eq!(read_to_string(&path).unwrap(), "");
}

#[test]
fn appending_keeps_one_header_and_refuses_another() {
    let folder = Folder::new();
    let path = folder.write("out.csv", "n,s\n9,cut");
    let sink = || Sink::file(&path).append(true);
    write(sink(), &["n", "s"], numbers(2)).unwrap();
    assert_mentions(write(sink(), &["n"], vec![]).unwrap_err(), &["header is not `n`"]);
    assert_eq!(read_to_string(&path).unwrap(), "n,s\n9,cut\n0,\n1,x\n");
}

#[test]
fn inputs_with_different_fields_suit_json_and_not_csv() {
    let folder = Folder::new();
    let both = |name| {
        let mut topology = Topology::new("both");
        topology.spout("a", || IterSpout::new([(1,)])).outputs(["a"]);
        topology.spout("b", || IterSpout::new([(2,)])).outputs(["b"]);
        topology.operator("sink", Sink::file(folder.path(name))).shuffle("a").shuffle("b");
        topology.run()
    };
    assert_mentions(both("out.csv").unwrap_err(), &["differ in their fields"]);
    both("out").unwrap();
    assert_mentions(read_to_string(folder.path("out")).unwrap(), &["{\"a\":1}\n", "{\"b\":2}\n"]);
}

#[test]
fn a_full_disk_fails_the_run() {
    let error = write(Sink::file("/dev/full"), &["n", "s"], numbers(5_000)).unwrap_err();
    assert_mentions(&error, &["cannot write to /dev/full"]);
    assert_eq!(io_error(error), ErrorKind::StorageFull);
}

#[test]
fn a_closed_pipe_fails_the_run_as_a_broken_pipe() {
    let folder = Folder::new();
    let path = folder.pipe("out");
    let sink = Sink::file(&path);
    let reader = std::thread::spawn(|| BufReader::new(File::open(path).unwrap()).lines().next());
    let error = write(sink, &["n", "s"], numbers(20_000)).unwrap_err();
    assert_eq!(reader.join().unwrap().unwrap().unwrap(), r#"{"n":0,"s":""}"#);
    assert_eq!(io_error(error), ErrorKind::BrokenPipe);
}

#[test]
fn a_reader_that_pauses_causes_no_replay() {
    let folder = Folder::new();
    let path = folder.pipe("out");
    let mut topology = topology(Sink::file(&path), &["n", "s"], numbers(20_000), 2);
    topology.message_timeout(Duration::from_secs(1));
    let reader = std::thread::spawn(|| {
        let pipe = File::open(path).unwrap();
        std::thread::sleep(Duration::from_millis(2_500));
        BufReader::new(pipe).lines().count()
    });
    topology.run().unwrap();
    assert_eq!(reader.join().unwrap(), 20_000);
}

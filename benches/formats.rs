//! Each format in and out through a topology on one thread, beside its library alone.
//!
//! `cargo bench --bench formats`

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use eyewall::prelude::*;
use serde::{Deserialize, Serialize};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROWS: i64 = 500_000;
const NAMES: [&str; 4] = ["id", "symbol", "price", "size"];
const PATTERN: &str = r"^(?<id>\d+),(?<symbol>\w+),(?<price>[\d.]+),(?<size>\d+)$";
const LOG_PATTERN: &str =
    r#"^(\S+) (\S+) (\S+) \[([^\]]+)\] "(\S+) (\S+) (\S+)" (\d+) (\d+|-) "([^"]*)" "([^"]*)"$"#;

#[derive(Serialize, Deserialize)]
struct Trade<'a> {
    id: i64,
    symbol: &'a str,
    price: f64,
    size: i64,
}

fn trades() -> impl Iterator<Item = Trade<'static>> + Send {
    (0..ROWS).map(|id| Trade {
        id,
        symbol: ["ACME", "INITECH", "OX"][id as usize % 3],
        price: (id * 7_919 % 100_000) as f64 / 100.0,
        size: id * 31 % 5_000,
    })
}

fn write_csv(path: &Path) {
    let mut writer = csv::Writer::from_path(path).unwrap();
    trades().for_each(|trade| writer.serialize(trade).unwrap());
}

fn write_lines(path: &Path, line: impl Fn(&mut BufWriter<File>, Trade<'_>)) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    for trade in trades() {
        line(&mut file, trade);
        file.write_all(b"\n").unwrap();
    }
}

fn write_json(path: &Path) {
    write_lines(path, |file, trade| serde_json::to_writer(file, &trade).unwrap());
}

fn write_log(path: &Path) {
    write_lines(path, |file, Trade { id, symbol, size, .. }| {
        let time = format!("17/May/2015:10:{:02}:{:02} +0000", id / 60 % 60, id % 60);
        let request = format!("GET /quotes/{symbol}/{id}.html HTTP/1.1");
        let agent = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";
        write!(file, r#"192.0.2.7 - - [{time}] "{request}" 200 {size} "-" "{agent}""#).unwrap();
    });
}

fn each_line(path: &Path, mut take: impl FnMut(&str)) {
    let (mut file, mut line) = (BufReader::new(File::open(path).unwrap()), String::new());
    while file.read_line(&mut line).unwrap() > 0 {
        take(line.trim_end());
        line.clear();
    }
}

fn read_lines(path: &Path) {
    each_line(path, |line| _ = black_box(line));
}

fn read_csv(path: &Path) {
    let (mut reader, mut record) = (csv::Reader::from_path(path).unwrap(), Default::default());
    while reader.read_record(&mut record).unwrap() {
        black_box(record.deserialize::<Trade<'_>>(None).unwrap());
    }
}

fn read_json(path: &Path) {
    each_line(path, |line| _ = black_box(serde_json::from_str::<Trade<'_>>(line).unwrap()));
}

/// This only finds the groups, and converts none.
fn read_matches(path: &Path, pattern: &str) {
    let regex = regex::Regex::new(pattern).unwrap();
    let mut found = regex.capture_locations();
    each_line(path, |line| _ = black_box(regex.captures_read(&mut found, line).unwrap()));
}

/// Runs it to its end on this thread, with every tuple tracked.
fn run(topology: Topology) {
    let report = topology.stepper().unwrap().finish().unwrap();
    assert_eq!(report.metrics.counts("out").executed, ROWS as u64);
}

fn reading(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let [csv, json, log, plain] = ["csv", "json", "log", "plain"].map(|n| folder.path().join(n));
    write_csv(&csv);
    write_json(&json);
    write_log(&log);
    write_lines(&plain, |file, Trade { id, symbol, price, size }| {
        write!(file, "{id},{symbol},{price},{size}").unwrap();
    });
    let cases: [(_, _, _, _, fn(&Path)); 5] = [
        ("lines", &log, Format::lines(), "std", read_lines),
        ("csv", &csv, Format::csv(), "csv", read_csv),
        ("jsonl", &json, Format::json_lines(), "serde_json", read_json),
        ("regex", &plain, Format::regex(PATTERN), "regex", |path| read_matches(path, PATTERN)),
        ("log", &log, Format::combined_log(), "regex", |path| read_matches(path, LOG_PATTERN)),
    ];
    let mut group = criterion.benchmark_group("in");
    group.throughput(Throughput::Elements(ROWS as u64)).sample_size(10);
    for (name, path, format, library, alone) in cases {
        group.bench_function(format!("{name}/eyewall"), |bencher| {
            bencher.iter(|| {
                let spout = Source::file(path).format(format.clone()).spout().unwrap();
                let mut topology = Topology::new(name);
                topology.spout("in", move || spout.clone());
                topology.bolt_fn("out", |_, _| Ok(())).shuffle("in");
                run(topology);
            });
        });
        group.bench_function(format!("{name}/{library}"), |bencher| bencher.iter(|| alone(path)));
    }
}

fn write_padded(path: &Path) {
    write_lines(path, |file, Trade { id, symbol, price, size }| {
        write!(file, "{id:>6}  {symbol:7}  {price:>6}  {size:>4}").unwrap();
    });
}

fn writing(criterion: &mut Criterion) {
    let cases: [(_, _, _, fn(&Path)); 3] = [
        ("jsonl", Output::Jsonl, "serde_json", write_json),
        ("csv", Output::Csv, "csv", write_csv),
        ("table", Output::Table, "std", write_padded),
    ];
    let nowhere = Path::new("/dev/null");
    let mut group = criterion.benchmark_group("out");
    group.throughput(Throughput::Elements(ROWS as u64)).sample_size(10);
    for (name, output, library, alone) in cases {
        group.bench_function(format!("{name}/eyewall"), |bencher| {
            bencher.iter(|| {
                let rows = || trades().map(|t| (t.id, t.symbol, t.price, t.size));
                let mut topology = Topology::new(name);
                topology.spout("in", move || IterSpout::new(rows())).outputs(NAMES);
                topology.operator("out", Sink::file(nowhere).format(output)).shuffle("in");
                run(topology);
            });
        });
        group.bench_function(format!("{name}/{library}"), |b| b.iter(|| alone(nowhere)));
    }
}

criterion_group!(benches, reading, writing);
criterion_main!(benches);

//! The examples, as processes. `cargo test` builds them, unless it is given only some targets.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::*;

const OPTICKS: &str = "examples/data/opticks.txt";

/// The exit code, standard output and standard error, with `input` piped to standard input.
fn example(name: &str, args: &[&str], input: &[u8]) -> (i32, String, String) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("debug/examples").join(name);
    let directory = tempfile::tempdir().unwrap();
    let [stdout, stderr] = ["out", "err"].map(|name| directory.path().join(name));
    let mut child = Command::new("timeout")
        .arg(PATIENCE.as_secs().to_string())
        .arg(&path)
        .args(args)
        .stdin(Stdio::piped())
        .stdout(File::create(&stdout).unwrap())
        .stderr(File::create(&stderr).unwrap())
        .spawn()
        .unwrap();
    let written = child.stdin.take().unwrap().write_all(input);
    let code = child.wait().unwrap().code().unwrap();
    assert!(path.exists(), "build it first: cargo build --profile test --examples");
    written.unwrap();
    let read = |path| std::fs::read_to_string(path).unwrap();
    (code, read(stdout), read(stderr))
}

/// What `word_count` must print for `text`.
fn counted(text: &str) -> String {
    let mut counts = BTreeMap::<_, u64>::new();
    text.split_ascii_whitespace().for_each(|word| *counts.entry(word).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.iter().map(|(word, count)| format!("{count}\t{word}\n")).collect()
}

#[test]
fn word_count_agrees_with_a_plain_count_of_a_file_or_a_pipe() {
    let text = std::fs::read_to_string(OPTICKS).unwrap();
    let expected = (0, counted(&text), String::new());
    assert!(example("word_count", &[OPTICKS], b"") == expected);
    assert!(example("word_count", &["--untracked", OPTICKS], b"") == expected);
    assert!(example("word_count", &["-"], text.as_bytes()) == expected);
    assert_eq!(example("word_count", &["-"], b""), (0, String::new(), String::new()));
    assert_eq!(example("word_count", &["/dev/stdin"], b"a"), (0, "1\ta\n".into(), String::new()));
}

#[test]
fn word_count_reports_bad_input() {
    let (code, out, error) = example("word_count", &["-"], b"b a\n\xff\nb");
    assert_eq!((code, &*out), (3, "2\tb\n1\ta\n"));
    assert_mentions(error, &["standard input:2", "UTF-8"]);
    let (code, out, error) = example("word_count", &["no/such/file"], b"");
    assert_eq!((code, &*out), (1, ""));
    assert_mentions(error, &["no/such/file"]);
}

#[test]
fn hello_world_greets() {
    let (code, out, _) = example("hello_world", &[], b"");
    assert_eq!((code, &*out), (0, "Hello, world!\nHello, wind!\nHello, rain!\n"));
}

#[test]
fn tick_word_count_reports_on_the_way_and_ends_with_the_total() {
    let words = std::fs::read_to_string(OPTICKS).unwrap().split_ascii_whitespace().count();
    let (code, out, _) = example("tick_word_count", &[], b"");
    assert_eq!(code, 0);
    assert!(out.starts_with("so far"), "{out}");
    assert_mentions(out.lines().last().unwrap(), &["in all", &format!(" {words} words; the ")]);
}

#[test]
fn call_rating_totals_exactly_and_names_records_that_it_cannot_price() {
    let bills = |out: &str| out.split_whitespace().skip(3).collect::<Vec<_>>().join(" ");
    let (code, out, _) = example("call_rating", &[], b"");
    let expected = "sub-1001 4 0.3189 sub-1002 3 0.2434 sub-1003 3 1.0625 sub-1004 2 1.3375";
    assert_eq!((code, &*bills(&out)), (0, expected));

    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"s,+4420,60\ns,+999,60\ns,+4420,soon\n").unwrap();
    let (code, out, error) = example("call_rating", &[file.path().to_str().unwrap()], b"");
    assert_eq!((code, &*bills(&out)), (1, "s 1 0.0150"));
    assert_mentions(error, &[":2", "no tariff covers +999", ":3", "bad seconds"]);
}

#[test]
fn trade_quotes_compares_each_trade_with_the_quotes_strictly_before_it() {
    let directory = tempfile::tempdir().unwrap();
    let files = [
        (
            "trades",
            "5,100,1,P,0,0\n20,103,2,P,0,0\n20,999,9,P,0,1\n30,105,3,P,0,0\n60000,90,4,P,0,0\n",
        ),
        ("quotes", "1,100,1,0,0,P,1,0\n10,0,0,104,1,P,1,0\n20,0,0,110,1,P,1,0\n25,1,1,0,0,P,1,1\n"),
    ];
    let [trades, quotes] = files.map(|(name, rows)| {
        let path = directory.path().join(name);
        std::fs::write(&path, rows).unwrap();
        path.to_str().unwrap().to_owned()
    });
    let expected = concat!(
        r#"{"minute":0,"open":100,"high":105,"low":100,"close":105,"volume":6,"notional":621,"above":1,"at":1,"below":0}"#,
        "\n",
        r#"{"minute":1,"open":90,"high":90,"low":90,"close":90,"volume":4,"notional":360,"above":0,"at":0,"below":1}"#,
        "\n",
    );
    for parallelism in ["1", "2", "4"] {
        let run = example("trade_quotes", &["--parallelism", parallelism, &trades, &quotes], b"");
        assert_eq!(run, (0, expected.to_owned(), String::new()));
    }
}

#[test]
fn trade_quotes_gives_a_thousand_symbols_the_same_bars_at_any_parallelism() {
    let [one, four] = ["1", "4"]
        .map(|tasks| example("trade_quotes", &["--symbols", "1000", "--parallelism", tasks], b""));
    assert_eq!((one.0, one.1.lines().count()), (0, 5_000));
    assert!(one == four);
}

#[test]
fn join_streams_keeps_the_rows_that_match_nothing() {
    let (code, table, _) = example("join_streams", &[], b"");
    let rows: Vec<Vec<_>> =
        table.lines().map(|row| row.split_whitespace().skip(1).collect()).collect();
    let expected: [&[&str]; 6] = [
        &["name", "city", "total", "store"],
        &["99.0"],
        &["ada", "London", "12.5", "north"],
        &["ada", "London", "30.0", "north"],
        &["emmy", "Erlangen", "south"],
        &["ada", "Surrey", "8.0"],
    ];
    assert_eq!((code, rows), (0, expected.map(<[_]>::to_vec).to_vec()));
}

#[test]
fn rolling_top_words_counts_a_word_in_three_windows() {
    let args = ["--lines-per-second", "1", "/dev/stdin"];
    let (code, lines, _) =
        example("rolling_top_words", &args, b"Colour, colour\n\n\nviolet light\n");
    let tops: Vec<_> = lines.lines().map(|line| line.split_once(r#""top":"#).unwrap().1).collect();
    let both = r#"[["colour",2],["violet",1]]}"#;
    assert_eq!((code, tops), (0, vec![r#"[["colour",2]]}"#, both, both, r#"[["violet",1]]}"#]));
}

//! Files that are followed.

use std::fs::{File, rename};
use std::io::Write;
use std::path::Path;

use eyewall::prelude::*;

use crate::support::*;

fn append(path: &Path, text: &str) {
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

fn follow(path: &Path) -> Live {
    Live::start(Source::glob(path).follow(true))
}

#[test]
fn a_half_written_line_waits_for_its_end() {
    let folder = Folder::new();
    let path = folder.write("log", "one\ntw");
    let mut live = follow(&path);
    live.expect(&["one"]);
    append(&path, "o\nthr");
    live.expect(&["two"]);
    assert_eq!(live.drain(), (vec![], vec![]));
}

#[test]
fn a_rotated_file_is_read_to_its_end_before_the_next() {
    let folder = Folder::new();
    let (path, old) = (folder.write("log", "one\n"), folder.path("log.1"));
    let mut live = follow(&path);
    live.expect(&["one"]);
    rename(&path, &old).unwrap();
    append(&old, "two\n");
    live.expect(&["two"]);
    append(&path, "");
    append(&old, "three\nfour");
    live.expect(&["three"]);
    append(&path, "five\n");
    live.expect(&["four", "five"]);
    assert_eq!(live.drain(), (vec![], vec![]));
}

#[test]
fn a_truncated_file_is_read_from_its_start_even_if_it_has_grown_again() {
    let folder = Folder::new();
    let path = folder.write("log", "one\nhalf");
    let mut live = follow(&path);
    live.expect(&["one"]);
    folder.write("log", "a longer line than before\n");
    live.expect(&["a longer line than before"]);
    folder.write("log", "short\n");
    live.expect(&["short"]);
    let (rows, bad) = live.drain();
    assert_eq!((rows.len(), bad.len()), (0, 1));
    assert_mentions(&bad[0], &["log:2", "truncated"]);
}

#[test]
fn a_writer_that_keeps_its_offset_leaves_no_zeros_in_a_line() {
    let folder = Folder::new();
    let mut writer = File::create(folder.path("log")).unwrap();
    writer.write_all(b"one\n").unwrap();
    let mut live = follow(&folder.path("log"));
    live.expect(&["one"]);
    writer.set_len(0).unwrap();
    writer.write_all(b"two\n").unwrap();
    live.expect(&["two"]);
}

#[test]
fn a_pattern_takes_up_new_files_and_not_renamed_ones() {
    let folder = Folder::new();
    let path = folder.write("log", "one\n");
    let mut live = follow(&folder.path("log*"));
    live.expect(&["one"]);
    rename(&path, folder.path("log.1")).unwrap();
    append(&path, "two\n");
    live.expect(&["two"]);
    append(&folder.path("log.new"), "three\n");
    live.expect(&["three"]);
    assert_eq!(live.drain(), (vec![], vec![]));
}

#[test]
fn an_empty_table_needs_columns_and_each_rotation_brings_a_header() {
    let folder = Folder::new();
    let path = folder.write("in", "");
    let source = |format| Source::file(&path).format(format).follow(true);
    assert_mentions(source(Format::csv()).spout().err().unwrap(), &["empty", "`columns`"]);
    let mut live = Live::start(source(Format::csv().columns(["a", "b"])));
    append(&path, "A,B\n1,x\n");
    assert_eq!(live.row(), values![1, "x"]);
    rename(&path, folder.path("old")).unwrap();
    append(&path, "b;a\ny;2\n");
    assert_eq!(live.row(), values![2, "y"]);
}

//! The layout of a table: delimiters, headers and quotes.

use eyewall::prelude::*;

use crate::support::*;

const CLEAN: &str =
    "when,unit price,note\n2024-03-14 09:30:00,1.5,é\n2024-03-15 09:30:00,-20.25,\n";

fn declared() -> Format {
    let columns = [("when", Kind::Timestamp), ("unit_price", Kind::Float), ("note", Kind::Text)];
    Format::csv().columns(columns)
}

#[test]
fn a_file_as_people_save_it_reads_as_a_clean_one() {
    let expected = Read {
        names: ["when", "unit_price", "note"].map(String::from).into(),
        rows: vec![
            values![time("2024-03-14T09:30:00Z"), 1.5, "é"],
            values![time("2024-03-15T09:30:00Z"), -20.25, NULL],
        ],
        bad: Vec::new(),
    };
    let quoted = |line: &str| format!("\"{}\"\n", line.replace(',', "\",\""));
    let texts = [
        CLEAN.to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace("when,unit price", " WHEN ,Unit  Price"),
        CLEAN.lines().map(quoted).collect(),
        format!("Prices in March,,\n,,\n{CLEAN}"),
        format!("# Exported: 2024-04-01\n# Source: till\n{CLEAN}"),
        CLEAN.replace("note\n", "note\n,€,\n"),
        CLEAN.replace("1.5", "$1.5").replace("-20.25", "($20.25)"),
        CLEAN.replace("-20.25", "20.25-"),
        format!("sep=,\n{CLEAN}"),
        format!("{CLEAN}when,unit price,note\n"),
    ];
    let marked = || "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16());
    let wide = [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| marked().flat_map(bytes).collect());
    for contents in texts.map(String::into_bytes).into_iter().chain(wide) {
        for format in [Format::csv(), declared()] {
            assert_eq!(read(format, &contents), expected, "{}", contents.escape_ascii());
        }
    }
}

#[test]
fn another_encoding_is_reported_and_then_read_by_name() {
    let folder = Folder::new();
    let source = Source::file(folder.write("in", b"a,b\n1,caf\xe9\n")).format(Format::csv());
    assert_mentions(&read_source(source.clone(), 1).unwrap().bad[0], &["in:2", "`encoding`"]);
    assert_eq!(source.encoding("latin1").records().unwrap().rows, [values![1, "café"]]);
}

#[test]
fn a_file_without_a_header_is_read_by_position() {
    let format = || Format::csv().header(false).columns([("n", Kind::Int), ("code", Kind::Text)]);
    let found = read(format(), "1,2000\nx,1\n2\n3,a,b\n4,007\n");
    assert_eq!(found.rows, [values![1, "2000"], values![4, "007"]]);
    assert_mentions(&found.bad[0], &["in:2", "`n`", "`x`", "int"]);
    assert_mentions(&found.bad[1], &["in:3", "1 cell"]);
    assert_mentions(&found.bad[2], &["in:4", "3 cell"]);
    assert_eq!(read(format(), "Code;N\nx;1\n").rows, [values![1, "x"]]);
    assert_mentions(refusal(format(), "1,2,3\n".repeat(10)), &["2 columns", "line 1 has 3"]);
}

#[test]
fn a_header_that_is_missing_or_lacks_a_column_is_named() {
    let contents = CLEAN.replace("note", "notes");
    assert_mentions(refusal(declared(), contents), &["line 1", "`note`", "did you mean `notes`"]);
    assert_mentions(refusal(Format::csv(), "1,2\n3,4\n"), &["line 1", "`header`"]);
    assert_mentions(refusal(Format::csv(), "\n"), &["empty", "`columns`"]);
    assert_mentions(refusal(Format::csv(), b"PK\x03\x04\0\0"), &["not text"]);
    assert_eq!(read(declared(), "").rows.len(), 0);
}

#[test]
fn a_row_of_totals_is_set_aside_unless_it_may_be_data() {
    let found = read(Format::csv(), format!("{CLEAN}Total,-18.75,\n"));
    assert_eq!(found.rows.len(), 2);
    assert_mentions(&found.bad[0], &["in:4", "totals"]);
    assert_eq!(read(Format::csv(), "firm,n\nShell,1\nTotal,2\n").rows.len(), 2);
}

#[test]
fn names_that_are_empty_or_repeated_are_told_apart() {
    let found = read(Format::csv(), ",A,a,2024\nx,1,2,3\n");
    assert_eq!(found.names, ["column_1", "a", "a_3", "2024"]);
    assert_eq!(found.rows, [values!["x", 1, 2, 3]]);
}

#[test]
fn a_header_is_not_mistaken_for_a_title_or_for_data() {
    assert_eq!(read(Format::csv(), "a,b,c\nx,,\ny,,\n").rows.len(), 2);
    assert_eq!(read(Format::csv(), "Title,,\na,b,c\nx,,\ny,,\n").names, ["a", "b", "c"]);
    assert_eq!(read(Format::csv(), "name\nAda\nname\n").rows, [values!["Ada"], values!["name"]]);
    assert_eq!(read(Format::csv(), "a,\nx,\ny,\n").rows, [values!["x"], values!["y"]]);
    assert_eq!(read(Format::csv(), "a,b\nx,y,z\nu,v,w\n").names, ["a", "b"]);
}

#[test]
fn quoted_cells_keep_delimiters_quotes_spaces_and_line_breaks() {
    let found = read(Format::csv(), "a,b\n\"x,\"\"y\"\"\", \" z\r\n\nw\"\n5\" nail,v\nshort\n");
    assert_eq!(found.rows, [values!["x,\"y\"", " z\r\n\nw"], values!["5\" nail", "v"]]);
    assert_mentions(&found.bad[0], &["in:6"]);
    assert_eq!(read(Format::csv().quotes(false), "a,b\n\"x,y\n").rows, [values!["\"x", "y"]]);
}

#[test]
fn an_unclosed_quote_costs_only_its_own_line() {
    for (after, rows) in [("2,b\n", 5), ("2,\"b\"\n", 5), ("2,b\n", 50_000)] {
        let found = read(Format::csv(), format!("n,s\n1,\"open\n{}x\n", after.repeat(rows)));
        assert_eq!((found.rows.len(), found.bad.len()), (rows, 2));
        assert_mentions(&found.bad[0], &["in:2", "not closed"]);
        assert_mentions(&found.bad[1], &[&format!("in:{} ", rows + 3)]);
    }
}

#[test]
fn tasks_share_a_file_whose_records_span_lines() {
    let folder = Folder::new();
    let body: String = (0..30_000).map(|n| format!("{n},\"one\ntwo {n}\"\n")).collect();
    let source = Source::file(folder.write("in", format!("n,s\n{body}x\n"))).format(Format::csv());
    let mut found = read_source(source, 3).unwrap();
    found.rows.sort();
    assert!(found.rows.into_iter().eq((0..30_000).map(|n| values![n, format!("one\ntwo {n}")])));
    assert_mentions(&found.bad[0], &["in:60002 "]);
}

#[test]
fn a_long_line_is_set_aside_and_later_numbers_hold() {
    let folder = Folder::new();
    let path = folder.write("in", format!("a,b\n1,{}\n2,y\nz\n", "x".repeat(200_000)));
    let found =
        read_source(Source::file(path).format(Format::csv()).max_line_bytes(99), 1).unwrap();
    assert_eq!(found.rows, [values![2, "y"]]);
    assert_mentions(&found.bad[0], &["in:2", "longer than 99"]);
    assert_mentions(&found.bad[1], &["in:4"]);
}

#[test]
fn an_option_that_cannot_apply_is_refused() {
    assert_mentions(refusal(Format::json_lines().delimiter(';'), "{}"), &["`delimiter`"]);
    assert_mentions(refusal(Format::csv().header(false), CLEAN), &["`columns`"]);
    assert_mentions(refusal(Format::csv().types([("nose", Kind::Int)]), CLEAN), &["`note`"]);
}

#[test]
fn totals_under_text_show_by_their_numbers_or_their_gaps() {
    let counts = |contents: &str| {
        let found = read(Format::csv(), contents);
        found.bad.iter().for_each(|letter| assert_mentions(letter, &["totals"]));
        (found.rows.len(), found.bad.len())
    };
    assert_eq!(counts("firm,n\na,1\nb,2\nTotal,3\n"), (2, 1));
    assert_eq!(counts("firm,n\na,1\nb,2\nTotal,4\nTotal Oil,2\n"), (4, 0));
    assert_eq!(counts("k;n\na;1,5\nb;2\nSubtotal;3,5\nc;4\nSubtotal;4\nTOTAL:;7,5\n"), (3, 3));
    assert_eq!(counts(&format!("k,s,n\n{}Total,,0\n", "a,x,1\nb,y,-1\n".repeat(5))), (10, 1));
    let long = past_the_head(&format!("{},2\n", "a".repeat(97)));
    assert_eq!(counts(&format!("firm,n\n{long}Total,9\n\"Total\",8009\n")), (4_001, 1));
}

#[test]
fn a_second_header_is_set_aside_unless_it_may_be_data() {
    const BODY: &str = "north,1,2\nsouth,3,4\n";
    let rows = [values!["north", 1, 2], values!["south", 3, 4]];
    for header in [
        ",Sales,Sales\nregion,q1,q2",
        "region,Sales,\n,2023,2024",
        "region,weight,length\nname,kg,m",
        "region,in,out\nname,[kg],[kg]",
    ] {
        let found = read(Format::csv(), format!("{header}\n{BODY}"));
        assert_eq!(found.rows, rows, "{header}");
        assert_mentions(&found.bad[0], &["in:2", "second header"]);
    }
    let format = Format::csv().columns(["region", "q1", "q2"]);
    let found = read(format, format!(",Sales,Sales\nregion,q1,q2\n{BODY}"));
    assert_eq!((&found.rows[..], found.bad.len()), (&rows[..], 0));
    for first in ["east,shut,shut", "east,shut,5", "east,n/a,-", "east,NaN,<0.1", ",5,6"] {
        assert_eq!(read(Format::csv(), format!("region,a,b\n{first}\n{BODY}")).rows.len(), 3);
    }
}

#[test]
fn a_column_that_only_a_later_file_has_is_set_aside() {
    let folder = Folder::new();
    folder.write("1.csv", "n\n1\n");
    folder.write("2.csv", "tax,n\n9,2\n,3\n");
    let read = |format| read_source(Source::glob(folder.path("*.csv")).format(format), 1).unwrap();
    let found = read(Format::csv());
    assert_eq!((found.rows, found.bad.len()), (vec![values![1], values![2], values![3]], 1));
    assert_mentions(&found.bad[0], &["2.csv:2", "`tax`"]);
    assert_eq!(read(Format::csv().columns(["n"])).bad.len(), 0);
}

#[test]
fn blank_lines_do_not_fill_the_head_and_still_count() {
    let found = read(Format::csv(), format!("{}a,b\n1,2\nx\n", "\n".repeat(256 << 10)));
    assert_eq!(found.rows, [values![1, 2]]);
    assert_mentions(&found.bad[0], &["in:262147 "]);
}

#[test]
fn a_zone_by_name_is_not_taken_for_utc() {
    let format = Format::csv().types([("at", Kind::Timestamp)]).time_format("%F %R %Q");
    let found = read(format, "at\n2024-01-31 09:00 +0900\n2024-01-31 09:00 Asia/Tokyo\n");
    assert_eq!(found.rows, [values![time("2024-01-31T00:00:00Z")]]);
    assert_mentions(&found.bad[0], &["in:3", "Asia/Tokyo"]);
}

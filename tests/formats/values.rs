//! What a cell is read as.

use eyewall::format::{DateOrder, DecimalMark};
use eyewall::prelude::*;

use crate::support::*;

fn file(delimiter: char, cells: &[&str]) -> String {
    let rows = cells.iter().map(|cell| format!("x{delimiter}\"{cell}\"\n"));
    format!("id{delimiter}v\n{}", rows.collect::<String>())
}

#[track_caller]
fn column(format: Format, cells: &[&str]) -> Vec<Value> {
    let found = read(format, file(',', cells));
    assert_eq!(found.bad, [""; 0]);
    found.rows.into_iter().map(|row| row[1].clone()).collect()
}

fn typed(kind: Kind) -> Format {
    Format::csv().types([("v", kind)])
}

#[test]
fn a_column_takes_the_type_of_its_cells() {
    let cases: [(&[&str], _); 11] = [
        (&["1", "-2", "", "n/a"], values![1, -2, NULL, NULL]),
        (&["1", "2.5", "1E+03"], values![1.0, 2.5, 1000.0]),
        (&["10", "20", "007"], values!["10", "20", "007"]),
        (&["2000", "20e2", "1"], values!["2000", "20e2", "1"]),
        (&["+15550100", "+15550101"], values!["+15550100", "+15550101"]),
        (&["1", "12345678901234567890123"], values!["1", "12345678901234567890123"]),
        (&["1.5", "2.5", "about 3"], values![1.5, 2.5, "about 3"]),
        (&["10.100.200.100", "1.2.10"], values!["10.100.200.100", "1.2.10"]),
        (&["NA", "DE", "nan"], values!["NA", "DE", "nan"]),
        (&["$1", "2 €"], values!["$1", "2 €"]),
        (&["TRUE", "false"], values![true, false]),
    ];
    for (cells, expected) in cases {
        assert_eq!(column(Format::csv(), cells), expected);
    }
}

#[test]
fn a_cell_that_the_head_did_not_foretell_is_kept_as_what_it_is() {
    let head = past_the_head("1,1.5,,2024-01-31\n");
    let rest = "2.5,9007199254740993,7,never\n007,3,x,\n3.0,007,0.5,2024-02-01\n";
    let found = read(Format::csv(), format!("a,b,c,d\n{head}{rest}"));
    let expected = [
        values![2.5, 9_007_199_254_740_993_i64, 7, "never"],
        values!["007", 3.0, "x", NULL],
        values![3, "007", 0.5, time("2024-02-01T00:00:00Z")],
    ];
    assert!(found.rows.ends_with(&expected) && found.bad.is_empty());
}

#[test]
fn a_declared_type_is_exact_or_sets_the_record_aside() {
    assert_eq!(
        column(typed(Kind::Int), &["007", "1.2E+03", "1,234,567"]),
        values![7, 1200, 1234567]
    );
    assert_eq!(column(typed(Kind::Bool), &["Yes", "0"]), values![true, false]);
    assert_eq!(column(typed(Kind::Decimal), &["0.10"])[0].to_string(), "0.10");
    assert_eq!(column(typed(Kind::Float), &["NaN", "inf"]), values![NULL, f64::INFINITY]);
    for (kind, cell) in
        [(Kind::Int, "1.5"), (Kind::Int, "9223372036854775808"), (Kind::Float, "1e999")]
    {
        assert_mentions(&read(typed(kind), file(',', &[cell])).bad[0], &["in:2", cell]);
    }
}

#[test]
fn the_decimal_mark_is_learned_or_asked_for() {
    assert_eq!(column(Format::csv(), &["1,234", "12,5"]), values![1.234, 12.5]);
    assert_eq!(column(Format::csv(), &["1,234", "1,000.5"]), values![1234.0, 1000.5]);
    assert_eq!(column(Format::csv(), &["1.234", "1 000,5"]), values![1234.0, 1000.5]);
    assert_eq!(column(Format::csv(), &["1.234"]), values![1.234]);
    assert_eq!(column(Format::csv(), &["7", "1,2", "3,4,5"]), values!["7", "1,2", "3,4,5"]);
    assert_eq!(read(Format::csv(), "a,b\n0.5,\"1,2\"\n").rows, [values![0.5, "1,2"]]);
    assert_eq!(column(Format::csv().decimal(DecimalMark::Point), &["1,234"]), values![1234]);
    for (delimiter, cell) in [(',', "1,234"), (';', "1.234")] {
        assert_mentions(
            refusal(Format::csv(), file(delimiter, &[cell])),
            &["line 2", cell, "`decimal`"],
        );
    }
}

#[test]
fn the_usual_spellings_of_a_time_agree() {
    let spellings = [
        "2024-01-31T14:05:00Z",
        "2024-01-31 14:05",
        "2024-01-31t15:35:00.000+01:30",
        "2024/1/31 14:05:00 UTC",
        "31/01/2024 14:05",
        "1/31/24 2:05 PM",
        "31.01.2024 14:05:00,0",
        "31 Jan 2024 14:05",
        "31-JAN-24 14:05",
        "January 31, 2024 2:05pm",
        "Wed, 31 Jan 2024 09:05:00 -0500",
        "31/Jan/2024:14:05:00 +0000",
    ];
    for spelling in spellings {
        assert_eq!(
            column(Format::csv(), &[spelling]),
            values![time("2024-01-31T14:05:00Z")],
            "{spelling}"
        );
    }
    for wrong in ["2023-02-29", "2024-01-31 25:00", "2024-01-31 10:00 EST", "9999-12-31"] {
        assert_mentions(&read(typed(Kind::Timestamp), file(',', &[wrong])).bad[0], &[wrong]);
    }
}

#[test]
fn the_order_of_day_and_month_is_learned_or_asked_for() {
    let (february, january) = (time("2024-02-01T00:00:00Z"), time("2024-01-02T00:00:00Z"));
    assert_eq!(column(Format::csv(), &["01/02/2024", "13/02/2024"])[0], february.into());
    assert_eq!(column(Format::csv(), &["01/02/2024", "01/13/2024"])[0], january.into());
    let day_first = Format::csv().date_order(DateOrder::DayFirst);
    assert_eq!(column(day_first, &["01/02/2024"]), values![february]);
    for format in [Format::csv(), typed(Kind::Timestamp)] {
        let message = refusal(format, file(',', &["01/01/2024", "01/02/2024"]));
        assert_mentions(message, &["line 3", "`v`", "01/02/2024", "`date_order`"]);
    }
}

#[test]
fn a_number_is_a_time_only_with_its_unit() {
    let cases = [
        ("unix", "1706709900"),
        ("unix_ms", "1706709900000"),
        ("spreadsheet", "45322.5868055556"),
        ("%Y%m%d%H%M", "202401311405"),
    ];
    for (format, cell) in cases {
        let found = column(typed(Kind::Timestamp).time_format(format), &[cell]);
        assert_eq!(found, values![time("2024-01-31T14:05:00Z")]);
        assert_mentions(
            refusal(typed(Kind::Timestamp), file(',', &[cell])),
            &[cell, "`time_format`"],
        );
    }
}

//! Access logs, regular expressions and a user's own parser.

use eyewall::format::{Parser, Syntax};
use eyewall::prelude::*;

use crate::support::*;

pub const LINE: &str =
    r#"192.0.2.1 - ada [17/May/2015:12:05:03 +0200] "GET /a b HTTP/1.1" 304 - "-" "say \"hi\" \\""#;

#[test]
fn a_combined_log_has_typed_fields() {
    let found = read(Format::combined_log(), format!("{LINE}\r\n\n{LINE} \"more\"\n"));
    let names = "client ident user time method path protocol status bytes referer agent";
    assert_eq!(found.names.join(" "), names);
    let (at, agent) = (time("2015-05-17T10:05:03Z"), r#"say \"hi\" \\"#);
    let row = values!["192.0.2.1", NULL, "ada", at, "GET", "/a b", "HTTP/1.1", 304, 0, NULL, agent];
    assert_eq!(found.rows, [row.clone(), row]);
}

#[test]
fn a_line_that_is_cut_anywhere_is_set_aside() {
    let cut: String = (1..LINE.len()).map(|len| format!("{}\n", &LINE[..len])).collect();
    let found = read(Format::combined_log(), cut);
    assert_eq!((found.rows.len(), found.bad.len()), (0, LINE.len() - 1));
    assert_mentions(&found.bad[LINE.len() - 2], &["cut short in the user agent"]);
}

#[test]
fn what_a_client_sent_does_not_shift_the_fields() {
    let line = r#"::1 - a [b] c [17/May/2015:12:05:03 +0000] "\x16\x03" 400 12"#;
    let row = &read(Syntax::CommonLog.into(), line).rows[0];
    assert_eq!(row[2], "a [b] c".into());
    assert_eq!(row[4..], values![NULL, r"\x16\x03", NULL, 400, 12]);
    assert_mentions(&read(Format::combined_log(), line).bad[0], &["common_log"]);
}

#[test]
fn named_groups_are_fields() {
    let format = Format::regex(r"^(?<at>\S+) (I|W) (?<code>\d+)(?: took (?<ms>\d+))?$");
    let lines = "2024-01-31 I 12 took 5\nnoise\n2024-02-01 W 13\n";
    let found = read(format.types([("code", Kind::Text)]), lines);
    assert_eq!(found.names, ["at", "code", "ms"]);
    assert_eq!(found.rows[0], values![time("2024-01-31T00:00:00Z"), "12", 5]);
    assert_eq!(found.rows[1][2], NULL);
    assert_mentions(&found.bad[0], &["in:2", "does not match"]);
    assert_mentions(refusal(Format::regex("(a)"), "a"), &["named group"]);
    assert_mentions(refusal(Format::regex("(?<a>"), "a"), &["not valid", "unclosed"]);
}

#[derive(Clone)]
struct Words;

impl Parser for Words {
    fn parse<'a>(&'a mut self, line: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()> {
        ensure!(line.is_ascii(), "it is not ASCII");
        values.extend(line.split(' ').take_while(|word| *word != "#").map(ValueRef::Text));
        Ok(())
    }
}

#[test]
fn a_parser_of_ones_own_emits_skips_and_refuses() {
    let found = read(Format::custom(["a", "b"], Words), "x y\n# note\né é\nz\n");
    assert_eq!(found.rows, [values!["x", "y"]]);
    assert_eq!(found.bad, ["in:3 it is not ASCII", "in:4 the parser gave 1 values for 2 fields"]);
}

use eyewall::expr::limits::*;
use eyewall::expr::{Expr, SelectList};
use eyewall::prelude::*;

use crate::support::*;

fn nested(before: &str, core: &str, after: &str, depth: usize) -> String {
    format!("{}{core}{}", before.repeat(depth), after.repeat(depth))
}

/// Each way to make a tree deep, with what it gives for the sample row.
const SHAPES: [(&str, &str, &str, &str); 10] = [
    ("(", "n", ")", "7"),
    ("", "n", "+0", "7"),
    ("", "n", "::int", "7"),
    ("", "n", " IS NULL", "false"),
    ("", "nothing", "[1]", "null"),
    ("", "nothing", ".a", "null"),
    ("+ ", "n", "", "7"),
    ("NOT ", "nothing", "", "null"),
    ("abs(", "n", ")", "7"),
    ("CASE WHEN yes THEN ", "n", " END", "7"),
];

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_past_it() {
    let (fields, row) = sample();
    for (before, core, after, result) in SHAPES {
        let at = |depth| evaluate(&nested(before, core, after, depth), &fields, &row);
        assert_eq!(at(MAX_DEPTH - 1).unwrap(), result, "{before}{core}{after}");
        for depth in [MAX_DEPTH + 1, 900, MAX_OPERATORS - 1, 10_000, 1_000_000] {
            let message = at(depth).unwrap_err().to_string();
            let causes = ["nests more than", "operators", "longer than"];
            assert!(causes.iter().any(|cause| message.contains(cause)), "{depth}: {message}");
            assert!(message.len() < 300);
        }
    }
}

#[test]
fn other_deep_syntax_is_refused() {
    let shapes =
        [("INTERVAL ", "'1'", ""), ("[", "1", "]"), ("", "n::int", "[]"), ("CAST(", "", "")];
    let more =
        [("n::ARRAY<", "int", ">"), ("f(", "", ""), ("trim(", "", ""), ("position(", "", "")];
    for (before, core, after) in shapes.into_iter().chain(more) {
        for depth in [90, 900, 5_000] {
            assert!(Expr::compile(&nested(before, core, after, depth), &sample().0).is_err());
        }
    }
}

#[test]
fn long_flat_expressions_work() {
    let (fields, row) = sample();
    let terms: Vec<_> = (0..900).map(|n| format!("n = {}", 906 - n)).collect();
    assert_eq!(evaluate(&terms.join(" OR "), &fields, &row).unwrap(), "true");
    let items: Vec<_> = (-5_000..5_000).map(|n| n.to_string()).collect();
    assert_eq!(evaluate(&format!("n IN ({})", items.join(",")), &fields, &row).unwrap(), "true");
}

#[test]
fn functions_cannot_build_huge_text() {
    let (fields, row) = sample();
    let doubling = |core| nested("replace(", core, ", 'l', 'llllllllllllllll')", 30);
    let padding = ["lpad(s, big)", "rpad('', 9000000000, 'ab')"].map(str::to_owned);
    for source in padding.into_iter().chain([doubling("s"), doubling("'l'")]) {
        assert_error(evaluate(&source, &fields, &row), "bytes of text would be built");
    }

    // The limit is for a whole select list, and starts again with each row.
    let half = format!("lpad(s, {})", MAX_BUILT_BYTES / 2);
    let mut one = SelectList::compile(&half, &fields).unwrap();
    (0..3).for_each(|_| assert_eq!(one.eval(&row).unwrap()[0].kind(), Kind::Text));
    let mut two = SelectList::compile(&format!("{half} AS a, {half} AS b"), &fields).unwrap();
    assert_error(two.eval(&row), "bytes of text would be built");
}

#[test]
fn patterns_are_limited_in_size_and_number() {
    let fields = sample().0;
    assert_error(Expr::compile("s ~ '((a{100}){100}){100}'", &fields), "size limit");
    let many = vec!["s ~ 'a'"; MAX_PATTERNS + 1].join(" OR ");
    assert_error(Expr::compile(&many, &fields), "more than 100 patterns");
}

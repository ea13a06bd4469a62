//! Seeded searches for a panic, a wrong kind or a wrong result.

use eyewall::expr::{Expr, GroupedSelect, SelectList};
use eyewall::prelude::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

fn config() -> Config {
    let usual = Config::default();
    let cases = usual.cases.max(3_000);
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..usual }
}

const LEAVES: &str = "n;big;(-big-1);x;price;s;yes;time;end;user;tags;nothing;NULL;0;1;-1;2;28;-28;0.5;\
    0e0;1e308;79228162514264337593543950335;0.0000000000000000000000000001;'';'é';'7';'%_';'NaN'::float;\
    '%Y%';'%255Y';'2262-04-11';'1677-09-22';'week';'(l)*';INTERVAL '1 day';INTERVAL '-9 years'";

const FORMS: &str = "?+?;?-?;?*?;?/?;?//?;?%?;- ?;?||?;?=?;?<?;? AND ?;? OR ?;NOT ?;? IS NULL;\
    ? IS DISTINCT FROM ?;? BETWEEN ? AND ?;? IN (?,?);? LIKE ?;? ILIKE ?;? ~ ?;?[?];?.address;\
    CASE WHEN ? THEN ? ELSE ? END;CASE ? WHEN ? THEN ? END;?::int;?::float;?::decimal;?::text;?::date;\
    ?::decimal(38,28);TRY_CAST(? AS bool);?::bytes;coalesce(?,?);nullif(?,?);greatest(?,?);length(?);\
    upper(?);trim(?,?);substring(?,?,?);left(?,?);right(?,?);lpad(?,?%99,?);replace(?,?,?);\
    split_part(?,?,?);concat_ws(?,?);strpos(?,?);regexp_extract(?,?);regexp_replace(?,?,?);abs(?);\
    sign(?);round(?,?);trunc(?,?);floor(?);power(?,?);ln(?);date_trunc(?,?);date_part(?,?);epoch(?);\
    epoch_ns(?);to_timestamp(?);from_epoch_ms(?);strftime(?,?);strptime(?,?)";

fn one_of(list: &'static str) -> impl Strategy<Value = &'static str> {
    select(list.split(';').collect::<Vec<_>>())
}

/// Good syntax, with any types.
fn expressions() -> impl Strategy<Value = String> {
    one_of(LEAVES).prop_map(str::to_owned).prop_recursive(2, 64, 3, |inner| {
        (one_of(FORMS), prop::array::uniform3(inner)).prop_map(|(form, operands)| {
            let fill = |form: String, operand| form.replacen('?', &format!("({operand})"), 1);
            operands.iter().fold(form.to_owned(), fill)
        })
    })
}

fn scraps() -> impl Strategy<Value = String> {
    let words = "(;);(;);,;.;[;];*;';\";::;AS;CASE;WHEN;END;IN;NOT;IS;FROM;FILTER;WHERE;DISTINCT;\
        INTERVAL;CAST;SELECT;EXCEPT;ESCAPE;sum;trim;extract;substring;--;/*";
    let scrap = prop_oneof![
        one_of(words).prop_map(str::to_owned),
        one_of(LEAVES).prop_map(str::to_owned),
        one_of(FORMS).prop_map(|form| form.replace('?', " n ")),
        ".{0,2}",
    ];
    prop::collection::vec(scrap, 1..7).prop_map(|scraps| scraps.join(" "))
}

/// The plainest way to match a `LIKE` pattern.
fn like(text: &[char], pattern: &[char]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        (['%', rest @ ..], _) => (0..=text.len()).any(|skip| like(&text[skip..], rest)),
        ([wanted, rest @ ..], [letter, more @ ..]) => {
            (*wanted == '_' || wanted == letter) && like(more, rest)
        }
        _ => false,
    }
}

proptest! {
    #![proptest_config(config())]

    /// `evaluate` checks that the result has the inferred kind.
    #[test]
    fn constants_give_what_fields_give(source in expressions()) {
        let (fields, row) = sample();
        let from_fields = evaluate(&source, &fields, &row).ok();
        evaluate(&source, &undeclared(&fields), &row).ok();
        let inlined = source.replace("(n)", "(7)").replace("(x)", "(1e-1)").replace("(price)", "(19.99)");
        if let (Some(from_fields), Ok(folded)) = (from_fields, evaluate(&inlined, &fields, &row)) {
            prop_assert_eq!(from_fields, folded);
        }
    }

    #[test]
    fn any_text_compiles_or_gets_a_short_error(source in scraps()) {
        let (fields, row) = sample();
        let errors = [
            evaluate(&source, &fields, &row).err(),
            SelectList::compile(&source, &fields).and_then(|mut list| list.eval(&row).map(drop)).err(),
            GroupedSelect::compile(&source, Some(&source), &fields, &fields[..2], &["sum"], |_| Ok(None)).err(),
        ];
        prop_assert!(errors.iter().flatten().all(|error| error.to_string().len() < 600));
    }

    #[test]
    fn integer_arithmetic_is_exact_or_an_error(
        a in prop_oneof![any::<i64>(), -3..3_i64, Just(i64::MIN)],
        b in prop_oneof![any::<i64>(), -3..3_i64],
    ) {
        let (x, y) = (i128::from(a), i128::from(b));
        let exact = [Some(x + y), Some(x - y), Some(x * y), x.checked_div(y), x.checked_rem(y)];
        for (source, exact) in ["a + b", "a - b", "a * b", "a // b", "a % b"].into_iter().zip(exact) {
            let wanted = exact.and_then(|exact| i64::try_from(exact).ok()).map(|n| n.to_string());
            prop_assert_eq!(evaluate(source, &["a".into(), "b".into()], &values![a, b]).ok(), wanted);
        }
    }

    /// A call of `coalesce` keeps an operand off the short cut for plain numbers.
    #[test]
    fn the_short_cut_agrees_with_the_general_path(
        operator in one_of("+;-;*;/;//;%;=;<;>="),
        a in one_of(LEAVES),
        b in one_of(LEAVES),
    ) {
        let (fields, row) = sample();
        let result = |source: String| evaluate(&source, &undeclared(&fields), &row).ok();
        for field in ["n", "big", "x", "x * 0", "price", "s", "time"] {
            let both = |field: &str| [format!("{field} {operator} {a}"), format!("{b} {operator} {field}")];
            let (plain, wrapped) = (both(&format!("({field})")), both(&format!("coalesce({field})")));
            prop_assert_eq!(plain.map(result), wrapped.map(result), "{}", field);
        }
    }

    #[test]
    fn like_agrees_with_the_plain_way(text in "[aé.\n]{0,5}", pattern in "[aé.%%_]{0,4}") {
        let mut expr = Expr::condition(&format!("s LIKE '{pattern}'"), &["s".into()]).unwrap();
        let letters = |text: &str| text.chars().collect::<Vec<_>>();
        let wanted = like(&letters(&text), &letters(&pattern));
        prop_assert_eq!(expr.test(&values![text]).unwrap(), wanted);
    }
}

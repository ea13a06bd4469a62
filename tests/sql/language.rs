use eyewall::expr::Expr;
use eyewall::prelude::*;
use eyewall::tuple::FieldSpec;

use crate::support::*;

#[test]
fn arithmetic_keeps_numbers_exact_where_it_can() {
    assert_results(
        "n + 2 * 3 - -1 => 14
        n / 2 => 3.5
        n // 2 => 3
        -n // 2 => -3
        -n % 4 => -3
        price * 3 => 59.97
        n * 0.1 => 0.7
        0.1 + 0.2 = 0.3 => true
        x * 2 => 0.2
        x + price => 20.09
        1e3 => 1000.0
        1_000 + n => 1007
        -9223372036854775808 % -1 => 0
        9223372036854775808 - 1 => 9223372036854775807
        n + nothing => null
        nothing / 0 => null",
    );
    assert_fails(
        "big + 1 => overflow: 9223372036854775807 + 1
        big * n => overflow
        (-big - 1) // -1 => overflow
        1e308 / x => overflow
        price * big * big => overflow
        n / 0 => in `n / 0`: division by zero
        n % 0 => division by zero
        x / 0 => division by zero
        price // 0.0 => division by zero
        s + 1 => `+` cannot take the text \"Héllo, World\" and the int 1",
    );
}

#[test]
fn logic_has_three_values() {
    let truths = [("true", Some(true)), ("false", Some(false)), ("null", None)];
    let fields = ["a".into(), "b".into()];
    // With false < null < true, AND is the least and OR the greatest.
    let rank = |truth: Option<bool>| truth.map_or(1, |truth| if truth { 2 } else { 0 });
    for (a, b) in truths.into_iter().flat_map(|a| truths.map(|b| (a, b))) {
        let [least, greatest] = if rank(a.1) < rank(b.1) { [a.0, b.0] } else { [b.0, a.0] };
        assert_eq!(evaluate("a AND b", &fields, &values![a.1, b.1]).unwrap(), least);
        assert_eq!(evaluate("a OR b", &fields, &values![a.1, b.1]).unwrap(), greatest);
    }
    assert_results(
        "NOT nothing => null
        nothing = nothing => null
        nothing IS NULL AND n IS NOT NULL => true
        nothing IS DISTINCT FROM NULL => false
        nothing IS DISTINCT FROM n => true
        n IS NOT DISTINCT FROM 7.0 => true
        nothing IS NOT TRUE AND yes IS TRUE AND yes IS NOT FALSE => true
        n IN (1, nothing) => null
        n IN (7, nothing) => true
        n NOT IN (1, NULL) => null
        n BETWEEN 8 AND nothing => false
        n BETWEEN 1 AND nothing => null
        n = 7 OR n / 0 > 1 => true",
    );
}

#[test]
fn numbers_and_times_compare_across_kinds() {
    assert_results(
        "n = 7.0 AND n = 7e0 AND n < price AND x < n AND n <> 8 AND n != 8 => true
        x = 0.1 => true
        n<-1 => false
        big < 9223372036854775807e0 => true
        9007199254740993 > 9007199254740992e0 => true
        n NOT BETWEEN 7 AND 7.5 => false
        n IN (9, 8, 7, 6, 5, 4, 3, 2, 1) => true
        x * 70 IN (9, 8, 7, 6, 5, 4, 3, 2, 1) => true
        price IN (9, 8, 7, 6, 5, 4, 3, 2, 1) => false
        s > 'H' => true
        time > '2024-01-31' AND time < '2024-01-31 14:31' => true
        time = '2024-01-31T15:30:15.25+01:00' => true
        time BETWEEN DATE '2024-01-01' AND TIMESTAMP '2024-02-01 00:00:00' => true",
    );
    assert_fails("s = 7 => cannot compare the text\n n AND yes => expected true or false");
}

#[test]
fn patterns_match() {
    assert_results(
        r"s LIKE 'Héllo%' AND s LIKE '%World' AND s LIKE '%, %' AND s LIKE 'H_llo%d' => true
        s LIKE 'Héllo' OR s LIKE 'héllo%' OR s LIKE 'H.llo%_' => false
        s ILIKE 'hÉllo%' => true
        s NOT LIKE '%' => false
        '50%' LIKE '50\%' AND '500' NOT LIKE '50\%' AND 'a_' LIKE 'a!_' ESCAPE '!' => true
        nothing LIKE '%' => null
        s ~ 'W.r' AND s !~ '^W' AND s ~* 'WORLD' AND s REGEXP 'd$' => true",
    );
}

#[test]
fn case_and_cast() {
    assert_results(
        r#"CASE WHEN n > 9 THEN 'big' WHEN n > 5 THEN 'fair' ELSE 'small' END => "fair"
        CASE n WHEN 1 THEN 'one' END => null
        CASE -n WHEN -7 THEN 1 END => 1
        CASE nothing WHEN NULL THEN 1 ELSE 2 END => 2
        CASE WHEN n = 7 THEN 0 ELSE n // 0 END => 0
        CASE WHEN yes THEN end ELSE end END = end => true
        CAST(' 42 ' AS INT) + '4.0'::bigint => 46
        CAST(price AS INTEGER) => 20
        CAST(-2.5 AS INT) => -3
        CAST(x AS DECIMAL) => 0.1
        CAST(n AS DECIMAL(5, 2)) => 7.00
        CAST(1.005 AS NUMERIC(5, 2)) => 1.01
        n::DOUBLE PRECISION => 7.0
        CAST(time AS TEXT) => "2024-01-31T14:30:15.25Z"
        CAST(time AS DATE) => 2024-01-31T00:00:00Z
        CAST('Yes' AS BOOLEAN) => true
        CAST(CAST(s AS BYTES) AS TEXT) = s => true
        TRY_CAST(s AS INT) => null
        TRY_CAST('1e999' AS FLOAT) => null
        TRY_CAST('2024-01-01T00:00[Europe/Oslo]' AS TIMESTAMP) => null
        'n=' || n + 1 || '!' => "n=8!"
        s || nothing => null"#,
    );
    assert_fails(
        "CAST(s AS INT) => cannot read the text \"Héllo, World\" as an int
        CAST(x * 1e30 AS INT) => as an int
        CAST(price AS DECIMAL(3, 2)) => decimal(3, 2)
        TRY_CAST(n // 0 AS INT) => division by zero",
    );
}

#[test]
fn intervals_move_and_measure_time() {
    assert_results(
        "time + INTERVAL '1 hour 30 minutes' => 2024-01-31T16:00:15.25Z
        time - INTERVAL '250ms' => 2024-01-31T14:30:15Z
        INTERVAL 1 DAY + time => 2024-02-01T14:30:15.25Z
        time + INTERVAL '1' MONTH => 2024-02-29T14:30:15.25Z
        time - INTERVAL '1 year 1 day' => 2023-01-30T14:30:15.25Z
        time - n * INTERVAL '1 second' => 2024-01-31T14:30:08.25Z
        time + x * INTERVAL '10 s' => 2024-01-31T14:30:16.25Z
        end - time => 90
        end - time > INTERVAL '1.5 min' => false
        end - time BETWEEN INTERVAL '1m' AND INTERVAL '2m' => true
        epoch_ms(end - time) => 90000
        extract(epoch FROM end - time) => 90",
    );
    assert_fails(
        "time + INTERVAL '300 years' => outside the years
        n + INTERVAL '1 second' => cannot read the int 7 as a timestamp
        big - n > INTERVAL '1 second' => as a timestamp",
    );
}

#[test]
fn paths_reach_into_maps_and_lists() {
    assert_results(
        r#"user.address.city => "Oslo"
        user.name => "Ada"
        user."name" => null
        user['address'].city => "Oslo"
        user.missing.deeper => null
        tags[1] || tags[-1] || tags[n - 5] => "acb"
        tags[4] => null
        tags[-big - 1] => null"#,
    );
    assert_fails(
        "user.name.first => has no member `first`\n tags[n - 7] => first item is number 1",
    );
}

#[test]
fn fields_may_be_named_like_keywords() {
    let names = "time timestamp date value user count left right end from to in order group select \
        interval position key index year day filter case when all distinct cast trim leading \
        current_date like is as top table values array @timestamp größe";
    for name in names.split(' ') {
        let fields = [name.into()];
        let uses = ["?", "? + 0", "abs(?)", "(?)", "0 + ?", "CASE WHEN ? > 0 THEN ? ELSE ? END"];
        for source in uses.map(|source| source.replace('?', name)) {
            let found = evaluate(&source, &fields, &values![5]);
            assert_eq!(found.map_err(|error| error.to_string()), Ok("5".into()), "{source}");
        }
        let source =
            format!("{name} IS NOT NULL AND {name} BETWEEN 1 AND {name} AND {name} IN (5)");
        assert_eq!(evaluate(&source, &fields, &values![5]).unwrap(), "true");
    }
}

#[test]
fn an_exact_name_comes_before_another_letter_case() {
    let fields = ["Size", "id", "ID", "unit price", "a.b"].map(FieldSpec::from);
    let read = |source| evaluate(source, &fields, &values![1, 2, 3, 4, 5]);
    assert_eq!(read(r#"size || id || ID || "unit price" || a.b"#).unwrap(), r#""12345""#);
    assert_error(read("Id"), "could mean `id` or `ID`");
    assert_error(read(r#""size""#), "did you mean `Size`?");
}

#[test]
fn mistakes_are_found_before_any_row() {
    assert_refused(
        r#"prise > 1 => in `prise > 1`: there is no field `prise`; did you mean `price`?
        s = "World" => text goes in single quotes
        lowr(s) => did you mean `lower`?
        sum(n) => only a window
        lower(s, s) => takes 1 argument(s), not 2
        lower(n) => lower: argument 1: expected text, found int
        lower(DISTINCT s) => not an aggregate
        s + 1 => `+` cannot take text and int
        s > 5 => cannot compare text with int
        n = 'seven' => as an int
        time > 'yesterday' => as a timestamp
        time + 1 => moves by an interval
        end - time > 5 => cannot compare interval with int
        INTERVAL '1 month' > end - time => vary in length
        time + INTERVAL '1 huor' => did you mean `hour`?
        time + INTERVAL '5' => not an interval
        n AND yes => expected true or false, found int
        CASE WHEN yes THEN 1 ELSE 'a' END => both int and text
        CAST(n AS TIMESTAMP) => from_epoch_ms
        CAST(n AS itn) => did you mean `int`?
        n.x => expected a map
        tags[0] => first item is number 1
        s ~ '(' => unclosed group
        s LIKE s => must be constant
        1 / 0 => division by zero
        n + => found the end
        CASE WHEN yes THEN 1 => expected END
        n n => expected an operator
        'open => Unterminated
        n; 1 => expected an operator
        n & 1 => `&` is not supported
        abs(n) OVER () => is not supported"#,
    );
    assert_error(Expr::compile(" ", &[]), "empty");
    assert_error(Expr::condition("n", &sample().0), "expected true or false");
}

#[test]
fn kinds_are_inferred_and_literals_adapt() {
    let (fields, row) = sample();
    for (source, kind, result) in [
        ("n / n", Some(Kind::Float), "1.0"),
        ("n * price", Some(Kind::Decimal), "139.93"),
        ("coalesce(n, x)", Some(Kind::Float), "7.0"),
        ("CASE WHEN yes THEN 1 ELSE x END", Some(Kind::Float), "1.0"),
        ("least(time, '2020-01-01')", Some(Kind::Timestamp), "2020-01-01T00:00:00Z"),
        ("n = '7' AND n < '7.5'", Some(Kind::Bool), "true"),
        ("coalesce(nothing, 1)", None, "1"),
    ] {
        assert_eq!(Expr::compile(source, &fields).unwrap().kind(), kind, "{source}");
        assert_eq!(evaluate(source, &fields, &row).unwrap(), result);
    }
    assert_eq!(Expr::compile("(X)", &fields).unwrap().as_field(), Some(2));
    assert_eq!(Expr::compile("abs(1 - 3)", &[]).unwrap().as_constant(), Some(&Value::Int(2)));
}

#[test]
fn text_that_is_only_cut_is_borrowed() {
    let row = values!["  get /index.html  "];
    let source = "lower(split_part(trim(coalesce(line, '')), ' ', 2))";
    let mut expr = Expr::compile(source, &["line".into()]).unwrap();
    let (ValueRef::Text(part), Value::Text(line)) = (expr.eval(&row).unwrap(), &row[0]) else {
        panic!("not text");
    };
    assert!(std::ptr::eq(part, &line[6..17]));
}

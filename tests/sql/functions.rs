use crate::support::*;

#[test]
fn of_any_kind() {
    assert_results(
        "coalesce(nothing, n, n // 0) => 7
        ifnull(nothing, NULL) => null
        nullif(n, 7) => null
        nullif(n, nothing) => 7
        greatest(n, nothing, 3) => 7
        least(n, price, 0.5) => 0.5
        greatest(nothing, NULL) => null
        if(n > 9, 1, 2) => 2
        length(s) || length(tags) || length(user) => \"1232\"",
    );
}

#[test]
fn of_text() {
    assert_results(
        r#"upper(s) || lower(s) || upper('a') || lower('ΟΔΟΣ') => "HÉLLO, WORLDhéllo, worldAοδος"
        trim('  a ') || ltrim(' b ') || rtrim(' c ') => "ab  c"
        trim(s, 'Hd') => "éllo, Worl"
        trim(LEADING 'x' FROM 'xax') || trim(BOTH FROM ' b ') => "axb"
        substring(s, 2, 3) || substr(s, 8) || substring(s FROM 0 FOR 2) => "éllWorldH"
        substring(s, big, big) => ""
        left(s, 2) || right(s, 2) || left(s, -10) || right(s, -11) || right(s, 0) => "HéldHéd"
        lpad('7', 3, '0') || rpad('a', 4, 'xy') || lpad(s, 2) => "007axyxHé"
        replace(s, 'l', 'LL') || replace('a', '', 'b') => "HéLLLLo, WorLLda"
        split_part(s, ', ', 2) || split_part(s, 'l', -1) || split_part(s, ',', 3) => "Worldd"
        concat('a', nothing, n, x) => "a70.1"
        concat_ws('-', n, nothing, 'z') => "7-z"
        starts_with(s, 'Hé') AND ends_with(s, 'ld') AND contains(s, ', ') => true
        strpos(s, 'l') || position('W' IN s) || strpos(s, 'z') => "380"
        regexp_extract(s, 'W(\w)') || regexp_extract(s, 'W\w') => "oWo"
        regexp_extract(s, '(H)(.)', 2) => "é"
        regexp_extract(s, '\d') => null
        regexp_replace(s, '(l+)(.)', '\2\1$\\') => "Héoll$\\, Wordl$\\"
        regexp_like(s, '^H') => true
        upper(nothing) => null"#,
    );
    assert_fails("upper(n) => upper: expected text, found the int 7\n substr(s, -1) => `right`");
    assert_refused("regexp_extract(s, 'a', 1) => no group 1");
}

#[test]
fn of_numbers() {
    assert_results(
        "abs(-n) + sign(-x) => 6
        round(price) => 20
        round(price, 1) => 20.0
        round(2.5) + round(-2.5) => 0
        round(x * 12.34, 2) => 1.23
        trunc(0.29e0, 2) => 0.29
        trunc(0.299e0, 2) => 0.29
        round(-0.4) || ' ' || ceil(-0.4) || ' ' || trunc(-0.4) || ' ' || -0.4 // 1 => \"0 0 0 0\"
        round(-x) => 0.0
        round(1250, -2) => 1300
        round(1e300, 20) => 1e300
        floor(-price) || ceil(price) || trunc(-price) || floor(n) => \"-2020-197\"
        ceiling(x) => 1.0
        power(2, 10) + sqrt(16) + ln(1) + log10(100) + log2(8) + exp(0) => 1034.0
        mod(n, 4) + div(n, 2) => 6
        atan2(1, 1) * 4 = pi() AND sin(0) = 0 AND cos(0) = 1 => true",
    );
    assert_fails(
        "sqrt(-n) => sqrt: there is no finite result for [-7]
        ln(n - 7) => no finite result
        power(n, 1000) => no finite result
        abs(-big - 1) => overflow
        round(big, -1) => overflow
        round(x, big) => number of places",
    );
}

#[test]
fn of_time() {
    assert_results(
        r#"extract(year FROM time) || '/' || EXTRACT(MONTH FROM time) || '/' || date_part('day', time) => "2024/1/31"
        concat_ws(' ', extract(hour FROM time), extract(minute FROM time), extract(second FROM time)) => "14 30 15"
        concat_ws(' ', extract(dow FROM time), extract(doy FROM time), extract(week FROM time)) => "3 31 5"
        extract(milliseconds FROM time) => 15250
        extract(hour FROM '1969-12-31 23:59:59') => 23
        date_trunc('hour', time) => 2024-01-31T14:00:00Z
        date_trunc('week', time) => 2024-01-29T00:00:00Z
        date_trunc('quarter', '2024-06-30') => 2024-04-01T00:00:00Z
        date_trunc('day', '1969-12-31 23:59') => 1969-12-31T00:00:00Z
        epoch(time) => 1706711415.25
        epoch_ms(time) => 1706711415250
        from_epoch_ms(epoch_ms(time)) = time AND from_epoch_ns(epoch_ns(time)) = time => true
        to_timestamp(epoch(time)) = time AND to_timestamp(1706711415.25e0) = time => true
        to_timestamp(n) => 1970-01-01T00:00:07Z
        to_timestamp('2024-03-01 09:00') => 2024-03-01T09:00:00Z
        strftime(time, '%d %b %Y %H:%M %Z') => "31 Jan 2024 14:30 UTC"
        strptime('31/01/2024', '%d/%m/%Y') => 2024-01-31T00:00:00Z
        strptime('31/Jan/2024:14:30:15 +0100', '%d/%b/%Y:%H:%M:%S %z') => 2024-01-31T13:30:15Z"#,
    );
    assert_fails("to_timestamp(big) => outside the years\n strptime(s, '%Y') => does not fit '%Y'");
    assert_refused(
        "date_trunc('huor', time) => did you mean `hour`?
        extract(yaer FROM time) => did you mean `year`?
        epoch_ms(n) => from_epoch_ms
        strftime(time, '%') => strftime:",
    );
}

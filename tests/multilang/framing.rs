use eyewall::prelude::*;

use crate::support::*;

/// Runs a child that writes `output` for its one tuple, `0`. Returns the number of stray lines.
#[track_caller]
fn strays_around_one_emit(output: &str) -> u64 {
    let Chain { topology, seen, dir: _dir } = Chain::new(1, python("raw.py", output));
    let metrics = topology.run().unwrap().metrics;
    assert_eq!(seen.numbers(), [0], "from {output:?}");
    // One is the banner before the handshake.
    metrics.counter("stray_lines") - 1
}

#[test]
fn a_stray_line_loses_nothing() {
    let cases = [
        ("EMIT\r\nend\r\n\n\nend\n", 0),
        ("before\nEMIT\nend\n", 1),
        ("EMIT\ninside\nend\n", 1),
        ("no newline... EMIT\nend\n", 1),
        ("EMIT and after\nend\n", 1),
        ("EMIT\nno newline... end\n", 1),
        ("{'a': 1}\n{\"b\": 2}\n42\nEMIT\n[]\nend\n", 4),
        ("{\"open\": [\nEMIT\nend\n", 1),
        ("{\"open\": \"EMIT\nend\n", 1),
        ("{\"command\": \"dance\"}\nend\nEMIT\nend\n", 1),
        ("{\n\"command\": \"emit\",\n\"tuple\": [\n0\n]\n}\nend\n", 0),
        ("{ hm\n{\n\"command\": \"emit\",\n50% done\n\"tuple\": [\n0\n]\n}\nend\n", 2),
    ];
    for (output, strays) in cases {
        assert_eq!(strays_around_one_emit(output), strays, "in {output:?}");
    }
    assert_eq!(strays_around_one_emit(&("{\"a\": {}}\n".repeat(5_000) + "EMIT\nend\n")), 5_000);
}

#[test]
fn a_message_that_cannot_be_read_is_never_skipped() {
    let emit = |tuple: &str| format!("{{\"command\": \"emit\", \"tuple\": [{tuple}]}}\nend\n");
    let cases = [
        (emit("NaN"), "cannot be read"),
        (emit("[\nNaN,\n1]"), "cannot be read"),
        (emit("\"torn\nline\""), "cannot be read"),
        (emit(&"9".repeat(40)), "out of range"),
        (emit(&("[".repeat(20_000) + &"]".repeat(20_000))), "nested more than 127 deep"),
        ("{\"a\":".repeat(10_000) + &emit("0"), "cannot be read"),
        (emit(&"1,".repeat(40_000)), "more than 60000 bytes"),
        ("{\"command\": \"emit\"}\nend\n".to_owned(), "without a `tuple`"),
    ];
    for (output, cause) in cases {
        let program = python("raw.py", &output).max_message_bytes(60_000);
        let Chain { mut topology, seen, dir: _dir } = Chain::new(1, program);
        topology.replays(Backoff::times(0));
        assert_has(&incomplete(topology.run()).unread.concat(), &[cause]);
        assert!(seen.rows().is_empty());
    }
}

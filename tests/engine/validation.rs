//! Faults are found at build, all at once.

use eyewall::prelude::*;

use crate::support::*;

#[test]
fn every_fault_is_reported_at_once_with_the_nearest_name() {
    let mut topology = numbers(1);
    topology
        .bolt_fn("split", ignore)
        .outputs(["word"])
        .stream("errors", ["cause"])
        .direct_stream("picked", ["word"])
        .shuffle("numbers");
    topology.bolt_fn("twin", ignore).shuffle("numbers");
    topology.bolt_fn("twin", ignore).shuffle("numbers");
    topology.bolt_fn("a", ignore).shuffle("nubmers");
    topology.bolt_fn("b", ignore).shuffle(("split", "erors"));
    topology.bolt_fn("c", ignore).fields("split", ["wrod"]);
    topology.bolt_fn("d", ignore).direct("split");
    topology.bolt_fn("e", ignore).shuffle(("split", "picked"));
    topology.bolt_fn("ping", ignore).outputs(["n"]).shuffle("numbers").shuffle("pong");
    topology.bolt_fn("pong", ignore).outputs(["n"]).shuffle("ping");

    let expected: [&[&str]; 7] = [
        &["`twin`", "more than one component"],
        &["`a`", "`nubmers`", "`numbers`"],
        &["`b`", "`erors`", "`errors`"],
        &["`c`", "`wrod`", "`word`", "`split`"],
        &["`d`", "not direct"],
        &["`e`", "`picked`", "is direct"],
        &["ping -> pong -> ping", "`feedback`"],
    ];
    let invalid = topology.check().unwrap_err();
    assert_eq!(invalid.faults.len(), expected.len(), "{invalid}");
    invalid.faults.iter().zip(expected).for_each(|(fault, parts)| assert_mentions(fault, parts));
    assert!(matches!(topology.run(), Err(RunError::Invalid(same)) if same == invalid));
}

#[test]
fn each_mistake_in_a_bolt_is_one_fault() {
    type Bolts<'t> = eyewall::Declarer<'t, dyn Bolt>;
    let check = |message: &str, spoil: fn(Bolts<'_>) -> Bolts<'_>| {
        let mut topology = Topology::new("faulty");
        topology.inlet("in").outputs([("n", Kind::Int)]);
        spoil(topology.bolt_fn("bolt", ignore));
        let invalid = topology.check().unwrap_err();
        assert_mentions(invalid, &["`faulty` has 1 fault:", "`bolt`", message]);
    };
    check("no stream", |bolt| bolt);
    check("twice", |bolt| bolt.shuffle("in").all("in"));
    check("at least 1", |bolt| bolt.shuffle("in").parallelism(0));
    check("at least 1", |bolt| bolt.shuffle("in").tasks(0));
    check("names no field", |bolt| bolt.fields("in", [""; 0]));
    check("more than once", |bolt| bolt.fields("in", ["n", "n"]));
    check("more than one field `x`", |bolt| bolt.shuffle("in").outputs(["x", "x"]));
    check("reserved", |bolt| bolt.shuffle("in").stream(DEAD_LETTERS, ["x"]));
    check("closes no loop", |bolt| bolt.shuffle("in").feedback());
    check("must follow", |bolt| bolt.feedback().shuffle("in"));
    check("bolt -> bolt", |bolt| bolt.outputs(["n"]).shuffle("in").shuffle("bolt"));
    check("as text", |bolt| bolt.shuffle("in").reads([("n", Kind::Text)]));
    check("`absent`", |bolt| bolt.shuffle("in").reads(["absent"]));
    check("`ring_slots`", |bolt| bolt.shuffle("in").ring_slots(3));
    check("`batch_bytes`", |bolt| bolt.shuffle("in").batch_bytes(0));
    check("`tick_every`", |bolt| bolt.shuffle("in").tick_every(Duration::ZERO));
    check("names no core", |bolt| bolt.shuffle("in").on_cores([]));
}

#[test]
fn a_topology_needs_a_spout_and_a_sane_size() {
    assert_mentions(Topology::new("empty").check().unwrap_err(), &["no spout"]);
    let mut huge = numbers(1);
    huge.bolt_fn("sink", ignore).parallelism(usize::MAX).shuffle("numbers");
    assert_mentions(huge.check().unwrap_err(), &["more than 10000 tasks"]);
}

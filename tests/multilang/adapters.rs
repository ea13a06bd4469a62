//! Storm's own adapters, as it publishes them.

use eyewall::multilang::{Program, ShellBolt, ShellSpout};
use eyewall::prelude::*;

use crate::support::*;

fn node(class: &str) -> Program {
    child("node", "components.js", class).env("NODE_PATH", fetched("resources"))
}

fn ruby(class: &str) -> Program {
    let program = child("ruby", "components.rb", class);
    program.env("RUBYLIB", fetched("resources")).env("LC_ALL", "C.UTF-8")
}

fn splits_lines(adapter: fn(&str) -> Program) {
    let mut topology = Topology::new("words");
    topology.spout("lines", move || ShellSpout::new(adapter("Lines"))).outputs(["line"]);
    let split = ShellBolt::new(adapter("Split"));
    topology.operator("split", split).outputs(["word"]).shuffle("lines");
    let seen = Seen::of(&mut topology, "sink", "split");
    let metrics = topology.run().unwrap().metrics;
    assert_eq!(seen.rows().concat(), vec![values!["über", "the", "storm"]; 300].concat());
    assert_eq!((metrics.counts("lines").acked, metrics.counter("errors")), (300, 0));
}

#[test]
fn javascript_components_run() {
    splits_lines(node);
}

#[test]
fn ruby_components_run() {
    splits_lines(ruby);
}

#[test]
fn a_ruby_exception_is_not_taken_for_the_end_of_input() {
    let mut topology = Topology::new("broken");
    topology.spout("lines", || ShellSpout::new(ruby("Broken"))).restarts(Backoff::times(1));
    assert_has(&failure(topology.run()), &["no such queue", "after 1 restart(s)"]);
}

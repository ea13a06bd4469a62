//! The test kit itself.

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

/// Sums its input. It reports at each tick, and on `total` at the end.
#[derive(Default)]
struct Sum(i64);

impl Bolt for Sum {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.outputs(["second", "sum"]);
        bolt.stream("total", ["sum"]);
    }

    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        self.0 += tuple.get::<i64>("n")?;
        Ok(())
    }

    fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
        out.emit((out.context().now().as_nanos() / 1_000_000_000, self.0));
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        out.stream("total").emit((self.0,));
        Ok(())
    }
}

fn sum() -> Simulation {
    Simulation::of_bolt(["n"], Sum::default, |bolt| bolt.tick_every(ms(60_000))).unwrap()
}

#[test]
fn one_bolt_is_fed_and_each_of_its_streams_is_read() {
    let mut test = sum();
    test.feed("input", (2,)).unwrap();
    test.advance(ms(90_000));
    test.feed("input", (3,)).unwrap();
    test.feed("input", ("four",)).unwrap();
    test.advance(ms(30_000));
    assert_eq!(test.take("default"), [values![60, 2], values![120, 5]]);
    assert_eq!((test.take("default").len(), test.take(DEAD_LETTERS).len()), (0, 1));
    test.finish().unwrap();
    assert_eq!(test.take("total"), [values![5]]);
}

#[test]
fn feeding_more_than_the_rings_hold_makes_room() {
    let mut test = sum();
    (1..=5000).for_each(|n| test.feed("input", (n,)).unwrap());
    test.finish().unwrap();
    assert_eq!(test.take("total"), [values![12_502_500]]);
}

#[test]
fn a_wrong_inlet_gets_a_hint() {
    assert_says(sum().feed("inptu", (1,)).unwrap_err(), "`input`");
}

#[test]
fn a_seed_decides_the_interleaving() {
    let run = |seed| {
        let (mut topology, _) = numbers(200);
        relay(&mut topology, "relay").parallelism(3).shuffle("numbers");
        topology.outlet("out").shuffle("relay");
        taken(&mut Simulation::new(topology, seed).unwrap(), "out")
    };
    assert_eq!(run(7), run(7));
    assert!((0..5).any(|seed| run(seed) != run(7)));
}

#[test]
fn a_run_that_cannot_end_is_an_error_and_not_a_hang() {
    for next in [Next::Wait, Next::Idle] {
        let mut topology = Topology::new("test");
        topology.spout_fn("endless", move |_| Ok(next)).outputs(["n"]);
        assert_says(simulate(topology).finish().unwrap_err(), "cannot end");
    }
}

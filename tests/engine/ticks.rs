//! Ticks keep to their grid, whatever else happens.

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

/// Passes tuples on, and keeps its ticks.
#[derive(Clone, Default)]
struct Ticks(Shared<Vec<Tick>>);

impl Ticks {
    fn maker(&self) -> impl FnMut() -> Self + Send + use<> {
        let ticks = self.clone();
        move || ticks.clone()
    }

    fn count(&self) -> usize {
        self.0.lock().len()
    }
}

impl Bolt for Ticks {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.outputs(["n"]);
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        relay(tuple, out)
    }

    fn tick(&mut self, tick: Tick, _: &mut Emitter) -> Result<()> {
        self.0.lock().push(tick);
        Ok(())
    }
}

#[test]
fn a_bolt_takes_the_topologys_period_or_its_own_or_none() {
    let [inherits, own, none] = std::array::from_fn(|_| Ticks::default());
    let mut topology = Topology::new("ticks");
    topology.tick_every(millis(1_000));
    topology.inlet("in").outputs(["n"]);
    topology.bolt("inherits", inherits.maker()).tasks(2).shuffle("in");
    topology.bolt("own", own.maker()).tick_every(Duration::from_micros(250)).shuffle("in");
    topology.bolt("none", none.maker()).tick_every(None).shuffle("in");
    Simulation::new(topology, 0).unwrap().advance(millis(3_000));
    assert_eq!([inherits.count(), own.count(), none.count()], [6, 12_000, 0]);
}

#[test]
fn real_ticks_of_100_microseconds_do_not_drift_when_idle_or_busy() {
    for busy in [false, true] {
        let (ticks, period) = (Ticks::default(), Duration::from_micros(100));
        let mut topology = numbers(if busy { i64::MAX } else { 0 });
        topology.spout_fn("quiet", |_| Ok(Next::Wait)).outputs(["n"]);
        topology.bolt("bolt", ticks.maker()).tick_every(period).shuffle("numbers").shuffle("quiet");
        let running = topology.start().unwrap();
        eventually("ticks come", || ticks.count() >= 200);
        running.drain();
        end(running).unwrap();
        for pair in ticks.0.lock().windows(2) {
            assert_eq!(pair[1].due.since(pair[0].due), period * (pair[1].missed as u32 + 1));
        }
    }
}

#[test]
fn a_full_ring_stops_only_its_writers_ticks_and_they_resume_without_a_burst() {
    let (stuck, free) = (Ticks::default(), Ticks::default());
    let mut topology = numbers(10_000);
    topology.ring_slots(1).batch_bytes(64).tick_every(millis(10));
    topology.inlet("open").outputs(["n"]);
    topology.bolt("stuck", stuck.maker()).shuffle("numbers").shuffle("open");
    topology.bolt("free", free.maker()).shuffle("numbers").shuffle("open");
    topology.bolt_fn("sink", ignore).shuffle("stuck");
    let mut simulation = Simulation::new(topology, 0).unwrap();
    simulation.stall("sink", millis(1_005));
    simulation.advance(millis(1_000));
    assert_eq!((stuck.count(), free.count()), (0, 100));
    simulation.advance(millis(20));
    assert_eq!(stuck.0.lock().iter().map(|tick| tick.missed).collect::<Vec<_>>(), [99, 0, 0]);
}

use std::sync::Arc;
use std::time::Instant;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::{Declarer, Report};
use parking_lot::Mutex;

/// How long to wait for something that should happen at once, on a machine that may be loaded.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A list that components append to and the test reads.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: T) {
        self.0.lock().push(entry);
    }

    pub fn len(&self) -> usize {
        self.0.lock().len()
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock())
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// Emits `(n,)` with the id `n`, for each `n` below `end`, and logs the outcomes.
pub struct Numbers {
    next: u64,
    end: u64,
    outcomes: Log<Completion>,
}

impl Spout for Numbers {
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if self.next == self.end {
            return Ok(Next::Done);
        }
        out.id(self.next).emit((self.next,));
        self.next += 1;
        Ok(Next::Ready)
    }

    fn ack(&mut self, id: u64) {
        self.outcomes.push(Completion::Acked(id));
    }

    fn fail(&mut self, id: u64) {
        self.outcomes.push(Completion::Failed(id));
    }
}

/// A topology with the spout `numbers`, and the log of that spout's outcomes.
pub fn numbers(end: u64) -> (Topology, Log<Completion>) {
    let (mut topology, log) = (Topology::new("test"), Log::new());
    let outcomes = log.clone();
    topology.pinning(false);
    topology
        .spout("numbers", move || Numbers { next: 0, end, outcomes: outcomes.clone() })
        .outputs(["n"]);
    (topology, log)
}

/// A topology with the inlet `in`, whose one field is `n`.
pub fn fed() -> Topology {
    let mut topology = Topology::new("test");
    topology.pinning(false);
    topology.inlet("in").outputs(["n"]);
    topology
}

pub fn sink<'t>(topology: &'t mut Topology, id: &str) -> Declarer<'t, dyn Bolt> {
    topology.bolt_fn(id, |_, _| Ok(()))
}

pub fn relay<'t>(topology: &'t mut Topology, id: &str) -> Declarer<'t, dyn Bolt> {
    let relay = topology.bolt_fn(id, |tuple, out| {
        out.emit(tuple);
        Ok(())
    });
    relay.outputs(["n"])
}

pub fn simulate(topology: Topology) -> Simulation {
    Simulation::new(topology, 1).unwrap()
}

pub fn acks(ids: impl IntoIterator<Item = u64>) -> Vec<Completion> {
    ids.into_iter().map(Completion::Acked).collect()
}

pub fn by_id(mut outcomes: Vec<Completion>) -> Vec<Completion> {
    outcomes.sort_by_key(|&(Completion::Acked(id) | Completion::Failed(id))| id);
    outcomes
}

/// The first field of each tuple that has reached an outlet.
pub fn taken(simulation: &mut Simulation, outlet: &str) -> Vec<u64> {
    simulation.take_tuples(outlet).iter().map(|tuple| tuple.get(0).unwrap()).collect()
}

#[track_caller]
pub fn incomplete(result: Result<Report, RunError>) -> Report {
    match result {
        Err(RunError::Incomplete(report)) => *report,
        other => panic!("expected an incomplete run, got {other:?}"),
    }
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never came to hold");
        std::thread::sleep(ms(1));
    }
}

/// Panics without the message that `panic!` prints.
pub fn crash() -> ! {
    std::panic::resume_unwind(Box::new("on purpose"))
}

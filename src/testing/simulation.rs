use std::ops::Deref;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::scheduler::Scheduler;
use crate::clock::Clock;
use crate::component::Bolt;
use crate::runtime::{
    Completion, Handle, Inlet, Outlet, Refused, Report, RunError, Stall, Stepper,
};
use crate::topology::{Declarer, Topology};
use crate::tuple::{FieldSpec, OwnedTuple, Row, Timestamp, Value, suggestion};

/// How far the clock moves at a time while a spout must be polled.
const POLL_EVERY: Duration = Duration::from_millis(1);
/// How many timers `finish` sits through in which no tuple is executed, before it gives up.
const MOST_IDLE_TIMERS: u32 = 100_000;

/// The real runtime, stepped by a seeded scheduler on a simulated clock that starts at 1970-01-01.
///
/// The same seed gives the same run, and other seeds give other interleavings and batch sizes. The
/// simulation holds every inlet and outlet, and has every method of [`Handle`]. See the
/// [module](super) for an example.
pub struct Simulation {
    stepper: Stepper,
    scheduler: Scheduler,
    clock: Clock,
    inlets: Vec<Inlet>,
    outlets: Vec<(Outlet, Vec<OwnedTuple>)>,
}

impl Simulation {
    /// Opens every component of `topology`.
    ///
    /// # Errors
    /// If the topology has faults, or a component cannot open.
    pub fn new(topology: Topology, seed: u64) -> Result<Self, RunError> {
        let clock = Clock::simulated();
        let stepper = Stepper::new(topology, clock.clone())?;
        let (inlets, outlets) = stepper.take_ports();
        let outlets = outlets.into_iter().map(|outlet| (outlet, Vec::new())).collect();
        Ok(Self {
            scheduler: Scheduler::new(stepper.runners.len(), seed),
            stepper,
            clock,
            inlets,
            outlets,
        })
    }

    /// A topology of one bolt, `bolt`. It reads the inlet `input`, which has `fields`, and each of
    /// its streams leads to an outlet of the same name. `declare` adds outputs and settings.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn of_bolt<B: Bolt>(
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
        make: impl FnMut() -> B + Send + 'static,
        declare: impl FnOnce(Declarer<'_, dyn Bolt>) -> Declarer<'_, dyn Bolt>,
    ) -> Result<Self, RunError> {
        let mut topology = Topology::new("test");
        topology.inlet("input").outputs(fields);
        declare(topology.bolt("bolt", make).shuffle("input"));
        for (stream, grouping) in topology.streams_of("bolt") {
            topology.outlet(&stream).subscribe(("bolt", &stream), grouping);
        }
        Self::new(topology, 0)
    }

    /// Pushes a tuple into an inlet. The topology is stepped only if it must be to make room.
    ///
    /// # Errors
    /// If there is no such inlet, or it refuses the tuple.
    pub fn feed(&mut self, inlet: &str, row: impl Row) -> Result<()> {
        self.push(inlet, row, Inlet::try_push)
    }

    /// As [`feed`](Self::feed), for a tuple whose outcome shows in [`completions`](Self::completions).
    ///
    /// # Errors
    /// As for `feed`.
    pub fn feed_tracked(&mut self, inlet: &str, id: u64, row: impl Row) -> Result<()> {
        self.push(inlet, row, |inlet, row| inlet.try_push_tracked(id, row))
    }

    /// Steps one task, chosen by the seed. Returns false if none can move before time passes.
    pub fn step(&mut self) -> bool {
        self.step_or_quiet().is_none()
    }

    /// Steps until nothing can move before time passes. A spout that always has more never lets it.
    pub fn settle(&mut self) {
        while self.step() {}
    }

    /// Lets `duration` pass, and stops at each tick, replay and timeout on the way.
    pub fn advance(&mut self, duration: Duration) {
        let end = self.now() + duration;
        loop {
            let next = self.next_event().min(end);
            if self.now() == end {
                return;
            }
            self.clock.advance_to(next);
        }
    }

    /// Keeps a component from running until `duration` has passed, as a slow call would.
    ///
    /// # Panics
    /// If there is no such spout or bolt.
    pub fn stall(&mut self, component: &str, duration: Duration) {
        let ids = self.stepper.runners.iter().map(|runner| runner.context.component());
        position(ids, "spout or bolt", component).unwrap_or_else(|missing| panic!("{missing}"));
        let until = self.now() + duration;
        let runners = self.stepper.runners.iter().zip(&mut self.scheduler.stalled_until);
        runners
            .filter(|(runner, _)| runner.context.component() == component)
            .for_each(|(_, stalled)| *stalled = until);
    }

    /// Encodes the state of each bolt that lists [handles](Bolt::state), and decodes it in a new
    /// instance. Results change if a bolt keeps state outside them. Its anchors are dropped.
    ///
    /// # Errors
    /// If a state cannot be encoded or decoded, or a new instance cannot be prepared.
    pub fn reload(&mut self) -> Result<()> {
        self.stepper.runners.iter().try_for_each(|runner| runner.reload())
    }

    /// The simulated time.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Settles, then takes the values of the tuples that have reached an outlet.
    ///
    /// # Panics
    /// If there is no such outlet.
    pub fn take(&mut self, outlet: &str) -> Vec<Vec<Value>> {
        self.take_tuples(outlet).iter().map(|tuple| tuple.as_tuple().to_vec()).collect()
    }

    /// As [`take`](Self::take), as tuples whose fields can be read by name.
    ///
    /// # Panics
    /// If there is no such outlet.
    pub fn take_tuples(&mut self, outlet: &str) -> Vec<OwnedTuple> {
        self.settle();
        let ids = self.outlets.iter().map(|(outlet, _)| outlet.id());
        let index = position(ids, "outlet", outlet).unwrap_or_else(|missing| panic!("{missing}"));
        std::mem::take(&mut self.outlets[index].1)
    }

    /// Settles, then takes the outcomes of the tracked tuples of every inlet.
    pub fn completions(&mut self) -> Vec<Completion> {
        self.settle();
        self.inlets
            .iter_mut()
            .flat_map(|inlet| std::iter::from_fn(|| inlet.try_completion()))
            .collect()
    }

    /// Closes the inlets, and lets time pass until the run has ended. Outlets can be read after it.
    ///
    /// # Errors
    /// As for [`Topology::run`], and if the run cannot end.
    pub fn finish(&mut self) -> Result<Report, RunError> {
        self.inlets.iter_mut().for_each(Inlet::close);
        let (mut idle_timers, mut executed) = (0, 0);
        while !self.is_finished() {
            let next = self.next_event();
            let before = std::mem::replace(&mut executed, self.stepper.executed());
            idle_timers = if executed == before { idle_timers + 1 } else { 0 };
            if next != Timestamp::MAX && idle_timers < MOST_IDLE_TIMERS {
                self.clock.advance_to(next);
            } else if !self.is_finished() {
                self.stepper.fail(anyhow!(
                    "the simulation cannot end: no tuple moves, and not every task is done"
                ));
                self.scheduler.stalled_until.fill(Timestamp::MIN);
            }
        }
        self.conclude()
    }

    fn push<R: Row>(
        &mut self,
        id: &str,
        mut row: R,
        push: impl Fn(&mut Inlet, R) -> Result<(), Refused<R>>,
    ) -> Result<()> {
        let index = position(self.inlets.iter().map(Inlet::id), "inlet", id)?;
        loop {
            match push(&mut self.inlets[index], row) {
                Err(Refused::Full(back)) if self.step() => row = back,
                result => return Ok(result?),
            }
        }
    }

    fn step_or_quiet(&mut self) -> Option<Stall> {
        let quiet = self.scheduler.step(&self.stepper.runners, self.clock.now());
        let mut read = false;
        for (outlet, tuples) in &mut self.outlets {
            while let Some(tuple) = outlet.try_recv() {
                tuples.push(tuple.to_owned());
                read = true;
            }
        }
        quiet.filter(|_| !read)
    }

    /// Settles, and returns the next time at which something can move.
    fn next_event(&mut self) -> Timestamp {
        let quiet = std::iter::repeat_with(|| self.step_or_quiet())
            .flatten()
            .next()
            .expect("the iterator is endless");
        if quiet.is_polled() { quiet.until.min(self.now() + POLL_EVERY) } else { quiet.until }
    }
}

fn position<'a>(ids: impl Iterator<Item = &'a str> + Clone, kind: &str, id: &str) -> Result<usize> {
    ids.clone()
        .position(|known| known == id)
        .ok_or_else(|| anyhow!("there is no {kind} `{id}`{}", suggestion(id, ids)))
}

impl Deref for Simulation {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.stepper
    }
}

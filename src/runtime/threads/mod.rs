//! The threads that step executors: one for each core, one for each executor that blocks, and a
//! watchdog that moves executors between them.

mod balance;
mod cores;
mod crew;
mod placement;
mod watchdog;
mod worker;

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Context as _, Result};

pub(super) use cores::usable_cores;

use super::Handle;
use super::assemble::{Assembly, Driver, assemble};
use crate::clock::Clock;
use crate::link::Bell;
use crate::topology::Plan;
use crew::Crew;
use watchdog::Watchdog;

/// Starts `plan` on `usable` cores, unless it names its own. Returns the watchdog's thread.
pub(super) fn start(plan: Plan, usable: Vec<usize>) -> Result<(Handle, JoinHandle<()>)> {
    let wishes: Vec<_> = plan.components.iter().map(placement::Wish::from).collect();
    let seating = placement::seat(&wishes, &plan.in_flow_order(), &plan.machine, usable)?;
    // Each executor has a seat in reserve, for when it is found to block.
    let executors: usize = seating.executors.iter().map(Vec::len).sum();
    let bells: Arc<[Bell]> =
        (0..seating.seats.len() + executors).map(|_| Bell::default()).collect();
    let driver = Driver { clock: Clock::real(), bells, seats: Some(&seating.executors) };
    let Assembly { run, executors, ports } = assemble(plan, &driver)?;

    let crew =
        Arc::new(Crew::new(Arc::clone(&run), executors.into_iter(), driver.bells, seating.seats));
    let started = Watchdog::hire(&crew).and_then(|watchdog| {
        let thread = std::thread::Builder::new().name("eyewall-watch".to_owned());
        thread.spawn(|| watchdog.watch()).context("cannot start a thread")
    });
    match started {
        Ok(watchdog) => {
            crew.open_gate();
            Ok((Handle::new(run, ports), watchdog))
        }
        Err(error) => {
            crew.abort();
            Err(error)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Next, Topology};

    #[test]
    fn a_refused_pin_that_nobody_named_runs_unpinned() {
        let mut topology = Topology::new("refused");
        topology.spout_fn("spout", |_| Ok(Next::Done));
        let (handle, watchdog) = start(Plan::new(topology).unwrap(), vec![1_000]).unwrap();
        watchdog.join().unwrap();
        assert_eq!(handle.conclude().unwrap().metrics.tasks[0].core, None);
    }
}

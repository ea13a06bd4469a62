//! The threads that step executors: one for each core, one for each executor that blocks, and a
//! watchdog that moves executors between them.

mod balance;
mod cores;
mod crew;
mod floor;
mod grants;
mod placement;
mod pool;
mod rebalance;
mod watchdog;
mod worker;

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Context as _, Result};

pub(super) use cores::offered_cores;
#[cfg(feature = "web")]
pub(crate) use cores::usable_cores;
pub(crate) use floor::CoreNeeds;
pub(super) use rebalance::Desk;
pub(crate) use rebalance::Reseating;

use super::Handle;
use super::assemble::{Assembly, Driver, assemble};
use crate::clock::Clock;
use crate::link::Bell;
use crate::topology::Plan;
use crew::Crew;
use floor::Floor;
use pool::Offer;
use watchdog::Watchdog;

/// Starts `plan` on the `offered` cores, unless it names its own. Returns the watchdog's thread.
pub(super) fn start(mut plan: Plan, offered: fn() -> Offer) -> Result<(Handle, JoinHandle<()>)> {
    let _on_node = grants::enter_node(&mut plan.machine)?;
    grants::try_priority(&mut plan.machine)?;
    let floor = Floor::new(&plan, offered())?;
    let holds = grants::hold_memory(&plan.machine)?;
    let wants_huge_pages = plan.machine.huge_pages == Some(true);
    let bells: Arc<[Bell]> = (0..2 * floor.runners()).map(|_| Bell::default()).collect();
    let driver = Driver { clock: Clock::real(), bells, is_threaded: true };
    let Assembly { run, runners, ports } = assemble(plan, &driver)?;

    let crew = Arc::new(Crew::new(Arc::clone(&run), runners, driver.bells));
    let (desk, requests) = Desk::new();
    let started = Watchdog::hire(&crew, floor, Arc::clone(&desk.needs)).and_then(|watchdog| {
        if wants_huge_pages {
            // Again, for the rings, the state and the threads' own heaps. A refusal has been told.
            let _ = super::system::memory::advise_huge_pages();
        }
        let thread = std::thread::Builder::new().name("eyewall-watch".to_owned());
        let watch = || {
            watchdog.watch(requests);
            drop(holds);
        };
        thread.spawn(watch).context("cannot start a thread")
    });
    let watchdog = started.inspect_err(|_| crew.abort())?;
    Ok((Handle::new(run, ports, Some(desk)), watchdog))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Next, Topology};

    #[test]
    fn a_refused_pin_that_nobody_named_runs_unpinned() {
        let mut topology = Topology::new("refused");
        topology.spout_fn("spout", |_| Ok(Next::Done));
        let offered = || Offer { cores: vec![1_000], most: 1 };
        let (handle, watchdog) = start(Plan::new(topology).unwrap(), offered).unwrap();
        watchdog.join().unwrap();
        assert_eq!(handle.conclude().unwrap().metrics.tasks[0].core, None);
    }
}

//! The seats of a run, and which tasks make up each executor. A rebalance lays a new floor.

use std::ops::Range;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Reseating;
use super::cores::allowed_cores;
use super::placement::{Seat, Seating, Wish};
use super::pool::{self, Offer};
use crate::runtime::system::Layout;
use crate::topology::{Machine, Plan};
use crate::tuple::suggestion;

pub(super) struct Floor {
    /// Of the components that threads step, in the order of the flow, as the runners are.
    wishes: Vec<Wish>,
    machine: Machine,
    offer: Offer,
    pub(super) seats: Vec<Seat>,
    pub(super) executors: Vec<Executor>,
}

/// Tasks of one component that are placed, and moved, together.
#[derive(Clone)]
pub(super) struct Executor {
    pub(super) runners: Range<usize>,
    pub(super) first_seat: usize,
    /// How many executors its component has.
    pub(super) peers: usize,
}

/// What a topology asks of the machine, for a supervisor that shares it out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CoreNeeds {
    /// The cores that it asks for by number.
    pub(crate) named: Vec<usize>,
    /// The fewest others that it can run on, and the most that it could keep busy.
    pub(crate) least: usize,
    pub(crate) most: usize,
}

impl Floor {
    pub(super) fn new(plan: &Plan, offer: Offer) -> Result<Self> {
        let components = plan.in_flow_order().into_iter().map(|at| &plan.components[at]);
        let wishes = components.filter(|planned| !planned.is_outlet).map(Wish::from).collect();
        Self::lay(wishes, plan.machine.clone(), offer)
    }

    fn lay(wishes: Vec<Wish>, machine: Machine, offer: Offer) -> Result<Self> {
        let Seating { seats, executors: seated } =
            pool::seat(&wishes, &machine, &offer, &allowed_cores(), Layout::of_this_machine())?;
        let (mut executors, mut first) = (Vec::new(), 0);
        for (wish, seats) in wishes.iter().zip(seated) {
            let bound = |executor: usize| first + (executor * wish.tasks).div_ceil(wish.executors);
            executors.extend(seats.into_iter().enumerate().map(|(at, first_seat)| Executor {
                runners: bound(at)..bound(at + 1),
                first_seat,
                peers: wish.executors,
            }));
            first += wish.tasks;
        }
        Ok(Self { wishes, machine, offer, seats, executors })
    }

    pub(super) fn changed(&self, change: &Reseating) -> Result<Self> {
        let mut wishes = self.wishes.clone();
        for (id, executors) in &change.executors {
            let ids = self.wishes.iter().map(|wish| wish.id.as_str());
            let wish = (wishes.iter_mut().find(|wish| wish.id == *id)).with_context(|| {
                format!("there is no spout or bolt `{id}`{}", suggestion(id, ids))
            })?;
            ensure!(*executors > 0, "`{id}` needs at least one executor");
            ensure!(
                *executors <= wish.tasks,
                "`{id}` has {} task(s), so it cannot have {executors} executors; a rebalance does \
                 not change `tasks`",
                wish.tasks
            );
            wish.executors = *executors;
        }
        let given = change.cores.clone().map(|cores| Offer { most: cores.len(), cores });
        Self::lay(wishes, self.machine.clone(), given.unwrap_or_else(|| self.offer.clone()))
    }

    pub(super) fn runners(&self) -> usize {
        self.executors.last().map_or(0, |last| last.runners.end)
    }

    pub(super) fn executor_of(&self, runner: usize) -> usize {
        self.executors.partition_point(|executor| executor.runners.end <= runner)
    }

    /// The real-time priority of the pinned threads.
    pub(super) fn priority(&self) -> Option<u8> {
        self.seats.iter().find_map(|seat| seat.priority)
    }

    pub(super) fn needs(&self) -> CoreNeeds {
        let placed = self.wishes.iter().filter_map(|wish| wish.placement.cores.as_ref());
        let named = placed.chain(&self.machine.cores).flatten().copied().collect();
        // The core that is kept free of real-time threads.
        let spare = usize::from(self.priority().is_some());
        if self.machine.cores.is_some() {
            return CoreNeeds { named, least: spare, most: spare };
        }
        let free = self.wishes.iter().filter(|wish| wish.placement.cores.is_none());
        let own = free.clone().filter(|wish| wish.placement.exclusive).map(|wish| wish.executors);
        let shares = free.clone().any(|wish| !wish.placement.exclusive);
        let least = own.sum::<usize>() + usize::from(shares) + spare;
        CoreNeeds { named, least, most: free.map(|wish| wish.executors).sum::<usize>() + spare }
    }
}

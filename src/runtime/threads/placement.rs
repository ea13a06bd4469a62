//! Decides which thread, on which core, each executor starts on.

use anyhow::{Result, bail, ensure};

use crate::topology::{Machine, Placement, Planned};

/// One component's wishes.
#[derive(Clone)]
pub(super) struct Wish {
    pub(super) id: String,
    pub(super) executors: usize,
    pub(super) tasks: usize,
    pub(super) placement: Placement,
}

impl From<&Planned> for Wish {
    fn from(planned: &Planned) -> Self {
        let Planned { id, executors, tasks, placement, .. } = planned;
        Self {
            id: id.clone(),
            executors: *executors,
            tasks: tasks.len(),
            placement: placement.clone(),
        }
    }
}

/// A thread's place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Seat {
    pub(super) core: Option<usize>,
    /// Whether the user asked for the pin, so that a refusal is an error.
    pub(super) named: bool,
    pub(super) exclusive: bool,
    /// Whether executors that have no wish may be put here.
    pub(super) shared: bool,
    /// Its real-time priority.
    pub(super) priority: Option<u8>,
}

pub(super) struct Seating {
    pub(super) seats: Vec<Seat>,
    /// By component, the seat of each of its executors.
    pub(super) executors: Vec<Vec<usize>>,
}

/// Seats the executors that name cores, then those that want a core or a thread of their own, and
/// then spreads the rest, in order, over the cores of `pool` that are left.
pub(super) fn seat(wishes: &[Wish], machine: &Machine, mut pool: Vec<usize>) -> Result<Seating> {
    let mut seen = ahash::AHashSet::new();
    pool.retain(|&core| seen.insert(core));
    let mut planner = Planner { machine, pool, taken: Vec::new() };
    let mut order = Vec::from_iter(0..wishes.len());
    order.sort_by_key(|&component| {
        (wishes[component].placement.cores.is_none(), !wishes[component].placement.exclusive)
    });
    let mut executors = vec![Vec::new(); wishes.len()];
    for component in order {
        let wish = &wishes[component];
        executors[component] = (0..wish.executors)
            .map(|executor| planner.place(wish, executor))
            .collect::<Result<_>>()?;
    }
    Ok(Seating { seats: planner.taken.into_iter().map(|taken| taken.seat).collect(), executors })
}

struct Taken<'p> {
    seat: Seat,
    /// The core that the seat stands for, pinned or not.
    core: Option<usize>,
    executors: usize,
    first_user: &'p str,
}

struct Planner<'p> {
    machine: &'p Machine,
    pool: Vec<usize>,
    taken: Vec<Taken<'p>>,
}

impl<'p> Planner<'p> {
    fn place(&mut self, wish: &'p Wish, executor: usize) -> Result<usize> {
        let Placement { cores, exclusive, blocking } = &wish.placement;
        let (id, pool) = (wish.id.as_str(), &self.pool);
        let core = match cores {
            Some(cores) if *blocking && !exclusive => {
                let core = Some(cores[executor % cores.len()]);
                return Ok(self.add(Seat { core, named: true, ..Seat::default() }, None, id));
            }
            Some(cores) => cores[executor % cores.len()],
            None if *exclusive => match pool.iter().find(|&&core| self.on_core(core).is_none()) {
                Some(&core) => core,
                None => bail!(
                    "`{id}` wants a core of its own for each executor, but the cores {pool:?} are taken"
                ),
            },
            None if *blocking => return Ok(self.add(Seat::default(), None, id)),
            None => {
                let open = pool
                    .iter()
                    .map(|&core| (core, self.on_core(core).map(|seat| &self.taken[seat])));
                let open =
                    open.filter(|(_, taken)| !taken.is_some_and(|taken| taken.seat.exclusive));
                match open.min_by_key(|(_, taken)| taken.map_or(0, |taken| taken.executors)) {
                    Some((core, _)) => core,
                    None => bail!(
                        "no core is left for `{id}`: each of {pool:?} is another component's own"
                    ),
                }
            }
        };
        let named = cores.is_some() || self.machine.cores.is_some();
        let pinned = named || *exclusive || self.machine.pinning;
        let shared = !exclusive && self.pool.contains(&core);
        let Some(index) = self.on_core(core) else {
            let (pin, exclusive) = (pinned.then_some(core), *exclusive);
            let seat = Seat { core: pin, named, exclusive, shared, priority: None };
            return Ok(self.add(seat, Some(core), id));
        };
        let taken = &mut self.taken[index];
        let other = taken.first_user;
        ensure!(
            !exclusive && !taken.seat.exclusive,
            "`{other}` and `{id}` both want core {core}, and one wants it to itself"
        );
        taken.executors += 1;
        Ok(index)
    }

    fn on_core(&self, core: usize) -> Option<usize> {
        self.taken.iter().position(|taken| taken.core == Some(core))
    }

    fn add(&mut self, seat: Seat, core: Option<usize>, first_user: &'p str) -> usize {
        self.taken.push(Taken { seat, core, executors: 1, first_user });
        self.taken.len() - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The core of each executor, for components of (executors, placement) on `usable` cores.
    fn cores(
        components: &[(usize, Placement)],
        usable: &[usize],
    ) -> Result<Vec<Vec<Option<usize>>>> {
        let wishes: Vec<_> = components
            .iter()
            .map(|(executors, placement)| Wish {
                id: "c".into(),
                executors: *executors,
                tasks: *executors,
                placement: placement.clone(),
            })
            .collect();
        let Seating { seats, executors } = seat(&wishes, &Machine::default(), usable.to_vec())?;
        Ok(executors.iter().map(|of| of.iter().map(|&seat| seats[seat].core).collect()).collect())
    }

    fn anywhere() -> Placement {
        Placement::default()
    }

    fn own_core() -> Placement {
        Placement { exclusive: true, ..anywhere() }
    }

    #[test]
    fn core_numbers_are_the_systems_own() {
        let placed = cores(&[(1, anywhere()), (3, anywhere())], &[2, 5]).unwrap();
        assert_eq!(placed, [vec![Some(2)], vec![Some(5), Some(2), Some(5)]]);
    }

    #[test]
    fn a_named_core_may_be_outside_the_usable_ones_and_takes_no_others() {
        let isolated = Placement { cores: Some(vec![7]), ..anywhere() };
        let placed = cores(&[(3, anywhere()), (1, isolated)], &[2, 5]).unwrap();
        assert_eq!(placed, [vec![Some(2), Some(5), Some(2)], vec![Some(7)]]);
    }

    #[test]
    fn an_own_core_is_left_alone_and_a_blocking_thread_is_unpinned() {
        let blocking = Placement { blocking: true, ..anywhere() };
        let placed = cores(&[(2, anywhere()), (1, own_core()), (1, blocking)], &[2, 5]).unwrap();
        assert_eq!(placed, [vec![Some(5), Some(5)], vec![Some(2)], vec![None]]);
    }

    #[test]
    fn too_few_cores_is_an_error() {
        assert!(cores(&[(3, own_core())], &[2, 5]).unwrap_err().to_string().contains("are taken"));
        assert!(
            cores(&[(2, own_core()), (1, anywhere())], &[2, 5])
                .unwrap_err()
                .to_string()
                .contains("no core is left")
        );
    }
}

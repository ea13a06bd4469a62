//! Which cores a topology's executors are spread over, and in what order.

use anyhow::{Context as _, Result, ensure};

use super::placement::{self, Seating, Wish};
use crate::runtime::system::Layout;
use crate::topology::Machine;

/// The cores that a topology has been offered.
#[derive(Clone)]
pub(in crate::runtime) struct Offer {
    /// The best first.
    pub(super) cores: Vec<usize>,
    /// How many of them the CPU quota is good for.
    pub(super) most: usize,
}

/// Puts whole physical cores before their second threads, and the cores of a node together. If the
/// quota is good for only some, they begin at `near`, so that the containers of a large host do not
/// all take its first cores.
pub(super) fn in_best_order(
    mut cores: Vec<usize>,
    near: Option<usize>,
    layout: &Layout,
) -> Vec<usize> {
    let start = near.and_then(|near| cores.iter().position(|&core| core == near));
    cores.rotate_left(start.unwrap_or(0));
    let home = cores.first().map(|&core| layout.node_of(core));
    let whole = layout.without_siblings(&cores);
    cores.sort_by_cached_key(|core| {
        let node = layout.node_of(*core);
        (!whole.contains(core), Some(node) != home, node)
    });
    cores
}

pub(super) fn cores_of_node(node: usize, layout: &Layout) -> Result<&[usize]> {
    let cores = layout.nodes.get(&node).filter(|cores| !cores.is_empty());
    cores.map(Vec::as_slice).with_context(|| {
        let nodes = layout.nodes.iter().filter(|(_, cores)| !cores.is_empty());
        let nodes = Vec::from_iter(nodes.map(|(node, _)| node));
        format!("there is no node {node} with cores; /sys/devices/system/node has {nodes:?}")
    })
}

/// Seats the executors as `machine` wishes. Threads that are not pinned run on `ordinary` cores.
pub(super) fn seat(
    wishes: &[Wish],
    machine: &Machine,
    offer: &Offer,
    ordinary: &[usize],
    layout: &Layout,
) -> Result<Seating> {
    let mut pool = machine.cores.clone().unwrap_or_else(|| offer.cores.clone());
    if let Some(node) = machine.node {
        pool = machine.granted("numa_node", on_node(&pool, node, layout))?.unwrap_or(pool);
    }
    let seat_on = |mut pool: Vec<usize>| {
        if machine.avoids_siblings {
            pool = machine.granted("avoid_siblings", apart(&pool, wishes, layout))?.unwrap_or(pool);
        }
        if machine.cores.is_none() {
            pool.truncate(offer.most);
        }
        placement::seat(wishes, machine, pool)
    };
    let in_real_time = |priority| {
        // Always the lowest, so that topologies and processes agree on it without a word.
        let spare = *ordinary.iter().min().context(KEPT_FREE)?;
        let is_named = machine.cores.is_some();
        let pool = Vec::from_iter(pool.iter().copied().filter(|&core| is_named || core != spare));
        ensure!(!pool.is_empty(), "{KEPT_FREE}, and this process has no other");
        promote(seat_on(pool).context(KEPT_FREE)?, priority, spare)
    };
    let promoted =
        machine.priority.map(|to| machine.granted("realtime_priority", in_real_time(to)));
    promoted.transpose()?.flatten().map_or_else(|| seat_on(pool), Ok)
}

const KEPT_FREE: &str = "one core is kept free of real-time threads, lest they starve the system";

fn promote(mut seating: Seating, priority: u8, spare: usize) -> Result<Seating> {
    let pinned = Vec::from_iter(seating.seats.iter().filter_map(|seat| seat.core));
    ensure!(!pinned.is_empty(), "only pinned threads get it, and there is none; see `pinning`");
    ensure!(
        !pinned.contains(&spare),
        "{KEPT_FREE}; leave core {spare} out of `cores` and `on_cores`"
    );
    seating.seats.iter_mut().for_each(|seat| seat.priority = seat.core.map(|_| priority));
    Ok(seating)
}

fn on_node(pool: &[usize], node: usize, layout: &Layout) -> Result<Vec<usize>> {
    let local = cores_of_node(node, layout)?;
    let kept = Vec::from_iter(pool.iter().copied().filter(|core| local.contains(core)));
    ensure!(!kept.is_empty(), "none of the cores {pool:?} is on node {node}, which has {local:?}");
    Ok(kept)
}

/// One thread of each physical core, which is the one that a component names if any does.
fn apart(pool: &[usize], wishes: &[Wish], layout: &Layout) -> Result<Vec<usize>> {
    ensure!(!layout.siblings.is_empty(), "/sys/devices/system/cpu does not say which are siblings");
    let named = wishes.iter().filter_map(|wish| wish.placement.cores.as_ref()).flatten();
    let kept = layout.without_siblings(&Vec::from_iter(named.chain(pool).copied()));
    Ok(pool.iter().copied().filter(|core| kept.contains(core)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::topology::Placement;

    /// Eight threads on four cores, with neighbours as siblings, and the nodes taking turns.
    fn layout() -> Layout {
        Layout {
            siblings: (0..8).map(|core| (core, vec![core & !1, core | 1])).collect(),
            nodes: [(0, vec![0, 1, 4, 5]), (1, vec![2, 3, 6, 7])].into(),
        }
    }

    /// The core and priority of each seat, for eight executors on `allowed` cores.
    fn seats(machine: &Machine, allowed: usize) -> Result<Vec<(usize, Option<u8>)>> {
        let placement = Placement::default();
        let wishes = [Wish { id: "c".into(), executors: 8, tasks: 8, placement }];
        let allowed = Vec::from_iter(0..allowed);
        let offer = Offer { cores: in_best_order(allowed.clone(), None, &layout()), most: 8 };
        let seating = seat(&wishes, machine, &offer, &allowed, &layout())?;
        Ok(seating.seats.iter().map(|seat| (seat.core.unwrap(), seat.priority)).collect())
    }

    fn cores(machine: &Machine) -> Vec<usize> {
        seats(machine, 8).unwrap().into_iter().map(|(core, _)| core).collect()
    }

    #[test]
    fn whole_cores_of_one_node_come_first() {
        assert_eq!(cores(&Machine::default()), [0, 4, 2, 6, 1, 5, 3, 7]);
        assert_eq!(in_best_order((0..8).collect(), Some(6), &layout())[..4], [6, 2, 0, 4]);
    }

    #[test]
    fn siblings_and_other_nodes_are_left_out() {
        let apart = Machine { avoids_siblings: true, ..Machine::default() };
        assert_eq!(cores(&apart), [0, 4, 2, 6]);
        assert_eq!(cores(&Machine { node: Some(1), ..Machine::default() }), [2, 6, 3, 7]);
        assert_eq!(cores(&Machine { node: Some(1), cores: Some(vec![0, 3, 2]), ..apart }), [3]);
    }

    #[test]
    fn the_sibling_of_a_named_core_is_left_out() {
        let placement = Placement { cores: Some(vec![3]), ..Placement::default() };
        let wishes = [Wish { id: "c".into(), executors: 1, tasks: 1, placement }];
        assert_eq!(apart(&[0, 2, 1, 3], &wishes, &layout()).unwrap(), [0, 3]);
    }

    #[test]
    fn real_time_threads_never_take_every_core() {
        let urgent = Machine { priority: Some(7), ..Machine::default() };
        assert_eq!(seats(&urgent, 2).unwrap(), [(1, Some(7))]);
        let everywhere = Machine { cores: Some(vec![0, 1]), ..urgent.clone() };
        // Another job, which names no core, may have all the others.
        let lowest = Machine { cores: Some(vec![0]), ..urgent.clone() };
        for refusal in [seats(&urgent, 1), seats(&everywhere, 2), seats(&lowest, 2)] {
            assert!(format!("{:#}", refusal.unwrap_err()).contains(KEPT_FREE));
        }
        let lenient = Machine { accepts_refusals: true, ..everywhere };
        assert_eq!(seats(&lenient, 2).unwrap(), [(0, None), (1, None)]);
    }
}

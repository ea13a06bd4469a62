//! Placement, as the system sees it from inside a bolt.

use std::collections::BTreeSet;

use eyewall::Declarer;
use eyewall::prelude::*;

use crate::support::*;

/// Adds a bolt, and returns the sets of cores that its tasks find themselves allowed.
fn witness(
    topology: &mut Topology,
    id: &str,
    place: impl FnOnce(Declarer<'_, dyn Bolt>) -> Declarer<'_, dyn Bolt>,
) -> Shared<BTreeSet<Vec<usize>>> {
    let seen = Shared::<BTreeSet<_>>::default();
    let sets = seen.clone();
    let bolt = topology.bolt_fn(id, move |_, _| {
        let cores = allowed();
        sets.lock().insert(cores);
        Ok(())
    });
    place(bolt.all("numbers"));
    seen
}

#[test]
fn executors_are_pinned_by_default_and_the_caller_is_not() {
    let (before, mut topology) = (allowed(), numbers(1));
    let seen = witness(&mut topology, "bolt", |bolt| bolt.parallelism(4));
    run(topology).unwrap();
    assert!(seen.lock().iter().any(|cores| cores.len() == 1 && before.contains(&cores[0])));
    assert_eq!(allowed(), before);
}

#[test]
fn a_blocking_bolt_and_a_topology_without_pinning_roam() {
    for pinning in [true, false] {
        let mut topology = numbers(1);
        topology.pinning(pinning);
        let seen =
            witness(&mut topology, "bolt", |bolt| if pinning { bolt.blocking() } else { bolt });
        let report = run(topology).unwrap();
        assert_eq!(*seen.lock(), [allowed()].into());
        assert!(report.metrics.tasks_of("bolt").all(|task| task.core.is_none()));
    }
}

#[test]
fn core_numbers_are_the_systems_and_may_lie_outside_the_callers_set() {
    let cores = allowed();
    let (first, last) = (cores[0], cores[cores.len() - 1]);
    let confined = std::thread::spawn(move || {
        assert!(core_affinity::set_for_current(core_affinity::CoreId { id: last }));
        let mut topology = numbers(1);
        let automatic = witness(&mut topology, "automatic", |bolt| bolt.parallelism(3));
        let named = witness(&mut topology, "named", |bolt| bolt.on_cores([first]));
        let report = run(topology).unwrap();
        assert_eq!(*automatic.lock(), [vec![last]].into());
        assert_eq!(*named.lock(), [vec![first]].into());
        assert_eq!(report.metrics.tasks_of("named").next().unwrap().core, Some(first));
    });
    confined.join().unwrap();
}

#[test]
fn a_core_of_ones_own_is_not_shared() {
    let cores = allowed();
    let mut topology = numbers(1);
    topology.cores(cores.iter().copied().take(2));
    let own = witness(&mut topology, "own", |bolt| bolt.own_core());
    let rest = witness(&mut topology, "rest", |bolt| bolt.parallelism(3));
    let outcome = run(topology);
    if cores.len() == 1 {
        return assert_mentions(outcome.unwrap_err(), &["no core is left"]);
    }
    outcome.unwrap();
    assert_eq!(own.lock().first().unwrap().len(), 1);
    assert!(own.lock().is_disjoint(&rest.lock()));
}

#[test]
fn a_core_that_cannot_be_had_is_an_error() {
    for core in [1_023, usize::MAX] {
        let mut topology = numbers(1);
        witness(&mut topology, "far", |bolt| bolt.on_cores([core]));
        assert_mentions(run(topology).unwrap_err(), &["refused", &format!("core {core}")]);
    }
    let mut topology = numbers(1);
    witness(&mut topology, "greedy", |bolt| bolt.own_core().parallelism(allowed().len() + 1));
    assert_mentions(run(topology).unwrap_err(), &["`greedy`", "a core of its own"]);
}

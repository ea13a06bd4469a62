//! Placement, memory and priority, as the system sees it from inside a bolt.

use std::collections::BTreeSet;
use std::fs;

use eyewall::Declarer;
use eyewall::prelude::*;
use rustix::process::{Resource, getrlimit};
use rustix::thread::{self, CapabilitySet};

use crate::support::*;

/// The cores that the calling thread may use.
pub fn allowed() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap().into_iter().map(|core| core.id).collect()
}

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

/// Runs a topology that `set` has changed, and returns what `look` sees from inside its bolt.
fn seen_inside<T: Send + 'static>(
    set: impl FnOnce(&mut Topology) -> &mut Topology,
    look: fn() -> T,
) -> Result<T, RunError> {
    let (mut topology, seen) = (numbers(1), Shared::default());
    let kept = seen.clone();
    let note = move |_: Tuple<'_>, _: &mut Emitter| {
        *kept.lock() = Some(look());
        Ok(())
    };
    topology.bolt_fn("witness", note).shuffle("numbers");
    set(&mut topology);
    run(topology)?;
    Ok(seen.lock().take().unwrap())
}

/// Calls `test` on a thread that has no capability, as an ordinary user's has none.
fn unprivileged(test: fn()) {
    let drop_and_test = move || {
        let own = thread::capabilities(None).unwrap();
        let none = thread::CapabilitySets { effective: CapabilitySet::empty(), ..own };
        thread::set_capabilities(None, none).unwrap();
        test();
    };
    std::thread::spawn(drop_and_test).join().unwrap();
}

/// The real-time priority and the policy in a thread's `stat`.
fn scheduling(stat: impl AsRef<std::path::Path>) -> Option<(u32, u32)> {
    let stat = fs::read_to_string(stat).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(37);
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

fn own_scheduling() -> (u32, u32) {
    scheduling("/proc/thread-self/stat").unwrap()
}

const ORDINARY: (u32, u32) = (0, 0);
const ROUND_ROBIN: u32 = 2;

#[test]
fn real_time_priority_leaves_a_core_and_is_not_inherited() {
    let look = || (own_scheduling(), allowed(), std::thread::spawn(own_scheduling));
    match seen_inside(|topology| topology.realtime_priority(1), look) {
        Ok((own, cores, child)) => {
            assert_eq!(own, (1, ROUND_ROBIN));
            assert!(cores.len() == 1 && cores[0] != allowed()[0]);
            assert_eq!(child.join().unwrap(), ORDINARY);
        }
        Err(refusal) => assert_mentions(refusal, &["`realtime_priority` is refused"]),
    }
    assert_eq!(own_scheduling(), ORDINARY);
}

#[test]
fn real_time_priority_on_every_core_is_refused() {
    let mut topology = numbers(1);
    topology.realtime_priority(1).cores(allowed());
    witness(&mut topology, "everywhere", |bolt| bolt.parallelism(allowed().len()));
    assert_mentions(run(topology).unwrap_err(), &["`realtime_priority` is refused"]);
    let mut topology = numbers(1);
    assert_mentions(topology.realtime_priority(100).check().unwrap_err(), &["from 1 to 99"]);
}

#[test]
fn a_spinning_real_time_topology_can_be_rebalanced_and_stopped() {
    let mut topology = Topology::new("spinning");
    topology.realtime_priority(1).accept_refusals(true).wait_strategy(Wait::Spin);
    topology.spout_fn("silent", |_| Ok(Next::Wait)).outputs(["n"]);
    topology.bolt_fn("sink", ignore).tasks(2).shuffle("silent");
    let running = topology.start().unwrap();
    running.rebalance([("sink", 2)]).unwrap();
    running.drain();
    assert!(end(running).unwrap().drained);
}

#[test]
fn a_refusal_names_the_limit_and_the_cure_and_may_be_accepted() {
    unprivileged(|| {
        if getrlimit(Resource::Rtprio).maximum == Some(0) {
            let refused = seen_inside(|topology| topology.realtime_priority(5), own_scheduling);
            assert_mentions(refused.unwrap_err(), &["RLIMIT_RTPRIO is 0", "CAP_SYS_NICE"]);
            let accepted =
                seen_inside(|to| to.realtime_priority(5).accept_refusals(true), own_scheduling);
            assert_eq!(accepted.unwrap(), ORDINARY);
        }
        if getrlimit(Resource::Memlock).maximum.is_some() {
            let refused = seen_inside(|topology| topology.lock_memory(true), || ());
            assert_mentions(refused.unwrap_err(), &["RLIMIT_MEMLOCK", "LimitMEMLOCK=infinity"]);
        }
    });
}

#[test]
fn memory_is_locked_until_the_run_ends() {
    let is_locked = || {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        !status.lines().any(|line| line.split_whitespace().eq(["VmLck:", "0", "kB"]))
    };
    match seen_inside(|topology| topology.lock_memory(true), is_locked) {
        Ok(was_locked) => assert!(was_locked),
        Err(refusal) => assert_mentions(refusal, &["RLIMIT_MEMLOCK"]),
    }
    assert!(!is_locked());
}

#[test]
fn huge_pages_are_forbidden_or_asked_for() {
    let are_forbidden = || thread::transparent_huge_pages_are_disabled().unwrap();
    let before = are_forbidden();
    assert!(seen_inside(|topology| topology.huge_pages(false), are_forbidden).unwrap());
    assert_eq!(are_forbidden(), before);

    let advised = || fs::read_to_string("/proc/self/smaps").unwrap().matches(" hg").count();
    match seen_inside(|topology| topology.huge_pages(true), advised) {
        Ok(mappings) => assert!(mappings > 0),
        Err(refusal) => assert_mentions(refusal, &["`huge_pages` is refused"]),
    }
}

#[test]
fn a_topology_keeps_to_a_node_that_exists() {
    let before = allowed();
    let refused = seen_inside(|topology| topology.numa_node(1_000), allowed);
    assert_mentions(refused.unwrap_err(), &["`numa_node` is refused", "no node 1000"]);
    let has =
        |node, core| fs::exists(format!("/sys/devices/system/node/node{node}/cpu{core}")).unwrap();
    if let Some(node) = (0..64).find(|&node| has(node, before[0])) {
        let cores =
            seen_inside(|to| to.numa_node(node).avoid_siblings(true).pinning(false), allowed);
        assert!(cores.unwrap().into_iter().all(|core| has(node, core)));
    }
    assert_eq!(allowed(), before);
}

//! Priority, memory and nodes, as the system sees them from inside a bolt. These settings reach the
//! whole process or take a whole core, so their tests have a process of their own, and take turns.

#[path = "../engine/support.rs"]
#[allow(dead_code, reason = "shared with the tests of the engine")]
mod support;

use std::fs;

use eyewall::prelude::*;
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use rustix::thread::{self, CapabilitySet};

use crate::support::*;

static PROCESS: Mutex<()> = Mutex::new(());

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
    let _alone = PROCESS.lock();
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
    let _alone = PROCESS.lock();
    let mut topology = numbers(1);
    topology.realtime_priority(1).cores(allowed());
    topology.bolt_fn("everywhere", ignore).parallelism(allowed().len()).all("numbers");
    assert_mentions(run(topology).unwrap_err(), &["`realtime_priority` is refused"]);
    let mut topology = numbers(1);
    assert_mentions(topology.realtime_priority(100).check().unwrap_err(), &["from 1 to 99"]);
}

#[test]
fn a_spinning_real_time_topology_can_be_rebalanced_and_stopped() {
    let _alone = PROCESS.lock();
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
    let _alone = PROCESS.lock();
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
    let _alone = PROCESS.lock();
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
    let _alone = PROCESS.lock();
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
    let _alone = PROCESS.lock();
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

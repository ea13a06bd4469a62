//! Jitter on each core, and the time that a cache line takes from one core to another.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use core_affinity::CoreId;
use crossbeam_utils::CachePadded;
use rustix::thread::CpuSet;
use serde::Serialize;

use super::facts::Facts;
use super::files::Gap;
use crate::lab::kit::Spread;
use crate::runtime::system::layout::{Layout, list_cores};

/// A loop that only reads the clock was off its core if two readings are this far apart.
pub(crate) const STALL: Duration = Duration::from_micros(5);
/// Sixteen cores have as many.
const MOST_PAIRS: usize = 120;
const LONGEST_PAIR: Duration = Duration::from_millis(100);
/// The round trips between two readings of the clock.
const TRIPS: u64 = 100;

#[derive(Serialize)]
pub(crate) struct Measurements {
    pub(crate) jitter: Vec<Jitter>,
    pub(crate) core_to_core: Vec<Hop>,
}

/// How a thread that spins on one core was disturbed.
#[derive(Serialize)]
pub(crate) struct Jitter {
    pub(crate) core: usize,
    pub(crate) seconds: f64,
    pub(crate) stalls_per_second: f64,
    pub(crate) longest_ns: u64,
    /// The share of the time that went in stalls.
    pub(crate) lost_share: f64,
}

/// The median time until one core sees what another has written.
#[derive(Serialize)]
pub(crate) struct Hop {
    pub(crate) cores: [usize; 2],
    pub(crate) relation: Relation,
    pub(crate) one_way_ns: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Relation {
    Siblings,
    SameNode,
    OtherNode,
}

impl Relation {
    fn of([a, b]: [usize; 2], layout: &Layout) -> Self {
        if layout.siblings_of(a).any(|sibling| sibling == b) {
            Self::Siblings
        } else if layout.node_of(a) == layout.node_of(b) {
            Self::SameNode
        } else {
            Self::OtherNode
        }
    }
}

/// Two thirds of `time` are for jitter, and at most the rest for the pairs.
pub(super) fn measure(cores: &[usize], facts: &Facts, time: Duration) -> (Measurements, Vec<Gap>) {
    // Half the cores stay free, so that other work is not driven onto those that are measured. And
    // more threads than the quota allows would only measure their own throttling.
    let quota = facts.cgroup.quota.as_ref().map_or(usize::MAX, |quota| quota.cores as usize);
    let waves = cores.chunks((facts.online.len() / 2).min(quota).max(1));
    let each = time * 2 / 3 / waves.len().max(1) as u32;
    let jitter = Vec::from_iter(waves.flat_map(|wave| {
        thread::scope(|scope| {
            let watch = |&core: &usize| on_core(scope, core, move || jitter(core, each));
            Vec::from_iter(Vec::from_iter(wave.iter().map(watch)).into_iter().filter_map(finish))
        })
    }));
    let (reached, refused): (Vec<_>, Vec<_>) =
        cores.iter().partition(|&&core| jitter.iter().any(|of| of.core == core));

    let pairs = pairs(&reached, &facts.layout);
    let each = (time / 3 / pairs.len().max(1) as u32).min(LONGEST_PAIR);
    let core_to_core = Vec::from_iter(pairs.iter().filter_map(|&cores| {
        let relation = Relation::of(cores, &facts.layout);
        Some(Hop { cores, relation, one_way_ns: one_way_ns(cores, each)? })
    }));

    let mut gaps = Vec::new();
    if !refused.is_empty() {
        let why = format!("the system refused a thread on core(s) {}", list_cores(&refused));
        gaps.push(Gap { what: "jitter", why });
    }
    let unanswered = pairs.len() - core_to_core.len();
    if pairs.is_empty() || unanswered > 0 {
        let why = match unanswered {
            0 => "it takes two cores".to_owned(),
            _ => format!("{unanswered} pair(s) of cores were too busy to run at the same time"),
        };
        gaps.push(Gap { what: "core-to-core latency", why });
    }
    (Measurements { jitter, core_to_core }, gaps)
}

type Pinned<'s, T> = Option<ScopedJoinHandle<'s, Option<T>>>;

fn on_core<'s, T: Send + 's>(
    scope: &'s Scope<'s, '_>,
    id: usize,
    work: impl FnOnce() -> T + Send + 's,
) -> Pinned<'s, T> {
    let pinned =
        move || (id < CpuSet::MAX_CPU && core_affinity::set_for_current(CoreId { id })).then(work);
    thread::Builder::new().spawn_scoped(scope, pinned).ok()
}

fn finish<T>(thread: Pinned<'_, T>) -> Option<T> {
    thread?.join().ok()?
}

fn jitter(core: usize, length: Duration) -> Jitter {
    let started = Instant::now();
    let (mut last, mut stalls, mut lost, mut longest) =
        (started, 0_u32, Duration::ZERO, Duration::ZERO);
    while last <= started + length {
        let now = Instant::now();
        let gap = now - std::mem::replace(&mut last, now);
        longest = longest.max(gap);
        if gap >= STALL {
            (stalls, lost) = (stalls + 1, lost + gap);
        }
    }
    let seconds = (last - started).as_secs_f64();
    Jitter {
        core,
        seconds,
        stalls_per_second: f64::from(stalls) / seconds,
        longest_ns: longest.as_nanos() as u64,
        lost_share: lost.as_secs_f64() / seconds,
    }
}

/// Every pair, or of many cores an even sample of each relation.
fn pairs(cores: &[usize], layout: &Layout) -> Vec<[usize; 2]> {
    let from = |(at, &a): (usize, &usize)| cores[at + 1..].iter().map(move |&b| [a, b]);
    let mut all = Vec::from_iter(cores.iter().enumerate().flat_map(from));
    if all.len() <= MOST_PAIRS {
        return all;
    }
    all.sort_by_cached_key(|&pair| Relation::of(pair, layout));
    let kinds =
        Vec::from_iter(all.chunk_by(|&a, &b| Relation::of(a, layout) == Relation::of(b, layout)));
    let most = MOST_PAIRS / kinds.len();
    kinds.iter().flat_map(|kind| kind.iter().step_by(kind.len().div_ceil(most))).copied().collect()
}

/// Two threads take turns to raise a count. Each gives up at the deadline, whatever the other does.
fn one_way_ns([a, b]: [usize; 2], length: Duration) -> Option<f64> {
    let (count, deadline) = (CachePadded::new(AtomicU64::new(0)), Instant::now() + length);
    let raise = |from: u64| {
        let mut looks = 0_u32;
        while count.load(Ordering::Acquire) != from {
            looks = looks.wrapping_add(1);
            if looks.is_multiple_of(4_096) && Instant::now() > deadline {
                return None;
            }
        }
        count.store(from + 1, Ordering::Release);
        Some(())
    };
    let serve = || {
        let (mut turns, mut samples) = ((0..).step_by(2), Vec::new());
        let mut last = Instant::now();
        while last < deadline && turns.by_ref().take(TRIPS as usize).try_for_each(raise).is_some() {
            let now = Instant::now();
            samples.push(
                (now - std::mem::replace(&mut last, now)).as_nanos() as f64 / (2 * TRIPS) as f64,
            );
        }
        // The first also timed the other thread's start.
        samples
            .get(1..)
            .filter(|rest| !rest.is_empty())
            .map(|rest| Spread::of(rest.iter().copied()).median)
    };
    thread::scope(|scope| {
        on_core(scope, b, || (1..).step_by(2).try_for_each(raise));
        finish(on_core(scope, a, serve))?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_machine_has_a_bounded_sample_of_each_kind_of_pair() {
        let layout = Layout {
            siblings: (0..128).map(|core| (core, vec![core & !1, core | 1])).collect(),
            nodes: [(0, (0..64).collect()), (1, (64..128).collect())].into(),
        };
        let sample = pairs(&Vec::from_iter(0..128), &layout);
        assert!(sample.len() <= MOST_PAIRS);
        for kind in [Relation::Siblings, Relation::SameNode, Relation::OtherNode] {
            assert!(
                sample.iter().filter(|&&pair| Relation::of(pair, &layout) == kind).count() > 30
            );
        }
        assert_eq!(pairs(&[0, 2, 5], &layout), [[0, 2], [0, 5], [2, 5]]);
    }
}

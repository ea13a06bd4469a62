//! The state with which one task applies one grouping that picks a single task.

use std::hint::select_unpredictable;

use super::{HotKeys, consistent_task};
use crate::tuple::{KeyHasher, Packed, mix, spread};

#[repr(u8)]
pub(crate) enum Router {
    Fields(KeyHasher),
    InTurn { next: usize },
    Run(Run),
    PartialKey { key: KeyHasher, sent: Box<[u64]> },
    Random(fastrand::Rng),
    ConsistentHash(KeyHasher),
    HotKey { key: KeyHasher, hot: Box<HotKeys> },
}

impl Router {
    /// As [`pick`](Self::pick), in the cases that are worth inlining into every emit.
    #[inline(always)]
    pub(crate) fn pick_quickly(&mut self, tasks: usize) -> Option<usize> {
        match self {
            Self::Run(run) if run.left > 0 => {
                run.left -= 1;
                Some(run.task)
            }
            Self::InTurn { next } => {
                let task = *next;
                *next = if task + 1 == tasks { 0 } else { task + 1 };
                Some(task)
            }
            _ => None,
        }
    }

    /// The index of one of `tasks` tasks, or `None` if the key cannot be hashed.
    #[inline]
    pub(crate) fn pick(
        &mut self,
        row: Packed<'_>,
        tasks: usize,
        load: impl Fn(usize) -> Load,
    ) -> Option<usize> {
        match self {
            Self::Fields(key) => return Some(spread(key.hash(row)?, tasks)),
            Self::PartialKey { key, sent } => return Some(less_used_of_two(key.hash(row)?, sent)),
            Self::Random(random) => return Some(spread(random.u64(..), tasks)),
            Self::ConsistentHash(key) => return Some(consistent_task(key.hash(row)?, tasks)),
            Self::HotKey { key, hot } => return Some(hot.pick(key.hash(row)?)),
            Self::Run(run) if run.left == 0 => run.move_to_least_loaded(tasks, load),
            Self::Run(_) | Self::InTurn { .. } => {}
        }
        self.pick_quickly(tasks)
    }

    /// The position of the key, if this is a fields grouping by one field.
    pub(crate) fn only_field(&self) -> Option<usize> {
        if let Self::Fields(key) = self { key.only_field() } else { None }
    }

    /// Always `task`. The all grouping is one of these for each task.
    pub(crate) fn only(task: usize) -> Self {
        Self::Run(Run { task, left: u64::MAX })
    }

    pub(crate) fn load_aware(first: usize) -> Self {
        Self::Run(Run { task: first, left: 0 })
    }
}

#[inline]
fn less_used_of_two(hash: u64, sent: &mut [u64]) -> usize {
    let first = spread(hash, sent.len());
    let further = first + 1 + spread(mix(hash), sent.len() - 1);
    let second =
        select_unpredictable(further < sent.len(), further, further.wrapping_sub(sent.len()));
    let task = select_unpredictable(sent[second] < sent[first], second, first);
    sent[task] += 1;
    task
}

/// How much work waits for a task.
pub(crate) struct Load {
    pub(crate) queued: u64,
    /// What one tuple has lately cost it.
    pub(crate) tuple_ns: u64,
    /// Whether another thread steps it, so that tuples must cross between cores to reach it.
    pub(crate) remote: bool,
}

/// A number of tuples that go to one task.
pub(crate) struct Run {
    task: usize,
    left: u64,
}

impl Run {
    const LONGEST: u64 = 256;
    /// How much sooner another core must get to a tuple for the crossing to be worth it.
    const CROSSING_NS: u64 = 50_000;

    /// Looking reads a cache line of every task, so runs grow with the queues. That keeps it rare
    /// under load, and keeps a slow task from being sent more than a little too much.
    #[inline(never)]
    fn move_to_least_loaded(&mut self, tasks: usize, load: impl Fn(usize) -> Load) {
        let wait_ns = |load: &Load| {
            load.queued
                .saturating_mul(load.tuple_ns)
                .saturating_add(u64::from(load.remote) * Self::CROSSING_NS)
        };
        // Starting after the last choice shares a tie out in turn.
        let in_turn = (self.task + 1..tasks).chain(0..=self.task);
        let least = in_turn.map(|task| (task, load(task))).min_by_key(|(_, load)| wait_ns(load));
        let (task, load) = least.expect("a bolt has a task");
        *self = Self { task, left: (load.queued / 2 + 1).min(Self::LONGEST) };
    }
}

//! The state with which one task applies one grouping that picks a single task.

use crate::tuple::{KeyHasher, Packed, mix, spread};

#[repr(u8)]
pub(crate) enum Router {
    Fields(KeyHasher),
    InTurn {
        next: usize,
    },
    /// Always this task. The all grouping is one of these for each task.
    Only(usize),
    LoadAware(LoadAware),
    PartialKey {
        key: KeyHasher,
        sent: Box<[u64]>,
    },
    Random(fastrand::Rng),
}

impl Router {
    /// The index of one of `tasks` tasks, or `None` if the key cannot be hashed.
    ///
    /// `backlog` says how many tuples wait for a task.
    #[inline(always)]
    pub(crate) fn pick(
        &mut self,
        row: Packed<'_>,
        tasks: usize,
        backlog: impl Fn(usize) -> u64,
    ) -> Option<usize> {
        // The commonest first: a jump table would cost each of them more than these branches do.
        if let Self::Fields(key) = self {
            return Some(spread(key.hash(row)?, tasks));
        }
        Some(match self {
            Self::InTurn { next } => {
                let task = *next;
                *next = if task + 1 == tasks { 0 } else { task + 1 };
                task
            }
            Self::Only(task) => *task,
            Self::LoadAware(router) => router.pick(backlog),
            Self::PartialKey { key, sent } => less_used_of_two(key.hash(row)?, sent),
            Self::Random(random) => spread(random.u64(..), tasks),
            Self::Fields(_) => unreachable!(),
        })
    }
}

#[inline]
fn less_used_of_two(hash: u64, sent: &mut [u64]) -> usize {
    let first = spread(hash, sent.len());
    let further = first + 1 + spread(mix(hash), sent.len() - 1);
    let second = if further < sent.len() { further } else { further - sent.len() };
    let task = if sent[second] < sent[first] { second } else { first };
    sent[task] += 1;
    task
}

/// Sends a run of tuples to the task with the shortest queue, then looks again.
///
/// Looking reads a cache line of every task, so runs grow with the queues, which keeps that rare
/// under load and keeps a slow task from being sent more than a little too much.
pub(crate) struct LoadAware {
    tasks: usize,
    task: usize,
    run_left: u64,
}

impl LoadAware {
    const LONGEST_RUN: u64 = 256;

    pub(crate) fn new(tasks: usize, first: usize) -> Self {
        Self { tasks, task: first, run_left: 0 }
    }

    #[inline(always)]
    fn pick(&mut self, backlog: impl Fn(usize) -> u64) -> usize {
        if self.run_left == 0 {
            self.look(&backlog);
        }
        self.run_left -= 1;
        self.task
    }

    #[inline(never)]
    fn look(&mut self, backlog: &dyn Fn(usize) -> u64) {
        // Starting after the last choice shares a tie out in turn.
        let in_turn = (self.task + 1..self.tasks).chain(0..=self.task);
        let shortest = in_turn.map(|task| (task, backlog(task))).min_by_key(|&(_, queued)| queued);
        let (task, queued) = shortest.expect("a bolt has a task");
        (self.task, self.run_left) = (task, (queued / 2 + 1).min(Self::LONGEST_RUN));
    }
}

//! Parallel sources, `repartition_by` and a fold on each replica.
//!
//! Renoir gives every replica of every block a thread, so a source and a fold share each core.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::{iter, mem};

use renoir::operator::StreamElement;
use renoir::prelude::{BatchMode, Replication, RuntimeConfig, StreamContext};
use throughput::{Engine, KeyedJob, WindowedJob};
use workloads::cores::{self, WORKERS};

use crate::windows;

/// Fixed batches, because the default timed ones take a lock for every record.
const BATCH_LENGTH: usize = 4096;

pub struct Renoir;

impl Engine for Renoir {
    fn run<Job: KeyedJob>(job: Job) -> Vec<Job::State> {
        let context = local_context();
        let (finished, states) = mpsc::channel();
        let folds_started = Arc::new(AtomicUsize::new(0));
        let mut folded = false;

        context
            .stream_par_iter(move |replica, _| {
                pinned(replica as usize, job.source(replica as usize))
            })
            .batch_mode(BatchMode::fixed(BATCH_LENGTH))
            .repartition_by(Replication::Unlimited, Job::route)
            // `group_by` and `fold` would clone each key and hash it with Renoir's own hasher.
            .rich_map_custom(move |mut elements| {
                if mem::replace(&mut folded, true) {
                    return elements.next().map(drop);
                }
                cores::pin(folds_started.fetch_add(1, Ordering::Relaxed));
                let state = fold_to_end::<Job>(|| elements.next());
                finished.send(state).expect("the receiver outlives the job");
                StreamElement::FlushAndRestart
            })
            .for_each(drop);

        context.execute_blocking();
        states.try_iter().collect()
    }

    fn run_windows<const STREAMS: usize, Job: WindowedJob<STREAMS>>(job: Job) -> Vec<Job::Output> {
        windows::run(job)
    }
}

pub fn local_context() -> StreamContext {
    StreamContext::new(RuntimeConfig::local(WORKERS as u64).expect("the parallelism is positive"))
}

/// Renoir makes a source's iterator on the main thread, so pinning waits for the first record.
pub fn pinned<I: Iterator>(worker: usize, mut records: I) -> impl Iterator<Item = I::Item> {
    let mut pinned = false;
    iter::from_fn(move || {
        if !pinned {
            cores::pin(worker);
            pinned = true;
        }
        records.next()
    })
}

fn fold_to_end<Job: KeyedJob>(mut next: impl FnMut() -> StreamElement<Job::Record>) -> Job::State {
    let mut state = Job::State::default();
    loop {
        match next() {
            StreamElement::Item(record) => Job::fold(&mut state, &record),
            StreamElement::FlushAndRestart => return state,
            _ => {}
        }
    }
}

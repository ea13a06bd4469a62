//! The throughput workloads: each source partitions its records straight into outgoing batches.

use throughput::{Engine, KeyedJob, WindowedJob};
use timely::worker::Worker;
use workloads::cores::WORKERS;

use crate::dataflow::{self, Input};
use crate::windows;

/// Smaller batches pay more in scheduling, and more bytes between steps fall out of the cache.
pub const BATCH_BYTES: usize = 64 * 1024;
pub const BATCHES_PER_STEP: usize = 4;

pub struct Timely;

impl Engine for Timely {
    fn run<Job: KeyedJob>(job: Job) -> Vec<Job::State> {
        dataflow::execute(
            move |worker, input| feed(job, worker, input),
            destination::<Job>,
            Job::State::default,
            Job::fold,
        )
    }

    fn run_windows<const STREAMS: usize, Job: WindowedJob<STREAMS>>(job: Job) -> Vec<Job::Output> {
        windows::run(job)
    }
}

fn feed<Job: KeyedJob>(job: Job, worker: &mut Worker, input: &mut Input<Job::Record>) {
    let batch_length = BATCH_BYTES / size_of::<Job::Record>();
    let mut batches = [(); WORKERS].map(|()| Vec::with_capacity(batch_length));
    let mut sent = 0;
    job.source(worker.index()).for_each(|record| {
        let batch = &mut batches[destination::<Job>(&record)];
        batch.push(record);
        if batch.len() == batch_length {
            dataflow::send(input, batch, batch_length);
            sent += 1;
            if sent % BATCHES_PER_STEP == 0 {
                worker.step();
            }
        }
    });
    batches.iter_mut().for_each(|batch| input.send_batch(batch));
}

#[inline]
fn destination<Job: KeyedJob>(record: &Job::Record) -> usize {
    Job::route(record) as usize % WORKERS
}

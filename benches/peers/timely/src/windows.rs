//! The windowed workloads: an input for each stream, an exchange, and one operator that holds a
//! capability for each open window until the frontier passes it.
//!
//! A batch's timestamp is the start of its window. So records carry no time, and progress is
//! tracked once a window.

use std::array;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use throughput::{OpenWindows, Timed, WindowedJob};
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::dataflow::operators::{Inspect, Probe};
use timely::dataflow::{ProbeHandle, Stream};
use timely::worker::Worker;
use workloads::cores::WORKERS;
use workloads::event_time::window_start;

use crate::dataflow::{Input, WholeBatches, on_pinned_workers, send};
use crate::engine::{BATCH_BYTES, BATCHES_PER_STEP};

/// Timely has no backpressure, so a source waits for old windows to close. With more of them open,
/// a join's rows fall out of the cache.
const WINDOWS_AHEAD: i64 = 1;

pub fn run<const STREAMS: usize, Job: WindowedJob<STREAMS>>(job: Job) -> Vec<Job::Output> {
    let outputs = on_pinned_workers(move |worker| {
        let outputs = Rc::new(RefCell::new(Vec::new()));
        let collected = Rc::clone(&outputs);
        let mut inputs = array::from_fn(|_| Input::new());
        let closed = ProbeHandle::new();
        worker.dataflow(|scope| {
            windows::<STREAMS, Job>(inputs.each_mut().map(|input| input.to_stream(scope)))
                .inspect(move |output| collected.borrow_mut().push(*output))
                .probe_with(&closed);
        });

        feed(job, worker, inputs, &closed);
        while worker.step() {}
        outputs.take()
    });
    outputs.concat()
}

/// Partitions the worker's records straight into batches, and closes the inputs at their end.
fn feed<const STREAMS: usize, Job: WindowedJob<STREAMS>>(
    job: Job,
    worker: &mut Worker,
    mut inputs: [Input<Job::Record, i64>; STREAMS],
    closed: &ProbeHandle<i64>,
) {
    let batch_length = BATCH_BYTES / size_of::<Job::Record>();
    let mut batches = [(); STREAMS].map(|()| [(); WORKERS].map(|()| Vec::new()));
    let mut window_end = i64::MIN;
    let mut sent = 0;
    job.source(worker.index()).for_each(|Timed { time_ms, stream, record }| {
        if time_ms >= window_end {
            let start = window_start(time_ms, Job::WINDOW_MS);
            window_end = start + Job::WINDOW_MS;
            for (input, batches) in inputs.iter_mut().zip(&mut batches) {
                batches.iter_mut().for_each(|batch| send(input, batch, batch_length));
                input.advance_to(start);
            }
            worker.step();
            let oldest_allowed = start - WINDOWS_AHEAD * Job::WINDOW_MS;
            worker.step_or_park_while(None, || closed.less_than(&oldest_allowed));
        }
        let batch = &mut batches[stream][destination::<STREAMS, Job>(&record)];
        batch.push(record);
        if batch.len() == batch_length {
            send(&mut inputs[stream], batch, batch_length);
            sent += 1;
            if sent % BATCHES_PER_STEP == 0 {
                worker.step();
            }
        }
    });
    for (input, batches) in inputs.iter_mut().zip(&mut batches) {
        batches.iter_mut().for_each(|batch| input.send_batch(batch));
    }
}

fn windows<const STREAMS: usize, Job: WindowedJob<STREAMS>>(
    streams: [Stream<'_, i64, Vec<Job::Record>>; STREAMS],
) -> Stream<'_, i64, Vec<Job::Output>> {
    let mut builder = OperatorBuilder::new("Windows".to_owned(), streams[0].scope());
    let exchange = || DistributorPact(|_| WholeBatches(destination::<STREAMS, Job>));
    let mut inputs = streams.map(|stream| builder.new_input(stream, exchange()));
    let (mut output, outputs) = builder.new_output();

    let mut capabilities = BTreeMap::new();
    let mut open = OpenWindows::<STREAMS, Job>::default();
    builder.build(|_| {
        move |frontiers| {
            for (stream, input) in inputs.iter_mut().enumerate() {
                input.for_each(|time, batch| {
                    let start = *time.least().expect("an input stamps every batch");
                    capabilities.entry(start).or_insert_with(|| time.delayed(&start, 0));
                    Job::add(open.window(start), stream, batch);
                });
            }
            let passed = |start| frontiers.iter().all(|frontier| !frontier.less_equal(&start));
            while let Some((start, mut rows)) = open.close_oldest_if(passed) {
                let capability = capabilities.remove(&start).expect("an open window has one");
                output.activate().give(&capability, &mut rows);
            }
        }
    });
    outputs
}

#[inline]
fn destination<const STREAMS: usize, Job: WindowedJob<STREAMS>>(record: &Job::Record) -> usize {
    Job::route(record) as usize % WORKERS
}

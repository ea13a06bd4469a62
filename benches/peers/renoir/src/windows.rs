//! The windowed workloads: Renoir's timestamps, watermarks and exchange, then a custom operator.
//!
//! Its `EventTimeWindow`, and so its `window_join`, would give other results: each key's windows
//! start at that key's first record, not at a multiple of their length.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use renoir::operator::StreamElement;
use renoir::prelude::{BatchMode, Replication};
use throughput::{OpenWindows, Timed, WindowedJob};
use workloads::cores;
use workloads::event_time::window_start;

use crate::engine::{local_context, pinned};

/// A compromise: the join is fastest at 4,096 and the ad count at 16,384.
const BATCH_LENGTH: usize = 8192;

/// A record and the stream that it belongs to. Renoir's `merge` would add two threads a core.
type Tagged<Record> = (u8, Record);

pub fn run<const STREAMS: usize, Job: WindowedJob<STREAMS>>(job: Job) -> Vec<Job::Output> {
    let context = local_context();
    let (finished, outputs) = mpsc::channel();
    let started = Arc::new(AtomicUsize::new(0));
    let mut done = false;
    let mut window_end = i64::MIN;

    context
        .stream_par_iter(move |replica, _| pinned(replica as usize, job.source(replica as usize)))
        .add_timestamps(
            |timed| timed.time_ms,
            // One watermark a window is all that is needed.
            move |_, &time_ms| {
                (time_ms >= window_end).then(|| {
                    window_end = window_start(time_ms, Job::WINDOW_MS) + Job::WINDOW_MS;
                    time_ms - 1
                })
            },
        )
        .map(|Timed { stream, record, .. }| (stream as u8, record))
        .batch_mode(BatchMode::fixed(BATCH_LENGTH))
        .repartition_by(Replication::Unlimited, |(_, record)| Job::route(record))
        .rich_map_custom(move |mut elements| {
            if mem::replace(&mut done, true) {
                return elements.next().map(drop);
            }
            cores::pin(started.fetch_add(1, Ordering::Relaxed));
            let outputs = windows_to_end::<STREAMS, Job>(|| elements.next());
            finished.send(outputs).expect("the receiver outlives the job");
            StreamElement::FlushAndRestart
        })
        .for_each(drop);

    context.execute_blocking();
    outputs.try_iter().flatten().collect()
}

fn windows_to_end<const STREAMS: usize, Job: WindowedJob<STREAMS>>(
    mut next: impl FnMut() -> StreamElement<Tagged<Job::Record>>,
) -> Vec<Job::Output> {
    let mut open = OpenWindows::<STREAMS, Job>::default();
    let mut outputs = Vec::new();
    let mut element = next();
    loop {
        let watermark = match element {
            StreamElement::Timestamped(_, time_ms) => {
                // Records come in runs of one window, which is looked up once.
                let start = window_start(time_ms, Job::WINDOW_MS);
                let window = open.window(start);
                while let StreamElement::Timestamped((stream, record), time_ms) = element
                    && (start..start + Job::WINDOW_MS).contains(&time_ms)
                {
                    Job::add(window, stream.into(), &[record]);
                    element = next();
                }
                continue;
            }
            StreamElement::Watermark(time_ms) => time_ms,
            StreamElement::FlushAndRestart => i64::MAX,
            _ => i64::MIN,
        };
        let passed = |start| start + Job::WINDOW_MS - 1 <= watermark;
        while let Some((_, rows)) = open.close_oldest_if(passed) {
            outputs.extend(rows);
        }
        if matches!(element, StreamElement::FlushAndRestart) {
            return outputs;
        }
        element = next();
    }
}

//! Jobs in tumbling windows of event time, and the state that a worker keeps for them.

use std::collections::VecDeque;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Sources of `STREAMS` streams, a keyed exchange and tumbling windows on each worker.
pub trait WindowedJob<const STREAMS: usize>: Copy + Send + Sync + 'static {
    const WINDOW_MS: i64;

    type Record: Copy + Send + Sync + Serialize + DeserializeOwned + 'static;
    /// What a worker holds of one window, for all its keys.
    type Window: Default;
    /// Memory that is needed only while a window closes, and so serves them all.
    type Scratch: Default;
    type Output: Copy + Send + 'static;

    /// The records of every stream that start on `worker`, in order of time.
    fn source(self, worker: usize) -> impl Iterator<Item = Timed<Self::Record>> + Send + 'static;

    /// A number that is the same for equal keys, with evenly spread low bits.
    fn route(record: &Self::Record) -> u64;

    fn add(window: &mut Self::Window, stream: usize, records: &[Self::Record]);

    /// Returns the results of `window` and leaves it empty.
    fn close(
        window: &mut Self::Window,
        start_ms: i64,
        scratch: &mut Self::Scratch,
    ) -> Vec<Self::Output>;
}

/// A record, its event time and the stream that it belongs to.
pub struct Timed<Record> {
    pub time_ms: i64,
    pub stream: usize,
    pub record: Record,
}

/// A worker's open windows. A closed window's memory goes to the next that opens.
pub struct OpenWindows<const STREAMS: usize, Job: WindowedJob<STREAMS>> {
    /// With their starts, oldest first.
    open: VecDeque<(i64, Job::Window)>,
    spare: Vec<Job::Window>,
    scratch: Job::Scratch,
}

impl<const STREAMS: usize, Job: WindowedJob<STREAMS>> Default for OpenWindows<STREAMS, Job> {
    fn default() -> Self {
        Self { open: VecDeque::new(), spare: Vec::new(), scratch: Job::Scratch::default() }
    }
}

impl<const STREAMS: usize, Job: WindowedJob<STREAMS>> OpenWindows<STREAMS, Job> {
    /// The window that starts at `start_ms`, which is opened if it is new.
    pub fn window(&mut self, start_ms: i64) -> &mut Job::Window {
        let found = self.open.binary_search_by_key(&start_ms, |&(start_ms, _)| start_ms);
        let position = found.unwrap_or_else(|position| {
            self.open.insert(position, (start_ms, self.spare.pop().unwrap_or_default()));
            position
        });
        &mut self.open[position].1
    }

    /// Closes the oldest window if `is_over` holds for its start, and returns that and its results.
    pub fn close_oldest_if(
        &mut self,
        is_over: impl FnOnce(i64) -> bool,
    ) -> Option<(i64, Vec<Job::Output>)> {
        let (start_ms, mut window) = self.open.pop_front_if(|(start_ms, _)| is_over(*start_ms))?;
        let outputs = Job::close(&mut window, start_ms, &mut self.scratch);
        self.spare.push(window);
        Some((start_ms, outputs))
    }
}

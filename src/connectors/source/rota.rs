//! The order in which one task reads its inputs.

use std::collections::VecDeque;
use std::time::Duration;

use super::files::Partition;
use crate::component::SpoutEmitter;
use crate::tuple::Timestamp;

/// How long a followed file with nothing new is left alone, and how much longer for each other one.
const REST: Duration = Duration::from_millis(10);
const REST_FOR_EACH: Duration = Duration::from_micros(200);

#[derive(Default)]
pub(super) struct Rota {
    /// The next to be read is first.
    queue: VecDeque<Partition>,
    /// Live inputs that had nothing when they were last asked.
    resting: Vec<Partition>,
    rested_at: Timestamp,
}

impl Rota {
    pub(super) fn add(&mut self, partition: Partition) {
        self.queue.push_back(partition);
    }

    /// Takes back an input whose block has been emitted. With event time, the one that is furthest
    /// behind comes next. Without it, files that end go one after another, and live ones in turn.
    pub(super) fn put_back(&mut self, partition: Partition, is_live: bool, out: &SpoutEmitter) {
        let place = if out.context().has_event_time() {
            let time = out.partition_time(partition.number);
            self.queue.partition_point(|other| out.partition_time(other.number) <= time)
        } else if is_live {
            self.queue.len()
        } else {
            0
        };
        self.queue.insert(place, partition);
    }

    pub(super) fn rest(&mut self, partition: Partition) {
        self.resting.push(partition);
    }

    pub(super) fn pause(&self) -> Duration {
        REST + REST_FOR_EACH * self.resting.len() as u32
    }

    /// `None` if no input is worth a read now. They are all asked again after that.
    pub(super) fn next(&mut self, out: &SpoutEmitter) -> Option<Partition> {
        let next = self.queue.pop_front();
        if !self.resting.is_empty() {
            let now = out.context().now();
            if next.is_none() || now.since(self.rested_at) >= self.pause() {
                self.rested_at = now;
                while let Some(rested) = self.resting.pop() {
                    self.put_back(rested, true, out);
                }
            }
        }
        next
    }

    /// The next input, resting or not.
    pub(super) fn any(&mut self) -> Option<Partition> {
        self.queue.pop_front().or_else(|| self.resting.pop())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Partition> {
        self.queue.iter().chain(&self.resting)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty() && self.resting.is_empty()
    }
}

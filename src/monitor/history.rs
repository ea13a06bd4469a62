//! What is remembered of the readings: the last few whole, and less and less of the older ones.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::pace::{Percentiles, Reading, Stretch};
use super::picture::{self, Role};
use super::{Tally, Totals, Verdict, verdict};
use crate::{Handle, Timestamp};

/// Storm's, in seconds: ten minutes, three hours and a day.
pub(crate) const WINDOWS: [u64; 3] = [600, 10_800, 86_400];
/// A window begins at one of this many marks, so it is exact to a fortieth of its length.
const MARKS_IN_A_WINDOW: usize = 20;
const READINGS_IN_A_STRETCH: usize = 4;
const POINTS_KEPT: usize = 600;

/// One component between two readings.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Point {
    /// Milliseconds since 1970.
    pub(crate) time: i64,
    pub(crate) executed: f64,
    pub(crate) emitted: f64,
    pub(crate) execute: Percentiles,
    pub(crate) settle: Percentiles,
}

/// The seconds since the start, and each task's tally then.
type Mark = (f64, Vec<Tally>);

pub(super) struct History {
    pub(super) started: Timestamp,
    pub(super) spans: Vec<Range<usize>>,
    pub(super) stretch: Stretch,
    /// By window.
    marks: [VecDeque<Mark>; WINDOWS.len()],
    /// By time, and then by component.
    points: VecDeque<Vec<Point>>,
    pub(super) verdict: Verdict,
    /// The tuples a second that the spouts emit.
    pub(super) rate: f64,
    pub(super) totals: Totals,
}

impl History {
    pub(super) fn new(handle: &Handle) -> Self {
        let (context, metrics) = (handle.any_context(), handle.metrics());
        let firsts = context.components().map(|(_, tasks)| (tasks[0].0 as usize - 1, tasks.len()));
        let spans = Vec::from_iter(firsts.map(|(first, count)| first..first + count));
        Self {
            started: context.now() - metrics.elapsed,
            stretch: Stretch([Reading::new(&metrics, &spans)].into()),
            spans,
            marks: Default::default(),
            points: VecDeque::new(),
            verdict: Verdict::plain("Measuring"),
            rate: 0.0,
            totals: Totals::of(&metrics),
        }
    }

    pub(super) fn read(&mut self, handle: &Handle) {
        let metrics = handle.metrics();
        let reading = Reading::new(&metrics, &self.spans);
        self.plot(&reading, self.started + metrics.elapsed);
        for (marks, window) in self.marks.iter_mut().zip(WINDOWS) {
            let last = marks.back().map_or(0.0, |(at, _)| *at);
            if reading.at - last >= window as f64 / MARKS_IN_A_WINDOW as f64 {
                push_within(marks, MARKS_IN_A_WINDOW + 1, (reading.at, reading.tallies.clone()));
            }
        }
        push_within(&mut self.stretch.0, READINGS_IN_A_STRETCH, reading);

        let components = picture::paced_components(handle, &metrics, self);
        let spouts = components.iter().filter(|component| component.role == Role::Spout);
        self.rate = spouts.fold(0.0, |sum, spout| sum + spout.pace.emitted);
        self.totals = Totals::of(&metrics);
        self.verdict = verdict::judge(&components);
    }

    fn plot(&mut self, reading: &Reading, time: Timestamp) {
        let (_, before) = self.stretch.ends();
        let point = |(component, span): (usize, &Range<usize>)| {
            let [now, then] = [reading, before].map(|of| Tally::total(&of.tallies[span.clone()]));
            let done = now.counts.since(then.counts);
            let [executed, emitted] = [done.executed, done.emitted]
                .map(|count| count as f64 / (reading.at - before.at).max(1e-3));
            let [execute, settle] = reading.percentiles_since(before, component);
            Point { time: time.as_millis(), executed, emitted, execute, settle }
        };
        let points = self.spans.iter().enumerate().map(point).collect();
        push_within(&mut self.points, POINTS_KEPT, points);
    }

    pub(super) fn series(&self, component: usize, after: i64) -> Vec<Point> {
        let points = self.points.iter().map(|points| points[component]);
        points.filter(|point| point.time > after).collect()
    }

    /// What each task has done in the last `window` seconds up to `now`, and over how long.
    pub(super) fn within(&self, now: &Reading, window: Option<u64>) -> (f64, Vec<Tally>) {
        let begin = window.map_or(0.0, |window| now.at - window as f64);
        let marks = self.marks.iter().flatten().map(|(at, tallies)| (*at, tallies));
        let recent = self.stretch.0.iter().map(|reading| (reading.at, &reading.tallies));
        let miss = |at: f64| (at - begin).abs();
        let nearest = marks.chain(recent).min_by(|a, b| miss(a.0).total_cmp(&miss(b.0)));
        match nearest.filter(|&(at, _)| miss(at) < begin) {
            Some((at, then)) => {
                (now.at - at, now.tallies.iter().zip(then).map(|(a, b)| a.since(b)).collect())
            }
            None => (now.at, now.tallies.clone()),
        }
    }
}

fn push_within<T>(queue: &mut VecDeque<T>, most: usize, item: T) {
    if queue.len() == most {
        queue.pop_front();
    }
    queue.push_back(item);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Simulation;
    use crate::{Bolt, Configure, Emitter, Result, Tick, Topology, Tuple};
    use std::time::Duration;

    struct Clock;

    impl Bolt for Clock {
        fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
            Ok(())
        }

        fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
            out.emit((1,));
            Ok(())
        }
    }

    #[test]
    fn a_window_counts_its_own_span_in_bounded_memory() {
        let mut topology = Topology::new("clock");
        topology.inlet("in").outputs(["n"]);
        let every_ten = Duration::from_secs(10);
        topology.bolt("clock", || Clock).outputs(["n"]).tick_every(every_ten).shuffle("in");
        let mut simulation = Simulation::new(topology, 0).unwrap();
        let mut history = History::new(&simulation);
        for _ in 0..2 * 8_640 {
            simulation.advance(every_ten);
            history.read(&simulation);
        }
        let now = Reading::new(&simulation.metrics(), &history.spans);
        let ticks = |window| Tally::total(&history.within(&now, window).1).counts.emitted;
        for window in WINDOWS {
            assert!(ticks(Some(window)).abs_diff(window / 10) <= window / 400, "{window}");
        }
        assert_eq!([ticks(None), ticks(Some(1_000_000))], [2 * 8_640; 2]);
        assert_eq!(history.marks.iter().flatten().count(), 63);
        assert_eq!(history.points.len(), POINTS_KEPT);
    }
}

//! The Yahoo streaming benchmark: keep the views, look up each ad's campaign, exchange by campaign
//! and count in tumbling windows of event time. Every view crosses the exchange on its own.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use crate::cores::WORKERS;
use crate::event_time::{time_ms, window_start};
use crate::scramble::{pick, scramble, sparse_id};
use crate::{Digest, Report};

/// The length of a window.
pub const WINDOW_MS: i64 = 10_000;
/// The event type that is counted.
pub const VIEW: &str = "view";

const CAMPAIGNS: u32 = 100;
const ADS_PER_CAMPAIGN: u32 = 10;
const ADS: u32 = CAMPAIGNS * ADS_PER_CAMPAIGN;
const AD_TYPES: [&str; 5] = ["banner", "modal", "sponsored-search", "mail", "mobile"];
const EVENT_TYPES: [&str; 3] = [VIEW, "click", "purchase"];

/// For each source, 3 MiB. With twice that, reading the pool takes a third of the fastest run.
const POOL_LENGTH: usize = 1 << 15;
const SOURCE_EVENTS_PER_MS: u64 = 64;
const EVENTS_AT_SCALE_1: f64 = 750e6;

pub type Uuid = [u8; 16];

/// Something that a user did with an ad.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub user_id: Uuid,
    pub page_id: Uuid,
    pub ad_id: Uuid,
    pub ad_type: &'static str,
    pub event_type: &'static str,
    pub time_ms: i64,
    pub ip: u32,
}

/// A row of the result. A campaign with no views in a window has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count {
    pub window_start_ms: i64,
    pub campaign: i64,
    pub views: i64,
}

/// Every ad and its campaign. Each side puts these in a hash table of its own.
pub fn campaigns_by_ad() -> impl Iterator<Item = (Uuid, i64)> {
    (0..ADS).map(|ad| (uuid(ad.into()), sparse_id((ad / ADS_PER_CAMPAIGN).into())))
}

/// The events of [`WORKERS`] sources. Each goes round a pool of its own while its time advances.
#[derive(Clone, Copy)]
pub struct Input {
    pools: &'static [[Event; POOL_LENGTH]],
    events_per_source: u64,
}

impl Input {
    /// Generates the pools, which last as long as the process. Call it before the clock starts.
    pub fn new(scale: f64) -> Self {
        let events = Vec::from_iter((0..(WORKERS * POOL_LENGTH) as u64).map(generate));
        let events_per_source = (EVENTS_AT_SCALE_1 * scale) as u64 / WORKERS as u64;
        Self { pools: events.leak().as_chunks().0, events_per_source }
    }

    /// The indexes for which every source emits an [`event`](Self::event).
    pub fn indexes(&self) -> Range<u64> {
        0..self.events_per_source
    }

    /// The event at `index` of `source`, which is below [`WORKERS`].
    #[inline]
    pub fn event(&self, source: usize, index: u64) -> Event {
        let pooled = &self.pools[source][index as usize % POOL_LENGTH];
        Event { time_ms: time_ms(index, SOURCE_EVENTS_PER_MS), ..*pooled }
    }

    /// Millions of events a second, views or not, from the rows of every window.
    pub fn report(&self, elapsed: Duration, counts: impl IntoIterator<Item = Count>) -> Report {
        Report::throughput(self.events_per_source * WORKERS as u64, elapsed, Digest::of(counts))
    }

    /// The right answer, from one thread and no engine.
    pub fn reference(&self) -> Digest {
        Digest::of(self.reference_counts())
    }

    fn reference_counts(&self) -> impl Iterator<Item = Count> {
        let campaigns: HashMap<_, _> = campaigns_by_ad().collect();
        let mut counts = HashMap::new();
        for source in 0..WORKERS {
            let events = self.indexes().map(|index| self.event(source, index));
            for view in events.filter(|event| event.event_type == VIEW) {
                let window = window_start(view.time_ms, WINDOW_MS);
                *counts.entry((window, campaigns[&view.ad_id])).or_default() += 1;
            }
        }
        let row = |((window_start_ms, campaign), views)| Count { window_start_ms, campaign, views };
        counts.into_iter().map(row)
    }
}

fn generate(number: u64) -> Event {
    let seed = |field: u64| scramble(number * 8 + field);
    let one_of = |field, names: &[_]| names[pick(seed(field), names.len() as u32) as usize];
    Event {
        user_id: uuid(seed(0)),
        page_id: uuid(seed(1)),
        ad_id: uuid(pick(seed(2), ADS)),
        ad_type: one_of(3, &AD_TYPES),
        event_type: one_of(4, &EVENT_TYPES),
        time_ms: 0,
        ip: (seed(5) >> 32) as u32,
    }
}

fn uuid(number: u64) -> Uuid {
    (u128::from(scramble(number)) << 64 | u128::from(scramble(!number))).to_be_bytes()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_third_of_the_events_are_counted_over_every_campaign_and_window() {
        let events_per_source = 2 * WINDOW_MS as u64 * SOURCE_EVENTS_PER_MS;
        let input = Input { events_per_source, ..Input::new(0.0) };
        let counts: Vec<_> = input.reference_counts().collect();
        assert_eq!(counts.len(), 2 * CAMPAIGNS as usize);
        let views: i64 = counts.iter().map(|count| count.views).sum();
        let share = views as f64 / (events_per_source * WORKERS as u64) as f64;
        assert!((0.32..0.35).contains(&share), "{share}");
    }

    #[test]
    fn every_ad_has_its_own_id() {
        let ads: HashSet<_> = campaigns_by_ad().map(|(ad, _)| ad).collect();
        assert_eq!(ads.len(), 1000);
    }
}

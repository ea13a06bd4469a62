//! The Yahoo streaming benchmark.

use std::time::Instant;

use ahash::AHashMap;
use workloads::Report;
use workloads::ad_windows::{Count, Input, VIEW, WINDOW_MS, campaigns_by_ad};

use crate::{Engine, Timed, WindowedJob};

pub fn run<E: Engine>(scale: f64) -> Report {
    let input = Input::new(scale);
    let start = Instant::now();
    let counts = E::run_windows(AdWindows(input));
    input.report(start.elapsed(), counts)
}

#[derive(Clone, Copy)]
struct AdWindows(Input);

impl WindowedJob<1> for AdWindows {
    const WINDOW_MS: i64 = WINDOW_MS;

    /// The campaign of a view.
    type Record = i64;
    type Window = AHashMap<i64, i64>;
    type Scratch = ();
    type Output = Count;

    fn source(self, worker: usize) -> impl Iterator<Item = Timed<i64>> + Send + 'static {
        // An integer hashes faster than an array, which hashes its length too.
        let campaigns: AHashMap<u128, i64> =
            campaigns_by_ad().map(|(ad, campaign)| (u128::from_ne_bytes(ad), campaign)).collect();
        self.0.indexes().filter_map(move |index| {
            let event = self.0.event(worker, index);
            (event.event_type == VIEW).then(|| {
                let record = campaigns[&u128::from_ne_bytes(event.ad_id)];
                Timed { time_ms: event.time_ms, stream: 0, record }
            })
        })
    }

    #[inline]
    fn route(campaign: &i64) -> u64 {
        *campaign as u64
    }

    #[inline]
    fn add(views: &mut Self::Window, _: usize, campaigns: &[i64]) {
        for &campaign in campaigns {
            *views.entry(campaign).or_default() += 1;
        }
    }

    fn close(views: &mut Self::Window, window_start_ms: i64, (): &mut ()) -> Vec<Count> {
        views.drain().map(|(campaign, views)| Count { window_start_ms, campaign, views }).collect()
    }
}

//! Seeded simulation of the real runtime: random topologies, faults and stops, checked against a
//! journal that the components keep.
//!
//! ```text
//! cargo test --test simulation                        # 500 seeds
//! EYEWALL_SEEDS=100000 cargo test --test simulation   # more
//! EYEWALL_SEED=42 cargo test --test simulation        # one, with its scenario printed on failure
//! ```

mod actors;
mod checks;
mod journal;
mod scenario;

use std::ops::Range;
use std::panic::catch_unwind;

use eyewall::metrics::Counts;

use scenario::Scenario;

fn seeds() -> Range<u64> {
    let number = |name| {
        let text = std::env::var(name).ok()?;
        Some(text.parse::<u64>().unwrap_or_else(|_| panic!("{name} is not a number: {text}")))
    };
    match number("EYEWALL_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("EYEWALL_SEEDS").unwrap_or(500),
    }
}

#[test]
fn every_seed_keeps_the_guarantees() {
    let seeds = seeds();
    let fails = |&seed: &u64| {
        let scenario = Scenario::new(seed);
        if seeds.end - seeds.start == 1 {
            println!("{scenario:#?}");
        }
        catch_unwind(|| checks::all(&scenario, &scenario.run())).is_err()
    };
    let failed: Vec<_> = seeds.clone().filter(fails).take(10).collect();
    assert!(failed.is_empty(), "seeds {failed:?} failed; replay one with EYEWALL_SEED=N");
}

#[test]
fn the_same_seed_gives_the_same_run() {
    for seed in seeds().take(100) {
        let [first, second] = [(); 2].map(|()| Scenario::new(seed).run());
        assert!(first.journal == second.journal, "seed {seed} gave two runs");
        assert_eq!(first.report().to_string(), second.report().to_string(), "seed {seed}");
    }
}

/// The checks would pass on scenarios in which nothing goes wrong, and prove little.
#[test]
fn the_scenarios_reach_every_kind_of_fault() {
    let reports: Vec<_> = (0..200).map(|seed| Scenario::new(seed).run().report().clone()).collect();
    let total: Counts = reports.iter().map(|report| report.metrics.total()).sum();
    let reached = [
        ("acks", total.acked),
        ("failures", total.failed),
        ("timeouts", total.timed_out),
        ("replays", total.replayed),
        ("dead letters that are read", total.set_aside - total.unread),
        ("unread dead letters", total.unread),
        ("drops", total.dropped),
        ("conflation", total.conflated),
        ("restarts", total.restarts),
        ("drains", reports.iter().filter(|report| report.drained).count() as u64),
        ("abandoned tuples", reports.iter().map(|report| report.abandoned).sum()),
    ];
    for (what, count) in reached {
        assert!(count > 0, "no scenario had {what}");
    }
}

//! The generator and the rate limit.

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

fn orders(seed: u64) -> Generator {
    let (start, step) = (time("2024-01-01T00:00:00Z"), Duration::from_secs(2));
    Generator::new()
        .field("id", Generate::Sequence { start: 10, step: 5 })
        .field("at", Generate::Time { start, step })
        .field("die", Generate::Int { min: 1, max: 3 })
        .field("price", Generate::Float { min: 1.0, max: 2.0 })
        .field("store", Generate::choice(["north", "south"]))
        .rows(300)
        .seed(seed)
}

fn rows(generator: Generator, tasks: usize) -> Vec<Vec<Value>> {
    let mut simulation = Simulation::new(into_outlets(generator, tasks), 0).unwrap();
    simulation.finish().unwrap();
    let mut rows = simulation.take("rows");
    rows.sort();
    rows
}

#[test]
fn a_seed_gives_the_same_rows_at_any_parallelism() {
    let made = rows(orders(1), 1);
    assert!(made == rows(orders(1), 4) && made != rows(orders(2), 1));
    assert_eq!(made[299][..2], values![1505, time("2024-01-01T00:09:58Z")]);
    let distinct = |field: usize| {
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            made.iter().map(|row| row[field].clone()),
        ))
    };
    assert_eq!((distinct(2), distinct(4)), (values![1, 2, 3], values!["north", "south"]));
    assert!(
        distinct(3).len() == 300 && distinct(3)[0] >= 1.0.into() && distinct(3)[299] <= 2.0.into()
    );
}

#[test]
fn an_empty_range_or_a_rate_of_zero_stops_the_start() {
    let empty = Generator::new().field("n", Generate::Int { min: 2, max: 1 });
    assert_mentions(into_outlets(empty, 1).run().unwrap_err(), &["`n`", "2 is above 1"]);
    let still = RateLimit::new(orders(0), 0.0);
    assert_mentions(into_outlets(still, 1).run().unwrap_err(), &["above zero"]);
}

#[test]
fn a_rate_holds_over_all_tasks() {
    for tasks in [1, 3] {
        let limited = RateLimit::new(orders(0), 20.0);
        let mut simulation = Simulation::new(into_outlets(limited, tasks), 0).unwrap();
        simulation.advance(Duration::from_secs(5));
        assert!((100..=101).contains(&simulation.take("rows").len()));
    }
}

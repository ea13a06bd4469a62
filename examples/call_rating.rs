//! Prices call records by tariff, and totals them for each subscriber. Money is exact throughout.
//!
//! `cargo run --example call_rating -- [FILE]`
//!
//! Each line of the file is `subscriber,number dialled,seconds`. A record that cannot be read or
//! priced is set aside: the bills are still printed, and the error gives its line.

use anyhow::Context as _;
use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/calls.csv");

struct Tariff {
    prefix: &'static str,
    connection: Decimal,
    per_minute: Decimal,
    /// Calls are billed in whole steps of this many seconds.
    step: u32,
}

impl Tariff {
    fn price(&self, seconds: u32) -> Decimal {
        if seconds == 0 {
            return Decimal::ZERO; // nobody answered
        }
        let billed = Decimal::from(u64::from(seconds).next_multiple_of(self.step.into()));
        (self.connection + self.per_minute * billed / Decimal::from(60)).round_dp(4)
    }
}

/// Adds a price to each call, by the tariff with the longest prefix of the number dialled.
struct Rate(Vec<Tariff>);

impl Rate {
    fn standard() -> Self {
        let tariff = |prefix, connection, per_minute, step| Tariff {
            prefix,
            connection: Decimal::new(connection, 3),
            per_minute: Decimal::new(per_minute, 3),
            step,
        };
        // Prices are in thousandths.
        Self(vec![
            tariff("+44", 0, 15, 60),
            tariff("+447", 50, 72, 1),
            tariff("+44808", 0, 0, 1),
            tariff("+1", 100, 45, 30),
            tariff("+61", 100, 125, 30),
        ])
    }
}

impl Bolt for Rate {
    fn execute(&mut self, call: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let number: &str = call.get("number")?;
        let tariffs = self.0.iter().filter(|tariff| number.starts_with(tariff.prefix));
        let Some(tariff) = tariffs.max_by_key(|tariff| tariff.prefix.len()) else {
            bail!("no tariff covers {number}");
        };
        out.emit(call.and((tariff.price(call.get("seconds")?),)));
        Ok(())
    }
}

/// Keeps the number of calls and the amount due for each subscriber.
#[derive(Default)]
struct Total(KeyMap<(u64, Decimal)>);

impl Bolt for Total {
    fn execute(&mut self, call: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        let (calls, due) = self.0.entry(call.get("subscriber")?);
        *calls += 1;
        *due += call.get::<Decimal>("price")?;
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.0.iter().for_each(|(subscriber, &(calls, due))| out.emit((subscriber, calls, due)));
        Ok(())
    }
}

fn parse(tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
    let line: &str = tuple.get("line")?;
    if line.is_empty() || line.starts_with('#') {
        return Ok(());
    }
    let [subscriber, number, seconds] = line.split(',').collect::<Vec<_>>()[..] else {
        bail!("expected a subscriber, a number and seconds");
    };
    out.emit((subscriber, number, seconds.parse::<u32>().context("bad seconds")?));
    Ok(())
}

fn main() -> Result<()> {
    let file = std::env::args_os().nth(1).unwrap_or(SAMPLE.into());

    let mut topology = Topology::new("call-rating");
    topology.spout("records", move || FileSpout::lines(&file));
    topology
        .bolt_fn("parse", parse)
        .outputs(["subscriber", "number", "seconds"])
        .shuffle("records");
    topology
        .bolt("rate", Rate::standard)
        .outputs(["subscriber", "number", "seconds", "price"])
        .parallelism(2)
        .shuffle("parse");
    topology
        .bolt("total", Total::default)
        .outputs(["subscriber", "calls", "due"])
        .parallelism(2)
        .fields("rate", ["subscriber"]);
    topology.outlet("bills").global("total");

    let running = topology.start()?;
    let mut outlet = running.outlet("bills")?;
    let mut bills = Vec::new();
    while let Some(bill) = outlet.recv() {
        bills.push(bill.unpack::<(String, u64, Decimal)>()?);
    }
    bills.sort();

    println!("{:<12}{:>6}{:>10}", "subscriber", "calls", "due");
    for (subscriber, calls, due) in bills {
        println!("{subscriber:<12}{calls:>6}{due:>10.4}");
    }
    running.wait()?;
    Ok(())
}

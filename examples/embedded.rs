//! A pricing host: it pushes quotes into a topology, and reads its own prices back.
//!
//! `cargo run --example embedded`
//!
//! The same topology runs twice: on threads of its own, then stepped by the host's thread alone.
//! This file needs no crate but `eyewall`, so it can be the `main.rs` of a new one.

use eyewall::prelude::*;

/// A symbol, its bid and its ask. The fourth is crossed, and cannot be priced.
const QUOTES: [(&str, f64, f64); 6] = [
    ("ACME", 99.98, 100.02),
    ("BOLT", 41.10, 41.14),
    ("ACME", 100.18, 100.22),
    ("BOLT", 41.30, 41.20),
    ("BOLT", 41.18, 41.22),
    ("ACME", 100.08, 100.12),
];

/// Keeps a moving average of each symbol's mid price, and quotes a spread around it.
#[derive(Default)]
struct Pricer {
    fair: KeyMap<f64>,
}

impl Pricer {
    const SMOOTHING: f64 = 0.5;
    const HALF_SPREAD: f64 = 0.05;
}

impl Bolt for Pricer {
    fn execute(&mut self, quote: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let (symbol, bid, ask): (&str, f64, f64) = quote.unpack()?;
        ensure!(bid <= ask, "{symbol} is crossed at {bid:.2} / {ask:.2}");

        let mid = bid.midpoint(ask);
        let fair = self.fair.entry_with(quote.get("symbol")?, || mid);
        *fair += Self::SMOOTHING * (mid - *fair);
        out.emit((symbol, *fair - Self::HALF_SPREAD, *fair + Self::HALF_SPREAD));
        Ok(())
    }
}

fn pricing() -> Topology {
    let mut topology = Topology::new("pricing");
    topology.inlet("quotes").outputs(["symbol", "bid", "ask"]);
    topology
        .bolt("pricer", Pricer::default)
        .outputs(["symbol", "bid", "ask"])
        .parallelism(2)
        .fields("quotes", ["symbol"]);
    // A host that falls behind gets the newest price of each symbol, and holds nothing up.
    topology
        .outlet("prices")
        .shuffle("pricer")
        .when_full(WhenFull::conflate(["symbol"]))
        .shuffle(("pricer", DEAD_LETTERS));
    topology
}

fn show(result: Tuple<'_>) -> Result<()> {
    if result.source_stream() == DEAD_LETTERS {
        println!("  no price: {}", result.get::<&str>("cause")?);
    } else {
        let (symbol, bid, ask): (&str, f64, f64) = result.unpack()?;
        println!("  {symbol} {bid:6.2} / {ask:6.2}");
    }
    Ok(())
}

/// The topology has its own threads. The host waits for each quote to be complete.
fn on_threads() -> Result<()> {
    let running = pricing().start()?;
    let (mut quotes, mut prices) = (running.inlet("quotes")?, running.outlet("prices")?);
    for (id, quote) in (1..).zip(QUOTES) {
        quotes.push_tracked(id, quote)?;
        let completion = quotes.wait_completion(Duration::from_secs(10));
        ensure!(completion == Some(Completion::Acked(id)), "quote {id} ended in {completion:?}");
        while let Some(price) = prices.try_recv() {
            show(price)?;
        }
    }
    quotes.close();
    while let Some(price) = prices.recv() {
        show(price)?;
    }
    println!("{}", running.wait()?);
    Ok(())
}

/// No thread is started. The topology moves only while the host steps it.
fn on_this_thread() -> Result<()> {
    let mut stepper = pricing().stepper()?;
    let (mut quotes, mut prices) = (stepper.inlet("quotes")?, stepper.outlet("prices")?);
    for quote in QUOTES {
        quotes.try_push(quote)?;
        while stepper.step() {}
        while let Some(price) = prices.try_recv() {
            show(price)?;
        }
    }
    quotes.close();
    println!("{}", stepper.finish()?);
    Ok(())
}

fn main() -> Result<()> {
    println!("On the topology's threads:");
    on_threads()?;
    println!("\nOn the host's thread:");
    on_this_thread()
}

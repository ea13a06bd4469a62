//! Delivers orders through a bolt that fails now and then, and accounts for every one of them.
//!
//! `cargo run --example at_least_once`
//!
//! A bolt can end a tuple in three ways, and each shows here:
//!
//! - it returns `Ok`, which acks the tuple;
//! - it calls `fail`, and the spout replays the tuple, up to a limit;
//! - it returns `Err`, which sets the tuple aside at once, as no retry would help.

use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ORDERS: u64 = 1_000;

/// An order's number, city and quantity. One has no quantity, and one an address out of reach.
fn order(number: u64) -> (u64, &'static str, u64) {
    match number {
        250 => (number, "Lisbon", 0),
        750 => (number, "Atlantis", 2),
        _ => (number, ["Lisbon", "Osaka", "Quito"][number as usize % 3], 1 + number % 5),
    }
}

/// Books deliveries with a courier whose line is busy on every twentieth call.
#[derive(Default)]
struct Deliver {
    calls: u64,
}

impl Bolt for Deliver {
    fn execute(&mut self, order: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let (number, city, quantity): (u64, &str, u64) = order.unpack()?;
        ensure!(quantity > 0, "the order is empty");

        self.calls += 1;
        if city == "Atlantis" {
            out.fail("no courier goes there");
        } else if self.calls.is_multiple_of(20) {
            out.fail("the line is busy");
        } else {
            out.emit((number,));
        }
        Ok(())
    }
}

fn print_dead_letter(letter: Tuple<'_>, _: &mut Emitter) -> Result<()> {
    let (cause, _component, origin, values): (&str, &str, &str, Value) = letter.unpack()?;
    println!("set aside {origin} {values}: {cause}");
    Ok(())
}

fn main() -> Result<()> {
    let mut topology = Topology::new("orders");
    topology
        .spout("orders", || IterSpout::new((1..=ORDERS).map(order)))
        .outputs(["number", "city", "quantity"])
        .replays(Backoff::times(4));
    topology.bolt("deliver", Deliver::default).outputs(["number"]).parallelism(2).shuffle("orders");

    // The spout sets aside what it has given up on, and the bolt what it returned an error for.
    topology
        .bolt_fn("dead-letters", print_dead_letter)
        .shuffle(("orders", DEAD_LETTERS))
        .shuffle(("deliver", DEAD_LETTERS));

    // A replay can repeat work, so `run` calls it an error unless the topology says it is harmless.
    topology.accept_replays();
    let metrics = topology.run()?.metrics;

    let (delivered, total) = (metrics.counts("deliver"), metrics.total());
    let delivered = delivered.emitted - delivered.set_aside; // a dead letter is an emit too
    println!(
        "{ORDERS} orders: {delivered} delivered and {} set aside, after {} replays",
        total.set_aside, total.replayed
    );
    ensure!(delivered + total.set_aside == ORDERS, "an order is not accounted for");
    Ok(())
}

//! A shop's orders, with one bolt that cannot keep up, to look at in the UI.
//!
//! `cargo run --release --example slow_bolt -- --ui 8080`
//!
//! The page names `geocode`, and `eyewall rebalance slow-bolt -e geocode=8` cures it. Submitted,
//! it has its program's name, `slow_bolt`, unless it is given `--as slow-bolt`.

use clap::Parser;
use eyewall::aggregate::{count, sum};
use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints the takings of each region every five seconds, until it is stopped.
#[derive(Parser)]
struct Args {
    /// Where to serve the UI. Under a supervisor it needs none of its own.
    #[arg(long, value_name = "ADDRESS")]
    ui: Option<String>,
}

fn validate(order: Tuple<'_>, out: &mut Emitter) -> Result<()> {
    ensure!(order.get::<i64>("cents")? > 0, "the price is not positive");
    out.emit(order);
    Ok(())
}

/// Stands for a call to another service.
fn geocode(order: Tuple<'_>, out: &mut Emitter) -> Result<()> {
    let (postcode, cents): (i64, i64) = (order.get("postcode")?, order.get("cents")?);
    std::thread::sleep(Duration::from_micros(300 + postcode as u64 % 400));
    out.emit((["north", "north", "south", "east", "west"][postcode as usize % 5], cents));
    Ok(())
}

fn main() -> Result<()> {
    let args = Args::parse();
    let orders = Generator::new()
        .field("time", Generate::Now)
        .field("postcode", Generate::Int { min: 10_000, max: 99_999 })
        .field("cents", Generate::Int { min: 0, max: 9_999 });
    let takings = Window::tumbling(Duration::from_secs(5))
        .by(["region"])
        .aggregate("orders", count())
        .aggregate("cents", sum("cents"));

    let mut topology = Topology::new("slow-bolt");
    topology.batch_bytes(4 << 10);
    topology
        .spout("orders", move || RateLimit::new(orders.clone(), 8_000.0))
        .event_time("time", Duration::from_secs(1));
    topology.bolt_fn("validate", validate).outputs(["time", "postcode", "cents"]).shuffle("orders");
    topology
        .bolt_fn("geocode", geocode)
        .outputs(["region", "cents"])
        .blocking()
        .parallelism(2)
        .tasks(8)
        .shuffle("validate");
    topology.operator("takings", takings).parallelism(3).from("geocode");
    topology.operator("print", Sink::stdout()).from("takings");
    topology.operator("rejects", Sink::file("/dev/null")).from(("validate", DEAD_LETTERS));

    let running = topology.start()?;
    let ui = args.ui.map(|address| running.ui(address)).transpose()?;
    ui.iter().for_each(|ui| eprintln!("the UI is at {}", ui.url()));
    running.wait()?;
    Ok(())
}

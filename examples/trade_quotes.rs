//! One-minute bars from trades, with each trade compared to the quotes before it.
//!
//! `cargo run --release --example trade_quotes -- [--parallelism N] TRADES QUOTES`
//!
//! With `--symbols 1000` in place of the files, the same operators run keyed over a made-up market.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use eyewall::operators::Filter;
use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints one JSON line for each minute that has trades.
#[derive(Parser)]
struct Args {
    /// Tasks for each bolt that can have several.
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..))]
    parallelism: u8,
    /// Make up five minutes of a market with this many symbols, and read no files.
    #[arg(long, conflicts_with = "trades", value_parser = clap::value_parser!(i64).range(1..))]
    symbols: Option<i64>,
    /// CSV in time order, with no header: time, price, size, exchange, condition, suspicious.
    #[arg(required_unless_present = "symbols")]
    trades: Option<PathBuf>,
    /// The same: time, bid, bid size, ask, ask size, exchange, condition, suspicious.
    #[arg(required_unless_present = "symbols")]
    quotes: Option<PathBuf>,
}

const BAR: &str = "
    epoch_ms(window_start) // 60000 AS minute,
    first(price) AS open, max(price) AS high, min(price) AS low, last(price) AS close,
    sum(size) AS volume, sum(price * size) AS notional,
    count(*) FILTER (WHERE 2 * price > bid + ask) AS above,
    count(*) FILTER (WHERE 2 * price = bid + ask) AS at,
    count(*) FILTER (WHERE 2 * price < bid + ask) AS below";

/// Adds the bolts, for the spouts `trades` and `quotes`. `key` is empty for a single instrument.
fn add_bars(topology: &mut Topology, key: &[&str], parallelism: usize) {
    // A quote sets one side, and has zero for the other.
    for (id, from, sets) in [
        ("good_trades", "trades", "true"),
        ("bids", "quotes", "bid <> 0"),
        ("asks", "quotes", "ask <> 0"),
    ] {
        let filter = Filter::new(format!("suspicious IS DISTINCT FROM 1 AND {sets}"));
        topology.operator(id, filter).parallelism(parallelism).from(from);
    }

    let key_fields: String = key.iter().map(|field| format!("{field}, ")).collect();
    let key = || key.iter().copied();
    let priced = AsOfJoin::new("good_trades", key())
        .latest("bids", key())
        .latest("asks", key())
        .strictly_before()
        .select(&format!("{key_fields}price, size, bids:bid AS bid, asks:ask AS ask"));
    topology.operator("priced", priced).parallelism(parallelism);

    let bars =
        Window::tumbling(Duration::from_secs(60)).by(key()).select(format!("{key_fields}{BAR}"));
    topology.operator("bars", bars).parallelism(parallelism).from("priced");
    topology.operator("in_order", InTimeOrder::new()).from("bars");
    topology.bolt("print", Sink::stdout).from("in_order");
}

/// Time is milliseconds since midnight, and prices are dollars times 10,000.
fn add_file(topology: &mut Topology, id: &str, path: PathBuf, numbers: &[&str]) -> Result<()> {
    let columns = (["time"].iter().chain(numbers).map(|&name| (name, Kind::Int))).chain([
        ("exchange", Kind::Text),
        ("condition", Kind::Text),
        ("suspicious", Kind::Int),
    ]);
    let spout = Source::file(path).format(Format::csv().header(false).columns(columns)).spout()?;
    topology.spout(id, move || spout.clone()).event_time("time", Duration::ZERO);
    Ok(())
}

fn add_market(topology: &mut Topology, symbols: i64) {
    let stream = |seed, every_ms: i64| {
        Generator::new()
            .seed(seed)
            .rows((300_000 / every_ms) as u64)
            .field("time", Generate::Sequence { start: 34_200_000, step: every_ms })
            .field("symbol", Generate::Int { min: 1, max: symbols })
            .field("suspicious", Generate::choice([0]))
    };
    let trades = stream(1, 2)
        .field("price", Generate::Int { min: 999_900, max: 1_000_100 })
        .field("size", Generate::choice([100, 200, 500]));
    let quotes = stream(2, 1)
        .field("bid", Generate::choice([0, 999_800, 999_900]))
        .field("ask", Generate::choice([0, 1_000_100, 1_000_200]));
    for (id, rows) in [("trades", trades), ("quotes", quotes)] {
        topology.spout(id, move || rows.clone()).event_time("time", Duration::ZERO);
    }
}

fn print_bars(args: Args) -> Result<()> {
    let mut topology = Topology::new("trade-quotes");
    if let Some((trades, quotes)) = args.trades.zip(args.quotes) {
        add_file(&mut topology, "trades", trades, &["price", "size"])?;
        add_file(&mut topology, "quotes", quotes, &["bid", "bid_size", "ask", "ask_size"])?;
    }
    args.symbols.into_iter().for_each(|symbols| add_market(&mut topology, symbols));
    let key: &[&str] = if args.symbols.is_some() { &["symbol"] } else { &[] };
    add_bars(&mut topology, key, args.parallelism.into());
    topology.run()?;
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = print_bars(Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("{error:#}");
    ExitCode::from(if matches!(error.downcast_ref(), Some(RunError::Incomplete(_))) {
        3
    } else {
        1
    })
}

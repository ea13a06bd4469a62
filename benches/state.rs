//! What epochs cost: Trident beside plain bolts, a call, and the pause and the recovery of a large
//! state. Each figure is the median of five runs.
//!
//! `cargo bench --bench state`

use std::path::Path;
use std::time::Instant;

use eyewall::drpc::{DrpcSpout, ReturnResults};
use eyewall::prelude::*;
use eyewall::trident::{Count, MapState, Trident};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TEXT: &str = include_str!("../examples/data/opticks.txt");
const COPIES: usize = 200;
const PATIENCE: Duration = Duration::from_secs(60);

fn median<T: Ord>(figures: impl Iterator<Item = T>) -> T {
    let mut figures = Vec::from_iter(figures);
    figures.sort_unstable();
    figures.swap_remove(figures.len() / 2)
}

fn timed(run: impl FnOnce()) -> Duration {
    let began = Instant::now();
    run();
    began.elapsed()
}

#[derive(Default)]
struct Tally(Keyed<u64>);

impl Bolt for Tally {
    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.keyed("counts", ["key"], &mut self.0);
    }

    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        *self.0.entry(tuple.get(0)?) += 1;
        Ok(())
    }
}

fn word_count(with_trident: bool) {
    let mut topology = Topology::new("words");
    let lines = Vec::from_iter(TEXT.lines().map(|line| (line,)));
    let copies =
        move || IterSpout::new(lines.clone().into_iter().cycle().take(lines.len() * COPIES));
    topology.spout("lines", copies).outputs(["line"]).parallelism(2).tracking(false);
    if with_trident {
        let trident = Trident::new();
        let words = trident.stream("lines").flat_map(["key"], |line, out| {
            line.get::<&str>(0)?.split_ascii_whitespace().for_each(|word| out.emit((word,)));
            Ok(())
        });
        let words = words.parallelism(2).group_by(["key"]);
        words.persistent_aggregate("count", MapState::memory(), "count", Count).parallelism(2);
        trident.add_to(&mut topology).unwrap();
    } else {
        let split = topology.bolt_fn("split", |line, out| {
            line.get::<&str>(0)?.split_ascii_whitespace().for_each(|word| out.emit((word,)));
            Ok(())
        });
        split.outputs(["key"]).parallelism(2).from("lines");
        topology.bolt("count", Tally::default).parallelism(2).from("split");
    }
    topology.run().unwrap();
}

fn word_counts() {
    let words = (TEXT.split_ascii_whitespace().count() * COPIES) as f64;
    let pairs = [(); 5].map(|()| [false, true].map(|side| timed(|| word_count(side))));
    let [plain, trident] =
        [0, 1].map(|side| words / 1e6 / median(pairs.iter().map(|pair| pair[side])).as_secs_f64());
    println!("word count: plain {plain:.1}, Trident {trident:.1} M words/s");
}

fn calls() {
    let (mut topology, trident) = (Topology::new("calls"), Trident::new());
    topology.spout("calls", || DrpcSpout::new("plain"));
    let echo = topology.bolt_fn("echo", |call, out| {
        out.emit(call);
        Ok(())
    });
    echo.outputs(["result", "return-info"]).from("calls");
    topology.operator("return", ReturnResults::default()).from("echo");
    topology.inlet("words").outputs(["word"]);
    let words = trident.stream("words").group_by(["word"]);
    let counts = words.persistent_aggregate("counts", MapState::memory(), "count", Count);
    trident.drpc("query").state_query(&counts.parallelism(2), ["args"], "count").reply();
    trident.add_to(&mut topology).unwrap();
    let running = topology.start().unwrap();
    for function in ["plain", "query"] {
        let call = |_| timed(|| drop(running.call(function, "word", PATIENCE).unwrap()));
        let mut times = Vec::from_iter((0..50_000).map(call));
        times.sort_unstable();
        println!(
            "{function} call: {:.1?} at the median, {:.1?} at p99",
            times[25_000], times[49_500]
        );
    }
}

/// Two tasks count `keys` keys. Once they have each, 100,000 random ones come each second.
fn counting(folder: &Path, keys: i64) -> Topology {
    let mut topology = Topology::new("large");
    topology
        .state(folder)
        .spout("keys", move || Keys { keys, emitted: State::default() })
        .outputs(["key"]);
    topology.bolt("count", Tally::default).parallelism(2).from("keys");
    topology
}

struct Keys {
    keys: i64,
    emitted: State<i64>,
}

impl Spout for Keys {
    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.add("emitted", &mut self.emitted);
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if *self.emitted < self.keys {
            out.emit((*self.emitted,));
            *self.emitted += 1;
            return Ok(Next::Ready);
        }
        (0..1_000).for_each(|_| out.emit((fastrand::i64(0..self.keys),)));
        Ok(Next::Sleep(Duration::from_millis(10)))
    }
}

fn large_state(keys: i64) {
    let runs = [(); 5].map(|()| {
        let folder = tempfile::tempdir().unwrap();
        let pause_by = |running: eyewall::Running, tuples| {
            while running.metrics().counts("count").executed < tuples {
                running.wait_for(Duration::from_millis(10));
            }
            running.drain();
            running.wait().unwrap().metrics.epochs.unwrap().longest_pause
        };
        let filling = pause_by(counting(folder.path(), keys).start().unwrap(), keys as u64);
        let began = Instant::now();
        let running = counting(folder.path(), keys).start().unwrap();
        [filling, began.elapsed(), pause_by(running, 250_000)]
    });
    let [filling, recovery, steady] = [0, 1, 2].map(|at| median(runs.iter().map(|run| run[at])));
    println!(
        "{keys} keys: longest pause {filling:.0?} as they come and {steady:.0?} after; recovery {recovery:.1?}"
    );
}

fn main() {
    word_counts();
    calls();
    large_state(1_000_000);
    large_state(10_000_000);
}

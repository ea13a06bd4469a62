//! Counts the words of a text as it trickles in, and prints the leaders at each tick.
//!
//! `cargo run --release --example tick_word_count`

use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TEXT: &str = include_str!("data/opticks.txt");
const LEADERS: usize = 5;

/// Counts its share of the words, and hands on what it has counted since the last tick.
#[derive(Default)]
struct Count(KeyMap<u64>);

impl Count {
    fn hand_on(&mut self, out: &mut Emitter) -> Result<()> {
        self.0.iter().for_each(|(word, &count)| out.emit((word, count)));
        self.0.clear();
        Ok(())
    }
}

impl Bolt for Count {
    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        *self.0.entry(tuple.get("word")?) += 1;
        Ok(())
    }

    fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
        self.hand_on(out)
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.hand_on(out)
    }
}

/// Adds those counts up, and prints the commonest words.
#[derive(Default)]
struct Leaderboard(KeyMap<u64>);

impl Leaderboard {
    fn print(&self, heading: &str) -> Result<()> {
        let mut totals: Vec<_> = self.0.iter().map(|(word, &count)| (word, count)).collect();
        totals.sort_unstable_by_key(|&(word, count)| (std::cmp::Reverse(count), word));
        let words: u64 = totals.iter().map(|(_, count)| count).sum();
        let leaders: Vec<_> =
            totals.iter().take(LEADERS).map(|(word, count)| format!("{word} {count}")).collect();
        println!("{heading:>6}: {words:>6} words; {}", leaders.join(", "));
        Ok(())
    }
}

impl Bolt for Leaderboard {
    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        *self.0.entry(tuple.get("word")?) += tuple.get::<u64>("count")?;
        Ok(())
    }

    fn tick(&mut self, _: Tick, _: &mut Emitter) -> Result<()> {
        self.print("so far")
    }

    fn finish(&mut self, _: Ending, _: &mut Emitter) -> Result<()> {
        self.print("in all")
    }
}

fn main() -> Result<()> {
    let mut topology = Topology::new("tick-word-count");

    // Fifty lines every 10 ms stand in for a live feed.
    let mut lines = TEXT.lines().peekable();
    topology
        .spout_fn("lines", move |out| {
            lines.by_ref().take(50).for_each(|line| out.emit((line,)));
            Ok(lines.peek().map_or(Next::Done, |_| Next::Sleep(Duration::from_millis(10))))
        })
        .outputs(["line"]);
    topology
        .bolt_fn("split", |tuple, out| {
            for word in tuple.get::<&str>("line")?.split_ascii_whitespace() {
                out.emit((word,));
            }
            Ok(())
        })
        .outputs(["word"])
        .shuffle("lines");
    topology
        .bolt("count", Count::default)
        .outputs(["word", "count"])
        .parallelism(2)
        .tick_every(Duration::from_millis(50))
        .fields("split", ["word"]);
    topology
        .bolt("leaderboard", Leaderboard::default)
        .tick_every(Duration::from_millis(250))
        .blocking()
        .global("count");

    topology.run()?;
    Ok(())
}

use std::time::Instant;

use eyewall::prelude::*;
use workloads::word_count::{self, Input, Lines};
use workloads::{Args, Report, cores};

use crate::watcher::Watcher;

pub struct LineSpout {
    pub input: Input,
    pub lines: Lines,
}

impl Spout for LineSpout {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.lines = self.input.lines(context.task_index(), context.task_count());
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Some(line) = self.lines.next() else { return Ok(Next::Done) };
        out.reliable().emit((line,));
        Ok(Next::Ready)
    }
}

fn split(tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
    tuple.get::<&str>(0)?.split_ascii_whitespace().for_each(|word| out.emit((word,)));
    Ok(())
}

#[derive(Default)]
pub struct Tally {
    words: KeyMap<u64>,
}

impl Bolt for Tally {
    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        *self.words.entry(tuple.get(0)?) += 1;
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.words.iter().for_each(|(word, &count)| out.emit((word, count)));
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct WordCount {
    /// Spouts, splitters and counters.
    pub tasks: [usize; 3],
    pub tracked: bool,
    pub metered: bool,
    pub watched: bool,
}

impl WordCount {
    pub const NARROW: Self =
        Self { tasks: [cores::WORKERS; 3], tracked: false, metered: true, watched: false };
    pub const WIDE: Self = Self { tasks: [5, 8, 12], ..Self::NARROW };

    pub fn topology(self, input: Input) -> Topology {
        let [spouts, splitters, counters] = self.tasks;
        let spout = move || LineSpout { input, lines: input.lines(0, 1) };
        let mut topology = Topology::new("word-count");
        topology.cores(cores::ids()).tracking(self.tracked).latencies(self.metered);
        topology.spout("lines", spout).outputs(["line"]).parallelism(spouts);
        topology
            .bolt_fn("split", split)
            .outputs(["word"])
            .parallelism(splitters)
            .load_aware("lines");
        topology
            .bolt("count", Tally::default)
            .outputs(["word", "count"])
            .parallelism(counters)
            .fields("split", ["word"]);
        topology.outlet("totals").global("count");
        topology
    }

    pub fn run(self, args: &Args) -> Result<Report> {
        self.time(self.topology(Input::load(&args.text, args.scale)?))
    }

    /// Runs a topology from the spout `lines` to the outlet `totals`.
    pub fn time(self, topology: Topology) -> Result<Report> {
        let started = Instant::now();
        let running = topology.start()?;
        let _watcher = self.watched.then(|| Watcher::start(&running)).transpose()?;
        let mut outlet = running.outlet("totals")?;
        let mut totals: Vec<(String, u64)> = Vec::new();
        while let Some(total) = outlet.recv() {
            totals.push(total.unpack()?);
        }
        let lines = running.wait()?.metrics.counts("lines");
        let elapsed = started.elapsed();
        ensure!(
            lines.acked == if self.tracked { lines.emitted } else { 0 },
            "wrong acks: {lines:?}"
        );
        Ok(word_count::report(elapsed, totals))
    }
}

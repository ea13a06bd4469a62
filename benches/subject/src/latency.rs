use std::sync::mpsc;

use eyewall::prelude::*;
use workloads::latency::{Pacer, Probe, Recorder};
use workloads::loaded_path::{self, normalise, price, score};
use workloads::{Report, cores, hop, tick_jitter};

struct Paced(Pacer);

impl Spout for Paced {
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if let Some(Probe { due, value }) = self.0.poll() {
            out.emit((due, value));
        }
        Ok(if self.0.is_done() { Next::Done } else { Next::Idle })
    }
}

struct Record {
    recorder: Recorder,
    results: mpsc::Sender<Report>,
}

impl Bolt for Record {
    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        let (due, value) = tuple.unpack()?;
        self.recorder.record(Probe { due, value });
        Ok(())
    }

    fn finish(&mut self, _: Ending, _: &mut Emitter) -> Result<()> {
        Ok(self.results.send(self.recorder.report())?)
    }
}

pub fn hop(scale: f64) -> Result<Report> {
    let (load, [first, second]) = (hop::load(scale), cores::ids());
    let (results, result) = mpsc::channel();
    let record = move || Record { recorder: load.recorder(), results: results.clone() };
    let mut topology = Topology::new("hop");
    topology.wait_strategy(Wait::Spin);
    topology
        .spout("paced", move || Paced(load.pacer()))
        .outputs(["due", "value"])
        .on_cores([first]);
    topology.bolt("record", record).shuffle("paced").on_cores([second]);
    topology.run()?;
    Ok(result.recv()?)
}

fn add_stage(
    topology: &mut Topology,
    id: &str,
    from: &str,
    stage: impl Fn(i64) -> i64 + Clone + Send + 'static,
) {
    let execute = move |tuple: Tuple<'_>, out: &mut Emitter| {
        let (due, value): (i64, i64) = tuple.unpack()?;
        out.emit((due, stage(value)));
        Ok(())
    };
    topology.bolt_fn(id, execute).outputs(["due", "value"]).shuffle(from);
}

pub fn loaded_path(scale: f64) -> Result<Report> {
    let mut topology = Topology::new("loaded-path");
    topology.cores([cores::ids()[1]]).wait_strategy(Wait::Spin);
    topology.inlet("requests").outputs(["due", "value"]);
    add_stage(&mut topology, "normalise", "requests", normalise);
    add_stage(&mut topology, "price", "normalise", price);
    add_stage(&mut topology, "score", "price", score);
    topology.outlet("results").shuffle("score");
    let running = topology.start()?;
    let (mut requests, mut results) = (running.inlet("requests")?, running.outlet("results")?);

    cores::pin(0);
    let load = loaded_path::load(scale);
    let (mut pacer, mut recorder) = (load.pacer(), load.recorder());
    while !recorder.is_done() {
        if let Some(Probe { due, value }) = pacer.poll() {
            requests.push((due, value))?;
        }
        while let Some(result) = results.try_recv() {
            let (due, value) = result.unpack()?;
            recorder.record(Probe { due, value });
        }
    }
    drop(requests);
    running.wait()?;
    Ok(recorder.report())
}

/// Notes how long after its due time each tick comes.
struct Punctual {
    lateness: Vec<Duration>,
    results: mpsc::Sender<Report>,
}

impl Bolt for Punctual {
    fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        bail!("no tuple is sent")
    }

    fn tick(&mut self, tick: Tick, out: &mut Emitter) -> Result<()> {
        // A tick that was skipped counts as late by the time until this one.
        let late = out.context().now().since(tick.due);
        self.lateness
            .extend((0..=tick.missed as u32).map(|skipped| late + tick_jitter::PERIOD * skipped));
        Ok(())
    }

    fn finish(&mut self, _: Ending, _: &mut Emitter) -> Result<()> {
        Ok(self.results.send(tick_jitter::report(&self.lateness))?)
    }
}

pub fn tick_jitter(scale: f64) -> Result<Report> {
    let (results, result) = mpsc::channel();
    let punctual =
        move || Punctual { lateness: Vec::with_capacity(1 << 16), results: results.clone() };
    let mut topology = Topology::new("tick-jitter");
    topology.spout_fn("silent", |_| Ok(Next::Wait)).outputs(["nothing"]);
    topology.bolt("punctual", punctual).shuffle("silent").tick_every(tick_jitter::PERIOD);
    let running = topology.start()?;
    running.wait_for(Duration::from_secs_f64(scale));
    running.drain();
    running.wait()?;
    Ok(result.recv()?)
}

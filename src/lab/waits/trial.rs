//! One run of one contender.

use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::load::{Generator, Neighbours, Reading, Usage};
use super::{Contender, Experiment, Setting};
use crate::clock::Clock;
use crate::lab::kit::{Delays, Spread, Stopwatch};
use crate::metrics::Latency;
use crate::runtime::Reseating;
use crate::{Bolt, Emitter, Next, Running, SpoutEmitter, Topology, Tuple, Wait};

/// The most spouts, and bolts, that look for the top rate.
const WIDEST: usize = 4;
/// The text in each of their tuples is about as long as a line of a log.
const ROW_BYTES: usize = 200;

/// The figures of one run, or of several.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Sample<T> {
    pub(super) tuples_per_second: T,
    /// The engine's, where 1 is a whole core.
    pub(super) cpu: T,
    pub(super) neighbour_cpu: T,
    /// `None` at the top rate, or if no tuple was due.
    pub(super) p50_ns: Option<T>,
    pub(super) p99_ns: Option<T>,
    pub(super) p999_ns: Option<T>,
    /// The least that a thread got of a core on which it alone was to spin, if there was one.
    #[serde(skip)]
    pub(super) spinner_cpu: Option<T>,
}

impl Sample<f64> {
    fn new(usage: &Usage, latency: &Latency) -> Self {
        let at =
            |percent| (latency.count() > 0).then(|| latency.percentile(percent).as_nanos() as f64);
        Self {
            tuples_per_second: usage.tuples,
            cpu: usage.engine,
            neighbour_cpu: usage.neighbours,
            p50_ns: at(50.0),
            p99_ns: at(99.0),
            p999_ns: at(99.9),
            spinner_cpu: None,
        }
    }

    pub(super) fn spread(runs: &[Self]) -> Sample<Spread> {
        let of = |figure: fn(&Self) -> f64| Spread::of(runs.iter().map(figure));
        let of_timed = |figure: fn(&Self) -> Option<f64>| {
            runs.iter().find_map(figure).map(|_| Spread::of(runs.iter().filter_map(figure)))
        };
        Sample {
            tuples_per_second: of(|run| run.tuples_per_second),
            cpu: of(|run| run.cpu),
            neighbour_cpu: of(|run| run.neighbour_cpu),
            p50_ns: of_timed(|run| run.p50_ns),
            p99_ns: of_timed(|run| run.p99_ns),
            p999_ns: of_timed(|run| run.p999_ns),
            spinner_cpu: of_timed(|run| run.spinner_cpu),
        }
    }
}

impl Sample<Spread> {
    pub(super) fn medians(&self) -> Sample<f64> {
        let median = |spread: Spread| spread.median;
        Sample {
            tuples_per_second: self.tuples_per_second.median,
            cpu: self.cpu.median,
            neighbour_cpu: self.neighbour_cpu.median,
            p50_ns: self.p50_ns.map(median),
            p99_ns: self.p99_ns.map(median),
            p999_ns: self.p999_ns.map(median),
            spinner_cpu: self.spinner_cpu.map(median),
        }
    }
}

pub(super) fn warm_up(duration: Duration) -> Duration {
    (duration / 5).min(Duration::from_secs(1))
}

pub(super) fn rehearse(contender: &Contender, cores: &[usize]) -> Result<()> {
    start_path(contender, &Delays::default(), &Clock::real(), Duration::ZERO, cores).map(drop)
}

pub(super) fn run(
    experiment: &Experiment,
    contender: &Contender,
    rate: f64,
    seed: u64,
    cores: &[usize],
) -> Result<Sample<f64>> {
    let (duration, warm_up) = (experiment.duration, warm_up(experiment.duration));
    if rate.is_infinite() {
        return top_rate(experiment, contender, cores);
    }
    let (delays, clock) = (Delays::default(), Clock::real());
    let running = start_path(contender, &delays, &clock, warm_up, cores)?;
    let neighbours = Neighbours::start(experiment.neighbours, engine_cores(cores))?;
    let (inlet, tasks) = (running.inlet("requests")?, running.metrics().tasks);
    let is_free = |core: &usize| tasks.iter().all(|task| task.core != Some(*core));
    let core = cores.iter().copied().find(is_free).filter(|_| cores.len() > 1);
    let generate = || -> Result<Usage> {
        let mut generator = Generator::new(inlet, clock, rate, seed, core);
        generator.offer(warm_up)?;
        let before = Reading::now(&neighbours, generator.sent);
        generator.offer(duration)?;
        Ok(Reading::now(&neighbours, generator.sent).since(&before))
    };
    let usage = thread::scope(|scope| scope.spawn(generate).join());
    running.wait()?;
    let usage = usage.map_err(|_| anyhow!("the generator panicked"))??;
    // Threads that are not pinned may come to the generator's core.
    let are_apart = core.is_some() && tasks.iter().any(|task| task.core.is_some());
    let spins_alone =
        experiment.neighbours == 0 && matches!(contender.setting, Setting::Wait(Wait::Spin));
    let least = if spins_alone { usage.own.min(usage.engine) } else { usage.own };
    Ok(Sample { spinner_cpu: are_apart.then_some(least), ..Sample::new(&usage, &delays.read()) })
}

/// All but the generator's.
fn engine_cores(cores: &[usize]) -> &[usize] {
    &cores[usize::from(cores.len() > 1)..]
}

/// Starts an inlet, a bolt that passes tuples on, and one that times them.
fn start_path(
    contender: &Contender,
    delays: &Delays,
    clock: &Clock,
    warm_up: Duration,
    cores: &[usize],
) -> Result<Running> {
    let (delays, clock) = (delays.clone(), clock.clone());
    let timer = move || Timer { stopwatch: delays.stopwatch(warm_up), clock: clock.clone() };
    let mut topology = Topology::new("waits");
    topology.inlet("requests").outputs(["due"]);
    topology.bolt_fn("relay", relay).outputs(["due"]).shuffle("requests");
    topology.bolt("timer", timer).shuffle("relay");
    contender.apply(&mut topology)?;
    let running = Running::start(topology)?;
    // As a supervisor gives cores out. Naming them would pin the threads, whatever a profile says.
    running
        .reseat(Reseating { cores: Some(engine_cores(cores).into()), ..Reseating::default() })?;
    Ok(running)
}

fn relay(tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
    out.emit(tuple);
    Ok(())
}

struct Timer {
    stopwatch: Stopwatch,
    clock: Clock,
}

impl Bolt for Timer {
    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        self.stopwatch.record(tuple.get(0)?, self.clock.now());
        Ok(())
    }
}

/// Spouts send tracked keys as fast as they can. Bolts on every core add text, and pass the rows to
/// a sink that has a thread of its own, as the built-in ones do. The spouts are the engine's work too.
fn top_rate(
    experiment: &Experiment,
    contender: &Contender,
    cores: &[usize],
) -> Result<Sample<f64>> {
    let (width, mut key) = (cores.len().min(WIDEST), 0_i64);
    // It reads no clock, which would cost more than the engine does for a tuple.
    let flood = move |out: &mut SpoutEmitter| {
        key += 1;
        out.reliable().emit((key,));
        Ok(Next::Ready)
    };
    let text = "x".repeat(ROW_BYTES);
    let enrich = move |tuple: Tuple<'_>, out: &mut Emitter| {
        out.emit((tuple.get::<i64>(0)?, text.as_str()));
        Ok(())
    };
    let mut topology = Topology::new("top-rate");
    topology.spout_fn("flood", flood).outputs(["key"]).parallelism(width);
    topology.bolt_fn("enrich", enrich).outputs(["key", "text"]).parallelism(width).shuffle("flood");
    let relays = topology.bolt_fn("relay", relay).outputs(["key", "text"]);
    relays.parallelism(width).fields("enrich", ["key"]);
    topology.bolt_fn("sink", |_, _| Ok(())).blocking().shuffle("relay");
    contender.apply(&mut topology)?;
    let running = Running::start(topology)?;
    let neighbours = Neighbours::start(experiment.neighbours, engine_cores(cores))?;
    let after = |time| {
        running.wait_for(time);
        Reading::now(&neighbours, running.metrics().counts("sink").executed)
    };
    let before = after(warm_up(experiment.duration));
    let usage = after(experiment.duration).since(&before);
    running.drain();
    running.wait()?;
    Ok(Sample::new(&usage, &Latency::default()))
}

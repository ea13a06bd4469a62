//! One run of a candidate, on the real engine.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};

use super::candidate::{Candidate, Setting};
use super::goal::Figures;
use super::metered::meter;
use super::stub::{Digest, Stub};
use crate::lab::kit::cpu;
use crate::manifest::{Profile, Rehearsal, Staging};
use crate::metrics::{Counts, Latency};
use crate::topology::Plan;
use crate::{Report, RunError, Running, Topology};

const GLANCE: Duration = Duration::from_millis(50);
/// How long a run that was told to drain may take, at the least, before it is given up.
const PATIENCE: Duration = Duration::from_secs(10);

/// How much a run is given to do.
#[derive(Clone, Copy)]
pub(super) struct Load {
    /// For each spout task, or at a `rate` for each spout.
    pub(super) records: u64,
    pub(super) passes: usize,
    pub(super) rate: Option<f64>,
    /// When it is drained, even if records are left.
    pub(super) limit: Duration,
}

pub(super) struct Outcome {
    pub(super) figures: Figures,
    pub(super) report: Report,
    pub(super) elapsed: Duration,
    /// Those of all spouts together.
    pub(super) spouts: Counts,
    /// The most that one spout task emitted.
    pub(super) most_records: u64,
    /// Whether the input ended before the load did.
    pub(super) ran_out: bool,
}

/// All that came out of a run.
#[derive(Clone, PartialEq)]
pub(super) struct Results {
    pub(super) sinks: BTreeMap<String, Digest>,
    pub(super) set_aside: u64,
}

pub(super) struct Stage<'a> {
    pub(super) job: &'a Rehearsal<'a>,
    pub(super) has_checkpoints: bool,
    pub(super) keeps_order: bool,
    pub(super) is_interrupted: &'a AtomicBool,
}

impl Stage<'_> {
    /// What `candidate` comes to. It is not for running.
    pub(super) fn plan(&self, candidate: &Candidate) -> Result<Plan> {
        let staging = Staging { passes: 1, folder: None, stub: Stub::new() };
        Ok(Plan::new(self.topology(candidate, &staging)?)?)
    }

    /// Sinks and checkpoints write to a folder that is removed afterwards.
    pub(super) fn measure(&self, candidate: &Candidate, load: Load) -> Result<Outcome> {
        let scratch = tempfile::Builder::new().prefix("eyewall-tune-").tempdir();
        let scratch = scratch.context("cannot make a temporary folder")?;
        let folder = Some(scratch.path().to_owned());
        let staging = Staging { passes: load.passes, folder, stub: Stub::new() };
        let mut topology = self.topology(candidate, &staging)?;
        if self.has_checkpoints {
            topology.state(scratch.path().join("state"));
        }
        self.run(topology, load)
    }

    pub(super) fn results(&self, candidate: &Candidate, load: Load) -> Result<Results> {
        // Several tasks would each stop at another record in each run.
        let plan = self.plan(candidate)?;
        let spouts = plan.components.iter().filter(|planned| planned.is_source);
        let candidate = spouts.fold(candidate.clone(), |candidate, spout| {
            candidate.with(&Setting::of(&spout.id, "parallelism"), 1)
        });
        let staging = Staging { passes: 1, folder: None, stub: Stub::new() };
        let outcome = self.run(self.topology(&candidate, &staging)?, load)?;
        let set_aside = outcome.report.metrics.total().set_aside;
        Ok(Results { sinks: staging.stub.digests(), set_aside })
    }

    fn topology(&self, candidate: &Candidate, staging: &Staging<Stub>) -> Result<Topology> {
        Ok(self.job.stage(staging, &Profile::parse("the candidate", candidate.profile())?)?)
    }

    fn run(&self, mut topology: Topology, load: Load) -> Result<Outcome> {
        // The clock starts once everything is open.
        topology.start_inactive();
        let mut plan = Plan::new(topology)?;
        meter(&mut plan, load.records, load.rate);
        let sources = plan.components.iter().filter(|planned| planned.is_source);
        let sources = Vec::from_iter(sources.map(|planned| planned.id.clone()));

        let running = Running::of_plan(plan)?;
        let (started, cpu_before) = (running.elapsed(), cpu::of_process());
        running.activate();
        self.attend(&running, load.limit)?;
        let cpu = cpu::of_process() - cpu_before;
        let report = running.wait().or_else(RunError::allow_incomplete)?;

        let elapsed = report.metrics.elapsed.saturating_sub(started).max(Duration::from_micros(1));
        let tasks = report.metrics.tasks.iter().filter(|task| sources.contains(&task.component));
        let spouts: Counts = tasks.clone().map(|task| task.counts).sum();
        let most_records = tasks.clone().map(|task| task.counts.emitted).max().unwrap_or(0);
        let mut latency = Latency::default();
        tasks
            .filter(|_| load.rate.is_some())
            .for_each(|task| latency.merge(&task.complete_latency));
        let total = report.metrics.total();
        let figures = Figures {
            per_second: spouts.emitted as f64 / elapsed.as_secs_f64(),
            // A run that fell so far behind has timed nothing after its warm-up.
            p99: if latency.count() == 0 && report.drained {
                elapsed
            } else {
                latency.percentile(99.0)
            },
            cores: cpu.div_duration_f64(elapsed),
            shed: (total.dropped + total.conflated + total.failed) as f64
                / spouts.emitted.max(1) as f64,
        };
        let reached = if load.rate.is_some() { spouts.emitted } else { most_records };
        let ran_out = reached < load.records && !report.drained;
        Ok(Outcome { figures, report, elapsed, spouts, most_records, ran_out })
    }

    fn attend(&self, running: &Running, limit: Duration) -> Result<()> {
        let start = Instant::now();
        while !running.wait_for(GLANCE.min(limit)) {
            self.heed_interrupt()?;
            if start.elapsed() > limit {
                running.drain();
            }
            if start.elapsed() > limit + PATIENCE.max(4 * limit) {
                bail!("a run had not ended after {:.0?}", start.elapsed());
            }
        }
        self.heed_interrupt()
    }

    pub(super) fn heed_interrupt(&self) -> Result<()> {
        ensure!(!self.is_interrupted.load(Ordering::Relaxed), "interrupted, so nothing is written");
        Ok(())
    }
}

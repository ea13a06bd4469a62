//! Reads a machine, measures it, and says what to change. It changes nothing itself.
#![cfg(feature = "cli")]

mod advice;
mod cgroup;
mod facts;
mod files;
mod measure;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

pub(crate) use advice::{Finding, Importance};
pub(crate) use facts::Facts;
pub(crate) use files::Gap;
pub(crate) use measure::{Hop, Jitter, Measurements, Relation, STALL};

use crate::runtime::system::layout::list_cores;

/// How many cores the advice is for, unless some are named or isolated.
const SUGGESTED_CORES: usize = 4;

/// All that was found out.
#[derive(Serialize)]
pub(crate) struct Diagnosis {
    /// The cores that the advice would give to topologies.
    pub(crate) cores: Vec<usize>,
    /// The most important first.
    pub(crate) findings: Vec<Finding>,
    pub(crate) machine: Facts,
    pub(crate) measured: Option<Measurements>,
    /// What could not be read or measured.
    pub(crate) unknown: Vec<Gap>,
}

/// A machine that has been read, and not yet measured.
pub(crate) struct Patient {
    facts: Facts,
    cores: Vec<usize>,
    /// The cores that were asked about, or else all that a topology could have.
    to_measure: Vec<usize>,
    unknown: Vec<Gap>,
}

impl Patient {
    /// Reads the `sys` and `proc` under `root`. The advice is for the `named` cores, if any.
    pub(crate) fn read(root: &Path, named: Option<Vec<usize>>) -> Result<Self> {
        let is_machine = ["sys", "proc"].iter().any(|folder| root.join(folder).is_dir());
        ensure!(is_machine, "{} has no `sys` or `proc` folder", root.display());
        let (facts, unknown) = Facts::read(root);
        if let Some(absent) = named.iter().flatten().find(|core| !facts.online.contains(core)) {
            let online = list_cores(&facts.online);
            ensure!(facts.online.is_empty(), "there is no core {absent}; the machine has {online}");
        }
        let to_measure = named.clone().unwrap_or_else(|| facts.reachable());
        let cores = named.unwrap_or_else(|| suggest_cores(&facts));
        Ok(Self { facts, cores, to_measure, unknown })
    }

    /// Takes about `time`, however many cores there are. It is of the machine that this runs on.
    pub(crate) fn measure(&mut self, time: Duration) -> Measurements {
        let (measured, unknown) = measure::measure(&self.to_measure, &self.facts, time);
        self.unknown.extend(unknown);
        measured
    }

    pub(crate) fn diagnose(self, measured: Option<Measurements>) -> Diagnosis {
        let Self { facts, cores, unknown, .. } = self;
        let findings = advice::advise(&facts, &cores, measured.as_ref());
        Diagnosis { cores, findings, machine: facts, measured, unknown }
    }
}

/// The isolated cores, or else the last few whole cores of one node. The first stays the system's.
fn suggest_cores(facts: &Facts) -> Vec<usize> {
    let (reachable, layout) = (facts.reachable(), &facts.layout);
    let isolated = reachable.iter().copied().filter(|core| facts.isolated.contains(core));
    let isolated = Vec::from_iter(isolated);
    if !isolated.is_empty() {
        return layout.without_siblings(&isolated);
    }
    let mut cores = layout.without_siblings(&reachable);
    cores.drain(..usize::from(cores.len() > 1));
    let node = cores.last().and_then(|&last| layout.node_of(last));
    cores.retain(|&core| layout.node_of(core) == node);
    cores.split_off(cores.len().saturating_sub(SUGGESTED_CORES))
}

/// As in `8 MiB` or `1.5 GiB`.
pub(crate) fn bytes(count: u64) -> String {
    let power = (count.max(1).ilog2() / 10).min(4);
    let scaled = count as f64 / (1_u64 << (10 * power)) as f64;
    format!(
        "{} {}",
        (scaled * 10.0).round() / 10.0,
        ["B", "KiB", "MiB", "GiB", "TiB"][power as usize]
    )
}

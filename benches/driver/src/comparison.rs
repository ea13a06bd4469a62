//! The terms in which a comparison is described.

use std::fmt;

use workloads::Workload;

use crate::program::Program;

/// The fewest pairs whose median is worth reporting on a noisy machine.
pub const MIN_PAIRS: usize = 5;

/// One row of the results: the subject's figure over the baseline's, and what that should be.
pub struct Comparison {
    /// The name that selects it on the command line.
    pub workload: &'static str,
    pub measure: Measure,
    pub subject: Side,
    pub baseline: Baseline,
    /// `None` for a ratio that is only shown.
    pub target: Option<f64>,
}

impl Comparison {
    /// Every side that has to run.
    pub fn sides(&self) -> impl Iterator<Item = Side> {
        let peer = match self.baseline {
            Baseline::Peer(side) => Some(side),
            Baseline::Limit(_) => None,
        };
        [self.subject].into_iter().chain(peer)
    }

    /// How the ratio must relate to the target.
    pub fn bound(&self) -> Bound {
        match self.baseline {
            Baseline::Limit(_) => Bound::Under,
            Baseline::Peer(_) if self.measure.higher_is_better() => Bound::AtLeast,
            Baseline::Peer(_) => Bound::AtMost,
        }
    }

    /// What the results call the baseline.
    pub fn peer_name(&self) -> String {
        match self.baseline {
            Baseline::Peer(side) if side.program == self.subject.program => {
                format!("{} {}", side.program.name, side.workload)
            }
            Baseline::Peer(side) => side.program.name.to_owned(),
            Baseline::Limit(_) => "limit".to_owned(),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (unit, peer) = (self.measure.unit(), self.peer_name());
        write!(formatter, "{} ({unit}) against {peer}", self.workload)
    }
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast,
    AtMost,
    Under,
}

impl Bound {
    pub fn holds(self, ratio: f64, target: f64) -> bool {
        match self {
            Self::AtLeast => ratio >= target,
            Self::AtMost => ratio <= target,
            Self::Under => ratio < target,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::AtLeast => ">=",
            Self::AtMost => "<=",
            Self::Under => "<",
        }
    }
}

/// What the subject's figure is divided by.
#[derive(Clone, Copy)]
pub enum Baseline {
    /// The figure of another run.
    Peer(Side),
    /// A fixed amount that the subject must stay under.
    Limit(f64),
}

/// A program and what it is asked to do.
#[derive(Clone, Copy)]
pub struct Side {
    pub program: Program,
    pub workload: Workload,
    pub scale: f64,
}

impl Side {
    pub fn new(program: Program, workload: Workload) -> Self {
        Self { program, workload, scale: 1.0 }
    }

    /// The same side on an input `scale` times as long.
    pub fn scaled(self, scale: f64) -> Self {
        Self { scale, ..self }
    }
}

/// The figure taken from each run.
#[derive(Clone, Copy)]
pub enum Measure {
    /// The side's own figure, in the given unit; more is better.
    Rate(&'static str),
    /// The side's own figure, in the given unit; less is better.
    Cost(&'static str),
    /// The 90th percentile of the side's latencies.
    Latency90,
    /// User and system time of the whole process.
    CpuTime,
}

impl Measure {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Rate(unit) | Self::Cost(unit) => unit,
            Self::Latency90 => "ns, p90",
            Self::CpuTime => "CPU ms",
        }
    }

    pub fn higher_is_better(self) -> bool {
        matches!(self, Self::Rate(_))
    }

    pub fn min_pairs(self) -> usize {
        match self {
            // CPU time is for overheads of a few percent, which fewer pairs cannot resolve.
            Self::CpuTime => 30,
            _ => MIN_PAIRS,
        }
    }
}

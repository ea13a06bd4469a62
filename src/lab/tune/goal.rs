//! What a search is for, and when one run has beaten another.

use std::time::Duration;

use crate::lab::kit::Spread;

/// A smaller gain is not worth a setting.
const MARGIN: f64 = 1.05;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Goal {
    /// The most records a second.
    Throughput,
    /// At `rate` records a second from each spout, a p99 within the bound, and then the least CPU.
    Latency { p99: Duration, rate: f64 },
}

/// What one run measured.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Figures {
    pub(super) per_second: f64,
    /// Zero unless the run was paced.
    pub(super) p99: Duration,
    /// The CPU time of the process, over the length of the run.
    pub(super) cores: f64,
    /// The tuples that were dropped, conflated or failed, for each record.
    pub(super) shed: f64,
}

impl Goal {
    /// How many times better `one` is than `other`.
    pub(super) fn gain(self, one: Figures, other: Figures) -> f64 {
        match self {
            // To do less of the work is no gain.
            _ if one.shed > other.shed + 0.01 => 0.0,
            Self::Throughput => one.per_second / other.per_second,
            Self::Latency { p99, .. } if one.p99.max(other.p99) <= p99 => other.cores / one.cores,
            Self::Latency { .. } => other.p99.div_duration_f64(one.p99),
        }
    }

    /// The figure that is plotted.
    pub(super) fn figure(self, figures: Figures) -> f64 {
        match self {
            Self::Throughput => figures.per_second,
            Self::Latency { .. } => figures.p99.as_nanos() as f64,
        }
    }
}

/// Whether the gains of some pairs of runs show a real one, if so many of the pairs may be lost.
pub(super) fn is_gain(gains: &[f64], losses: usize) -> bool {
    gains.iter().filter(|&&gain| gain > 1.0).count() + losses >= gains.len()
        && Spread::of(gains.iter().copied()).median >= MARGIN
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn within_the_bound_less_cpu_wins_and_past_it_less_latency() {
        let goal = Goal::Latency { p99: Duration::from_micros(100), rate: 1.0 };
        let run = |micros, cores| Figures {
            p99: Duration::from_micros(micros),
            cores,
            ..Figures::default()
        };
        assert_eq!(goal.gain(run(90, 0.5), run(10, 2.0)), 4.0);
        assert_eq!(goal.gain(run(200, 0.5), run(10, 2.0)), 0.05);
        assert_eq!(goal.gain(run(200, 2.0), run(400, 0.5)), 2.0);
    }

    #[test]
    fn a_run_that_drops_more_never_wins() {
        let run = |per_second, shed| Figures { per_second, shed, ..Figures::default() };
        assert_eq!(Goal::Throughput.gain(run(9.0, 0.5), run(3.0, 0.5)), 3.0);
        assert_eq!(Goal::Throughput.gain(run(9.0, 0.6), run(3.0, 0.5)), 0.0);
    }

    #[test]
    fn a_gain_must_be_both_steady_and_large() {
        assert!(is_gain(&[1.1, 1.2, 1.01], 0) && is_gain(&[1.1, 1.2, 0.5], 1));
        assert!(
            !is_gain(&[3.0, 3.0, 0.9], 0) && !is_gain(&[1.01, 1.02, 1.5], 0) && !is_gain(&[], 1)
        );
    }
}

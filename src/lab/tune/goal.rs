//! What a search is for, and when one run has beaten another.

use std::time::Duration;

use crate::lab::kit::Spread;

/// A smaller gain is not worth a setting.
const MARGIN: f64 = 1.05;
/// A change that does worse than this in its first pair gets no second.
const HOPELESS: f64 = 0.9;
/// How many times as much a run may drop, by chance. One that dropped nothing allows nothing.
const SHED_TOLERANCE: f64 = 1.02;
pub(super) const MOST_PAIRS: usize = 5;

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
            _ if one.shed > other.shed * SHED_TOLERANCE => 0.0,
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

/// Whether a change has won, by the gains of its pairs so far. `None` asks for another pair.
pub(super) fn decide(gains: &[f64]) -> Option<bool> {
    match *gains {
        [] => None,
        [first] => (first < HOPELESS).then_some(false),
        [first, second] => (first.max(second) < MARGIN).then_some(false),
        [_, _, _] if is_gain(gains, 0) => Some(true),
        _ if gains.len() >= MOST_PAIRS => Some(is_gain(gains, 1)),
        _ => (gains.iter().filter(|&&gain| gain <= 1.0).count() > 1).then_some(false),
    }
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
        assert_eq!(Goal::Throughput.gain(run(9.0, 0.505), run(3.0, 0.5)), 3.0);
        assert_eq!(Goal::Throughput.gain(run(9.0, 1e-6), run(3.0, 0.0)), 0.0);
        assert_eq!(Goal::Throughput.gain(run(9.0, 0.0), run(3.0, 0.0)), 3.0);
    }

    #[test]
    fn one_unlucky_pair_does_not_lose_a_duel() {
        let decided_at = |gains: &[f64]| {
            (1..=gains.len()).find_map(|pairs| Some((pairs, decide(&gains[..pairs])?)))
        };
        assert_eq!(decided_at(&[1.2, 1.2, 1.2]), Some((3, true)));
        assert_eq!(decided_at(&[0.95, 1.2, 1.2, 1.2, 1.2]), Some((5, true)));
        assert_eq!(decided_at(&[1.2, 0.6, 1.2, 0.9]), Some((4, false)));
        assert_eq!(decided_at(&[1.01, 1.02]), Some((2, false)));
        assert_eq!(decided_at(&[0.5]), Some((1, false)));
    }

    #[test]
    fn a_gain_must_be_both_steady_and_large() {
        assert!(is_gain(&[1.1, 1.2, 1.01], 0) && is_gain(&[1.1, 1.2, 0.5], 1));
        assert!(
            !is_gain(&[3.0, 3.0, 0.9], 0) && !is_gain(&[1.01, 1.02, 1.5], 0) && !is_gain(&[], 1)
        );
    }
}

//! The verdict on a comparison, from its pairs.

use workloads::Percentiles;

use crate::comparison::Comparison;

/// One side's figures, from one run or as the medians of several.
#[derive(Clone, Copy)]
pub struct Sample {
    pub figure: f64,
    pub tail: Option<Percentiles>,
}

/// Two runs made back to back.
pub struct Pair {
    pub subject: Sample,
    pub baseline: Sample,
}

/// What the results say of a comparison.
pub enum Row<'a> {
    Measured(Outcome<'a>),
    NotMeasured { comparison: &'a Comparison, reason: String },
}

pub struct Outcome<'a> {
    pub comparison: &'a Comparison,
    pub subject: Sample,
    pub baseline: Sample,
    /// The median of the pairs' ratios. A slow minute of the host affects both halves of a pair,
    /// so this is steadier than the ratio of the medians.
    pub ratio: f64,
    pub pairs: usize,
}

impl<'a> Outcome<'a> {
    pub fn new(comparison: &'a Comparison, pairs: &[Pair]) -> Self {
        let subjects: Vec<_> = pairs.iter().map(|pair| pair.subject).collect();
        let baselines: Vec<_> = pairs.iter().map(|pair| pair.baseline).collect();
        Self {
            comparison,
            subject: median_sample(&subjects),
            baseline: median_sample(&baselines),
            ratio: median(pairs, |pair| pair.subject.figure / pair.baseline.figure),
            pairs: pairs.len(),
        }
    }

    /// Whether the ratio meets the target, if there is one.
    pub fn met(&self) -> Option<bool> {
        let target = self.comparison.target?;
        Some(self.comparison.bound().holds(self.ratio, target))
    }
}

fn median_sample(samples: &[Sample]) -> Sample {
    let tails: Option<Vec<_>> = samples.iter().map(|sample| sample.tail).collect();
    Sample {
        figure: median(samples, |sample| sample.figure),
        tail: tails.map(|tails| Percentiles {
            p90: median(&tails, |tail| tail.p90),
            p99: median(&tails, |tail| tail.p99),
            p99_9: median(&tails, |tail| tail.p99_9),
        }),
    }
}

fn median<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    let mut values: Vec<_> = items.iter().map(value).collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use workloads::Workload;

    use super::*;
    use crate::comparison::{Baseline, Measure, Side};
    use crate::program::SUBJECT;

    fn judge(measure: Measure, target: f64, figures: &[(f64, f64)]) -> (f64, Option<bool>) {
        let side = Side::new(SUBJECT, Workload::Hop);
        let comparison = Comparison {
            workload: "test",
            measure,
            subject: side,
            baseline: Baseline::Peer(side),
            target: Some(target),
        };
        let sample = |figure| Sample { figure, tail: None };
        let pair =
            |&(subject, baseline)| Pair { subject: sample(subject), baseline: sample(baseline) };
        let outcome = Outcome::new(&comparison, &figures.iter().map(pair).collect::<Vec<_>>());
        (outcome.ratio, outcome.met())
    }

    #[test]
    fn the_ratio_is_the_median_of_the_pairs() {
        let figures = [(2.0, 1.0), (30.0, 10.0), (4.0, 4.0), (50.0, 5.0)];
        assert_eq!(judge(Measure::Rate(""), 2.0, &figures), (2.5, Some(true)));
    }

    #[test]
    fn a_cost_must_not_exceed_its_target() {
        assert_eq!(judge(Measure::Cost(""), 1.5, &[(3.0, 2.0)]).1, Some(true));
        assert_eq!(judge(Measure::Cost(""), 1.5, &[(4.0, 2.0)]).1, Some(false));
    }
}

use serde::Serialize;

/// One figure over repeated runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spread {
    /// The middle run's, or the mean of the middle two.
    pub median: f64,
    /// The lowest.
    pub min: f64,
    /// The highest.
    pub max: f64,
}

impl Spread {
    /// All zero if there are no runs.
    pub(crate) fn of(runs: impl IntoIterator<Item = f64>) -> Self {
        let mut runs = Vec::from_iter(runs);
        runs.sort_by(f64::total_cmp);
        let (Some(&min), Some(&max)) = (runs.first(), runs.last()) else { return Self::default() };
        Self { median: runs[(runs.len() - 1) / 2].midpoint(runs[runs.len() / 2]), min, max }
    }

    /// Half the distance from the lowest to the highest, as a share of the median: the x of "± x".
    pub fn relative(self) -> f64 {
        if self.median == 0.0 { 0.0 } else { (self.max - self.min) / 2.0 / self.median.abs() }
    }
}

/// A figure with no spread.
impl From<f64> for Spread {
    fn from(value: f64) -> Self {
        Self { median: value, min: value, max: value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_of_the_middle_runs() {
        assert_eq!(Spread::of([9.0, 1.0, 2.0]), Spread { median: 2.0, min: 1.0, max: 9.0 });
        assert_eq!(Spread::of([4.0, 1.0, 2.0, 9.0]).median, 3.0);
        assert_eq!(Spread::of([90.0, 100.0, 110.0]).relative(), 0.1);
        assert_eq!(Spread::of([]).relative(), 0.0);
    }
}

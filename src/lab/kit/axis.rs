//! What a plot's axis measures, and where its ticks go.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::metrics::words;

/// What is measured along one side of a plot.
#[derive(Clone)]
pub(crate) struct Axis {
    pub(super) label: String,
    words: fn(f64) -> String,
    is_log: bool,
}

impl Axis {
    /// Numbers as they are: 1.25.
    pub(crate) fn plain(label: impl Into<String>) -> Self {
        let words = |value: f64| ((value * 1e6).round() / 1e6).to_string();
        Self { label: label.into(), words, is_log: false }
    }

    /// Counts and rates: 20 k.
    pub(crate) fn amount(label: impl Into<String>) -> Self {
        Self { words: words::amount, ..Self::plain(label) }
    }

    /// Durations that are given in nanoseconds: 20 µs.
    pub(crate) fn nanos(label: impl Into<String>) -> Self {
        Self { words: |nanos| words::seconds(nanos / 1e9), ..Self::plain(label) }
    }

    /// Shares, of which 1 is 100%.
    pub(crate) fn share(label: impl Into<String>) -> Self {
        Self { words: words::percent, ..Self::plain(label) }
    }

    /// With powers of ten evenly spaced. Zero is drawn at the lower end.
    pub(crate) fn log(self) -> Self {
        Self { is_log: true, label: format!("{} (log scale)", self.label), ..self }
    }

    /// A scale that holds `values`. One that is not logarithmic starts at zero.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>) -> Scale {
        let values = values.filter(|value| value.is_finite() && *value > 0.0);
        let bounds = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.fold((f64::INFINITY, 0.0), bounds);
        let (low, high) = if high > 0.0 { (low, high) } else { (1.0, 1.0) };
        let (range, ticks) = if self.is_log {
            let range = low / 1.6..high * 1.6;
            let steps: &[f64] = if high / low > 300.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
            let decades = range.start.log10().floor() as i32..=range.end.log10() as i32;
            let ticks = decades.flat_map(|at| steps.iter().map(move |by| by * 10_f64.powi(at)));
            let ticks = ticks.filter(|tick| range.contains(tick)).collect();
            (range, ticks)
        } else {
            (0.0..high * 1.06, RangedCoordf64::from(0.0..high * 1.06).key_points(9))
        };
        let ticks = ticks.into_iter().map(|tick: f64| (tick, self.tick(tick))).collect();
        Scale { range, is_log: self.is_log, ticks }
    }

    /// Ticks are round, so `2.00 ms` is written `2 ms`.
    pub(crate) fn tick(&self, value: f64) -> String {
        let text = if value == 0.0 { "0".to_owned() } else { (self.words)(value) };
        let unit = text.find(|letter: char| !letter.is_ascii_digit() && letter != '.');
        let (number, unit) = text.split_at(unit.unwrap_or(text.len()));
        number.parse::<f64>().map_or_else(|_| text.clone(), |number| format!("{number}{unit}"))
    }
}

/// An axis with its ends and ticks, as plotters draws it.
#[derive(Clone)]
pub(super) struct Scale {
    pub(super) range: Range<f64>,
    is_log: bool,
    ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Has a name at each whole number.
    pub(super) fn of_names(names: &[String]) -> Self {
        let ticks = names.iter().enumerate().map(|(at, name)| (at as f64, name.clone())).collect();
        Self { range: -0.5..names.len().max(1) as f64 - 0.5, is_log: false, ticks }
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        let place = |value: f64| if self.is_log { value.log10() } else { value };
        let Range { start, end } = self.range;
        RangedCoordf64::from(place(start)..place(end)).map(&place(value.clamp(start, end)), limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let is_fine = hint.weight().allow_light_points();
        self.ticks.iter().filter(|_| !is_fine).map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *value).map_or(String::new(), |tick| tick.1.clone())
    }
}

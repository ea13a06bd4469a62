//! The ratios as a chart: a bar for each comparison, and a mark at its target.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde::Deserialize;

use crate::output;

const WIDTH: u32 = 960;
const LABEL_WIDTH: u32 = 400;
const ROW_HEIGHT: u32 = 20;
const AXIS_HEIGHT: u32 = 50;
const MARGIN: u32 = 12;
const FONT: (&str, u32) = ("sans-serif", 16);

// Blue and orange stay apart for the colour-blind.
const MET: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const MISSED: RGBColor = RGBColor(0xe6, 0x9f, 0x00);
const NO_TARGET: RGBColor = RGBColor(0x99, 0x99, 0x99);
const AXIS_TITLE: &str =
    "Times better than the peer. Blue meets its target, the black mark; orange misses it.";

/// The part of a line of `--json` that is drawn.
#[derive(Deserialize)]
pub struct Point {
    pub workload: String,
    peer: String,
    unit: String,
    better: Better,
    ratio: Option<f64>,
    target: Option<f64>,
    met: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Better {
    Higher,
    Lower,
}

impl Point {
    /// The ratio and the target, inverted for a cost so that further right is always better.
    fn advantages(&self) -> [Option<f64>; 2] {
        [self.ratio, self.target].map(|ratio| match self.better {
            Better::Higher => ratio,
            Better::Lower => ratio.map(f64::recip),
        })
    }

    fn label(&self) -> String {
        let Self { workload, peer, unit, .. } = self;
        match self.better {
            Better::Higher => format!("{workload} / {peer}"),
            Better::Lower => format!("{workload} ({unit}) / {peer}"),
        }
    }

    /// A limit is no peer, and a ratio of zero has no place on a logarithmic axis.
    fn is_drawn(&self) -> bool {
        self.peer != "limit" && self.advantages().into_iter().flatten().all(f64::is_normal)
    }
}

/// Reads the lines that `--json` printed.
pub fn read(path: &Path) -> Result<Vec<Point>> {
    let parse = || -> Result<_> {
        let lines = fs::read_to_string(path)?;
        Ok(serde_json::Deserializer::from_str(&lines).into_iter().collect::<Result<_, _>>()?)
    };
    parse().with_context(|| format!("cannot read results from {}", path.display()))
}

pub fn write(points: &[Point], path: &Path) -> Result<()> {
    fs::write(path, svg(points)?).with_context(|| format!("cannot write {}", path.display()))
}

fn svg(points: &[Point]) -> Result<String> {
    let points: Vec<_> = points.iter().filter(|point| point.is_drawn()).collect();
    ensure!(!points.is_empty(), "there is no ratio to a peer to plot");
    let height = ROW_HEIGHT * points.len() as u32 + AXIS_HEIGHT + 2 * MARGIN;
    let mut svg = String::new();
    draw(&points, SVGBackend::with_string(&mut svg, (WIDTH, height)))?;
    Ok(svg)
}

fn draw(points: &[&Point], backend: SVGBackend) -> Result<()> {
    let area = backend.into_drawing_area();
    area.fill(&WHITE)?;
    let span = span(points);
    let rows = points.len() as f64;
    let mut chart = ChartBuilder::on(&area)
        .margin(MARGIN)
        .margin_left(LABEL_WIDTH)
        .margin_right(2 * MARGIN)
        .x_label_area_size(AXIS_HEIGHT)
        .build_cartesian_2d(span.clone().log_scale().base(2.0), 0.0..rows)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .max_light_lines(0)
        .x_labels(16)
        .x_label_formatter(&|times| format!("{times}×"))
        .x_desc(AXIS_TITLE)
        .label_style(FONT)
        .draw()?;

    let plot = chart.plotting_area();
    let text = |anchor| TextStyle::from(FONT).pos(Pos::new(anchor, VPos::Center));
    for (index, point) in points.iter().enumerate() {
        let y = rows - index as f64 - 0.5;
        let [ratio, target] = point.advantages();
        if let Some(ratio) = ratio {
            let colour = point.met.map_or(NO_TARGET, |met| if met { MET } else { MISSED });
            plot.draw(&Rectangle::new([(1.0, y + 0.3), (ratio, y - 0.3)], colour.filled()))?;
        }
        if let Some(target) = target {
            let ends = [(target, y + 0.45), (target, y - 0.45)];
            plot.draw(&PathElement::new(ends, BLACK.stroke_width(2)))?;
        }
        let right = [ratio, target].into_iter().flatten().fold(1.0, f64::max);
        let (x, row) = chart.backend_coord(&(right, y));
        let value = ratio.map_or("not measured".to_owned(), output::figure);
        area.draw_text(&value, &text(HPos::Left), (x + 6, row))?;
        area.draw_text(&point.label(), &text(HPos::Right), (LABEL_WIDTH as i32 - 8, row))?;
    }
    Ok(area.present()?)
}

/// Powers of two around every bar and mark, with room on the right for a figure.
fn span(points: &[&Point]) -> Range<f64> {
    let powers = || points.iter().flat_map(|point| point.advantages()).flatten().map(f64::log2);
    let least = powers().fold(0.0, f64::min).floor();
    let greatest = (powers().fold(0.0, f64::max) + 1.0).ceil();
    least.exp2()..greatest.exp2()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue;
    use crate::outcome::{Outcome, Pair, Row, Sample};

    #[test]
    fn saved_lines_are_drawn_with_costs_inverted_and_gaps_named() {
        let comparisons = catalogue::comparisons();
        let named = |name| comparisons.iter().find(|row| row.workload == name).unwrap();
        let sample = |figure| Sample { figure, tail: None };
        let pairs = [Pair { subject: sample(8.0), baseline: sample(1.0) }];
        let rows = [
            Row::Measured(Outcome::new(named("keyed_sum"), &pairs)),
            Row::Measured(Outcome::new(named("hop"), &pairs)),
            Row::Measured(Outcome::new(named("idle"), &pairs)),
            Row::NotMeasured { comparison: named("word_count"), reason: String::new() },
        ];
        let saved = tempfile::NamedTempFile::new().unwrap();
        fs::write(&saved, rows.map(|row| output::json(&row).to_string()).join("\n")).unwrap();

        let svg = svg(&read(saved.path()).unwrap()).unwrap();
        for text in ["keyed_sum / timely", "\n8.00\n", "\n0.12\n", "not measured"] {
            assert!(svg.contains(text), "{text}");
        }
        assert!(!svg.contains("idle"));
    }

    #[test]
    fn nothing_to_draw_is_an_error() {
        assert!(svg(&[]).is_err());
    }
}

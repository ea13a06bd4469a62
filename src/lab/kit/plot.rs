//! Line and bar plots, as SVG.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Axis, Scale};
use super::spread::Spread;

const SIZE: (u32, u32) = (820, 380);
const LEGEND_WIDTH: u32 = 160;
const INK: RGBColor = RGBColor(0x22, 0x26, 0x2b);
const GRID: RGBColor = RGBColor(0xe3, 0xe6, 0xea);

/// Okabe and Ito's palette, which those who are colour-blind can tell apart. Its black would hide
/// a whisker and its yellow is faint on white, so the last two are a grey and an indigo.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x99, 0x99, 0x99),
    RGBColor(0x44, 0x2a, 0x99),
];

/// The corners of each series' marker, so that colour is not all that tells two apart.
const MARKERS: [&[(i32, i32)]; 5] = [
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -6), (5, 4), (-5, 4)],
    &[(0, -6), (6, 0), (0, 6), (-6, 0)],
    &[(0, 6), (5, -4), (-5, -4)],
    &[(-2, -4), (2, -4), (5, 0), (2, 4), (-2, 4), (-5, 0)],
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;

/// One line, or one colour of bars. A point is drawn at its median, with a whisker over its spread.
pub(crate) struct Series {
    name: String,
    points: Vec<(f64, Spread)>,
    /// Words beside points.
    labels: Vec<((f64, f64), String)>,
    /// Whether it is a level to compare the others with, and not a measurement.
    is_level: bool,
}

impl Series {
    /// A line through `points`, in the order given. A series with no name is not in the legend.
    pub(crate) fn line<Y: Into<Spread>>(
        name: impl Into<String>,
        points: impl IntoIterator<Item = (f64, Y)>,
    ) -> Self {
        let points = points.into_iter().map(|(x, y)| (x, y.into()));
        let points = points.filter(|(x, y): &(f64, Spread)| x.is_finite() && y.median.is_finite());
        Self { name: name.into(), points: points.collect(), labels: Vec::new(), is_level: false }
    }

    /// Draws it as a dashed line, for the others to be compared with. It must come after them.
    pub(crate) fn level(self) -> Self {
        Self { is_level: true, ..self }
    }

    /// Writes each text beside its point, unless it would cover an earlier one.
    #[cfg(feature = "cli")]
    pub(crate) fn labelled(self, labels: impl IntoIterator<Item = ((f64, f64), String)>) -> Self {
        Self { labels: labels.into_iter().collect(), ..self }
    }

    /// A bar in each of a plot's groups.
    pub(crate) fn bars<Y: Into<Spread>>(
        name: impl Into<String>,
        heights: impl IntoIterator<Item = Y>,
    ) -> Self {
        Self::line(name, (0..).map(f64::from).zip(heights))
    }
}

/// A finished picture.
#[derive(Clone)]
pub(crate) struct Plot {
    pub(super) title: String,
    pub(super) svg: String,
}

impl Plot {
    pub(crate) fn lines(title: &str, x: &Axis, y: &Axis, series: &[Series]) -> Self {
        let across = x.fit(series.iter().flat_map(|series| &series.points).map(|point| point.0));
        Self::draw(title, (&x.label, across), y, series, |chart, at, points| {
            let line = points.iter().map(|&(x, y)| (x, y.median));
            if series[at].is_level {
                return dash(chart, line.collect());
            }
            chart.draw_series(LineSeries::new(line.clone(), colour(at).stroke_width(2)))?;
            chart.draw_series(points.iter().filter_map(|&(x, y)| whisker(x, y, colour(at))))?;
            chart.draw_series(line.map(|point| EmptyElement::at(point) + marker(at)))?;
            Ok(())
        })
    }

    /// Bars side by side in each of `groups`, which `label` describes.
    pub(crate) fn bars(
        title: &str,
        label: &str,
        groups: &[String],
        y: &Axis,
        series: &[Series],
    ) -> Self {
        let groups = Vec::from_iter(groups.iter().map(|name| legible(name)));
        let width = 0.8 / series.iter().filter(|series| !series.is_level).count() as f64;
        Self::draw(title, (label, Scale::of_names(&groups)), y, series, |chart, at, points| {
            if series[at].is_level {
                let across =
                    |&(x, y): &(f64, Spread)| vec![(x - 0.45, y.median), (x + 0.45, y.median)];
                return points.iter().try_for_each(|point| dash(chart, across(point)));
            }
            let left = |group: f64| group - 0.4 + width * at as f64;
            chart.draw_series(points.iter().map(|&(group, y)| {
                let corners = [(left(group), 0.0), (left(group) + width * 0.92, y.median)];
                Rectangle::new(corners, colour(at).filled())
            }))?;
            let middle = |group: f64| left(group) + width * 0.46;
            chart.draw_series(points.iter().filter_map(|&(x, y)| whisker(middle(x), y, INK)))?;
            Ok(())
        })
    }

    fn draw(
        title: &str,
        (x_label, across): (&str, Scale),
        y: &Axis,
        series: &[Series],
        draw_series: impl Fn(&mut Chart<'_, '_>, usize, &[(f64, Spread)]) -> Result<()>,
    ) -> Self {
        let heights = series.iter().flat_map(|series| &series.points);
        let up = y.fit(heights.flat_map(|(_, y)| [y.min, y.max]));
        let has_legend = series.iter().any(|series| !series.name.is_empty());
        let paint = |whole: Area<'_>| -> Result<()> {
            whole.fill(&WHITE)?;
            whole.draw(&Text::new(legible(title), (16, 20), text(19)))?;
            let legend_width = if has_legend { LEGEND_WIDTH } else { 12 };
            let (plot, legend) = whole.split_horizontally(SIZE.0 - legend_width);
            let mut chart = ChartBuilder::on(&plot)
                .margin(10)
                .margin_top(44)
                .x_label_area_size(46)
                .y_label_area_size(78)
                .build_cartesian_2d(across, up)?;
            (chart.configure_mesh().disable_x_mesh().bold_line_style(GRID).axis_style(INK))
                .label_style(("sans-serif", 15, &INK))
                .x_desc(legible(x_label))
                .y_desc(legible(&y.label))
                .draw()?;
            for (at, series) in series.iter().enumerate() {
                draw_series(&mut chart, at, &series.points)?;
            }
            draw_labels(&whole, &chart, series)?;
            draw_legend(&legend, series)?;
            Ok(whole.present()?)
        };
        let mut svg = String::new();
        paint(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
            .expect("drawing into a string cannot fail");
        Self { title: legible(title), svg }
    }
}

/// Beside the plot, where it hides no point.
fn draw_legend(area: &Area<'_>, series: &[Series]) -> Result<()> {
    let named = series.iter().enumerate().filter(|(_, series)| !series.name.is_empty());
    for (row, (at, series)) in (0..).zip(named) {
        let name = Text::new(legible(&series.name), (14, 0), text(15));
        let place = EmptyElement::at((12, 56 + 22 * row));
        if series.is_level {
            area.draw(&(place + PathElement::new([(-7, 0), (7, 0)], INK) + name))?;
        } else {
            area.draw(&(place + marker(at) + name))?;
        }
    }
    Ok(())
}

fn draw_labels(whole: &Area<'_>, chart: &Chart<'_, '_>, series: &[Series]) -> Result<()> {
    /// The room that one takes, in pixels.
    const ROOM: (i32, i32) = (38, 12);
    let mut taken = Vec::<(i32, i32)>::new();
    for (at, series) in series.iter().enumerate() {
        for (point, label) in &series.labels {
            let (x, y) = chart.backend_coord(point);
            let is_free = |&(x, y): &(i32, i32)| {
                taken
                    .iter()
                    .all(|other| (x - other.0).abs() > ROOM.0 || (y - other.1).abs() > ROOM.1)
            };
            if let Some(place) = [(x + 7, y - 9), (x + 7, y + 10)].into_iter().find(is_free) {
                let colour = colour(at);
                whole.draw(&Text::new(legible(label), place, text(13).color(&colour)))?;
                taken.push(place);
            }
        }
    }
    Ok(())
}

fn dash(chart: &mut Chart<'_, '_>, points: Vec<(f64, f64)>) -> Result<()> {
    chart.draw_series(DashedLineSeries::new(points, 5, 4, INK.into()))?;
    Ok(())
}

fn colour(series: usize) -> RGBColor {
    COLOURS[series % COLOURS.len()]
}

fn marker(series: usize) -> Polygon<(i32, i32)> {
    Polygon::new(MARKERS[series % MARKERS.len()], colour(series).filled())
}

fn whisker(x: f64, y: Spread, colour: RGBColor) -> Option<PathElement<(f64, f64)>> {
    (y.min < y.max).then(|| PathElement::new([(x, y.min), (x, y.max)], colour))
}

fn text(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK).pos(Pos::new(HPos::Left, VPos::Center))
}

/// XML has no way to write a control character. Plotters escapes the rest. A plot sets nothing as
/// code, so it needs no backticks.
fn legible(text: &str) -> String {
    text.replace(char::is_control, " ").replace('`', "")
}

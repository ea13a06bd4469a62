use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sql::select_list;
use super::{Made, Site, operator};
use crate::Bolt;
use crate::manifest::optionally::Optionally;
use crate::manifest::units::{Name, Time, Written};
use crate::manifest::values::{Many, Sql};
use crate::operators::{InTimeOrder, Span, Window, WindowSelect};

/// Which tuples belong together.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Shape {
    /// The length of windows that do not overlap.
    tumbling: Option<Written<Span>>,
    /// The length of windows that overlap.
    sliding: Option<Written<Span>>,
    /// How far a sliding window moves.
    every: Option<Written<Span>>,
    /// The silence that ends a session.
    session: Option<Time>,
    /// Go by the clock and the order of arrival, and not by event time.
    #[serde(default)]
    processing_time: bool,
    /// Windows end this long after the multiples of their slide.
    offset: Option<Time>,
    /// Storm's edge rule: a window has the tuples at its end, and not those at its start.
    #[serde(default)]
    includes_end: bool,
}

impl Shape {
    pub(super) fn window(self) -> Result<Window> {
        let window = match (self.tumbling, self.sliding, self.every, self.session) {
            (Some(length), None, None, None) => Window::tumbling(length.0),
            (None, Some(length), Some(slide), None) => Window::sliding(length.0, slide.0),
            (None, None, None, Some(gap)) => Window::session(gap.0),
            _ => bail!("a window needs one of `tumbling`, `sliding` with `every`, and `session`"),
        };
        Ok(window
            .when(self.processing_time, Window::processing_time)
            .with(self.offset, |window, offset| window.offset(offset.0))
            .when(self.includes_end, Window::includes_end))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Query {
    /// The fields whose values each get windows of their own.
    group_by: Option<Many<String>>,
    /// What to emit for each window and key, in SQL: `window_start`, `window_end`, the key and
    /// aggregates.
    select: Many<Sql>,
    /// Emit only the rows that meet this condition.
    having: Option<Sql>,
    /// Take any grouping, even one that splits keys, and emit partial results for a `merge` bolt.
    #[serde(default)]
    partial: bool,
}

pub(super) fn window(shape: Shape, query: Query, _: Site<'_>) -> Made<dyn Bolt> {
    let window = shape.window()?.with(query.group_by, |window, key| window.by(key.0));
    let bolt = window.select(select_list(query.select));
    let bolt = bolt.with(query.having, |bolt, condition| bolt.having(condition.0));
    operator(bolt.when(query.partial, |whole| whole.pre_aggregated().0))
}

/// Merges the results of a `partial` window's tasks, and emits the rows that it selects.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Merging {
    /// The id of that window, which this bolt subscribes to.
    window: Written<Name>,
}

pub(super) fn merge(options: Merging) -> Result<WindowSelect> {
    Ok(WindowSelect::merging(options.window.0.0))
}

/// Sends tuples on in the order of event time, the same in every run.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Ordering {
    /// Order only the tuples that agree in these fields, so that tasks can share the work.
    by: Option<Many<String>>,
}

pub(super) fn in_time_order(options: Ordering) -> Result<InTimeOrder> {
    Ok(InTimeOrder::new().with(options.by, |bolt, key| bolt.by(key.0)))
}

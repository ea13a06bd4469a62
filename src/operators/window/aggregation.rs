use anyhow::{Context as _, Result, ensure};

use super::summaries::{Stage, Summaries};
use super::{Window, Windower, follow_time};
use crate::operators::aggregate::{Aggregate, column, counts_tuples};
use crate::tuple::FieldSpec;
use crate::{Bolt, Context, Declaration, Emitter, Kind, Saved, Schema, States, Tuple, ValueRef};

/// A bolt that emits one row for each window and key: `window_start`, `window_end`, the fields of
/// the key, and the aggregates. [`Window::aggregate`] makes one.
///
/// It keeps no tuple, and acks each as it absorbs it.
#[derive(Clone)]
#[must_use]
pub struct Aggregation {
    windower: Windower,
    summaries: Summaries,
    /// Those of the rows that `then` emits.
    outputs: Option<Vec<FieldSpec>>,
}

impl Aggregation {
    /// With no aggregate yet, it emits each window and key that has a tuple.
    pub fn new(window: Window) -> Self {
        Self { windower: Windower::new(window), summaries: Summaries::new(), outputs: None }
    }

    /// Adds the field `name`.
    pub fn aggregate(mut self, name: &str, aggregate: impl Aggregate) -> Self {
        let Summaries { columns, results, .. } = &mut self.summaries;
        // Every window counts its rows anyway.
        let needs_column = !counts_tuples(&aggregate);
        results.push((name.to_owned(), needs_column.then_some(columns.len())));
        columns.extend(needs_column.then(|| column(aggregate)));
        self
    }

    /// Hands each row to `finish`, which emits any rows of `outputs` in its place. An error sets
    /// the row aside.
    pub fn then(
        mut self,
        outputs: impl IntoIterator<Item: Into<FieldSpec>>,
        finish: impl FnMut(&[ValueRef<'_>], &mut Emitter) -> Result<()> + Clone + Send + 'static,
    ) -> Self {
        self.outputs = Some(outputs.into_iter().map(Into::into).collect());
        self.summaries.finish = Some(Box::new(finish));
        self
    }

    /// Splits it in two, so that one row for each key and pane crosses the grouping, and not every
    /// tuple. The first takes any grouping. The second reads the first, and emits the same rows as
    /// the whole would, so it is the merge step behind a grouping that splits keys.
    ///
    /// The window must have durations for length and slide, or be a session on processing time. On
    /// processing time a tuple arrives when the first half passes it on, which is within a tenth of
    /// the length, slide or gap, and within 100 ms.
    ///
    /// ```
    /// use eyewall::aggregate::count;
    /// use eyewall::prelude::*;
    ///
    /// let hits = Window::tumbling(Duration::from_secs(1)).by(["page"]).aggregate("hits", count());
    /// let (partial, total) = hits.pre_aggregated();
    ///
    /// let mut topology = Topology::new("pages");
    /// topology.inlet("views").outputs(["time", "page"]).event_time("time", Duration::ZERO);
    /// topology.operator("partial", partial).parallelism(4).hot_key("views", ["page"]);
    /// topology.operator("hits", total).parallelism(2).from("partial");
    /// topology.check()?;
    /// # Ok::<(), eyewall::Error>(())
    /// ```
    pub fn pre_aggregated(mut self) -> (Self, Self) {
        let mut partial = Self { outputs: None, ..self.clone() };
        match self.windower.window.feeder() {
            Some(feeder) => partial.windower = Windower::new(feeder),
            None => partial.windower.fire_panes(),
        }
        (partial.summaries.stage, partial.summaries.finish) = (Stage::Partial, None);
        self.summaries.stage = Stage::Final;
        (partial, self)
    }

    /// The fields of a window's row, before any [`then`](Self::then), for these inputs.
    ///
    /// # Errors
    /// If an input lacks a field that is needed, or has one of a type that will not do.
    pub fn fields(&self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>> {
        let (key, summaries) = (&self.windower.window.key, &self.summaries);
        let named = |name: &String, kind| FieldSpec { name: name.clone(), kind };
        let mut fields: Vec<_> = key
            .iter()
            .zip(self.windower.window.keys(inputs)?.kinds)
            .map(|(name, kind)| named(name, kind))
            .collect();
        for (name, column) in &summaries.results {
            let kind = match (column, summaries.stage) {
                (None, _) => Some(Kind::Int),
                (Some(_), Stage::Final) => None,
                (Some(column), _) => {
                    let kinds = inputs.iter().map(|input| summaries.columns[*column].fit(input));
                    let kinds = kinds
                        .collect::<Result<Vec<_>>>()
                        .with_context(|| format!("in `{name}`"))?;
                    kinds
                        .iter()
                        .copied()
                        .reduce(|kind, other| kind.filter(|_| kind == other))
                        .flatten()
                }
            };
            fields.push(named(name, kind));
        }
        if summaries.stage == Stage::Partial {
            fields.truncate(key.len());
            fields.extend(PARTIAL_FIELDS.map(FieldSpec::from));
        } else {
            fields.splice(
                ..0,
                ["window_start", "window_end"].map(|name| (name, Kind::Timestamp).into()),
            );
        }
        Ok(fields)
    }
}

const PARTIAL_FIELDS: [(&str, Kind); 2] =
    [("partial_rows", Kind::Int), ("partial_states", Kind::Bytes)];

impl Bolt for Aggregation {
    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let (window, stage) = (&self.windower.window, self.summaries.stage);
        ensure!(
            stage == Stage::Whole || window.is_fixed() || window.feeder().is_some(),
            "only a window with durations for length and slide, or a session on processing time, \
             can be pre-aggregated"
        );
        window.fit(inputs, bolt)?;
        for input in inputs {
            let partial =
                window.key.iter().map(String::as_str).chain(PARTIAL_FIELDS.map(|field| field.0));
            ensure!(
                stage != Stage::Final || input.names().eq(partial),
                "{input} is not the first half of this pre-aggregated window"
            );
            if stage != Stage::Partial {
                bolt.keyed_by(input, &window.key);
            }
        }
        if self.summaries.columns.iter().any(|column| column.is_ordered()) {
            ensure!(
                stage == Stage::Whole || !window.processing_time,
                "tasks share no order of arrival, so an aggregate such as `first` or `last` needs \
                 event time to be pre-aggregated"
            );
            bolt.needs_origins();
        }
        let fields = self.fields(inputs)?;
        bolt.outputs(self.outputs.clone().unwrap_or(fields));
        bolt.emits_partials = stage == Stage::Partial;
        bolt.merges_partials = stage == Stage::Final;
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        let inputs: Vec<_> = context.inputs().collect();
        self.windower.prepare(context, self.windower.window.keys(&inputs)?);
        self.summaries.fields = self.fields(&inputs)?;
        self.summaries.key_parts = self.windower.window.key.len();
        self.summaries.is_event_time = self.windower.is_event_time();
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.windower.add(tuple, &mut self.summaries, out)
    }

    follow_time!(summaries);

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        self.windower.state(states);
        self.summaries.state(states);
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        let moves = self.windower.adopt(saved, &mut self.summaries, false)?;
        self.summaries.adopt(saved, &moves)
    }
}

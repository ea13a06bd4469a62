//! Aggregating the tuples of one batch or one call, by key.

use anyhow::Result;

use super::Combiner;
use super::node::{Collector, Gathered, Lead, Operation};
use super::operations::GroupKey;
use crate::tuple::FieldSpec;
use crate::{KeyMap, Schema, Tuple, Value};

/// The most general aggregate: it has any state, and emits any number of rows.
pub trait Aggregator: Clone + Send + 'static {
    /// What it keeps for each key of a batch. It starts as the default.
    type State: Clone + Default + Send;

    /// Adds a tuple.
    ///
    /// # Errors
    /// An error sets the tuple aside.
    fn aggregate(&self, state: &mut Self::State, tuple: Tuple<'_>) -> Result<()>;

    /// Emits the results. Each gets the key in front.
    fn complete(&self, state: &Self::State, out: &mut Collector<'_>);

    /// As [`Combiner::reads`].
    fn reads(&self) -> Option<&str> {
        None
    }
}

#[derive(Clone)]
pub(super) struct Aggregating<A: Aggregator> {
    key: GroupKey,
    outputs: Vec<FieldSpec>,
    aggregator: A,
    groups: Gathered<KeyMap<A::State>>,
    /// Whether a call without tuples gets a result all the same.
    answers_always: bool,
}

impl<A: Aggregator> Aggregating<A> {
    /// It `is_whole` if its task sees all the tuples of each key.
    pub(super) fn new(
        key: &[String],
        outputs: Vec<FieldSpec>,
        aggregator: A,
        is_whole: bool,
    ) -> Self {
        let (answers_always, key) = (is_whole && key.is_empty(), GroupKey::new(key.to_vec()));
        Self { key, outputs, aggregator, groups: Gathered::default(), answers_always }
    }
}

impl<A: Aggregator> Operation for Aggregating<A> {
    fn fit(&mut self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>> {
        self.aggregator.reads().map(|field| inputs[0].position(field)).transpose()?;
        self.key.fit(inputs, &self.outputs)
    }

    #[inline]
    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        let groups = self.groups.of(out.work);
        let state = match self.key.keys.short(tuple, 0) {
            Some(key) => groups.entry(key),
            None => self.key.keys.with(tuple.spill(), 0, |key| groups.entry(key)),
        };
        self.aggregator.aggregate(state, tuple)
    }

    fn end(&mut self, out: &mut Collector<'_>) {
        let mut groups = self.groups.take(out.work);
        // Only the first task is sent tuples that have no key.
        if self.answers_always && out.work.call != 0 && out.context().task_index() == 0 {
            groups.entry(0.into());
        }
        for (key, state) in groups.iter() {
            self.aggregator.complete(state, &mut out.led_by(Lead::Key(key, self.key.names.len())));
        }
    }
}

/// One half of a combiner's work.
#[derive(Clone)]
pub(super) struct Combining<C> {
    pub(super) combiner: C,
    /// If so, the last field of each tuple is a value that was combined before the exchange.
    pub(super) is_final: bool,
}

impl<C: Combiner> Combining<C> {
    #[inline(always)]
    pub(super) fn add(&self, total: &mut Value, value: Value) -> Result<()> {
        match (&*total, &value) {
            (_, Value::Null) => {}
            (Value::Null, _) => *total = value,
            _ => self.combiner.combine(total, &value)?,
        }
        Ok(())
    }
}

impl<C: Combiner> Aggregator for Combining<C> {
    type State = Value;

    #[inline(always)]
    fn aggregate(&self, total: &mut Value, tuple: Tuple<'_>) -> Result<()> {
        let value =
            if self.is_final { tuple.get(tuple.len() - 1) } else { self.combiner.init(tuple) };
        self.add(total, value?)
    }

    fn complete(&self, total: &Value, out: &mut Collector<'_>) {
        match total {
            Value::Null if self.is_final => out.emit((self.combiner.zero(),)),
            _ => out.emit((total,)),
        }
    }

    fn reads(&self) -> Option<&str> {
        self.combiner.reads().filter(|_| !self.is_final)
    }
}

/// A first value, and a function from a value and a tuple to the next value.
#[derive(Clone)]
pub(super) struct Reducing<F>(pub(super) Value, pub(super) F);

impl<F> Aggregator for Reducing<F>
where
    F: Fn(&Value, Tuple<'_>) -> Result<Value> + Clone + Send + 'static,
{
    type State = Option<Value>;

    fn aggregate(&self, state: &mut Option<Value>, tuple: Tuple<'_>) -> Result<()> {
        *state = Some(self.1(state.as_ref().unwrap_or(&self.0), tuple)?);
        Ok(())
    }

    fn complete(&self, state: &Option<Value>, out: &mut Collector<'_>) {
        out.emit((state.as_ref().unwrap_or(&self.0),));
    }
}

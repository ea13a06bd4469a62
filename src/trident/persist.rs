//! The operations that apply a whole batch to a state.

use anyhow::Result;

use super::Combiner;
use super::aggregator::{Aggregator, Combining, Reducing};
use super::node::{Collector, Gathered, Lead, Operation};
use super::operations::GroupKey;
use crate::tuple::FieldSpec;
use crate::{Emitter, KeyMap, OwnedTuple, Schema, Tuple, Value};

/// How a batch changes the value of one key.
pub(super) trait Update: Clone + Send + 'static {
    type Batch: Clone + Default + Send;

    fn gather(&self, batch: &mut Self::Batch, tuple: Tuple<'_>) -> Result<()>;

    /// What cannot be applied is set aside.
    fn apply(
        &self,
        key: &Value,
        stored: Option<&Value>,
        batch: &Self::Batch,
        out: &mut Emitter,
    ) -> Value;
}

impl<C: Combiner> Update for Combining<C> {
    type Batch = Value;

    fn gather(&self, batch: &mut Value, tuple: Tuple<'_>) -> Result<()> {
        self.aggregate(batch, tuple)
    }

    fn apply(
        &self,
        key: &Value,
        stored: Option<&Value>,
        batch: &Value,
        out: &mut Emitter,
    ) -> Value {
        let mut total = stored.cloned().unwrap_or_default();
        if let Err(error) = self.add(&mut total, batch.clone()) {
            let values = [("key", key.clone()), ("value", batch.clone())];
            out.set_aside(format_args!("{error:#}"), values.into_iter().collect());
        }
        total
    }
}

impl<F> Update for Reducing<F>
where
    F: Fn(&Value, Tuple<'_>) -> Result<Value> + Clone + Send + 'static,
{
    type Batch = Vec<OwnedTuple>;

    fn gather(&self, batch: &mut Self::Batch, tuple: Tuple<'_>) -> Result<()> {
        batch.push(tuple.to_owned());
        Ok(())
    }

    fn apply(
        &self,
        _: &Value,
        stored: Option<&Value>,
        batch: &Self::Batch,
        out: &mut Emitter,
    ) -> Value {
        let mut state = stored.cloned();
        for tuple in batch.iter().map(OwnedTuple::as_tuple) {
            if let Err(error) = self.aggregate(&mut state, tuple) {
                out.set_aside_kept(format_args!("{error:#}"), tuple);
            }
        }
        state.unwrap_or_else(|| self.0.clone())
    }
}

/// Updates its task's map state, and emits each key that the batch had, with its new value.
#[derive(Clone)]
pub(super) struct Persist<U: Update> {
    pub(super) key: GroupKey,
    pub(super) output: FieldSpec,
    pub(super) update: U,
    pub(super) groups: Gathered<KeyMap<U::Batch>>,
}

impl<U: Update> Operation for Persist<U> {
    fn fit(&mut self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>> {
        self.key.fit(inputs, std::slice::from_ref(&self.output))
    }

    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        let groups = self.groups.of(out.work);
        self.key.keys.with(tuple, 0, |key| self.update.gather(groups.entry(key), tuple))
    }

    fn end(&mut self, out: &mut Collector<'_>) {
        let groups = self.groups.take(out.work);
        if groups.is_empty() {
            return;
        }
        let (keys, batches): (Vec<Value>, Vec<_>) =
            groups.iter().map(|(key, batch)| (key.into(), batch)).unzip();
        let table = out.work.table.as_mut().expect("it runs beside its state");
        let apply = |place: usize, stored: Option<&Value>| {
            self.update.apply(&keys[place], stored, batches[place], out.out)
        };
        match table.update(out.work.txid, &keys, apply) {
            Ok(values) => keys.iter().zip(values).for_each(|(key, value)| {
                out.led_by(Lead::Key(key.as_ref(), self.key.names.len())).emit((value,));
            }),
            Err(error) => out.fail(format_args!("{error:#}")),
        }
    }
}

/// Hands a task's tuples of each batch to the user's function.
#[derive(Clone)]
pub(super) struct PartitionPersist<F> {
    pub(super) outputs: Vec<FieldSpec>,
    pub(super) update: F,
    pub(super) tuples: Gathered<Vec<OwnedTuple>>,
}

impl<F> Operation for PartitionPersist<F>
where
    F: FnMut(u64, &[OwnedTuple], &mut Collector<'_>) -> Result<()> + Clone + Send,
{
    fn fit(&mut self, _: &[&Schema]) -> Result<Vec<FieldSpec>> {
        Ok(self.outputs.clone())
    }

    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        self.tuples.of(out.work).push(tuple.to_owned());
        Ok(())
    }

    fn end(&mut self, out: &mut Collector<'_>) {
        let tuples = self.tuples.take(out.work);
        if !tuples.is_empty()
            && let Err(error) = (self.update)(out.work.txid, &tuples, out)
        {
            out.fail(format_args!("{error:#}"));
        }
    }
}

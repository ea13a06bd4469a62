//! The operations that take one tuple at a time, and the one that answers a call.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::node::{Collector, Gathered, Lead, Operation};
use crate::drpc::Switchboard;
use crate::operators::Keys;
use crate::tuple::{FieldSpec, Values};
use crate::{Row, Schema, Tuple, Value};

#[derive(Clone)]
pub(super) enum Outputs {
    Same,
    Added(Vec<FieldSpec>),
    Only(Vec<FieldSpec>),
}

#[derive(Clone)]
pub(super) struct Function<F>(pub(super) Outputs, pub(super) F);

impl<F> Operation for Function<F>
where
    F: FnMut(Tuple<'_>, &mut Collector<'_>) -> Result<()> + Clone + Send,
{
    fn fit(&mut self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>> {
        match &self.0 {
            Outputs::Same => Ok(inputs[0].fields().to_vec()),
            Outputs::Added(added) => joined(inputs[0].fields(), added),
            Outputs::Only(fields) => joined(&[], fields),
        }
    }

    #[inline]
    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        match self.0 {
            Outputs::Added(_) => self.1(tuple, &mut out.led_by(Lead::Tuple(tuple))),
            _ => self.1(tuple, out),
        }
    }
}

/// Fails if that gives two fields one name.
pub(super) fn joined(first: &[FieldSpec], more: &[FieldSpec]) -> Result<Vec<FieldSpec>> {
    let mut fields = first.to_vec();
    for field in more {
        let name = &field.name;
        ensure!(fields.iter().all(|known| known.name != *name), "there are two fields `{name}`");
        fields.push(field.clone());
    }
    Ok(fields)
}

/// Sends the tuples of all its inputs on, with the names of the first.
#[derive(Clone)]
pub(super) struct Merge;

impl Operation for Merge {
    fn fit(&mut self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>> {
        for input in inputs {
            let [first, other] = [inputs[0], input].map(|input| Vec::from_iter(input.names()));
            ensure!(
                first.len() == other.len(),
                "{first:?} and {other:?} cannot be merged, as their lengths differ"
            );
        }
        Ok(Schema::merged_fields(inputs))
    }

    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        out.emit(tuple);
        Ok(())
    }
}

#[derive(Clone)]
pub(super) struct Project {
    pub(super) names: Vec<String>,
    pub(super) positions: Vec<usize>,
}

impl Operation for Project {
    fn fit(&mut self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>> {
        self.positions =
            self.names.iter().map(|name| inputs[0].position(name)).collect::<Result<_>>()?;
        joined(
            &[],
            &Vec::from_iter(self.positions.iter().map(|&at| inputs[0].fields()[at].clone())),
        )
    }

    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        out.emit(Values(self.positions.iter().map(|&position| tuple.pass(position))));
        Ok(())
    }
}

/// The fields of a key, and how to read it from each input.
#[derive(Clone, Default)]
pub(super) struct GroupKey {
    pub(super) names: Vec<String>,
    pub(super) keys: Keys,
}

impl GroupKey {
    pub(super) fn new(names: Vec<String>) -> Self {
        Self { names, keys: Keys::default() }
    }

    /// Returns the key's fields, followed by `more`.
    pub(super) fn fit(&mut self, inputs: &[&Schema], more: &[FieldSpec]) -> Result<Vec<FieldSpec>> {
        self.keys = Keys::new(inputs.iter().map(|&input| (input, &self.names[..])))?;
        let fields = self.names.iter().zip(&self.keys.kinds);
        joined(
            &Vec::from_iter(fields.map(|(name, &kind)| FieldSpec { name: name.clone(), kind })),
            more,
        )
    }
}

/// Adds the value that its task's state has for each tuple's key.
#[derive(Clone)]
pub(super) struct Query(pub(super) GroupKey, pub(super) FieldSpec);

impl Operation for Query {
    fn fit(&mut self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>> {
        self.0.fit(inputs, &[])?;
        joined(inputs[0].fields(), std::slice::from_ref(&self.1))
    }

    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        let table = out.work.table.as_mut().expect("a query runs beside its state");
        match self.0.keys.with(tuple, 0, |key| table.get(key)) {
            Ok(value) => out.emit(tuple.and((value,))),
            Err(error) => out.fail(format_args!("{error:#}")),
        }
        Ok(())
    }
}

/// Answers each call with the list of its tuples.
#[derive(Clone, Default)]
pub(super) struct Reply {
    tuples: Gathered<Vec<Value>>,
    switchboard: Option<Arc<Switchboard>>,
}

impl Operation for Reply {
    fn fit(&mut self, _: &[&Schema]) -> Result<Vec<FieldSpec>> {
        Ok(Vec::new())
    }

    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        self.tuples.of(out.work).push(tuple.to_vec().into());
        Ok(())
    }

    fn end(&mut self, out: &mut Collector<'_>) {
        let switchboard = self.switchboard.get_or_insert_with(|| Switchboard::of(out.context()));
        switchboard.answer(out.work.call, Ok(self.tuples.take(out.work).into()));
    }
}

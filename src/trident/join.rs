//! Joins two streams within each batch or call.

use anyhow::Result;

use super::node::{Collector, Gathered, Lead, Operation};
use super::operations::joined;
use crate::operators::{JoinKind, Keys};
use crate::tuple::{FieldSpec, Values};
use crate::{Key, KeyMap, OwnedTuple, Schema, Tuple, ValueRef};

#[derive(Clone)]
pub(super) struct Join {
    kind: JoinKind,
    names: [Vec<String>; 2],
    keys: Keys,
    /// The positions of each side's fields that are not its key.
    others: [Vec<usize>; 2],
    groups: Gathered<KeyMap<[Vec<OwnedTuple>; 2]>>,
}

impl Join {
    pub(super) fn new(kind: JoinKind, names: [Vec<String>; 2]) -> Self {
        let (keys, others, groups) = Default::default();
        Self { kind, names, keys, others, groups }
    }

    fn emit(&self, pair: [Option<&OwnedTuple>; 2], out: &mut Collector<'_>) {
        let values = pair.iter().zip(&self.others).flat_map(|(tuple, positions)| {
            positions
                .iter()
                .map(|&at| tuple.map_or(ValueRef::Null, |tuple| tuple.as_tuple().value(at)))
        });
        out.emit(Values(values));
    }
}

impl Operation for Join {
    fn fit(&mut self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>> {
        self.keys = Keys::new(inputs.iter().copied().zip(self.names.iter().map(Vec::as_slice)))?;
        let mut fields = Vec::from_iter(self.names[0].iter().map(|name| name.as_str().into()));
        for ((input, key), others) in inputs.iter().zip(&self.names).zip(&mut self.others) {
            let own =
                input.names().enumerate().filter(|(_, name)| !key.iter().any(|part| part == name));
            let named: Vec<_>;
            (*others, named) =
                own.map(|(position, name)| (position, FieldSpec::from(name))).unzip();
            fields = joined(&fields, &named)?;
        }
        Ok(fields)
    }

    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
        let (side, groups) = (out.work.side, self.groups.of(out.work));
        self.keys.check_can_match(tuple, side)?;
        self.keys.with(tuple, side, |key| groups.entry(key)[side].push(tuple.to_owned()));
        Ok(())
    }

    fn end(&mut self, out: &mut Collector<'_>) {
        for (key, [lefts, rights]) in self.groups.take(out.work).iter() {
            let out = &mut out.led_by(Lead::Key(key, self.names[0].len()));
            if lefts.is_empty() || rights.is_empty() || Key::from(key).has_null() {
                let lefts = lefts.iter().filter(|_| self.kind.keeps_left());
                lefts.for_each(|left| self.emit([Some(left), None], out));
                let rights = rights.iter().filter(|_| self.kind.keeps_right());
                rights.for_each(|right| self.emit([None, Some(right)], out));
            } else {
                for left in lefts {
                    rights.iter().for_each(|right| self.emit([Some(left), Some(right)], out));
                }
            }
        }
    }
}

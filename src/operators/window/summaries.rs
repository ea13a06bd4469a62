//! Panes that hold aggregates, and the rows that they make.

use anyhow::{Context as _, Error, Result};
use dyn_clone::DynClone;
use smallvec::SmallVec;

use super::contents::{Contents, Extent, Firing, Slab, Slot};
use crate::operators::aggregate::{Column, Place, add_to_all};
use crate::operators::keys::parts;
use crate::operators::reorder::Arrival;
use crate::tuple::{FieldSpec, Values};
use crate::{Emitter, Saved, State, States, Timestamp, Tuple, Value, ValueRef};

/// Which half of a pre-aggregated window this is, if either.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Whole,
    /// It emits each pane's key, rows and encoded states.
    Partial,
    Final,
}

/// Emits what it makes of a window's row.
pub(super) trait Finish:
    FnMut(&[ValueRef<'_>], &mut Emitter) -> Result<()> + DynClone + Send
{
}

impl<F: FnMut(&[ValueRef<'_>], &mut Emitter) -> Result<()> + Clone + Send> Finish for F {}

dyn_clone::clone_trait_object!(Finish);

#[derive(Clone)]
pub(super) struct Summaries {
    pub(super) stage: Stage,
    pub(super) columns: Vec<Box<dyn Column>>,
    /// Each result's name, and its column. The count of rows needs none.
    pub(super) results: Vec<(String, Option<usize>)>,
    pub(super) finish: Option<Box<dyn Finish>>,
    /// The fields of a window's row, of which `key_parts` are the key.
    pub(super) fields: Vec<FieldSpec>,
    pub(super) key_parts: usize,
    pub(super) is_event_time: bool,
    slots: State<Slab<()>>,
    /// On processing time, this orders the tuples.
    arrivals: State<u64>,
    row: Vec<Value>,
}

/// Numbered, since SQL may have the same call twice.
fn state_names(results: &[(String, Option<usize>)]) -> impl Iterator<Item = String> {
    results.iter().filter_map(|(name, column)| Some(format!("{}: {name}", (*column)? + 1)))
}

impl Summaries {
    pub(super) fn new() -> Self {
        let (columns, results, fields, slots, arrivals, row) = Default::default();
        Self {
            stage: Stage::Whole,
            columns,
            results,
            finish: None,
            fields,
            key_parts: 0,
            is_event_time: false,
            slots,
            arrivals,
            row,
        }
    }

    pub(super) fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.add("slots", &mut self.slots).add("arrivals", &mut self.arrivals);
        for (column, name) in self.columns.iter_mut().zip(state_names(&self.results)) {
            column.state(&name, states);
        }
    }

    pub(super) fn adopt(&mut self, saved: &mut Saved<'_>, moves: &[(Slot, Slot)]) -> Result<()> {
        saved.take::<Slab<()>>("slots")?;
        *self.arrivals = saved.take::<u64>("arrivals")?.max(*self.arrivals);
        let mut columns = self.columns.iter_mut().zip(state_names(&self.results));
        columns.try_for_each(|(column, name)| column.adopt(&name, saved, moves))
    }

    #[inline(never)]
    fn add_to_columns(&mut self, slot: Slot, tuple: &Tuple<'_>, time: Timestamp) -> Result<u64> {
        if self.stage == Stage::Final {
            let encoded = tuple.get(self.key_parts + 1)?;
            self.columns
                .iter_mut()
                .try_fold(encoded, |rest, column| column.merge_encoded(slot, rest))?;
            return tuple.get(self.key_parts);
        }
        let place = if self.is_event_time {
            Place::in_event_time(time, tuple.origin())
        } else {
            *self.arrivals += 1;
            Place::in_arrival_order(*self.arrivals)
        };
        add_to_all(&mut self.columns, slot, tuple, place).map(|()| 1)
    }

    /// Appends the aggregates to the row. One that fails is null, and the first error is returned.
    fn push_results(&mut self, firing: &Firing<'_>) -> Result<()> {
        let (head, total) = match firing.extent {
            Extent::One(group) => (None, group.slot),
            Extent::Sliding(slider) => (slider.head(), slider.total),
        };
        if self.stage == Stage::Partial {
            let encoded = self
                .columns
                .iter()
                .try_fold(Vec::new(), |bytes, column| column.encode(total, bytes))?;
            self.row.extend([firing.rows().into(), encoded.into()]);
            return Ok(());
        }
        let mut failure = None;
        for (name, column) in &self.results {
            let result = match column {
                None => Ok(firing.rows().into()),
                Some(column) => self.columns[*column]
                    .result(head, total)
                    .with_context(|| format!("`{name}` has no value")),
            };
            self.row.push(result.unwrap_or_else(|error: Error| {
                failure.get_or_insert(error);
                Value::Null
            }));
        }
        failure.map_or(Ok(()), Err)
    }
}

impl Contents for Summaries {
    const HOLDS_TUPLES: bool = false;

    fn open(&mut self) -> Slot {
        let slot = self.slots.open();
        self.columns.iter_mut().for_each(|column| column.open(slot));
        slot
    }

    #[inline(always)]
    fn add(&mut self, slot: Slot, arrival: Arrival<'_>) -> Result<u64> {
        if self.columns.is_empty() && self.stage != Stage::Final {
            Ok(1)
        } else {
            self.add_to_columns(slot, &arrival.tuple.spill(), arrival.time)
        }
    }

    fn absorb(&mut self, into: Slot, from: Slot) {
        self.enter(into, from);
    }

    fn close(&mut self, slot: Slot, _: &mut Emitter) {
        self.slots.close(slot);
        self.columns.iter_mut().for_each(|column| column.clear(slot));
    }

    fn enter(&mut self, total: Slot, pane: Slot) {
        self.columns.iter_mut().for_each(|column| column.merge(total, pane));
    }

    fn flip(&mut self, total: Slot, panes: impl Iterator<Item = Slot> + Clone) {
        self.columns.iter_mut().for_each(|column| column.flip(total, &mut panes.clone()));
    }

    fn leave(&mut self, total: Slot, pane: Slot) {
        self.columns.iter_mut().for_each(|column| column.retract(total, pane));
    }

    fn fire(&mut self, firing: &Firing<'_>, out: &mut Emitter) {
        self.row.clear();
        let computed = self.push_results(firing);
        let bounds = [
            firing.bounds.start.map_or(ValueRef::Null, ValueRef::Timestamp),
            ValueRef::Timestamp(firing.bounds.end),
        ];
        let bounds = &bounds[..if self.stage == Stage::Partial { 0 } else { 2 }];
        let row = || {
            (bounds.iter().copied())
                .chain(parts(firing.key, self.key_parts))
                .chain(self.row.iter().map(Value::as_ref))
        };
        out.on_behalf_of([], firing.bounds.time, |out| {
            let emitted = computed.and_then(|()| match &mut self.finish {
                Some(finish) => finish(&row().collect::<SmallVec<_, 16>>(), out),
                None => {
                    out.emit(Values(row()));
                    Ok(())
                }
            });
            if let Err(error) = emitted {
                let names = self.fields.iter().map(|field| field.name.as_str());
                out.set_aside(format_args!("{error:#}"), names.zip(row()).collect());
            }
        });
    }
}

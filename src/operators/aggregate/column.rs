//! One aggregate's states for every open pane, behind an interface that hides its types.

use anyhow::Result;
use dyn_clone::DynClone;

use super::{Aggregate, Place};
use crate::operators::window::Slot;
use crate::{Kind, Saved, Schema, State, States, Tuple, Value};

pub(in crate::operators) trait Column: DynClone + Send {
    fn fit(&self, input: &Schema) -> Result<Option<Kind>>;
    fn is_ordered(&self) -> bool;
    fn open(&mut self, slot: Slot);
    fn clear(&mut self, slot: Slot);
    /// Adds the tuple here and to the `rest`, or after an error to none of them.
    fn add(
        &mut self,
        slot: Slot,
        tuple: &Tuple<'_>,
        place: Place,
        rest: &mut [Box<dyn Column>],
    ) -> Result<()>;
    fn merge(&mut self, into: Slot, from: Slot);
    fn retract(&mut self, total: Slot, pane: Slot);
    fn flip(&mut self, total: Slot, newest_first: &mut dyn Iterator<Item = Slot>);
    /// Of a window whose front is summed up in `head`, if it has one.
    fn result(&self, head: Option<Slot>, total: Slot) -> Result<Value>;
    /// Appends a state to `bytes`.
    fn encode(&self, slot: Slot, bytes: Vec<u8>) -> Result<Vec<u8>>;
    /// Merges in the state at the start of `bytes`, and returns the rest.
    fn merge_encoded<'b>(&mut self, slot: Slot, bytes: &'b [u8]) -> Result<&'b [u8]>;
    fn state<'a>(&'a mut self, name: &str, states: &mut States<'a>);
    /// Adds what each old slot had to the new one that it is paired with.
    fn adopt(&mut self, name: &str, saved: &mut Saved<'_>, moves: &[(Slot, Slot)]) -> Result<()>;
}

dyn_clone::clone_trait_object!(Column);

pub(in crate::operators) fn column(aggregate: impl Aggregate) -> Box<dyn Column> {
    Box::new(Typed { aggregate, states: State::default() })
}

#[inline(always)]
pub(in crate::operators) fn add_to_all(
    columns: &mut [Box<dyn Column>],
    slot: Slot,
    tuple: &Tuple<'_>,
    place: Place,
) -> Result<()> {
    columns.split_first_mut().map_or(Ok(()), |(first, rest)| first.add(slot, tuple, place, rest))
}

#[derive(Clone)]
struct Typed<A: Aggregate> {
    aggregate: A,
    states: State<Vec<A::State>>,
}

impl<A: Aggregate> Typed<A> {
    fn combine(&mut self, into: Slot, from: Slot, how: fn(&A, &mut A::State, &A::State)) {
        let [into, from] =
            self.states.get_disjoint_mut([into as usize, from as usize]).expect("two open slots");
        how(&self.aggregate, into, from);
    }
}

impl<A: Aggregate> Column for Typed<A> {
    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        self.aggregate.fit(input)
    }

    fn is_ordered(&self) -> bool {
        A::IS_ORDERED
    }

    fn open(&mut self, slot: Slot) {
        if slot as usize == self.states.len() {
            self.states.push(A::State::default());
        }
    }

    fn clear(&mut self, slot: Slot) {
        self.states[slot as usize] = A::State::default();
    }

    fn add(
        &mut self,
        slot: Slot,
        tuple: &Tuple<'_>,
        place: Place,
        rest: &mut [Box<dyn Column>],
    ) -> Result<()> {
        let input = self.aggregate.read(*tuple, place)?;
        add_to_all(rest, slot, tuple, place)?;
        self.aggregate.add(&mut self.states[slot as usize], input);
        Ok(())
    }

    fn merge(&mut self, into: Slot, from: Slot) {
        self.combine(into, from, A::merge);
    }

    fn retract(&mut self, total: Slot, pane: Slot) {
        if A::RETRACTS {
            self.combine(total, pane, A::retract);
        }
    }

    fn flip(&mut self, total: Slot, newest_first: &mut dyn Iterator<Item = Slot>) {
        if !A::RETRACTS {
            self.clear(total);
            newest_first.reduce(|newer, older| {
                self.merge(older, newer);
                older
            });
        }
    }

    fn result(&self, head: Option<Slot>, total: Slot) -> Result<Value> {
        let total = &self.states[total as usize];
        let Some(head) = head.filter(|_| !A::RETRACTS) else { return self.aggregate.result(total) };
        let mut whole = self.states[head as usize].clone();
        self.aggregate.merge(&mut whole, total);
        self.aggregate.result(&whole)
    }

    fn encode(&self, slot: Slot, bytes: Vec<u8>) -> Result<Vec<u8>> {
        Ok(postcard::to_extend(&self.states[slot as usize], bytes)?)
    }

    fn merge_encoded<'b>(&mut self, slot: Slot, bytes: &'b [u8]) -> Result<&'b [u8]> {
        let (state, rest) = postcard::take_from_bytes(bytes)?;
        self.aggregate.merge(&mut self.states[slot as usize], &state);
        Ok(rest)
    }

    fn state<'a>(&'a mut self, name: &str, states: &mut States<'a>) {
        states.add(name, &mut self.states);
    }

    fn adopt(&mut self, name: &str, saved: &mut Saved<'_>, moves: &[(Slot, Slot)]) -> Result<()> {
        let old: Vec<A::State> = saved.take(name)?;
        for &(from, into) in moves {
            self.aggregate.merge(&mut self.states[into as usize], &old[from as usize]);
        }
        Ok(())
    }
}

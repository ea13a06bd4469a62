use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Rule;
use crate::{Declaration, Next, Spout, SpoutEmitter, State, States};

/// What a function that was asked for a batch has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Batch {
    /// It has emitted one, and the next may follow at once.
    Emitted,
    /// There is none yet. It is asked again at the end of the next epoch.
    NotYet,
    /// It has emitted the last, or there are no more.
    Last,
}

type Emit<T> = Box<dyn FnMut(&mut T, &mut SpoutEmitter) -> Result<Batch> + Send>;

/// A spout that emits one whole batch in each epoch. Declare its `outputs` on the builder.
///
/// Trident takes any spout. This one is for choosing what is in each batch.
///
/// ```
/// use eyewall::prelude::*;
/// use eyewall::trident::{Batch, Batches};
///
/// let tens = || {
///     Batches::transactional(|batch, out| {
///         (0..10).for_each(|n| out.emit((batch * 10 + n,)));
///         Ok(if batch < 5 { Batch::Emitted } else { Batch::Last })
///     })
/// };
/// let mut topology = Topology::new("tens");
/// topology.spout("numbers", tens).outputs(["n"]);
/// assert_eq!(topology.run()?.metrics.counts("numbers").emitted, 50);
/// # Ok::<(), eyewall::Error>(())
/// ```
pub struct Batches<T> {
    emit: Emit<T>,
    rule: Rule,
    /// With whether the last batch has been emitted.
    cursor: State<(T, bool)>,
    is_active: bool,
    /// The first batch after a restore may be a replay, which must keep its id, active or not.
    may_be_replay: bool,
}

impl Batches<u64> {
    /// `emit` gets the number of the batch, from 1, and must emit the same for the same number.
    pub fn transactional(
        mut emit: impl FnMut(u64, &mut SpoutEmitter) -> Result<Batch> + Send + 'static,
    ) -> Self {
        Self::new(Rule::Transactional, move |emitted, out| {
            emit(*emitted + 1, out).inspect(|&batch| *emitted += u64::from(batch != Batch::NotYet))
        })
    }
}

impl Batches<()> {
    /// `emit` cannot go back, so the tuples of a batch that fails are lost.
    pub fn plain(
        mut emit: impl FnMut(&mut SpoutEmitter) -> Result<Batch> + Send + 'static,
    ) -> Self {
        Self::new(Rule::Plain, move |(), out| emit(out))
    }
}

impl<T: Default> Batches<T> {
    /// `emit` goes on from a cursor, such as an offset, and moves it. A replay begins at the same
    /// cursor, and may end elsewhere.
    pub fn opaque(
        emit: impl FnMut(&mut T, &mut SpoutEmitter) -> Result<Batch> + Send + 'static,
    ) -> Self {
        Self::new(Rule::Opaque, emit)
    }

    fn new(
        rule: Rule,
        emit: impl FnMut(&mut T, &mut SpoutEmitter) -> Result<Batch> + Send + 'static,
    ) -> Self {
        let may_be_replay = rule == Rule::Transactional;
        Self {
            emit: Box::new(emit),
            rule,
            cursor: State::default(),
            is_active: false,
            may_be_replay,
        }
    }
}

impl<T: Serialize + DeserializeOwned + Send + 'static> Spout for Batches<T> {
    fn declare(&self, spout: &mut Declaration) {
        spout.needs_epochs().stateless();
        if self.rule == Rule::Transactional {
            spout.repeats_batches();
        }
    }

    fn open(&mut self, context: &crate::Context) -> Result<()> {
        context.hurry_epoch();
        Ok(())
    }

    fn next_tuple(&mut self, _: &mut SpoutEmitter) -> Result<Next> {
        Ok(if self.cursor.1 { Next::Done } else { Next::Wait })
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        if self.rule != Rule::Plain {
            states.add("cursor", &mut self.cursor);
        }
    }

    fn barrier(&mut self, _: u64, out: &mut SpoutEmitter) -> Result<()> {
        let (cursor, is_over) = &mut *self.cursor;
        if (std::mem::take(&mut self.may_be_replay) || self.is_active) && !*is_over {
            match (self.emit)(cursor, out)? {
                Batch::Emitted => out.context().hurry_epoch(),
                Batch::NotYet => {}
                Batch::Last => *is_over = true,
            }
        }
        Ok(())
    }

    fn activate(&mut self) {
        self.is_active = true;
    }

    fn deactivate(&mut self) {
        self.is_active = false;
    }
}

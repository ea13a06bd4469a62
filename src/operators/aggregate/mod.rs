//! What a window computes from its tuples, one tuple at a time.
//!
//! | Aggregate | Result |
//! |---|---|
//! | [`count`], [`count_of`] | the number of tuples, or of values that are not null |
//! | [`sum`], [`mean`], [`weighted_mean`] | exact, so the same in any order |
//! | [`min`], [`max`], [`first`], [`last`], [`top`] | values picked by size or by time |
//! | [`percentile`], [`approximate_percentile`] | a float |
//! | [`distinct`], [`count_distinct`], [`most_frequent`] | from a tally of the values |
//!
//! Each reads an [`Operand`]: the name of a field, or a value that is [`computed`]. As in SQL, nulls
//! are left out, and an aggregate of nothing is null, or zero if it counts. [`Aggregate::filter`]
//! leaves more out. Implement [`Aggregate`] for one of your own.

mod column;
mod exact;
mod operand;
mod picks;
mod sums;
mod tallies;
mod total;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use operand::{Operand, computed};
pub(crate) use picks::compare;
pub use picks::{first, last, max, min, top};
pub use sums::{count, count_of, mean, sum, weighted_mean};
pub use tallies::{approximate_percentile, count_distinct, distinct, most_frequent, percentile};
pub(crate) use total::Number;

pub(super) use column::{Column, add_to_all, column};
pub(super) use sums::counts_tuples;

use crate::tuple::Origin;
use crate::{Kind, Schema, Timestamp, Tuple, Value};

/// A summary of tuples that can be added to and merged.
///
/// Tuples are added, and states merged, in no particular order. An aggregate that depends on order
/// keeps the [`Place`] of what it has picked.
///
/// ```
/// use eyewall::aggregate::{Aggregate, Place};
/// use eyewall::prelude::*;
///
/// /// Every flag that any tuple has set.
/// #[derive(Clone)]
/// struct AnyFlags;
///
/// impl Aggregate for AnyFlags {
///     type Input<'a> = i64;
///     type State = i64;
///
///     fn read(&self, tuple: Tuple<'_>, _: Place) -> Result<i64> {
///         tuple.get("flags")
///     }
///
///     fn add(&self, state: &mut i64, flags: i64) {
///         *state |= flags;
///     }
///
///     fn merge(&self, state: &mut i64, other: &i64) {
///         *state |= other;
///     }
///
///     fn result(&self, state: &i64) -> Result<Value> {
///         Ok((*state).into())
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Aggregate: Clone + Send + 'static {
    /// What it takes from one tuple.
    type Input<'a>;
    /// What it keeps. The default is that of no tuples.
    type State: Default + Clone + Send + Serialize + DeserializeOwned;

    /// Whether it has [`retract`](Self::retract). A sliding window then keeps one running state.
    /// Without it, the window copies and merges a few states for each slide.
    const RETRACTS: bool = false;
    /// Whether it looks at the [`Place`], so that tuples need origins to break ties in time.
    const IS_ORDERED: bool = false;

    /// Checks an input when the topology is built, and gives the type of the result if it is known.
    ///
    /// # Errors
    /// An error is a fault of the topology.
    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        Ok(None)
    }

    /// Reads a tuple.
    ///
    /// # Errors
    /// An error sets the tuple aside, and none of the window's aggregates has it.
    fn read<'a>(&self, tuple: Tuple<'a>, place: Place) -> Result<Self::Input<'a>>;

    /// Adds what was read.
    fn add(&self, state: &mut Self::State, input: Self::Input<'_>);

    /// Adds the tuples of `other`.
    fn merge(&self, state: &mut Self::State, other: &Self::State);

    /// Takes back a `part` that was merged in.
    fn retract(&self, state: &mut Self::State, part: &Self::State) {}

    /// The value to emit.
    ///
    /// # Errors
    /// An error, such as an overflow, sets the window's row aside.
    fn result(&self, state: &Self::State) -> Result<Value>;

    /// The same aggregate of just the tuples for which `condition` is true.
    fn filter(self, condition: impl Into<Operand>) -> impl Aggregate {
        Filtered(self, condition.into())
    }
}

/// Where a tuple stands in its stream: by event time and then origin, or else by arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(i64, (u64, u64));

impl Place {
    #[inline(always)]
    pub(super) fn in_event_time(time: Timestamp, origin: Option<Origin>) -> Self {
        Self(time.as_nanos(), Origin::to_words(origin))
    }

    pub(super) fn in_arrival_order(number: u64) -> Self {
        Self(0, (number, 0))
    }
}

#[derive(Clone)]
struct Filtered<A>(A, Operand);

impl<A: Aggregate> Aggregate for Filtered<A> {
    type Input<'a> = Option<A::Input<'a>>;
    type State = A::State;

    const RETRACTS: bool = A::RETRACTS;
    const IS_ORDERED: bool = A::IS_ORDERED;

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        self.1.fit_as(input, &[Kind::Bool], "true or false")?;
        self.0.fit(input)
    }

    #[inline]
    fn read<'a>(&self, tuple: Tuple<'a>, place: Place) -> Result<Self::Input<'a>> {
        self.1.is_true(tuple)?.then(|| self.0.read(tuple, place)).transpose()
    }

    #[inline]
    fn add(&self, state: &mut A::State, input: Self::Input<'_>) {
        input.into_iter().for_each(|input| self.0.add(state, input));
    }

    fn merge(&self, state: &mut A::State, other: &A::State) {
        self.0.merge(state, other);
    }

    fn retract(&self, state: &mut A::State, part: &A::State) {
        self.0.retract(state, part);
    }

    fn result(&self, state: &A::State) -> Result<Value> {
        self.0.result(state)
    }
}

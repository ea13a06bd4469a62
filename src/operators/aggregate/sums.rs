//! Counts, sums and means.

use std::any::Any;

use anyhow::Result;

use super::total::{Number, Total};
use super::{Aggregate, Operand, Place};
use crate::{Kind, Schema, Tuple, Value};

/// The number of tuples.
pub fn count() -> impl Aggregate {
    Count(None)
}

/// The number of values that are not null.
pub fn count_of(value: impl Into<Operand>) -> impl Aggregate {
    Count(Some(value.into()))
}

/// The sum of numbers: a float if any is one, else a decimal if any is, else an int. An overflow
/// sets the row aside. Floats are rounded once, at the end.
pub fn sum(value: impl Into<Operand>) -> impl Aggregate {
    Sum { value: value.into(), is_mean: false }
}

/// The mean of numbers: a decimal for decimals, and else a float.
pub fn mean(value: impl Into<Operand>) -> impl Aggregate {
    Sum { value: value.into(), is_mean: true }
}

/// The sum of each value times its weight, over the sum of the weights. Null if that is zero.
pub fn weighted_mean(value: impl Into<Operand>, weight: impl Into<Operand>) -> impl Aggregate {
    WeightedMean { value: value.into(), weight: weight.into() }
}

#[derive(Clone)]
struct Count(Option<Operand>);

impl Aggregate for Count {
    type Input<'a> = bool;
    type State = u64;

    const RETRACTS: bool = true;

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        self.0.iter().try_for_each(|value| value.fit(input).map(drop))?;
        Ok(Some(Kind::Int))
    }

    #[inline]
    fn read(&self, tuple: Tuple<'_>, _: Place) -> Result<bool> {
        self.0.as_ref().map_or(Ok(true), |value| Ok(value.read(tuple)?.is_some()))
    }

    #[inline]
    fn add(&self, count: &mut u64, counts: bool) {
        *count += u64::from(counts);
    }

    fn merge(&self, count: &mut u64, other: &u64) {
        *count += other;
    }

    fn retract(&self, count: &mut u64, part: &u64) {
        *count -= part;
    }

    fn result(&self, count: &u64) -> Result<Value> {
        Ok((*count).into())
    }
}

/// Whether `aggregate` is [`count`].
pub(in crate::operators) fn counts_tuples(aggregate: &dyn Any) -> bool {
    aggregate.downcast_ref::<Count>().is_some_and(|count| count.0.is_none())
}

#[derive(Clone)]
struct Sum {
    value: Operand,
    is_mean: bool,
}

impl Aggregate for Sum {
    type Input<'a> = Option<Number>;
    type State = Total;

    const RETRACTS: bool = true;

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        let kind = self.value.fit_as_number(input)?;
        Ok(if self.is_mean { kind_of_mean(&[kind]) } else { kind })
    }

    #[inline(always)]
    fn read(&self, tuple: Tuple<'_>, _: Place) -> Result<Option<Number>> {
        self.value.number(tuple)
    }

    #[inline(always)]
    fn add(&self, total: &mut Total, number: Option<Number>) {
        if let Some(number) = number {
            total.add(number);
        }
    }

    fn merge(&self, total: &mut Total, other: &Total) {
        total.combine(other, 1);
    }

    fn retract(&self, total: &mut Total, part: &Total) {
        total.combine(part, -1);
    }

    fn result(&self, total: &Total) -> Result<Value> {
        if !self.is_mean {
            return total.sum();
        }
        let mut count = Total::default();
        count.add(Number::Int(total.count));
        Ok(total.divided_by(&count))
    }
}

/// A mean of decimals that overflows is a float, so its type is not known.
fn kind_of_mean(operands: &[Option<Kind>]) -> Option<Kind> {
    operands.iter().all(|kind| matches!(kind, Some(Kind::Int | Kind::Float))).then_some(Kind::Float)
}

#[derive(Clone)]
struct WeightedMean {
    value: Operand,
    weight: Operand,
}

impl Aggregate for WeightedMean {
    type Input<'a> = Option<(Number, Number)>;
    /// Of the products, and of the weights.
    type State = (Total, Total);

    const RETRACTS: bool = true;

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        Ok(kind_of_mean(&[self.value.fit_as_number(input)?, self.weight.fit_as_number(input)?]))
    }

    #[inline]
    fn read(&self, tuple: Tuple<'_>, _: Place) -> Result<Option<(Number, Number)>> {
        Ok(self.value.number(tuple)?.zip(self.weight.number(tuple)?))
    }

    #[inline]
    fn add(&self, totals: &mut Self::State, input: Option<(Number, Number)>) {
        if let Some((value, weight)) = input {
            totals.0.add(value.times(weight));
            totals.1.add(weight);
        }
    }

    fn merge(&self, totals: &mut Self::State, other: &Self::State) {
        totals.0.combine(&other.0, 1);
        totals.1.combine(&other.1, 1);
    }

    fn retract(&self, totals: &mut Self::State, part: &Self::State) {
        totals.0.combine(&part.0, -1);
        totals.1.combine(&part.1, -1);
    }

    fn result(&self, totals: &Self::State) -> Result<Value> {
        Ok(totals.0.divided_by(&totals.1))
    }
}

//! Aggregates that pick values, by size or by place.

use std::cmp::Ordering;

use anyhow::Result;

use super::operand::Read;
use super::total::Number;
use super::{Aggregate, Operand, Place};
use crate::tuple::FromValue;
use crate::{Decimal, Kind, Schema, Tuple, Value, ValueRef};

/// The least value. Numbers of different types compare by size.
pub fn min(value: impl Into<Operand>) -> impl Aggregate {
    Extreme { value: value.into(), wanted: Ordering::Less }
}

/// The greatest value. NaN is greater than any other number.
pub fn max(value: impl Into<Operand>) -> impl Aggregate {
    Extreme { value: value.into(), wanted: Ordering::Greater }
}

/// The earliest value, by [`Place`].
pub fn first(value: impl Into<Operand>) -> impl Aggregate {
    End { value: value.into(), wanted: Ordering::Less }
}

/// The latest value, by [`Place`].
pub fn last(value: impl Into<Operand>) -> impl Aggregate {
    End { value: value.into(), wanted: Ordering::Greater }
}

/// The `n` values with the greatest `score`, as a list of `[value, score]` from the greatest. Of
/// equal scores, the lesser value comes first.
pub fn top(n: usize, value: impl Into<Operand>, score: impl Into<Operand>) -> impl Aggregate {
    Top { n, value: value.into(), score: score.into() }
}

/// A total order in which numbers go by size. Only values that cannot be told apart are equal, so
/// which of two is kept never depends on their order of arrival.
pub(crate) fn compare(first: ValueRef<'_>, second: ValueRef<'_>) -> Ordering {
    match (first, second) {
        (ValueRef::Int(first), ValueRef::Int(second)) => first.cmp(&second),
        (ValueRef::Float(first), ValueRef::Float(second)) if first < second => Ordering::Less,
        (ValueRef::Float(first), ValueRef::Float(second)) if first > second => Ordering::Greater,
        _ => compare_any(first, second),
    }
}

/// The same, for each tuple. Equal numbers, which are common, are settled here.
#[inline(always)]
fn compare_read(read: &Read<'_>, kept: &Value) -> Ordering {
    match (read, kept) {
        (Read::Int(read), Value::Int(kept)) => read.cmp(kept),
        (Read::Float(read), Value::Float(kept))
            if !read.is_nan() && !kept.is_nan() && *read != 0.0 =>
        {
            read.total_cmp(kept)
        }
        _ => compare(read.as_ref(), kept.as_ref()),
    }
}

#[inline(never)]
fn compare_any(first: ValueRef<'_>, second: ValueRef<'_>) -> Ordering {
    let Some((one, other)) = Number::from_value(first).zip(Number::from_value(second)) else {
        return first.cmp(&second);
    };
    let spelling = |number| match number {
        Number::Int(_) => (0, 0),
        Number::Decimal(value) => (1, value.scale().into()),
        Number::Float(value) => (2, value.to_bits()),
    };
    // Many exact numbers round to one float, so a tie needs a closer look.
    let unrounded = |number: Number| {
        number.to_decimal().or_else(|| Decimal::from_f64_retain(number.to_float()))
    };
    let rounded = |number: Number| ValueRef::Float(number.to_float());
    let by_size = match (one, other) {
        (Number::Float(_), Number::Float(_)) => first.cmp(&second),
        (Number::Float(_), _) | (_, Number::Float(_)) => {
            rounded(one).cmp(&rounded(other)).then_with(|| {
                unrounded(one)
                    .zip(unrounded(other))
                    .map_or(Ordering::Equal, |(one, other)| one.cmp(&other))
            })
        }
        _ => one.to_decimal().cmp(&other.to_decimal()),
    };
    by_size.then_with(|| spelling(one).cmp(&spelling(other)))
}

#[derive(Clone)]
struct Extreme {
    value: Operand,
    wanted: Ordering,
}

impl Aggregate for Extreme {
    type Input<'a> = Option<Read<'a>>;
    type State = Option<Value>;

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        self.value.fit(input)
    }

    #[inline(always)]
    fn read<'a>(&self, tuple: Tuple<'a>, _: Place) -> Result<Self::Input<'a>> {
        self.value.read(tuple)
    }

    #[inline(always)]
    fn add(&self, best: &mut Option<Value>, input: Self::Input<'_>) {
        if let Some(value) = input
            && best.as_ref().is_none_or(|best| compare_read(&value, best) == self.wanted)
        {
            *best = Some(value.into_value());
        }
    }

    fn merge(&self, best: &mut Option<Value>, other: &Option<Value>) {
        self.add(best, other.as_ref().map(Read::Lent));
    }

    fn result(&self, best: &Option<Value>) -> Result<Value> {
        Ok(best.clone().into())
    }
}

#[derive(Clone)]
struct End {
    value: Operand,
    wanted: Ordering,
}

impl Aggregate for End {
    type Input<'a> = Option<(Place, Read<'a>)>;
    type State = Option<(Place, Value)>;

    const IS_ORDERED: bool = true;

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        self.value.fit(input)
    }

    #[inline(always)]
    fn read<'a>(&self, tuple: Tuple<'a>, place: Place) -> Result<Self::Input<'a>> {
        Ok(self.value.read(tuple)?.map(|value| (place, value)))
    }

    #[inline(always)]
    fn add(&self, best: &mut Self::State, input: Self::Input<'_>) {
        if let Some((place, value)) = input
            && best.as_ref().is_none_or(|best| {
                place.cmp(&best.0).then_with(|| compare(value.as_ref(), best.1.as_ref()))
                    == self.wanted
            })
        {
            *best = Some((place, value.into_value()));
        }
    }

    fn merge(&self, best: &mut Self::State, other: &Self::State) {
        self.add(best, other.as_ref().map(|(place, value)| (*place, Read::Lent(value))));
    }

    fn result(&self, best: &Self::State) -> Result<Value> {
        Ok(best.clone().map(|(_, value)| value).into())
    }
}

#[derive(Clone)]
struct Top {
    n: usize,
    value: Operand,
    score: Operand,
}

impl Top {
    fn rank(first: [ValueRef<'_>; 2], second: [ValueRef<'_>; 2]) -> Ordering {
        compare(second[1], first[1]).then_with(|| compare(first[0], second[0]))
    }

    /// Keeps the best `n`, in order.
    fn cut(&self, pairs: &mut Vec<[Value; 2]>) {
        pairs.sort_by(|first, second| {
            Self::rank(first.each_ref().map(Value::as_ref), second.each_ref().map(Value::as_ref))
        });
        pairs.truncate(self.n);
    }
}

impl Aggregate for Top {
    type Input<'a> = Option<(Read<'a>, Read<'a>)>;
    /// Values and scores. The first `n` are in order if the flag is set, and up to `n` more follow.
    type State = (Vec<[Value; 2]>, bool);

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        anyhow::ensure!(self.n > 0, "a top list needs at least one place");
        self.value.fit(input).and(self.score.fit(input)).map(|_| Some(Kind::List))
    }

    #[inline]
    fn read<'a>(&self, tuple: Tuple<'a>, _: Place) -> Result<Self::Input<'a>> {
        Ok(self.value.read(tuple)?.zip(self.score.read(tuple)?))
    }

    #[inline]
    fn add(&self, (pairs, was_cut): &mut Self::State, input: Self::Input<'_>) {
        let Some((value, score)) = input else { return };
        if *was_cut
            && Self::rank(
                [value.as_ref(), score.as_ref()],
                pairs[self.n - 1].each_ref().map(Value::as_ref),
            )
            .is_ge()
        {
            return;
        }
        pairs.push([value.into_value(), score.into_value()]);
        if pairs.len() / 2 >= self.n {
            self.cut(pairs);
            *was_cut = true;
        }
    }

    fn merge(&self, state: &mut Self::State, other: &Self::State) {
        for [value, score] in &other.0 {
            self.add(state, Some((Read::Lent(value), Read::Lent(score))));
        }
    }

    fn result(&self, state: &Self::State) -> Result<Value> {
        let mut pairs = state.0.clone();
        self.cut(&mut pairs);
        Ok(Value::List(pairs.into_iter().map(Vec::from).collect()))
    }
}

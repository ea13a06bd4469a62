//! The short cut for the commonest work: ints, floats and timestamps that stay in registers.
//!
//! It gives up on a null, an overflow or any other kind. The general path then starts again, and
//! has the last word.

use super::Input;
use super::arithmetic::Arithmetic;
use super::cast::to_float;
use super::compare::Comparison;
use super::node::Node;
use crate::tuple::{Kind, Timestamp, Value, ValueRef};

/// A value in one word. A decimal is held as the nearest float, and serves only beside a float.
#[derive(Clone, Copy)]
pub(super) struct Word(Kind, i64);

impl Word {
    const OTHER: Self = Self(Kind::Null, 0);

    #[inline(always)]
    fn of(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Int(int) => Self(Kind::Int, int),
            ValueRef::Float(float) => Self(Kind::Float, float.to_bits() as i64),
            ValueRef::Timestamp(time) => Self(Kind::Timestamp, time.as_nanos()),
            _ => Self::OTHER,
        }
    }

    #[inline(always)]
    pub(super) fn value(self) -> Option<ValueRef<'static>> {
        match self.0 {
            Kind::Int => Some(ValueRef::Int(self.1)),
            Kind::Float => Some(ValueRef::Float(f64::from_bits(self.1 as u64))),
            Kind::Timestamp => Some(ValueRef::Timestamp(Timestamp::from_nanos(self.1))),
            _ => None,
        }
    }

    /// Both as floats, if one is a float and the other loses nothing more by it.
    #[inline(always)]
    fn floats(self, other: Self) -> Option<(f64, f64)> {
        let float = |Self(kind, word)| match kind {
            Kind::Float | Kind::Decimal => Some(f64::from_bits(word as u64)),
            Kind::Int if word.unsigned_abs() < 1 << 53 => Some(word as f64),
            _ => None,
        };
        if self.0 == Kind::Float || other.0 == Kind::Float {
            float(self).zip(float(other))
        } else {
            None
        }
    }
}

#[inline(always)]
fn word<'a>(node: &Node, row: &impl Input<'a>) -> Word {
    if let Node::Field(position) = node {
        Word::of(row.field(*position))
    } else if let Node::Constant(Value::Int(int)) = node {
        Word(Kind::Int, *int)
    } else if let Node::Arithmetic(operator, operands) = node {
        calculate(*operator, operands, row)
    } else if let Node::Constant(value) = node {
        constant(value)
    } else {
        Word::OTHER
    }
}

#[inline(never)]
fn constant(value: &Value) -> Word {
    match value {
        Value::Decimal(_) => to_float(value.as_ref())
            .map_or(Word::OTHER, |float| Word(Kind::Decimal, float.to_bits() as i64)),
        _ => Word::of(value.as_ref()),
    }
}

#[inline(never)]
pub(super) fn calculate<'a>(
    operator: Arithmetic,
    [a, b]: &[Node; 2],
    row: &impl Input<'a>,
) -> Word {
    let result = match (word(a, row), word(b, row)) {
        (Word(Kind::Int, a), Word(Kind::Int, b)) => operator.on_ints(a, b),
        (a, b) => a.floats(b).and_then(|(a, b)| operator.on_floats(a, b)),
    };
    result.map_or(Word::OTHER, Word::of)
}

/// `None` if the general path must decide.
#[inline(always)]
pub(super) fn compare<'a>(
    comparison: Comparison,
    [a, b]: &[Node; 2],
    row: &impl Input<'a>,
) -> Option<bool> {
    if let (Node::Field(position), Node::Constant(Value::Text(wanted))) = (a, b) {
        let ValueRef::Text(text) = row.field(*position) else { return None };
        return Some(match comparison {
            Comparison::EQUAL => text == &**wanted,
            Comparison::UNEQUAL => text != &**wanted,
            _ => comparison.allows(text.cmp(wanted)),
        });
    }
    Some(comparison.allows(match (word(a, row), word(b, row)) {
        (Word(Kind::Int, a), Word(Kind::Int, b))
        | (Word(Kind::Timestamp, a), Word(Kind::Timestamp, b)) => a.cmp(&b),
        (a, b) => a.floats(b).and_then(|(a, b)| a.partial_cmp(&b))?,
    }))
}

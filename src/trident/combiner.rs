use std::cmp::Ordering;

use anyhow::{Context as _, Result, bail};

use crate::aggregate::{Number, compare};
use crate::tuple::FromValue;
use crate::{Tuple, Value, ValueRef};

/// An aggregate whose parts can be combined in any order. Each task combines its own tuples before
/// the exchange, so only one row for each key crosses it.
pub trait Combiner: Clone + Send + 'static {
    /// The value of one tuple. A null is left out.
    ///
    /// # Errors
    /// An error sets the tuple aside.
    fn init(&self, tuple: Tuple<'_>) -> Result<Value>;

    /// Adds `other` to `total`.
    ///
    /// # Errors
    /// An error, such as an overflow, sets `other` aside, and must leave `total` as it was.
    fn combine(&self, total: &mut Value, other: &Value) -> Result<()>;

    /// The value of no tuples.
    fn zero(&self) -> Value {
        Value::Null
    }

    /// What it computes. A checkpoint that was made by a combiner of another name is refused.
    fn name(&self) -> &str {
        "a combiner"
    }

    /// The field that it reads, to be checked when the topology is built.
    fn reads(&self) -> Option<&str> {
        None
    }
}

/// The number of tuples.
#[derive(Clone, Copy, Debug)]
pub struct Count;

/// The sum of a field of numbers.
#[derive(Clone, Copy, Debug)]
pub struct Sum<N>(pub N);

/// The least value of a field.
#[derive(Clone, Copy, Debug)]
pub struct Min<N>(pub N);

/// The greatest value of a field.
#[derive(Clone, Copy, Debug)]
pub struct Max<N>(pub N);

impl Combiner for Count {
    fn name(&self) -> &str {
        "a count"
    }

    #[inline(always)]
    fn init(&self, _: Tuple<'_>) -> Result<Value> {
        Ok(Value::Int(1))
    }

    #[inline(always)]
    fn combine(&self, total: &mut Value, other: &Value) -> Result<()> {
        add(total, other)
    }

    fn zero(&self) -> Value {
        Value::Int(0)
    }
}

impl<N: AsRef<str> + Clone + Send + 'static> Combiner for Sum<N> {
    fn name(&self) -> &str {
        "a sum"
    }

    #[inline]
    fn init(&self, tuple: Tuple<'_>) -> Result<Value> {
        match tuple.get(self.0.as_ref())? {
            number @ (Value::Null | Value::Int(_) | Value::Float(_) | Value::Decimal(_)) => {
                Ok(number)
            }
            other => bail!("`{}` is {other:.60?}, which is no number", self.0.as_ref()),
        }
    }

    #[inline(always)]
    fn combine(&self, total: &mut Value, other: &Value) -> Result<()> {
        add(total, other)
    }

    fn zero(&self) -> Value {
        Value::Int(0)
    }

    fn reads(&self) -> Option<&str> {
        Some(self.0.as_ref())
    }
}

macro_rules! extreme {
    ($name:ident, $wanted:expr, $words:literal) => {
        impl<N: AsRef<str> + Clone + Send + 'static> Combiner for $name<N> {
            fn name(&self) -> &str {
                $words
            }

            fn init(&self, tuple: Tuple<'_>) -> Result<Value> {
                tuple.get(self.0.as_ref())
            }

            fn combine(&self, total: &mut Value, other: &Value) -> Result<()> {
                if compare(other.as_ref(), total.as_ref()) == $wanted {
                    total.clone_from(other);
                }
                Ok(())
            }

            fn reads(&self) -> Option<&str> {
                Some(self.0.as_ref())
            }
        }
    };
}

extreme!(Min, Ordering::Less, "a minimum");
extreme!(Max, Ordering::Greater, "a maximum");

#[inline(always)]
fn add(total: &mut Value, other: &Value) -> Result<()> {
    match (&mut *total, other) {
        (Value::Int(total), Value::Int(other)) => {
            *total = total.checked_add(*other).context("the sum overflows")?;
        }
        _ => *total = add_any(total.as_ref(), other.as_ref())?,
    }
    Ok(())
}

/// Exact, unless one is a float.
#[inline(never)]
fn add_any(first: ValueRef<'_>, second: ValueRef<'_>) -> Result<Value> {
    let numbers = Number::from_value(first).zip(Number::from_value(second));
    let (first, second) = numbers.context("only numbers can be added")?;
    match first.to_decimal().zip(second.to_decimal()) {
        Some((first, second)) => {
            first.checked_add(second).map(Value::from).context("the sum overflows")
        }
        None => Ok((first.to_float() + second.to_float()).into()),
    }
}

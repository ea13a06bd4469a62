use std::cell::RefCell;

use anyhow::{Error, Result, anyhow, ensure};
use dyn_clone::DynClone;

use super::total::Number;
use crate::tuple::{FromValue, Selector};
use crate::{Field, Kind, Schema, Tuple, Value, ValueRef};

/// What an aggregate reads from each tuple: a field, written as its name, or a [`computed`] value.
#[derive(Clone)]
pub struct Operand(Source);

trait Compute: FnMut(Tuple<'_>) -> Result<Value> + DynClone + Send {}

impl<F: FnMut(Tuple<'_>) -> Result<Value> + Clone + Send> Compute for F {}

dyn_clone::clone_trait_object!(Compute);

#[derive(Clone)]
enum Source {
    Field(Field<Value>),
    Computed { compute: RefCell<Box<dyn Compute>>, name: String, kind: Option<Kind> },
}

/// A value that is computed from each tuple. Each task gets a clone of `compute`, and an error sets the tuple aside.
///
/// ```
/// use eyewall::aggregate::{computed, sum};
///
/// let notional = sum(computed(|trade| Ok(trade.get::<f64>("price")? * trade.get::<f64>("size")?)));
/// ```
pub fn computed<T: Into<Value>>(
    mut compute: impl FnMut(Tuple<'_>) -> Result<T> + Clone + Send + 'static,
) -> Operand {
    let compute = Box::new(move |tuple: Tuple<'_>| compute(tuple).map(Into::into));
    Operand(Source::Computed {
        compute: RefCell::new(compute),
        name: "a computed value".to_owned(),
        kind: None,
    })
}

impl From<&str> for Operand {
    fn from(field: &str) -> Self {
        Self(Source::Field(Field::new(field)))
    }
}

/// A value that an operand has read. The usual numbers are apart, so that they stay in registers.
pub(super) enum Read<'a> {
    Int(i64),
    Float(f64),
    Field(Tuple<'a>, usize),
    Lent(&'a Value),
    Made(Box<Value>),
}

impl Read<'_> {
    #[inline(always)]
    pub(super) fn as_ref(&self) -> ValueRef<'_> {
        match self {
            Self::Int(value) => ValueRef::Int(*value),
            Self::Float(value) => ValueRef::Float(*value),
            Self::Field(tuple, position) => tuple.value(*position),
            Self::Lent(value) => Value::as_ref(value),
            Self::Made(value) => Value::as_ref(value),
        }
    }

    #[inline(always)]
    pub(super) fn into_value(self) -> Value {
        match self {
            Self::Lent(value) => value.clone(),
            Self::Made(value) => *value,
            other => other.as_ref().into(),
        }
    }
}

impl Operand {
    /// Says what messages call a computed value, and its type if that is known.
    #[must_use]
    pub fn described(mut self, text: &str, known: Option<Kind>) -> Self {
        if let Source::Computed { name, kind, .. } = &mut self.0 {
            (*name, *kind) = (format!("`{text}`"), known);
        }
        self
    }

    pub(super) fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        match &self.0 {
            Source::Field(field) => Ok(input.fields()[field.position(input)?].kind),
            Source::Computed { kind, .. } => Ok(*kind),
        }
    }

    pub(super) fn fit_as(
        &self,
        input: &Schema,
        kinds: &[Kind],
        in_words: &str,
    ) -> Result<Option<Kind>> {
        let known = self.fit(input)?.filter(|&kind| kind != Kind::Null);
        if let Some(kind) = known {
            ensure!(kinds.contains(&kind), "{} is {kind}, and must be {in_words}", self.name());
        }
        Ok(known)
    }

    pub(super) fn fit_as_number(&self, input: &Schema) -> Result<Option<Kind>> {
        self.fit_as(input, &[Kind::Int, Kind::Float, Kind::Decimal], "a number")
    }

    /// `None` for null.
    #[inline(always)]
    pub(super) fn read<'a>(&self, tuple: Tuple<'a>) -> Result<Option<Read<'a>>> {
        Ok(match &self.0 {
            Source::Field(field) => {
                let position = field.position(tuple.schema())?;
                match tuple.value(position) {
                    ValueRef::Null => None,
                    ValueRef::Int(value) => Some(Read::Int(value)),
                    ValueRef::Float(value) => Some(Read::Float(value)),
                    _ => Some(Read::Field(tuple, position)),
                }
            }
            Source::Computed { compute, .. } => match compute.borrow_mut()(tuple.spill())? {
                Value::Null => None,
                Value::Int(value) => Some(Read::Int(value)),
                Value::Float(value) => Some(Read::Float(value)),
                value => Some(Read::Made(Box::new(value))),
            },
        })
    }

    #[inline(always)]
    pub(super) fn number(&self, tuple: Tuple<'_>) -> Result<Option<Number>> {
        self.read_as(tuple, "a number")
    }

    #[inline]
    pub(super) fn is_true(&self, tuple: Tuple<'_>) -> Result<bool> {
        Ok(self.read_as(tuple, "true or false")? == Some(true))
    }

    #[inline(always)]
    fn read_as<T: for<'v> FromValue<'v>>(
        &self,
        tuple: Tuple<'_>,
        wanted: &str,
    ) -> Result<Option<T>> {
        match &self.0 {
            Source::Field(field) => {
                self.convert(tuple.value(field.position(tuple.schema())?), wanted)
            }
            Source::Computed { compute, .. } => {
                self.convert(compute.borrow_mut()(tuple.spill())?.as_ref(), wanted)
            }
        }
    }

    #[inline(always)]
    fn convert<'v, T: FromValue<'v>>(
        &self,
        value: ValueRef<'v>,
        wanted: &str,
    ) -> Result<Option<T>> {
        Option::<T>::from_value(value).ok_or_else(|| self.unfit(value, wanted))
    }

    #[cold]
    fn unfit(&self, value: ValueRef<'_>, wanted: &str) -> Error {
        anyhow!(
            "{} is the {} {:.60}, and must be {wanted}",
            self.name(),
            value.kind(),
            format!("{value:?}")
        )
    }

    fn name(&self) -> String {
        match &self.0 {
            Source::Field(field) => format!("`{}`", field.spec().name),
            Source::Computed { name, .. } => name.clone(),
        }
    }
}

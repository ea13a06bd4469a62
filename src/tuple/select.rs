//! The three ways to say which field is meant.

use std::cell::Cell;
use std::marker::PhantomData;

use anyhow::Result;

use super::{FieldSpec, FromValue, Schema};

/// Picks a field to be read as `T`: a position, a name, or a reference to a [`Field`].
pub trait Selector<'a, T> {
    /// Where the field stands in `schema`.
    ///
    /// # Errors
    /// If `schema` has no field of that name.
    fn position(&self, schema: &Schema) -> Result<usize>;
}

impl<T> Selector<'_, T> for usize {
    #[inline(always)]
    fn position(&self, _: &Schema) -> Result<usize> {
        Ok(*self)
    }
}

impl<T> Selector<'_, T> for &str {
    #[inline(always)]
    fn position(&self, schema: &Schema) -> Result<usize> {
        schema.find(self).map_or_else(|| schema.position(self), Ok)
    }
}

/// A typed handle to a named field. It looks the name up once for each stream.
///
/// ```
/// use eyewall::prelude::*;
///
/// struct Alert {
///     symbol: Field<str>,
///     price: Field<i64>,
/// }
///
/// impl Bolt for Alert {
///     fn declare(&self, bolt: &mut Declaration) {
///         // Checked against every input when the topology is built.
///         bolt.reads([self.symbol.spec(), self.price.spec()]).outputs(["symbol"]);
///     }
///
///     fn execute(&mut self, quote: Tuple<'_>, out: &mut Emitter) -> Result<()> {
///         if quote.get(&self.price)? > 1_000 {
///             out.emit((quote.get(&self.symbol)?,));
///         }
///         Ok(())
///     }
/// }
///
/// let alert = Alert { symbol: Field::new("symbol"), price: Field::new("price") };
/// ```
pub struct Field<T: FieldType + ?Sized> {
    name: String,
    /// The serial of the last schema, and the position in it.
    resolved: Cell<(u64, usize)>,
    read_as: PhantomData<fn(&T)>,
}

/// The type in a [`Field`]: any owned [`FromValue`], or `str` or `[u8]` to borrow.
pub trait FieldType {
    /// What reading the field returns.
    type Read<'a>: FromValue<'a>;
}

impl<T: for<'a> FromValue<'a>> FieldType for T {
    type Read<'a> = T;
}

impl FieldType for str {
    type Read<'a> = &'a str;
}

impl FieldType for [u8] {
    type Read<'a> = &'a [u8];
}

impl<T: FieldType + ?Sized> Field<T> {
    /// A handle to the field called `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), resolved: Cell::new((0, 0)), read_as: PhantomData }
    }

    /// The field's name and type, for [`Declaration::reads`](crate::Declaration::reads).
    pub fn spec(&self) -> FieldSpec {
        FieldSpec { name: self.name.clone(), kind: <T::Read<'static>>::KIND }
    }

    #[cold]
    fn resolve(&self, schema: &Schema) -> Result<usize> {
        let position = schema.position(&self.name)?;
        self.resolved.set((schema.serial, position));
        Ok(position)
    }
}

impl<T: FieldType + ?Sized> Clone for Field<T> {
    fn clone(&self) -> Self {
        Self::new(&self.name)
    }
}

impl<'a, T: FieldType + ?Sized> Selector<'a, T::Read<'a>> for &Field<T> {
    #[inline(always)]
    fn position(&self, schema: &Schema) -> Result<usize> {
        match self.resolved.get() {
            (serial, position) if serial == schema.serial => Ok(position),
            _ => self.resolve(schema),
        }
    }
}

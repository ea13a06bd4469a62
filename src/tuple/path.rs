use anyhow::{Result, ensure};

use super::{Kind, Schema, Tuple, ValueRef};

/// A field, or a value inside the maps that a field holds, written as `address.city`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldPath {
    pub(super) position: usize,
    steps: Box<[String]>,
}

impl FieldPath {
    /// Looks `path` up in `schema`. A field whose own name has dots is found first.
    ///
    /// # Errors
    /// If there is no such field, or it is declared as something that has no parts.
    pub fn new(schema: &Schema, path: &str) -> Result<Self> {
        let nested = path.split_once('.').filter(|_| schema.find(path).is_none());
        let Some((field, steps)) = nested else {
            return Ok(Self { position: schema.position(path)?, steps: Box::default() });
        };
        let position = schema.position(field)?;
        if let Some(kind) = schema.fields()[position].kind {
            ensure!(
                kind == Kind::Map,
                "field `{field}` of {schema} is {kind}, so it has no `{steps}`"
            );
        }
        Ok(Self { position, steps: steps.split('.').map(str::to_owned).collect() })
    }

    /// The position of the field, unless the path goes on into it.
    #[inline]
    pub fn whole_field(&self) -> Option<usize> {
        self.steps.is_empty().then_some(self.position)
    }

    /// The type of the value, if `schema` declares it.
    pub fn kind(&self, schema: &Schema) -> Option<Kind> {
        schema.fields()[self.whole_field()?].kind
    }

    /// The value in `tuple`. It is null if a map on the way has no such entry.
    #[inline]
    pub fn value<'a>(&self, tuple: Tuple<'a>) -> ValueRef<'a> {
        self.descend(tuple.value(self.position))
    }

    #[inline]
    pub(super) fn descend<'a>(&self, field: ValueRef<'a>) -> ValueRef<'a> {
        self.steps.iter().fold(field, |outer, step| match outer {
            ValueRef::Map(map) => {
                map.get(step.as_str()).map_or(ValueRef::Null, |inner| inner.as_ref())
            }
            _ => ValueRef::Null,
        })
    }
}

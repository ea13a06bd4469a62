//! The values that always travel by reference count.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::{Text, Value};

/// An immutable list of values. It reads as a slice.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct List(Arc<[Value]>);

impl List {
    pub(super) fn footprint(&self) -> usize {
        self.iter().map(Value::footprint).sum()
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl<V: Into<Value>> FromIterator<V> for List {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Self {
        Self(items.into_iter().map(Into::into).collect())
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self(items.into())
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An immutable map from text to values, in the order of its keys. It reads as a `BTreeMap`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Map(Arc<BTreeMap<Text, Value>>);

impl Map {
    pub(super) fn footprint(&self) -> usize {
        let entry =
            |(key, value): (&Text, &Value)| size_of::<Text>() + key.len() + value.footprint();
        self.iter().map(entry).sum()
    }
}

impl Deref for Map {
    type Target = BTreeMap<Text, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
        Self(Arc::new(entries.collect()))
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A value of your own type, shared by every task that receives it.
///
/// Emit an `Arc<T>` or an `Object`, and read it with [`Tuple::object`](super::Tuple::object).
#[derive(Clone)]
pub struct Object {
    value: Arc<dyn Any + Send + Sync>,
    type_name: &'static str,
    footprint: usize,
}

impl Object {
    /// What an object is assumed to weigh at least, since its heap memory cannot be seen.
    const LEAST_FOOTPRINT: usize = 256;

    /// Wraps `value`.
    pub fn new<T: Any + Send + Sync>(value: T) -> Self {
        Arc::new(value).into()
    }

    /// States how many bytes the object keeps alive, so that rings hold fewer of a heavy one.
    #[must_use]
    pub fn weighing(mut self, bytes: usize) -> Self {
        self.footprint = bytes.min(u32::MAX as usize);
        self
    }

    /// Borrows the value if it is a `T`.
    pub fn downcast_ref<T: Any>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }

    pub(super) fn downcast_arc<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        Arc::clone(&self.value).downcast().ok()
    }

    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.value).addr()
    }

    pub(super) fn footprint(&self) -> usize {
        self.footprint
    }
}

impl<T: Any + Send + Sync> From<Arc<T>> for Object {
    fn from(value: Arc<T>) -> Self {
        Self {
            value,
            type_name: type_name::<T>(),
            footprint: size_of::<T>().max(Self::LEAST_FOOTPRINT),
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.type_name)
    }
}

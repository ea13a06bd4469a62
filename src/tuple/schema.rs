use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Kind;

/// The stream that `emit` writes to, and that a subscription reads, unless another is named.
pub const DEFAULT_STREAM: &str = "default";

/// The side stream on which every component sets aside what it could not handle.
///
/// Its fields are `cause` (text), `component` (text: who set the record aside), `origin` (text, or
/// null if the spout gave none) and `values` (a map of the record's fields).
pub const DEAD_LETTERS: &str = "dead_letters";

/// The side stream for tuples that came after their event time had passed. A spout with event time
/// has one, and so has a window or a join on it.
///
/// Its fields are those of [`DEAD_LETTERS`], where its records go if no bolt subscribes to it.
pub const LATE: &str = "late";

/// One running instance of a component.
///
/// As in Storm, ids start at 1 and are contiguous for each component, in the order of their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A field's name and, if it is declared, its type. Write it as `"price"` or `("price", Kind::Int)`.
///
/// A field of any type may be null.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldSpec {
    /// The field's name.
    pub name: String,
    /// The only type that the field may hold, or `None` for any.
    pub kind: Option<Kind>,
}

impl From<&str> for FieldSpec {
    fn from(name: &str) -> Self {
        name.to_owned().into()
    }
}

impl From<String> for FieldSpec {
    fn from(name: String) -> Self {
        Self { name, kind: None }
    }
}

impl<N: Into<String>> From<(N, Kind)> for FieldSpec {
    fn from((name, kind): (N, Kind)) -> Self {
        Self { name: name.into(), kind: Some(kind) }
    }
}

/// The fields of one stream of one component.
#[derive(Debug)]
pub struct Schema {
    component: String,
    stream: String,
    fields: Vec<FieldSpec>,
    timed: bool,
    #[cfg_attr(not(feature = "sql"), expect(dead_code))]
    note: Option<Arc<dyn Any + Send + Sync>>,
    /// Unique in the process and never zero, so that a field handle can cache a position.
    pub(super) serial: u64,
}

impl Schema {
    pub(crate) fn new(component: &str, stream: &str, fields: Vec<FieldSpec>) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
        Self {
            component: component.to_owned(),
            stream: stream.to_owned(),
            fields,
            timed: false,
            note: None,
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// The fields of the first stream, each with its type only if all the streams declare that.
    pub(crate) fn merged_fields(streams: &[&Self]) -> Vec<FieldSpec> {
        let mut fields = streams[0].fields().to_vec();
        for stream in streams {
            for (field, theirs) in fields.iter_mut().zip(stream.fields()) {
                field.kind = field.kind.filter(|_| field.kind == theirs.kind);
            }
        }
        fields
    }

    pub(crate) fn timed(self, timed: bool) -> Self {
        Self { timed, ..self }
    }

    pub(crate) fn noted(self, note: Option<Arc<dyn Any + Send + Sync>>) -> Self {
        Self { note, ..self }
    }

    /// What the component that emits it has left for its readers, if that is a `T`.
    #[cfg(feature = "sql")]
    pub(crate) fn note<T: Any>(&self) -> Option<&T> {
        self.note.as_deref()?.downcast_ref()
    }

    /// Whether the stream's tuples have an [event time](super::Tuple::time).
    pub fn has_event_time(&self) -> bool {
        self.timed
    }

    /// The component that emits the stream.
    pub fn component(&self) -> &str {
        &self.component
    }

    /// The stream's name.
    pub fn stream(&self) -> &str {
        &self.stream
    }

    /// The fields, in order.
    pub fn fields(&self) -> &[FieldSpec] {
        &self.fields
    }

    /// The fields' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.fields.iter().map(|field| field.name.as_str())
    }

    /// Where the field called `name` stands.
    ///
    /// # Errors
    /// If there is none. The error names the stream and the nearest field.
    pub fn position(&self, name: &str) -> anyhow::Result<usize> {
        self.find(name).ok_or_else(|| {
            anyhow::anyhow!("{self} has no field `{name}`{}", suggestion(name, self.names()))
        })
    }

    #[inline(always)]
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.names().position(|field| field == name)
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stream `{}` of `{}`", self.stream, self.component)
    }
}

/// The end of a message about the unknown name `wrong`: the nearest known name, or else the list.
pub(crate) fn suggestion<'a>(wrong: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    const MOST_LISTED: usize = 24;
    /// A file can have many faults and many names, and each comparison is slow.
    const MOST_COMPARED: usize = 256;
    let (wanted, most_edits) = (wrong.to_lowercase(), wrong.len().div_ceil(3));
    let distance = |name: &str| strsim::osa_distance(&wanted, &name.to_lowercase());
    let near = known.clone().filter(|name| name.len().abs_diff(wrong.len()) <= most_edits);
    let nearest = near.take(MOST_COMPARED).map(|name| (distance(name), name)).min();
    if let Some((_, name)) = nearest.filter(|&(edits, _)| edits <= most_edits) {
        return format!("; did you mean `{name}`?");
    }
    let mut known = known;
    let names: Vec<_> = known.by_ref().take(MOST_LISTED).collect();
    match (names.is_empty(), known.next()) {
        (true, _) => String::new(),
        (_, None) => format!("; the choices are `{}`", names.join("`, `")),
        (_, Some(_)) => format!("; the choices begin `{}`", names.join("`, `")),
    }
}

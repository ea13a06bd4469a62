//! Values, schemas and tuples, and the batch format that carries them between tasks.
//!
//! A bolt reads a [`Tuple`], which is a view into a batch. It emits a [`Row`], which is usually a
//! plain Rust tuple. [`KeyMap`] is the fast way to keep something for each key.

mod batch;
mod cell;
mod collection;
mod encode;
mod hash;
mod key;
mod key_map;
mod layout;
mod lineage;
mod origin;
mod owned;
mod path;
mod prefetch;
mod read;
mod row;
mod schema;
mod select;
mod staging;
mod store;
mod timestamp;
mod value;
mod view;

pub use bytes::Bytes;
/// Owned UTF-8 text that clones by reference count.
pub use bytestring::ByteString as Text;
pub use collection::{List, Map, Object};
pub use key::Key;
pub use key_map::KeyMap;
pub use origin::Origin;
pub use owned::OwnedTuple;
pub use path::FieldPath;
pub use read::{FromTuple, FromValue};
pub use row::{IntoValue, Joined, Passed, Row, Values};
pub use rust_decimal::Decimal;
pub use schema::{DEAD_LETTERS, DEFAULT_STREAM, FieldSpec, LATE, Schema, TaskId};
pub use select::{Field, FieldType, Selector};
pub use store::TupleStore;
pub use timestamp::Timestamp;
pub use value::{Kind, Value, ValueRef};
pub use view::Tuple;

pub(crate) use batch::{Batch, SegmentId, Shelf};
pub(crate) use cell::{Cell, Heap};
pub(crate) use hash::{KeyHasher, hash_values, mix, spread};
pub(crate) use layout::{Layout, LayoutBook, Shape};
pub(crate) use lineage::{Carried, Lineage, RootId, Roots, Stamp};
pub(crate) use prefetch::prefetch_for_read;
pub(crate) use schema::suggestion;
pub(crate) use staging::{Packed, Staged, Staging};

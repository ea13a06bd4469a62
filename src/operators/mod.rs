//! Ready-made bolts. Add one with [`Topology::operator`](crate::Topology::operator).

#[cfg(feature = "sql")]
mod sql;

#[cfg(feature = "sql")]
pub use sql::{Delimiter, Filter, Lookup, Matches, Route, Select, Split, Table, Unmatched};

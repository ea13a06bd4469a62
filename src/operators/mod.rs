//! Ready-made bolts. Add one with [`Topology::operator`](crate::Topology::operator).

pub mod aggregate;
mod in_time_order;
mod join;
mod kept;
mod keys;
mod reorder;
#[cfg(feature = "sql")]
mod sql;
mod window;

pub use in_time_order::InTimeOrder;
pub use join::{AsOfJoin, IntervalJoin, JoinBolt, JoinKind, JoinSource};
pub(crate) use keys::{Keys, parts as key_parts};
#[cfg(feature = "sql")]
pub use sql::{
    Delimiter, Filter, Lookup, Matches, Route, Select, Split, Table, Unmatched, WindowSelect,
};
pub use window::{Aggregation, Span, TupleWindow, Window, Windowed, WindowedBolt};

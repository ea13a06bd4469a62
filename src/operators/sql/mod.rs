//! Bolts that are written in SQL expressions.
//!
//! Each compiles its expressions twice: in `fit`, so that a mistake is a fault of the topology, and
//! in `prepare`, for the task's own use.

mod filter;
mod inputs;
mod key;
mod lookup;
mod route;
mod select;
mod split;
mod table;
mod window;

pub use filter::Filter;
pub use lookup::{Lookup, Unmatched};
pub use route::{Matches, Route};
pub use select::Select;
pub use split::{Delimiter, Split};
pub use table::Table;
pub use window::WindowSelect;

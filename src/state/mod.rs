//! State that outlives the instance that made it: handles, and the store of their checkpoints.

mod expiring;
mod handle;
mod keyed;
mod log;
mod saved;
mod share;
mod snapshot;
mod states;
mod store;

pub use expiring::Expiring;
pub use handle::State;
pub use keyed::Keyed;
pub use saved::Saved;
pub use states::States;

pub(crate) use share::Share;
pub(crate) use snapshot::{About, Snapshot, Stored};
pub(crate) use store::Store;

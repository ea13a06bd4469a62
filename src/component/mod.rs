//! What users implement and call: spouts, bolts, their emitters and their context.

mod anchor;
mod bolt;
mod conflate;
mod context;
mod declaration;
mod directory;
mod dispatch;
mod emit;
mod emitter;
mod holding;
mod ledger;
mod marks;
mod outbox;
mod partitions;
mod peers;
mod receivers;
mod replay;
mod shed;
mod spout;
mod spout_emit;
mod spout_emitter;
mod stream;
mod timeline;
mod trees;

pub use anchor::Anchor;
pub use bolt::{Bolt, Ending};
pub use context::Context;
pub use declaration::Declaration;
pub use emit::Emit;
pub use emitter::Emitter;
pub use spout::{Next, Spout};
pub use spout_emit::SpoutEmit;
pub use spout_emitter::SpoutEmitter;

pub(crate) use bolt::{AnyBolt, BoltFn, Rows};
pub(crate) use conflate::Conflator;
pub(crate) use declaration::StreamSpec;
pub(crate) use directory::{Directory, Entry};
pub(crate) use ledger::Ledger;
pub(crate) use outbox::{Outbox, Target};
pub(crate) use peers::{Peers, Progress};
pub(crate) use receivers::Receivers;
pub(crate) use spout::{AnySpout, SpoutFn};
pub(crate) use stream::{Choice, OutStream, Route, Shed, SpecialRoute};
pub(crate) use timeline::{Timeline, Timing};
pub(crate) use trees::{Outcome, Tracking, Trees};

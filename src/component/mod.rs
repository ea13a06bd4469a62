//! What users implement and call: spouts, bolts, their emitters and their context.

mod anchor;
mod bolt;
mod conflate;
mod context;
mod declaration;
mod directory;
mod dispatch;
mod emitter;
mod ledger;
mod outbox;
mod replay;
mod shed;
mod spout;
mod spout_emitter;
mod stream;
mod trees;

pub use anchor::Anchor;
pub use bolt::{Bolt, Ending};
pub use context::Context;
pub use declaration::Declaration;
pub use emitter::{Emit, Emitter};
pub use spout::{Next, Spout};
pub use spout_emitter::{SpoutEmit, SpoutEmitter};

pub(crate) use bolt::{AnyBolt, BoltFn, Rows};
pub(crate) use conflate::Conflator;
pub(crate) use declaration::StreamSpec;
pub(crate) use directory::{Directory, Entry};
pub(crate) use ledger::Ledger;
pub(crate) use outbox::{Outbox, Target};
pub(crate) use spout::{AnySpout, SpoutFn};
pub(crate) use stream::{Choice, OutStream, Route, Shed, SpecialRoute};
pub(crate) use trees::{Outcome, Tracking, Trees};

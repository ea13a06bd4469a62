//! Apache Storm's programming model on one machine, at the speed of a ring buffer.
//!
//! A [`Topology`] is a graph of [`Spout`]s, which emit tuples, and [`Bolt`]s, which handle them.
//! [`Grouping`]s decide which task of a bolt gets each tuple. Threads that are pinned to cores step
//! the tasks, and batched lock-free rings link them.
//!
//! ```
//! use eyewall::prelude::*;
//!
//! let mut topology = Topology::new("words");
//! topology.spout("lines", || FileSpout::lines("Cargo.toml"));
//! topology
//!     .bolt_fn("split", |tuple, out| {
//!         for word in tuple.get::<&str>("line")?.split_ascii_whitespace() {
//!             out.emit((word,));
//!         }
//!         Ok(()) // acks the line
//!     })
//!     .outputs(["word"])
//!     .parallelism(2)
//!     .shuffle("lines");
//! let report = topology.run()?;
//! println!("{} words", report.metrics.counts("split").emitted);
//! # Ok::<(), eyewall::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | read and emit values | [`Tuple`], [`Emitter`], [`KeyMap`] |
//! | window, aggregate and join | [`operators`], [`aggregate`] |
//! | keep state through a crash | [`Keyed`], [`State`], [`Bolt::barrier`] |
//! | work in batches, or answer calls | [`trident`], [`drpc`] |
//! | read and write Kafka, Redis, RabbitMQ or sockets | `net` |
//! | change settings | [`Configure`], [`Declarer`] |
//! | know that nothing was lost | [`SpoutEmitter`], [`Anchor`], [`RunError`] |
//! | control a run, or watch it | [`Running`], [`Metrics`], [`Tap`], `Handle::ui` |
//! | embed a topology in a program | [`Inlet`], [`Outlet`], [`Stepper`] |
//! | test | [`testing`] |
//!
//! The library sets no allocator, prints nothing, and installs no signal handler unless a
//! supervisor runs the program. It logs through `tracing`.

#[cfg(not(target_os = "linux"))]
compile_error!("Eyewall runs on Linux");

#[cfg(feature = "cli")]
pub mod cli;
mod clock;
mod component;
mod connectors;
#[cfg(feature = "web")]
#[cfg_attr(not(feature = "cli"), expect(dead_code, unused_imports, reason = "the asking side"))]
mod control;
pub mod drpc;
#[cfg(feature = "cli")]
mod export;
#[cfg(feature = "sql")]
pub mod expr;
pub mod format;
mod grouping;
#[cfg(feature = "lab")]
pub mod lab;
mod launch;
mod link;
#[cfg(feature = "manifest")]
pub mod manifest;
pub mod metrics;
#[cfg(feature = "web")]
mod monitor;
#[cfg(feature = "multilang")]
pub mod multilang;
#[cfg(feature = "net")]
pub mod net;
pub mod operators;
mod runtime;
mod state;
#[cfg(feature = "cli")]
mod supervisor;
pub mod testing;
mod topology;
pub mod trident;
pub mod tuple;
#[cfg(feature = "web")]
pub mod web;

/// What components return. Any error converts into it with `?`.
pub use anyhow::{Error, Result};
pub use clock::{Backoff, Tick};
pub use component::{
    Anchor, Bolt, Context, Declaration, Emit, Emitter, Ending, Next, Spout, SpoutEmit, SpoutEmitter,
};
#[cfg(feature = "formats")]
pub use connectors::Sink;
pub use connectors::{FileSpout, Generate, Generator, IterSpout, RateLimit, Records, Source};
pub use grouping::{CustomGrouping, Grouping, WhenFull};
pub use link::{Idle, Pause, Situation, Wait, WaitStrategy};
pub use metrics::{Counter, Metrics};
pub use operators::aggregate;
pub use runtime::{
    Completion, Handle, Inlet, Outlet, Refused, Report, RunError, Running, Stepper, Tap,
};
pub use state::{Expiring, Keyed, Saved, State, States};
pub use topology::{Configure, Declarer, Fault, Invalid, StreamId, Topology};
pub use tuple::{
    DEAD_LETTERS, DEFAULT_STREAM, Decimal, Field, Key, KeyMap, Kind, LATE, OwnedTuple, Row, Schema,
    TaskId, Timestamp, Tuple, Value, ValueRef,
};

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tutorial.md")]
#[doc = include_str!("../docs/topologies.md")]
#[doc = include_str!("../docs/settings.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/time.md")]
#[doc = include_str!("../docs/joins.md")]
#[doc = include_str!("../docs/trident.md")]
#[cfg_attr(feature = "state", doc = include_str!("../docs/state.md"))]
#[cfg_attr(feature = "sql", doc = include_str!("../docs/windows.md"))]
#[cfg_attr(feature = "sql", doc = include_str!("../docs/expressions.md"))]
#[cfg_attr(feature = "multilang", doc = include_str!("../docs/multilang.md"))]
#[cfg_attr(feature = "manifest", doc = include_str!("../docs/flux.md"))]
#[cfg_attr(feature = "formats", doc = include_str!("../docs/sources-and-sinks.md"))]
#[cfg_attr(feature = "cli", doc = include_str!("../docs/command.md"))]
#[cfg_attr(feature = "web", doc = include_str!("../docs/ui.md"))]
#[cfg_attr(feature = "redis", doc = include_str!("../docs/connectors.md"))]
#[cfg_attr(feature = "lab", doc = include_str!("../docs/groupings.md"))]
#[cfg_attr(feature = "lab", doc = include_str!("../docs/tuning.md"))]
#[cfg_attr(feature = "lab", doc = include_str!("../tuning/README.md"))]
#[doc = include_str!("../docs/supervisor.md")]
struct Manual;

/// What most programs need: `use eyewall::prelude::*`.
pub mod prelude {
    pub use std::time::Duration;

    pub use anyhow::{anyhow, bail, ensure};

    pub use crate::format::Format;
    pub use crate::{Generate, Generator, RateLimit, Source};
    #[cfg(feature = "formats")]
    pub use crate::{Sink, format::Output};

    pub use crate::operators::{
        AsOfJoin, InTimeOrder, IntervalJoin, JoinBolt, JoinKind, JoinSource, Span, TupleWindow,
        Window, WindowedBolt,
    };
    pub use crate::{
        Anchor, Backoff, Bolt, Completion, Configure, Context, Counter, CustomGrouping,
        DEAD_LETTERS, Decimal, Declaration, Emitter, Ending, Expiring, Field, FileSpout, Grouping,
        IterSpout, Key, KeyMap, Keyed, Kind, LATE, Next, OwnedTuple, Result, Row, RunError, Schema,
        Spout, SpoutEmitter, State, States, TaskId, Tick, Timestamp, Topology, Tuple, Value,
        ValueRef, Wait, WhenFull, values,
    };
}

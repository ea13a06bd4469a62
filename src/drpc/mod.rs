//! Calls into a running topology, which answers with a value.
//!
//! ```
//! use eyewall::drpc::{DrpcSpout, ReturnResults};
//! use eyewall::prelude::*;
//!
//! let mut topology = Topology::new("functions");
//! topology.spout("calls", || DrpcSpout::new("exclaim"));
//! topology
//!     .bolt_fn("exclaim", |tuple, out| {
//!         let (args, return_info): (&str, i64) = tuple.unpack()?;
//!         out.emit((format!("{args}!"), return_info));
//!         Ok(())
//!     })
//!     .outputs(["result", "return-info"])
//!     .shuffle("calls");
//! topology.operator("return", ReturnResults::default()).shuffle("exclaim");
//!
//! let running = topology.start()?;
//! assert_eq!(running.call("exclaim", "hello", Duration::from_secs(10))?, "hello!".into());
//! # Ok::<(), eyewall::Error>(())
//! ```

mod call;
mod results;
mod spout;
mod switchboard;

pub use call::{Call, CallError};
pub use results::ReturnResults;
pub use spout::DrpcSpout;

pub(crate) use spout::ENDS;
pub(crate) use switchboard::Switchboard;

//! TCP and UDP, as lines or as binary frames. Nothing is confirmed, so these are at most once.
//!
//! An address is `HOST:PORT`, or a port alone for loopback.
//!
//! ```no_run
//! use eyewall::net::socket::{Framing, SocketSink, SocketSpout};
//! use eyewall::prelude::*;
//!
//! let feed = SocketSpout::udp("239.1.2.3:5000", Framing::Datagram).sequence_at(0, 8);
//! let mut topology = Topology::new("relay");
//! topology.spout("feed", move || feed.clone());
//! topology.operator("out", SocketSink::tcp("6000", Framing::U32).value("frame")).from("feed");
//! # Ok::<(), eyewall::Error>(())
//! ```

mod framing;
mod sequence;
mod sink;
mod spout;
mod tcp;
mod udp;

pub use framing::Framing;
pub use sink::SocketSink;
pub use spout::SocketSpout;

//! RabbitMQ. A URL is `amqp://[USER:PASSWORD@]HOST[:PORT][/VHOST]`, or `amqps://` for TLS.
//!
//! ```no_run
//! use eyewall::net::rabbitmq::{RabbitSink, RabbitSpout};
//! use eyewall::prelude::*;
//!
//! let url = "amqp://localhost";
//! let mut topology = Topology::new("forward");
//! topology.spout("jobs", move || RabbitSpout::new(url, "jobs"));
//! topology.operator("done", RabbitSink::queue(url, "done").value("value")).from("jobs");
//! # Ok::<(), eyewall::Error>(())
//! ```

mod link;
mod sink;
mod spout;

pub use sink::RabbitSink;
pub use spout::RabbitSpout;

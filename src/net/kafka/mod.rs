//! Kafka, on librdkafka. `brokers` is a list such as `"a:9092,b:9092"`.
//!
//! ```no_run
//! use eyewall::net::kafka::{KafkaSink, KafkaSpout};
//! use eyewall::prelude::*;
//!
//! let orders = KafkaSpout::new("localhost:9092", ["orders"]).set("security.protocol", "ssl");
//! let mut topology = Topology::new("copy");
//! topology.state("copy.state"); // exactly once
//! topology.spout("orders", move || orders.clone());
//! topology.operator("copy", KafkaSink::new("localhost:9092", "copies").key("key").value("value")).from("orders");
//! # Ok::<(), eyewall::Error>(())
//! ```

mod client;
mod group;
mod member;
mod producer;
mod sink;
mod spout;
mod start;
mod subscription;
mod transaction;
mod unacked;

pub use sink::KafkaSink;
pub use spout::KafkaSpout;
pub use start::FirstPoll;

//! Redis 6.2 or later, and Valkey. A URL is `redis://[USER:PASSWORD@]HOST[:PORT][/DB]`, or
//! `rediss://` for TLS.
//!
//! ```no_run
//! use eyewall::net::redis::{RedisLookup, RedisSink, RedisStreamSpout};
//! use eyewall::prelude::*;
//!
//! let url = "redis://localhost";
//! let clicks = RedisStreamSpout::new(url, "clicks").format(Format::json_lines().columns(["user", "page"]))?;
//! let mut topology = Topology::new("visits");
//! topology.spout("clicks", move || clicks.clone());
//! topology.operator("named", RedisLookup::new(url, ["HGET", "names", "{user}"], ["name"])).from("clicks");
//! topology.operator("store", RedisSink::new(url, ["SADD", "visitors:{page}", "{name}"])).from("named");
//! # Ok::<(), eyewall::Error>(())
//! ```

mod command;
mod link;
mod lookup;
mod sink;
mod store;
mod stream;

pub use lookup::RedisLookup;
pub use sink::RedisSink;
pub use store::RedisStore;
pub use stream::RedisStreamSpout;

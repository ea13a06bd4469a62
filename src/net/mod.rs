//! Spouts and sinks for brokers, stores and sockets. `docs/connectors.md` has their guarantees.
//!
//! Each connects when the topology starts, so a wrong address or password is an error then. Later
//! it reconnects with back-off. None waits for its server on a pinned core.

// Each connector uses only a part of what they share.
#![cfg_attr(
    not(all(feature = "kafka", feature = "rabbitmq", feature = "redis", feature = "sockets")),
    allow(dead_code, unused_imports, unused_macros)
)]

mod body;
mod courier;
mod intake;
#[cfg(feature = "kafka")]
pub mod kafka;
mod outage;
mod queue;
#[cfg(feature = "rabbitmq")]
pub mod rabbitmq;
mod reading;
#[cfg(feature = "redis")]
pub mod redis;
#[cfg(feature = "sockets")]
pub mod socket;
mod template;

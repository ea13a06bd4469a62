//! The parts for brokers, stores and sockets.

#![cfg_attr(
    not(all(feature = "kafka", feature = "rabbitmq", feature = "redis", feature = "sockets")),
    allow(unused)
)]

#[cfg(feature = "kafka")]
mod kafka;
mod messages;
#[cfg(feature = "rabbitmq")]
mod rabbitmq;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sockets")]
mod sockets;

use super::sources::{Pace, Parsing};
use super::{Both, Part};
use crate::{Bolt, Spout};

/// A spout's own options, and those of its messages.
type Reader<O> = Both<O, Both<messages::Incoming, Parsing>>;

pub(super) fn spouts() -> Vec<(&'static str, Part<dyn Spout>)> {
    vec![
        #[cfg(feature = "kafka")]
        ("kafka", Part::new(kafka::spout)),
        #[cfg(feature = "rabbitmq")]
        ("rabbitmq", Part::new(rabbitmq::spout)),
        #[cfg(feature = "redis")]
        ("redis_stream", Part::new(redis::stream)),
        #[cfg(feature = "sockets")]
        ("tcp", Part::new(sockets::tcp_spout)),
        #[cfg(feature = "sockets")]
        ("udp", Part::new(sockets::udp_spout)),
    ]
}

pub(super) fn bolts() -> Vec<(&'static str, Part<dyn Bolt>)> {
    vec![
        #[cfg(feature = "kafka")]
        ("kafka", Part::new(kafka::sink)),
        #[cfg(feature = "rabbitmq")]
        ("rabbitmq", Part::new(rabbitmq::sink)),
        #[cfg(feature = "redis")]
        ("redis", Part::operator(redis::sink)),
        #[cfg(feature = "redis")]
        ("redis_lookup", Part::operator(redis::lookup)),
        #[cfg(feature = "sockets")]
        ("tcp", Part::new(sockets::tcp_sink)),
        #[cfg(feature = "sockets")]
        ("udp", Part::new(sockets::udp_sink)),
    ]
}

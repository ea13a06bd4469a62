//! The connectors, against real servers on loopback.
#![cfg(all(
    feature = "cli",
    feature = "kafka",
    feature = "rabbitmq",
    feature = "redis",
    feature = "sockets"
))]

mod clients;
#[allow(dead_code)]
#[path = "../operate/support.rs"]
mod desk;
mod kafka;
mod kafka_groups;
mod rabbitmq;
mod redis;
mod servers;
mod sockets;
mod support;

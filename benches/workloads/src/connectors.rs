//! The messages that a connector and its bare client move.

use crate::Workload::{self, *};

pub const MESSAGE: &str = concat!(
    r#"{"time":"2024-03-01T12:00:00.000Z","symbol":"IBM","venue":"XNYS","#,
    r#""price":187.25,"size":300,"id":420}"#
);

/// How many, so that a run takes a second or two.
pub fn count(workload: Workload, scale: f64) -> u64 {
    let usual = match workload {
        TcpIn | TcpOut => 20_000_000,
        KafkaIn | KafkaOut | KafkaCopy => 2_000_000,
        RedisOut | RedisLookup => 1_000_000,
        RabbitmqIn | RabbitmqOut => 50_000,
        _ => 500_000,
    };
    (f64::from(usual) * scale) as u64
}

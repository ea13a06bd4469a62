//! Latency against CPU use.

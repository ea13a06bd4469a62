//! Spouts and bolts in real child processes. `setup` fetches what they need.

#![cfg(feature = "multilang")]

mod adapters;
mod endings;
mod example;
mod faults;
mod framing;
mod lifetime;
mod protocol;
mod spouts;
mod support;

//! Trident and DRPC.

mod calls;
mod operations;
mod states;
mod support;

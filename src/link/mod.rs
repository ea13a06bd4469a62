//! One ring between two tasks, the two ends that tasks hold, and waiting on them.

mod bell;
mod circuit;
mod door;
mod inbox;
mod lanes;
mod ring;
mod wait;

pub use wait::{Idle, Pause, Situation, Wait, WaitStrategy};

pub(crate) use bell::{Armed, Bell};
pub(crate) use circuit::Circuit;
pub(crate) use door::{Door, Pulse};
pub(crate) use inbox::{Inbox, Inlink};
pub(crate) use lanes::{Lane, Lanes, Limits, Pushback};
pub(crate) use ring::{Gauge, ring};
use ring::{Receiver, Sender};

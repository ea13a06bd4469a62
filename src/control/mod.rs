//! How a run or a supervisor is asked things: by its own web server, or by its owner over a socket.

mod agent;
mod home;
mod interrupts;
mod posting;
mod protocol;
mod socket;
mod worker;

pub(crate) use agent::Agent;
pub(crate) use home::{Home, private_folder, write_private};
pub(crate) use interrupts::{Interrupted, Interrupts};
pub(crate) use posting::{Outcome, Posting, Record};
pub(crate) use protocol::{
    Begun, Killed, Listing, LogPart, MOST_LOG_BYTES, Order, Reason, Rebalance, Refusal, Reply,
    Request, Service, State, Submission, Submitted, reply,
};
pub(crate) use socket::{Listener, Remote, give_way};
pub(crate) use worker::Enlistment;

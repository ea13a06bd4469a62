//! How a run or a supervisor is asked things: by its own web server, or by its owner over a socket.

mod agent;
mod home;
mod posting;
mod protocol;
mod socket;
mod worker;

pub(crate) use agent::Agent;
pub(crate) use home::{Home, private_folder, write_private};
pub(crate) use posting::{Outcome, Posting, Record};
pub(crate) use protocol::{
    Killed, Listing, LogPart, MOST_LOG_BYTES, Order, Reason, Rebalance, Refusal, Reply, Request,
    Service, State, Submission, reply,
};
pub(crate) use socket::{Listener, Remote};
pub(crate) use worker::Enlistment;

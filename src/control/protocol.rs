//! The requests, and their answers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::monitor::Summary;
use crate::tuple::suggestion;

pub(crate) const MOST_LOG_BYTES: u64 = 1 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

/// Each says what it is answered with.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Request {
    /// A [`Listing`].
    List,
    /// [`Submitted`], once the worker runs. Nothing but a socket passes this on.
    Submit(Submission),
    /// The result as text, from whichever topology has the function.
    Call { function: String, args: String, timeout: Duration },
    /// For the topology with this id or name.
    To(String, Order),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Order {
    /// A [`Picture`](crate::monitor::Picture), with tallies of the last so many seconds.
    Look { window: Option<u64> },
    /// [`Point`](crate::monitor::Point)s.
    Series { component: String, after: i64 },
    /// [`Mishap`](crate::monitor::Mishap)s.
    Mishaps,
    /// A [`LogPart`] that begins at the byte `from`, or else holds the last `lines`.
    Log { is_output: bool, from: Option<u64>, lines: usize },
    /// Lines of JSON, when the time has passed.
    Tap { component: String, stream: String, most: usize, lasting: Duration },
    /// Nothing.
    Activate(bool),
    /// Nothing, once it is done.
    Rebalance(Rebalance),
    /// [`Killed`], once it has ended. The default wait is the message timeout.
    Kill { wait: Option<Duration> },
    /// [`Begun`]. A supervisor's first word to its worker, which waits for it.
    Begin { cores: Vec<usize>, executors: BTreeMap<String, usize>, is_active: Option<bool> },
    /// Nothing. A supervisor gives its worker other cores.
    Move { cores: Vec<usize> },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Rebalance {
    pub(crate) executors: BTreeMap<String, usize>,
    /// How many the supervisor is to give it. Zero is an even share.
    pub(crate) cores: Option<usize>,
    /// How long the spouts pause first.
    pub(crate) wait: Duration,
}

/// How to start a worker. It is stored as it is, so a change needs a new format of the record.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Submission {
    pub(crate) name: String,
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
    pub(crate) directory: PathBuf,
    pub(crate) environment: BTreeMap<String, String>,
    pub(crate) state: State,
    /// How many it is to have. Zero is an even share.
    pub(crate) cores: usize,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    /// Whatever the program sets.
    Own,
    /// In the supervisor's folder. It goes on from what a kill left there, unless it `is_fresh`.
    Kept {
        is_fresh: bool,
    },
    At(PathBuf),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listing {
    pub(crate) is_supervisor: bool,
    pub(crate) uptime: f64,
    pub(crate) cores: Vec<usize>,
    pub(crate) topologies: Vec<Summary>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Begun {
    /// Those of DRPC.
    pub(crate) functions: Vec<String>,
    /// The checkpoint that the run has started from, or zero.
    pub(crate) epoch: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Submitted {
    pub(crate) summary: Summary,
    /// As in [`Begun`], if it has.
    pub(crate) epoch: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LogPart {
    pub(crate) text: String,
    pub(crate) next: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Killed {
    /// Whether the wait ran out before it had drained.
    pub(crate) was_forced: bool,
    pub(crate) has_state: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reason {
    Unknown,
    Invalid,
    /// Not now: it is starting, has ended, or is being rebalanced.
    Unavailable,
    TimedOut,
    Broken,
}

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Refusal {
    pub(crate) reason: Reason,
    pub(crate) message: String,
}

pub(crate) type Reply = Result<serde_json::Value, Refusal>;

impl Reason {
    pub(crate) fn because(self, cause: impl std::fmt::Display) -> Refusal {
        Refusal { reason: self, message: format!("{cause:#}") }
    }
}

impl Refusal {
    pub(crate) fn no_topology<'a>(
        wanted: &str,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Self {
        let wanted = format!("{wanted:.200}");
        Reason::Unknown
            .because(format!("there is no topology `{wanted}`{}", suggestion(&wanted, names)))
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Reason::Broken.because(error)
    }
}

pub(crate) fn reply(answer: impl Serialize) -> Reply {
    serde_json::to_value(answer).map_err(|error| Reason::Broken.because(error))
}

impl Request {
    /// How long the answer may take, beyond the time that any may.
    pub(super) fn duration(&self) -> Duration {
        match self {
            Self::Call { timeout: time, .. }
            | Self::To(_, Order::Tap { lasting: time, .. })
            | Self::To(_, Order::Rebalance(Rebalance { wait: time, .. })) => *time,
            Self::Submit(_) | Self::To(_, Order::Kill { .. }) => LONGEST_WAIT,
            _ => Duration::ZERO,
        }
    }
}

impl Order {
    /// A drain takes a moment even when nothing is in flight.
    pub(crate) fn time_to_drain(wait: Option<Duration>, timeout: Option<Duration>) -> Duration {
        let usual = timeout.unwrap_or(crate::topology::Settings::MESSAGE_TIMEOUT);
        wait.unwrap_or(usual).clamp(Duration::from_secs(1), LONGEST_WAIT)
    }

    /// What Storm answers when it has carried out such an order.
    pub(crate) fn receipt(&self, topology: &str) -> serde_json::Value {
        let operation = match self {
            Self::Activate(true) => Some("activate"),
            Self::Activate(false) => Some("deactivate"),
            Self::Rebalance(_) => Some("rebalance"),
            Self::Kill { .. } => Some("kill"),
            _ => None,
        };
        serde_json::json!({ "topologyOperation": operation, "topologyId": topology, "status": "success" })
    }

    pub(crate) fn check(&self) -> Result<(), Refusal> {
        match self {
            Self::Rebalance(Rebalance { wait, .. }) | Self::Kill { wait: Some(wait) }
                if *wait > LONGEST_WAIT =>
            {
                Err(Reason::Invalid.because("a wait can be a day at most"))
            }
            Self::Tap { most, .. } if !(1..=1_000).contains(most) => {
                Err(Reason::Invalid.because("a tap catches from 1 to 1,000 tuples at a time"))
            }
            Self::Tap { lasting, .. } if lasting.as_secs_f64() > 60.0 => {
                Err(Reason::Invalid.because("a tap is open for a minute at most"))
            }
            _ => Ok(()),
        }
    }
}

/// Answers on the caller's thread, and may be called from many.
pub(crate) trait Service: Send + Sync + 'static {
    fn answer(&self, request: Request) -> Reply;
}

impl dyn Service {
    pub(crate) fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T, Refusal> {
        serde_json::from_value(self.answer(request)?).map_err(|error| {
            Reason::Broken
                .because(format!("the answer is from another version of Eyewall: {error}"))
        })
    }

    pub(crate) fn order<T: DeserializeOwned>(&self, to: &str, order: Order) -> Result<T, Refusal> {
        self.ask(Request::To(to.to_owned(), order))
    }
}

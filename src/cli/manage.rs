//! The commands that act on a topology, under Storm's names.

use std::time::Duration;

use serde_json::json;

use super::servers::Servers;
use super::{Exit, Stop, assignment, harmless, print, print_json, say};
use crate::control::{Killed, Order, Rebalance};
use crate::manifest::parse_duration;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Let a topology's spouts emit again
    Activate(Target),
    /// Pause a topology's spouts. What they have emitted flows on
    Deactivate(Target),
    /// Change a topology's executors or cores while it runs
    Rebalance {
        #[command(flatten)]
        target: Target,
        /// Give a component this many executors, up to its number of tasks
        #[arg(long = "executor", short, value_name = "COMPONENT=N", value_parser = executors)]
        executors: Vec<(String, usize)>,
        /// Pause the spouts for this long first. No tuple is lost without it
        #[arg(long, short, value_name = "SECONDS", value_parser = seconds)]
        wait: Option<Duration>,
        /// Give it this many cores, or with 0 an even share
        #[arg(long, value_name = "N")]
        cores: Option<usize>,
        #[arg(long, short = 'n', hide = true)]
        num_workers: Option<usize>,
    },
    /// Drain a topology and remove it. Its checkpoints and its logs stay
    Kill {
        #[command(flatten)]
        target: Target,
        /// Stop it at once if it has not drained by then. The default is its message timeout
        #[arg(long, short, value_name = "SECONDS", value_parser = seconds)]
        wait: Option<Duration>,
    },
}

#[derive(clap::Args)]
pub(super) struct Target {
    /// Its name or id
    pub(super) topology: String,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

fn executors(text: &str) -> Result<(String, usize), &'static str> {
    let counted = assignment(text).ok().and_then(|(id, count)| Some((id, count.parse().ok()?)));
    counted.ok_or("write it as COMPONENT=N")
}

/// A bare number, as Storm has it, or a duration.
fn seconds(text: &str) -> anyhow::Result<Duration> {
    text.parse().map(Duration::from_secs).or_else(|_| parse_duration(text))
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Stop> {
        let (target, operation, done, order) = match self {
            Self::Activate(target) => (target, "activate", "is active", Order::Activate(true)),
            Self::Deactivate(target) => {
                (target, "deactivate", "is inactive", Order::Activate(false))
            }
            Self::Rebalance { target, executors, wait, cores, num_workers } => {
                if num_workers.is_some_and(|workers| workers != 1) {
                    say(
                        "warning: a topology has one worker whatever `-n` says; `--cores` gives it more room",
                    );
                }
                let (executors, wait) = (executors.into_iter().collect(), wait.unwrap_or_default());
                (
                    target,
                    "rebalance",
                    "is rebalanced",
                    Order::Rebalance(Rebalance { executors, cores, wait }),
                )
            }
            Self::Kill { target, wait } => (target, "kill", "has ended", Order::Kill { wait }),
        };
        let found = Servers::new()?.find(&target.topology)?;
        let killed: Option<Killed> = found.order(order)?;
        let remark = match killed {
            Some(Killed { has_state: true, .. }) => {
                "; its next run goes on from its last checkpoint"
            }
            Some(Killed { was_forced: true, .. }) => {
                "; it had not drained in time, so tuples in flight are lost"
            }
            _ => "",
        };
        if target.json {
            let id = &found.summary.id;
            let mut answer =
                json!({ "topologyOperation": operation, "topologyId": id, "status": "success" });
            killed.into_iter().for_each(|killed| answer["drained"] = (!killed.was_forced).into());
            return print_json(&answer);
        }
        print(&harmless(&format!("`{}` {done}{remark}\n", found.summary.name)))
    }
}

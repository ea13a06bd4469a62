//! The commands that act on a topology, under Storm's names.

use std::time::Duration;

use super::servers::{Found, Servers};
use super::{Exit, Stop, assignment, harmless, print, print_json, say};
use crate::control::{Killed, Order, Rebalance};
use crate::manifest::parse_duration;
use crate::monitor::{Picture, Status};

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

fn look(found: &Found) -> Option<Picture> {
    found.order(Order::Look { window: None }).ok()
}

/// Such as `geocode 2 → 8, cores 1 → 2`.
fn changes(before: &Picture, after: &Picture) -> String {
    let components = before.components.iter().zip(&after.components);
    let counts = components.map(|(old, new)| (old.id.as_str(), old.executors, new.executors));
    let cores = ("cores", before.summary.cores.len(), after.summary.cores.len());
    let changed = counts.chain([cores]).filter(|(_, old, new)| old != new);
    let changed = Vec::from_iter(changed.map(|(what, old, new)| format!("{what} {old} → {new}")));
    if changed.is_empty() { "no count has changed".to_owned() } else { changed.join(", ") }
}

fn announce_drain(found: &Found, wait: Option<Duration>) {
    if matches!(found.summary.status, Status::Finished | Status::Restarting) {
        return;
    }
    let timeout = wait.is_none().then(|| look(found)?.message_timeout).flatten();
    let time = Order::time_to_drain(wait, timeout.map(Duration::from_secs_f64));
    say(&format!("`{}` is draining, for up to {} s", found.summary.name, time.as_secs_f64()));
}

fn fate(&Killed { was_forced, has_state }: &Killed) -> &'static str {
    match (was_forced, has_state) {
        (false, false) => "",
        (false, true) => "; its next run goes on from its last checkpoint",
        (true, false) => "; it had not drained in time, so tuples in flight are lost",
        (true, true) => {
            "; it had not drained in time, so its next run does again what came after its last checkpoint"
        }
    }
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Stop> {
        let (target, done, order) = match self {
            Self::Activate(target) => (target, "is active", Order::Activate(true)),
            Self::Deactivate(target) => (target, "is inactive", Order::Activate(false)),
            Self::Rebalance { target, executors, wait, cores, num_workers } => {
                if num_workers.is_some_and(|workers| workers != 1) {
                    say(
                        "warning: a topology has one worker whatever `-n` says; `--cores` gives it more room",
                    );
                }
                let (executors, wait) = (executors.into_iter().collect(), wait.unwrap_or_default());
                (target, "is rebalanced", Order::Rebalance(Rebalance { executors, cores, wait }))
            }
            Self::Kill { target, wait } => (target, "has ended", Order::Kill { wait }),
        };
        let found = Servers::new()?.find(&target.topology)?;
        let mut receipt = order.receipt(&found.summary.id);
        let mut before = None;
        match order {
            _ if target.json => {}
            Order::Kill { wait } => announce_drain(&found, wait),
            Order::Rebalance(_) => before = look(&found),
            _ => {}
        }
        let killed: Option<Killed> = found.order(order)?;
        if target.json {
            killed.into_iter().for_each(|killed| receipt["drained"] = (!killed.was_forced).into());
            return print_json(&receipt);
        }
        let changed =
            before.and_then(|before| Some(format!(": {}", changes(&before, &look(&found)?))));
        let remark = changed.as_deref().or(killed.as_ref().map(fate)).unwrap_or_default();
        print(&harmless(&format!("`{}` {done}{remark}\n", found.summary.name)))
    }
}

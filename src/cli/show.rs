//! The commands that look at topologies.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use super::manage::Target;
use super::servers::Servers;
use super::tables::{self, listed};
use super::{Exit, Stop, harmless, print, print_json, say};
use crate::DEFAULT_STREAM;
use crate::control::{LogPart, Order, Reason, Refusal};
use crate::manifest::parse_duration;
use crate::monitor::Picture;

const FOLLOW_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the topologies that are submitted, or that run with `--ui`
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a topology's rates, latencies and bottleneck
    Stats(Target),
    /// Print a submitted topology's log
    Logs(Logs),
    /// Print a sample of a stream's tuples as JSON lines, without holding it back
    Tap(Tap),
}

#[derive(clap::Args)]
pub(super) struct Logs {
    #[command(flatten)]
    target: Target,
    /// Begin this many lines before the end
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
    lines: usize,
    /// Go on printing as it grows
    #[arg(long, short)]
    follow: bool,
    /// Print what it wrote to standard output, in place of its log
    #[arg(long)]
    output: bool,
}

#[derive(clap::Args)]
pub(super) struct Tap {
    /// The topology's name or id
    topology: String,
    /// The component that emits the stream
    component: String,
    /// The stream, such as `dead_letters`
    #[arg(default_value = DEFAULT_STREAM)]
    stream: String,
    /// Print at most this many tuples a second
    #[arg(long, value_name = "N", default_value_t = 10)]
    rate: usize,
    /// End after this many tuples
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// End after this long, such as 30s
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    lasting: Option<Duration>,
    #[arg(long, hide = true)]
    json: bool,
}

/// Says whether the reader wants more.
fn pass_on(text: &str) -> bool {
    io::stdout().write_all(text.as_bytes()).is_ok()
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Stop> {
        let servers = Servers::new()?;
        match self {
            Self::List { json } => {
                let all = Vec::from_iter(servers.all()?.into_iter().map(|found| found.summary));
                if json {
                    print_json(&Vec::from_iter(all.iter().map(listed)))
                } else {
                    print(&tables::list(&all))
                }
            }
            Self::Stats(Target { topology, json }) => {
                let picture: Picture =
                    servers.find(&topology)?.order(Order::Look { window: None })?;
                if json {
                    print_json(&tables::stats_json(&picture))
                } else {
                    print(&tables::stats(&picture))
                }
            }
            Self::Logs(logs) => logs.run(&servers),
            Self::Tap(tap) => tap.run(&servers),
        }
    }
}

impl Logs {
    fn run(&self, servers: &Servers) -> Result<Exit, Stop> {
        let (Target { topology, json }, mut from) = (&self.target, None);
        // Only the supervisor knows of one that has been killed.
        let found = servers.find(topology);
        loop {
            let order = Order::Log { is_output: self.output, from, lines: self.lines };
            let LogPart { text, next } = match &found {
                Ok(found) if !found.is_submitted => found.order(order)?,
                Ok(found) => servers.supervisor()?.order(&found.summary.name, order)?,
                Err(_) => servers.supervisor()?.order(topology, order)?,
            };
            let as_json = |line| serde_json::json!({ "line": line }).to_string() + "\n";
            let shown = match json {
                true => text.lines().map(as_json).collect(),
                false if self.output && !io::stdout().is_terminal() => text,
                false => harmless(&text),
            };
            if !pass_on(&shown) || !self.follow {
                return Ok(Exit::Handled);
            }
            if from.replace(next) == Some(next) {
                std::thread::sleep(FOLLOW_EVERY);
            }
        }
    }
}

impl Tap {
    fn run(&self, servers: &Servers) -> Result<Exit, Stop> {
        let (found, began) = (servers.find(&self.topology)?, Instant::now());
        let (mut wanted, mut has_tapped) = (self.limit.unwrap_or(usize::MAX), false);
        loop {
            let left =
                self.lasting.map_or(Duration::MAX, |all| all.saturating_sub(began.elapsed()));
            if wanted == 0 || left.is_zero() {
                return Ok(Exit::Handled);
            }
            let (component, stream) = (self.component.clone(), self.stream.clone());
            let (most, lasting) = (self.rate.min(wanted), left.min(Duration::from_secs(1)));
            let lines: Vec<String> =
                match found.order(Order::Tap { component, stream, most, lasting }) {
                    Err(Refusal { reason: Reason::Unavailable, message }) if has_tapped => {
                        say(&message);
                        return Ok(Exit::Handled);
                    }
                    lines => lines?,
                };
            (wanted, has_tapped) = (wanted.saturating_sub(lines.len()), true);
            if !lines.iter().all(|line| pass_on(&format!("{line}\n"))) {
                return Ok(Exit::Handled);
            }
        }
    }
}

//! `eyewall run`.

use std::io::{self, ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::ValueHint;
use indicatif::ProgressBar;

use super::summary::{Kept, Summary};
use super::{Described, Exit, Stop, log, say, serve};
use crate::control::{Interrupted, Interrupts, Posting};
use crate::manifest::{Parts, parse_duration};
use crate::{Configure, DEAD_LETTERS, LATE, RunError, Running, Sink, Topology};

const GLANCE: Duration = Duration::from_millis(50);
/// A shorter run shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    described: Described,
    /// Stop after this long, such as 30s or 2h, as on Ctrl-C
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    limit: Option<Duration>,
    /// Write every record that is set aside to this file, as JSON lines or CSV by its name
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    set_aside: Option<PathBuf>,
    /// Keep checkpoints in this folder and resume from them, so that each record counts once
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    state: Option<PathBuf>,
    /// Serve the UI, the REST API and Prometheus metrics at this PORT on loopback, or HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    ui: Option<String>,
    /// Let the UI answer to this host name too, such as a proxy's
    #[arg(long, value_name = "NAME", requires = "ui")]
    allow_host: Vec<String>,
    /// Show only warnings and errors
    #[arg(long, short)]
    quiet: bool,
}

pub(super) fn run(options: &Options, parts: &Parts) -> Result<Exit, Stop> {
    let is_supervised = Posting::of_this_process().is_some();
    let progress = log::start(options.quiet, is_supervised);
    let mut topology = options.described.loader(parts).load(&options.described.file)?;
    let outline = topology.outline();
    let is_read =
        |at| outline.iter().flat_map(|vertex| &vertex.inputs).any(|arrow| arrow.from == at);
    let ends = (0..outline.len()).filter(|&at| !is_read(at)).count();
    let spouts = outline.into_iter().filter(|vertex| vertex.is_source);
    let summary = Summary {
        is_supervised,
        spouts: spouts.map(|spout| spout.id).collect(),
        keeper: options
            .set_aside
            .as_deref()
            .map(|file| (keep_set_aside(&mut topology, file), file)),
    };

    options.state.iter().for_each(|folder| _ = topology.state(folder));

    let port = options.ui.as_ref().map(|address| serve::bind(address, &options.allow_host));
    let port = port.transpose()?;

    // Until now a signal ended the process, which had nothing to drain. A worker catches its own.
    let interrupts = (!is_supervised).then(Interrupts::catch).transpose()?;
    let running = topology.start().map_err(|error| {
        let is_invalid = matches!(error, RunError::Invalid(_));
        Stop::error(if is_invalid { Exit::BadCall } else { Exit::Failed }, error)
    })?;
    let notice = "draining; a second signal stops at once";
    let interrupted =
        interrupts.map(|caught| caught.drain(running.handle(), notice)).transpose()?;
    let ui = port.map(|port| port.serve_run(&running)).transpose()?;
    ui.iter().for_each(serve::announce);
    let has_ended =
        attend(&running, &interrupted.unwrap_or_default(), options.limit, &progress, &summary);
    progress.finish_and_clear();
    if !has_ended {
        running.kill();
        running.wait_for(4 * GLANCE);
        // To drop it would be to wait for a call that may be stuck.
        std::mem::forget(running);
        let fate = match options.state {
            Some(_) => "the next run goes on from the last checkpoint",
            None => "tuples in flight are lost",
        };
        return Err(Stop::error(Exit::Failed, format!("stopped at once, so {fate}")));
    }

    let (report, is_complete) = match running.wait() {
        Ok(report) => (report, true),
        Err(RunError::Incomplete(report)) => (*report, false),
        Err(RunError::Failed { cause, .. }) if is_closed_pipe(&cause) => {
            let cut = "standard output was closed, so the other outputs are cut short";
            return if ends > 1 { Err(Stop::error(Exit::Failed, cut)) } else { Ok(Exit::Handled) };
        }
        Err(error) => return Err(Stop::error(Exit::Failed, error)),
    };
    let exit = match is_complete && summary.unhandled(&report.metrics) == 0 {
        true => Exit::Handled,
        false if report.killed || report.abandoned > 0 => Exit::Failed,
        false => Exit::SetAside,
    };
    if !options.quiet || report.drained || !matches!(exit, Exit::Handled) {
        say(&summary.closing(&report));
    }
    Ok(exit)
}

/// Adds a sink for the dead letters that no bolt reads, and says whose they are.
fn keep_set_aside(topology: &mut Topology, file: &Path) -> Vec<Kept> {
    let outline = topology.outline();
    let mut id = "--set-aside".to_owned();
    while outline.iter().any(|vertex| vertex.id == id) {
        id.push('-');
    }
    let arrows = outline.iter().flat_map(|vertex| &vertex.inputs);
    let is_read =
        |at, stream| arrows.clone().any(|arrow| arrow.from == at && arrow.stream == stream);
    let unread = outline.iter().enumerate().filter(|&(at, _)| !is_read(at, DEAD_LETTERS));
    let kept =
        unread.map(|(at, vertex)| Kept { id: vertex.id.clone(), with_late: !is_read(at, LATE) });
    let kept = Vec::from_iter(kept);
    let sink = if file == Path::new("-") { Sink::stdout() } else { Sink::file(file) };
    let sink = topology.operator(&id, sink).debug(false);
    kept.iter().fold(sink, |sink, kept| sink.global((&kept.id, DEAD_LETTERS)));
    kept
}

/// Watches the run until it has ended, or until a second signal. Says whether it has ended.
fn attend(
    running: &Running,
    interrupted: &Interrupted,
    limit: Option<Duration>,
    progress: &ProgressBar,
    summary: &Summary<'_>,
) -> bool {
    let start = Instant::now();
    let shares_terminal = io::stdout().is_terminal();
    let mut deadline = limit.map(|limit| start + limit);
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if running.wait_for(left.unwrap_or(GLANCE).min(GLANCE)) {
            return true;
        }
        if deadline.take_if(|deadline| *deadline <= Instant::now()).is_some() {
            running.drain();
        }
        if interrupted.twice() {
            return false;
        }
        // Results on the same terminal would run into the line.
        if !progress.is_hidden() && !shares_terminal && start.elapsed() >= PATIENCE {
            progress.set_message(summary.progress(&running.metrics()));
            progress.tick();
        }
    }
}

fn is_closed_pipe(cause: &anyhow::Error) -> bool {
    let mut errors = cause.chain().filter_map(|error| error.downcast_ref::<io::Error>());
    errors.any(|error| error.kind() == ErrorKind::BrokenPipe)
        && cause.chain().any(|error| error.to_string().ends_with("standard output"))
}

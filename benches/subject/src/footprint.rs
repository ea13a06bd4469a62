//! What a topology costs besides its work.

use std::time::Instant;

use eyewall::prelude::*;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use workloads::word_count::Input;
use workloads::{Args, Report};

use crate::word_count::WordCount;

fn cpu_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// Percent of a core for 60 executors on default settings, ten of them spouts that are polled.
pub fn idle(scale: f64) -> Result<Report> {
    let mut topology = Topology::new("idle");
    topology.spout_fn("spout", |_| Ok(Next::Idle)).outputs(["nothing"]).parallelism(10);
    topology.bolt_fn("bolt", |_, _| Ok(())).parallelism(50).shuffle("spout");
    let running = topology.start()?;
    running.wait_for(Duration::from_millis(200));
    let (started, before) = (Instant::now(), cpu_seconds()?);
    running.wait_for(Duration::from_secs_f64(scale));
    Ok(Report::bare(100.0 * (cpu_seconds()? - before) / started.elapsed().as_secs_f64()))
}

/// Peak resident MiB of the whole process.
pub fn memory(args: &Args) -> Result<Report> {
    let counted = WordCount::WIDE.run(args)?;
    // Not `getrusage`, whose peak is inherited from the process that started this one.
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let kibibytes: f64 =
        peak.ok_or_else(|| anyhow!("the kernel reports no peak"))?.trim().parse()?;
    Ok(Report { figure: kibibytes / 1024.0, ..counted })
}

/// Milliseconds from an empty builder until every component of the wide word count is open and
/// every thread is pinned and released.
pub fn start_up(args: &Args) -> Result<Report> {
    let input = Input::load(&args.text, args.scale)?;
    let started = Instant::now();
    let _running = WordCount::WIDE.topology(input).start()?;
    Ok(Report::bare(started.elapsed().as_secs_f64() * 1e3))
}

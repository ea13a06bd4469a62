//! Running and timing a side's process.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;

/// What a process that succeeded printed, and how long it took.
pub struct Finished {
    pub stdout: String,
    pub wall_time: Duration,
    /// `None` for one run of a process that goes on.
    pub cpu_time: Option<Duration>,
}

/// Restricts every later process to the two cores, including those that pin nothing themselves.
pub fn confine_to_benchmark_cores() -> Result<()> {
    let mut cores = CpuSet::new();
    for id in workloads::cores::ids() {
        cores.set(id)?;
    }
    sched_setaffinity(Pid::this(), &cores).context("cannot set the processor affinity")
}

/// Runs `command` to its end.
pub fn run(command: &mut Command) -> Result<Finished> {
    let cpu_time_before = children_cpu_time()?;
    let start = Instant::now();
    let output = command.stderr(Stdio::inherit()).output();
    let wall_time = start.elapsed();

    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    let status = output.status;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(Finished {
        stdout: String::from_utf8(output.stdout).context("the output is not UTF-8")?,
        wall_time,
        cpu_time: Some(children_cpu_time()? - cpu_time_before),
    })
}

fn children_cpu_time() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let total = usage.user_time() + usage.system_time();
    Ok(Duration::from_micros(total.num_microseconds().try_into()?))
}

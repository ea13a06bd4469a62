//! Real-time priority for the calling thread.
//!
//! The policy is round-robin. Under first-in-first-out, a thread that is stuck in a call would keep
//! its successor off the core for ever. Threads and processes that it starts are ordinary ones.
#![allow(unsafe_code)]

use std::io;
use std::marker::PhantomData;

use anyhow::{Context as _, Result, anyhow, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::CapabilitySet;

use super::is_capable;

pub(crate) const PRIORITY_CURE: &str = "raise the limit (`LimitRTPRIO=99` in a systemd unit, \
    `--ulimit rtprio=99` in Docker, or `USER - rtprio 99` in /etc/security/limits.conf), or grant \
    CAP_SYS_NICE";

/// The calling thread's priority. Dropping it makes the thread an ordinary one again.
pub(crate) struct Realtime(PhantomData<*const ()>);

impl Realtime {
    pub(crate) fn new(priority: u8) -> Result<Self> {
        let (wanted, limit) = (u64::from(priority), getrlimit(Resource::Rtprio));
        let is_within = |limit: Option<u64>| limit.is_none_or(|limit| wanted <= limit);
        if !is_within(limit.current) && is_within(limit.maximum) {
            setrlimit(Resource::Rtprio, Rlimit { current: Some(wanted), ..limit })?;
        }
        set_policy(libc::SCHED_RR, priority).map_err(|error| {
            if is_within(limit.maximum) || is_capable(CapabilitySet::SYS_NICE) {
                anyhow!(
                    "{error}, although the limits allow it, so this cgroup may have no real-time \
                     budget; give it a `cpu.rt_runtime_us` (`--cpu-rt-runtime` in Docker)"
                )
            } else {
                let most = limit.maximum.unwrap_or_default();
                anyhow!("RLIMIT_RTPRIO is {most}, which is less than {priority}; {PRIORITY_CURE}")
            }
        })?;
        let granted = Self(PhantomData);
        ensure!(policy() == libc::SCHED_RR, "the system agreed, but it has not taken effect");
        Ok(granted)
    }

    /// Finds out whether it would be granted, on a thread that then ends.
    pub(crate) fn try_out(priority: u8) -> Result<()> {
        let trial = std::thread::Builder::new().spawn(move || Self::new(priority).map(drop));
        trial.context("cannot start a thread")?.join().map_err(|_| anyhow!("the trial panicked"))?
    }
}

impl Drop for Realtime {
    fn drop(&mut self) {
        // Any thread may lower its own priority.
        let _ = set_policy(libc::SCHED_OTHER, 0);
    }
}

/// Musl's wrappers of these two calls only fail, so they are made directly.
fn set_policy(policy: libc::c_int, priority: u8) -> io::Result<()> {
    let priority = libc::c_int::from(priority);
    // Only a privileged thread may clear this flag, so it is always given.
    let policy = libc::c_long::from(policy | libc::SCHED_RESET_ON_FORK);
    // SAFETY: the kernel only reads its `sched_param`, which is one `int`, and that outlives the
    // call.
    let outcome = unsafe {
        libc::syscall(libc::SYS_sched_setscheduler, THIS_THREAD, policy, &raw const priority)
    };
    if outcome == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn policy() -> libc::c_int {
    // SAFETY: the call takes no pointer, and changes nothing.
    let policy = unsafe { libc::syscall(libc::SYS_sched_getscheduler, THIS_THREAD) };
    policy as libc::c_int & !libc::SCHED_RESET_ON_FORK
}

const THIS_THREAD: libc::c_long = 0;

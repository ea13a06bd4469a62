//! The machine's cores: which can be used, who uses them, and pinning.

use std::fs::File;
use std::num::NonZeroU64;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context as _, Result, ensure};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::pool::{self, Offer};
use crate::runtime::system::Layout;
use crate::runtime::system::priority::Realtime;

/// By core: how many threads of any topology in this process are pinned to it.
static PINNED: [AtomicU32; CpuSet::MAX_CPU] = [const { AtomicU32::new(0) }; CpuSet::MAX_CPU];
/// How much a thread counts for that wants its core to itself, so that others choose that core last.
const EXCLUSIVE: u32 = 1 << 16;

/// The cores that the calling thread may use.
pub(super) fn allowed_cores() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap_or_default().into_iter().map(|core| core.id).collect()
}

/// The cores that the calling thread may use, least used first.
pub(in crate::runtime) fn offered_cores() -> Offer {
    // It rounds a cgroup's quota down, so that busy threads are not throttled.
    let most = std::thread::available_parallelism().map_or(1, usize::from);
    let allowed = allowed_cores();
    let near = (most < allowed.len()).then(rustix::thread::sched_getcpu);
    let mut cores = pool::in_best_order(allowed, near, Layout::of_this_machine());
    cores.sort_by_cached_key(|&core| PINNED[core].load(Ordering::Relaxed));
    Offer { cores: if cores.is_empty() { vec![0] } else { cores }, most }
}

/// As many of the [offered cores](offered_cores) as the CPU quota of the process is good for.
#[cfg(feature = "web")]
pub(crate) fn usable_cores() -> Vec<usize> {
    let Offer { mut cores, most } = offered_cores();
    cores.truncate(most);
    cores
}

/// Keeps the calling thread on some cores, until it is dropped.
pub(super) struct Confinement(CpuSet);

impl Confinement {
    /// `None` unless the system, asked again, says that the thread has just these cores.
    pub(super) fn new(cores: &[usize]) -> Option<Self> {
        let (before, mut set) = (Self(sched_getaffinity(None).ok()?), CpuSet::new());
        cores.iter().for_each(|&core| set.set(core));
        sched_setaffinity(None, &set).ok()?;
        (allowed_cores() == cores).then_some(before)
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        // A thread that stays confined is slower to be scheduled, and no worse.
        let _ = sched_setaffinity(None, &self.0);
    }
}

/// The calling thread's pin to a core, with its priority there. Dropping it gives up both.
pub(super) struct Pin {
    pub(super) core: usize,
    weight: u32,
    /// The cores of the threads that are not pinned, if they may come to this one.
    commons: Option<Vec<usize>>,
    /// Dropped before the priority, without which the thread might not get to leave the core.
    confinement: Option<Confinement>,
    _priority: Option<Realtime>,
}

impl Pin {
    /// Pins the calling thread, and reads the pin back from the system.
    pub(super) fn new(core: usize, exclusive: bool, priority: Option<u8>) -> Result<Self> {
        let refusal = || {
            let allowed = allowed_cores();
            format!(
                "the system refused to pin a thread to core {core}; this thread may use {allowed:?}"
            )
        };
        let users = PINNED.get(core).with_context(refusal)?;
        // Both come before the move, so that a real-time thread that spins there lets this one in.
        let _priority = priority.map(Realtime::new).transpose()?;
        let weight = if exclusive { EXCLUSIVE } else { 1 };
        users.fetch_add(weight, Ordering::Relaxed);
        let commons = Some(allowed_cores()).filter(|cores| !exclusive && cores.contains(&core));
        let pin = Self { core, weight, commons, confinement: Confinement::new(&[core]), _priority };
        ensure!(pin.confinement.is_some(), refusal());
        Ok(pin)
    }

    /// Whether another thread of this process is pinned to the same core.
    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        PINNED[self.core].load(Ordering::Relaxed) != self.weight
    }

    /// Whether a thread that is not pinned has no free core, and so needs a turn on this one.
    pub(super) fn is_crowded(&self) -> bool {
        let is_taken = |&core: &usize| PINNED[core].load(Ordering::Relaxed) > 0;
        self.commons.as_ref().is_some_and(|cores| cores.iter().all(is_taken))
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        PINNED[self.core].fetch_sub(self.weight, Ordering::Relaxed);
    }
}

/// Makes the calling thread's timed sleeps end on time. By default Linux may add 50 µs.
pub(super) fn sharpen_timers() {
    // Where that is refused, ticks are merely less punctual.
    let _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1_000));
}

/// Lets another thread see whether the one that made this is asleep.
pub(super) struct SleepSensor(Option<File>);

impl SleepSensor {
    pub(super) fn for_current_thread() -> Self {
        Self(File::open("/proc/thread-self/stat").ok())
    }

    pub(super) fn is_asleep(&self) -> bool {
        // The line begins "ID (NAME) STATE", and a name is at most 15 bytes.
        let mut line = [0; 40];
        let read = self.0.as_ref().and_then(|stat| stat.read_at(&mut line, 0).ok());
        let state = read.and_then(|len| line.get(memchr::memrchr(b')', &line[..len])? + 2));
        state == Some(&b'S')
    }
}

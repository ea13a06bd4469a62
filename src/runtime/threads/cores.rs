//! The machine's cores: which can be used, who uses them, and pinning.

use std::fs::File;
use std::num::NonZeroU64;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, ensure};
use core_affinity::CoreId;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// By core: how many threads of any topology in this process are pinned to it.
static PINNED: [AtomicU32; CpuSet::MAX_CPU] = [const { AtomicU32::new(0) }; CpuSet::MAX_CPU];
/// How much a thread counts for that wants its core to itself, so that others choose that core last.
const EXCLUSIVE: u32 = 1 << 16;

fn allowed_cores() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap_or_default().into_iter().map(|core| core.id).collect()
}

/// The cores that the calling thread may use, least used first, and no more than the CPU quota of
/// the process is good for.
pub(crate) fn usable_cores() -> Vec<usize> {
    let mut cores = allowed_cores();
    cores.sort_by_key(|&core| PINNED[core].load(Ordering::Relaxed));
    cores.truncate(std::thread::available_parallelism().map_or(1, usize::from));
    if cores.is_empty() { vec![0] } else { cores }
}

/// The calling thread's pin to a core. Dropping it unpins the thread.
pub(super) struct Pin {
    pub(super) core: usize,
    weight: u32,
    before: Option<CpuSet>,
}

impl Pin {
    /// Pins the calling thread, and reads the pin back from the system.
    pub(super) fn new(core: usize, exclusive: bool) -> Result<Self> {
        let before = sched_getaffinity(None).ok();
        let pinned = core < CpuSet::MAX_CPU && core_affinity::set_for_current(CoreId { id: core });
        ensure!(
            pinned && allowed_cores() == [core],
            "the system refused to pin a thread to core {core}; this thread may use {:?}",
            allowed_cores()
        );
        let weight = if exclusive { EXCLUSIVE } else { 1 };
        PINNED[core].fetch_add(weight, Ordering::Relaxed);
        Ok(Self { core, weight, before })
    }

    /// Whether another thread of this process is pinned to the same core.
    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        PINNED[self.core].load(Ordering::Relaxed) != self.weight
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        PINNED[self.core].fetch_sub(self.weight, Ordering::Relaxed);
        if let Some(before) = &self.before {
            // A thread that stays pinned is slower to be scheduled, and no worse.
            let _ = sched_setaffinity(None, before);
        }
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

//! Keeps a worker's unpinned threads, and its children, on its cores.

use std::fs;

use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// Threads that are started later inherit it. One that ends meanwhile is no failure.
pub(super) fn confine(process: u32, cores: &[usize]) {
    let mut allowed = CpuSet::new();
    cores.iter().filter(|&&core| core < CpuSet::MAX_CPU).for_each(|&core| allowed.set(core));
    for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
        let about = |file| fs::read_to_string(thread.path().join(file)).unwrap_or_default();
        let Some(id) = thread.file_name().to_str().and_then(|id| Pid::from_raw(id.parse().ok()?))
        else {
            continue;
        };
        let is_pinned = about("comm").starts_with("eyewall-cpu")
            && sched_getaffinity(Some(id)).is_ok_and(|own| own.count() == 1);
        if !is_pinned {
            let _ = sched_setaffinity(Some(id), &allowed);
        }
        for child in about("children").split_whitespace().filter_map(|child| child.parse().ok()) {
            confine(child, cores);
        }
    }
}

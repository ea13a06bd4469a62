//! The two cores that every side runs on.

use std::sync::LazyLock;

use core_affinity::CoreId;

/// Worker threads, and cores, that a side may use.
pub const WORKERS: usize = 2;

// Read once, before anything is pinned: a pinned thread and its children see only one core.
static CORES: LazyLock<[usize; WORKERS]> = LazyLock::new(|| {
    let allowed = core_affinity::get_core_ids().unwrap_or_default();
    let cores = allowed.first_chunk().expect("the benchmarks need two cores");
    cores.map(|core| core.id)
});

/// The operating system's numbers for the cores: the first two that this process may use.
pub fn ids() -> [usize; WORKERS] {
    *CORES
}

/// Pins the calling thread to the core of worker `index`.
pub fn pin(index: usize) {
    let id = CORES[index];
    let pinned = core_affinity::set_for_current(CoreId { id });
    assert!(pinned, "cannot pin a thread to core {id}");
}

//! What the engine reads from the operating system, and asks of it. Each grant is read back, and
//! each refusal names its cure.

pub(crate) mod layout;
pub(crate) mod memory;
pub(crate) mod priority;

use rustix::thread::CapabilitySet;

pub(crate) use layout::Layout;

/// Whether the calling thread has a capability that counts against the system's limits. One that
/// is held in a user namespace, as in a rootless container, does not.
fn is_capable(capability: CapabilitySet) -> bool {
    let has =
        rustix::thread::capabilities(None).is_ok_and(|own| own.effective.contains(capability));
    has && std::fs::read_to_string("/proc/self/uid_map").ok().is_none_or(|map| is_whole_map(&map))
}

/// Whether a `uid_map` is that of the first user namespace.
pub(crate) fn is_whole_map(map: &str) -> bool {
    map.split_whitespace().eq(["0", "0", "4294967295"])
}

/// The word in brackets, as in `always [madvise] never`.
pub(crate) fn chosen(options: &str) -> Option<&str> {
    Some(options.split_once('[')?.1.split_once(']')?.0)
}

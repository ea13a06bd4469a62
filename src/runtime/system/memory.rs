//! Locked memory and huge pages. Both hold for the whole process, so runs share them.
#![allow(unsafe_code)]

use std::fs;

use anyhow::{Context as _, Result, ensure};
use parking_lot::Mutex;
use rustix::mm::{Advice, MlockAllFlags, madvise, mlockall, munlockall};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{
    CapabilitySet, disable_transparent_huge_pages, transparent_huge_pages_are_disabled,
};

use super::{chosen, is_capable};

pub(crate) const LOCK_CURE: &str = "lift the limit (`LimitMEMLOCK=infinity` in a systemd unit, \
    `--ulimit memlock=-1` in Docker, or `USER - memlock unlimited` in /etc/security/limits.conf), \
    or grant CAP_IPC_LOCK";
pub(crate) const HUGE_PAGE_MODE: &str = "/sys/kernel/mm/transparent_hugepage/enabled";
/// The size of a huge page on x86-64. A smaller mapping has no room for one.
const HUGE_PAGE: usize = 2 << 20;

/// A setting of the process that is on while any run holds it.
struct Switch {
    holders: Mutex<usize>,
    is_on: fn() -> bool,
    turn: fn(bool) -> Result<()>,
}

static LOCK: Switch = Switch { holders: Mutex::new(0), is_on: is_locked, turn: turn_lock };
static NO_HUGE_PAGES: Switch = Switch {
    holders: Mutex::new(0),
    is_on: || transparent_huge_pages_are_disabled() == Ok(true),
    turn: |on| disable_transparent_huge_pages(on).context("the system does not let it be set"),
};

/// One run's hold on a setting. The last to go puts back what the first found.
pub(crate) struct Hold(Option<&'static Switch>);

impl Switch {
    fn hold(&'static self) -> Result<Hold> {
        let mut holders = self.holders.lock();
        // What the host program has turned on stays on.
        let is_ours = *holders > 0 || !(self.is_on)();
        (self.turn)(true)?;
        ensure!((self.is_on)(), "the system agreed, but it has not taken effect");
        *holders += usize::from(is_ours);
        Ok(Hold(is_ours.then_some(self)))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let Some(switch) = self.0 else { return };
        let mut holders = switch.holders.lock();
        *holders -= 1;
        if *holders == 0 {
            // A setting that stays on harms no result.
            let _ = (switch.turn)(false);
        }
    }
}

pub(crate) fn lock() -> Result<Hold> {
    LOCK.hold()
}

fn is_locked() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let locked = status.lines().find_map(|line| line.strip_prefix("VmLck:"));
    locked.is_some_and(|size| size.trim() != "0 kB")
}

fn turn_lock(on: bool) -> Result<()> {
    if !on {
        return Ok(munlockall()?);
    }
    if !is_capable(CapabilitySet::IPC_LOCK) {
        // The limit counts address space, and an allocation that passed it would end the process.
        let limit = getrlimit(Resource::Memlock);
        ensure!(
            limit.maximum.is_none(),
            "RLIMIT_MEMLOCK lets this process lock only {} KiB; {LOCK_CURE}",
            limit.maximum.unwrap_or_default() >> 10
        );
        setrlimit(Resource::Memlock, Rlimit { current: None, ..limit })?;
    }
    // Without `ONFAULT`, the gigabytes that an allocator only reserves would all be filled.
    mlockall(MlockAllFlags::CURRENT | MlockAllFlags::FUTURE | MlockAllFlags::ONFAULT)
        .with_context(|| format!("`mlockall` failed; {LOCK_CURE}"))
}

pub(crate) fn forbid_huge_pages() -> Result<Hold> {
    NO_HUGE_PAGES.hold()
}

/// Asks for huge pages for the heap that is mapped now.
pub(crate) fn advise_huge_pages() -> Result<()> {
    let modes = fs::read_to_string(HUGE_PAGE_MODE)
        .with_context(|| format!("this kernel has no transparent huge pages ({HUGE_PAGE_MODE})"))?;
    ensure!(
        chosen(&modes) != Some("never"),
        "transparent huge pages are off on this machine; `echo madvise | sudo tee {HUGE_PAGE_MODE}`"
    );
    ensure!(
        !(NO_HUGE_PAGES.is_on)(),
        "they are off for this process (PR_SET_THP_DISABLE), by its parent, its allocator or \
         another topology's `huge_pages: false`"
    );
    let maps = fs::read_to_string("/proc/self/maps").context("cannot read /proc/self/maps")?;
    for (start, bytes) in maps.lines().filter_map(heap) {
        // SAFETY: this advice changes no memory's content or access, whatever is at the address
        // now. It fails for a range that has been unmapped since, which then needs none.
        let _ = unsafe {
            madvise(std::ptr::without_provenance_mut(start), bytes, Advice::LinuxHugepage)
        };
    }
    let details = fs::read_to_string("/proc/self/smaps").context("cannot read /proc/self/smaps")?;
    let mut flags = details.lines().filter_map(|line| line.strip_prefix("VmFlags:"));
    ensure!(flags.any(|flags| flags.contains(" hg")), "the system took `madvise` for no mapping");
    Ok(())
}

/// The start and size of the mapping in a line of `maps`, if it is heap or reserved for it. One of
/// just a huge page is left out: that is a thread's stack, of which little is ever used.
fn heap(line: &str) -> Option<(usize, usize)> {
    let mut fields = line.split_whitespace();
    let (start, end) = fields.next()?.split_once('-')?;
    let (start, end) =
        (usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?);
    let (access, name) = (fields.next()?, fields.nth(3).unwrap_or("[anon:"));
    let is_large = name.starts_with("[anon:") && end - start >= 2 * HUGE_PAGE;
    (matches!(access, "rw-p" | "---p") && (is_large || name == "[heap]"))
        .then_some((start, end - start))
}

//! Rules on memory, and on the limits of the container and the process.

use super::Importance::{High, Low, Medium};
use super::{Case, Finding};
use crate::lab::doctor::bytes;
use crate::lab::doctor::facts::DEFRAG;
use crate::metrics::words::percent;
use crate::runtime::system::layout::list_cores;
use crate::runtime::system::memory::{HUGE_PAGE_MODE, LOCK_CURE};
use crate::runtime::system::priority::PRIORITY_CURE;

pub(super) fn quota(case: &Case<'_>) -> Option<Finding> {
    let (cgroup, reachable) = (&case.facts.cgroup, case.facts.reachable());
    let quota = cgroup.quota.as_ref()?;
    let throttled = quota.throttled_periods as f64 / quota.periods.max(1) as f64;
    let is_throttled = throttled >= 0.01;
    if !is_throttled && quota.cores >= reachable.len() as f64 {
        return None;
    }
    let cores = (quota.cores * 100.0).round() / 100.0;
    let mut problem = format!(
        "A quota allows {cores} of the {} core(s). Once it is used, every thread stops \
         until the next period.",
        reachable.len()
    );
    if is_throttled {
        problem += &format!(" That has happened in {} of periods.", percent(throttled));
    }
    let own = &reachable[reachable.len().saturating_sub(quota.cores.ceil() as usize)..];
    let none = if cgroup.version == Some(2) { "max" } else { "-1" };
    let finding = Finding::new("cpu_quota", if is_throttled { High } else { Medium }, problem)
        .run(
            "Give the container cores in place of `--cpus`:",
            format!("docker run --cpuset-cpus {} ...", list_cores(own)),
        )
        .advise(
            "In Kubernetes, that takes the static CPU manager policy and whole cores, \
            with requests equal to limits.",
        )
        .write("Outside a container, lift the quota:", none, quota.file.to_string_lossy());
    Some(finding.run("If it must stay, let no thread spin:", "--profile shared-machine"))
}

pub(super) fn memory_limit(case: &Case<'_>) -> Option<Finding> {
    let limit = case.facts.cgroup.memory.as_ref()?;
    (limit.kills > 0 || limit.used_bytes > limit.bytes / 10 * 8).then(|| {
        let problem = format!(
            "The cgroup uses {} of its {} of memory, and {} process(es) have been killed \
             for want of it.",
            bytes(limit.used_bytes),
            bytes(limit.bytes),
            limit.kills
        );
        let doubled = format!("{}M", limit.bytes.div_ceil(1 << 19));
        Finding::new("memory_limit", High, problem)
            .run("Raise the container's limit:", format!("docker run --memory {doubled} ..."))
            .write("Or outside a container:", &doubled, limit.file.to_string_lossy())
    })
}

pub(super) fn swap(case: &Case<'_>) -> Option<Finding> {
    let memory = case.facts.memory.as_ref().filter(|memory| memory.swap_bytes > 0)?;
    let problem = format!(
        "Swap is on, with {} in use. A page that was swapped out stalls the thread that \
         touches it.",
        bytes(memory.swapped_bytes)
    );
    let finding =
        Finding::new("swap", if memory.swapped_bytes > 0 { Medium } else { Low }, problem);
    Some(
        finding
            .configure("Lock the topology's memory:", "lock_memory: true")
            .run("Or turn swap off:", "sudo swapoff -a"),
    )
}

pub(super) fn huge_pages(case: &Case<'_>) -> Option<Finding> {
    let mode = case.facts.huge_pages.as_deref()?;
    if mode == "never" {
        let problem = "Transparent huge pages are off, so large state misses the TLB more often.";
        let finding = Finding::new("huge_pages", Low, problem);
        return Some(finding.write("Allow them to programs that ask:", "madvise", HUGE_PAGE_MODE));
    }
    // The command's allocator asks for huge pages, so the modes for those that ask count too.
    let defrag =
        case.facts.huge_page_defrag.as_deref().filter(|mode| !["defer", "never"].contains(mode))?;
    let problem = format!(
        "With `defrag` at `{defrag}`, a page fault may wait while the kernel makes room for \
         a huge page."
    );
    let finding =
        Finding::new("huge_page_defrag", if defrag == "always" { Medium } else { Low }, problem);
    Some(
        finding
            .write("Have that done in the background:", "defer", DEFRAG)
            .configure("Or do without them:", "huge_pages: false"),
    )
}

pub(super) fn locked_memory(case: &Case<'_>) -> Option<Finding> {
    let limit = bytes(case.facts.limits.as_ref()?.locked_bytes?);
    let problem = format!("`lock_memory` would be refused, as RLIMIT_MEMLOCK is {limit}.");
    Some(Finding::new("memlock", Low, problem).advise(format!("To use it, {LOCK_CURE}.")))
}

pub(super) fn priority(case: &Case<'_>) -> Option<Finding> {
    if case.facts.limits.as_ref()?.realtime_priority == 0 {
        let problem = "`realtime_priority` would be refused, as RLIMIT_RTPRIO is 0.";
        return Some(
            Finding::new("rtprio", Low, problem).advise(format!("To use it, {PRIORITY_CURE}.")),
        );
    }
    let share = case.facts.realtime_share.filter(|&share| share < 1.0)?;
    let problem = format!(
        "With `realtime_priority`, the kernel may pause a thread that spins for {} of its time.",
        percent(1.0 - share)
    );
    Some(Finding::new("realtime_throttling", Low, problem).run(
        "Spin at ordinary priority on an isolated core. Or, once the cores are isolated, \
         lift the bound:",
        "sudo sysctl kernel.sched_rt_runtime_us=-1",
    ))
}

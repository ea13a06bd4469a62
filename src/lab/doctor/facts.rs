//! How a machine is set up, as its `sys` and `proc` say.

use std::collections::BTreeMap;
use std::path::Path;

use rustix::thread::CapabilitySet;
use serde::Serialize;

use super::cgroup::Cgroup;
use super::files::{Files, Gap, field, number};
use crate::runtime::system::layout::{Layout, parse_cores};
use crate::runtime::system::memory::HUGE_PAGE_MODE;
use crate::runtime::system::{chosen, is_whole_map};

pub(super) const CPU: &str = "/sys/devices/system/cpu";
pub(super) const CLOCK: &str = "/sys/devices/system/clocksource/clocksource0";
pub(super) const DEFRAG: &str = "/sys/kernel/mm/transparent_hugepage/defrag";

/// What is `None` or empty is not there, or could not be read.
#[derive(Serialize)]
pub(crate) struct Facts {
    pub(crate) kernel: Option<String>,
    pub(crate) processor: Option<String>,
    pub(crate) online: Vec<usize>,
    /// Those that this process runs on unless it asks for others.
    pub(crate) allowed: Vec<usize>,
    pub(crate) isolated: Vec<usize>,
    pub(crate) nohz_full: Vec<usize>,
    #[serde(flatten)]
    pub(crate) layout: Layout,
    /// Those of devices that have raised any.
    pub(crate) interrupts: Option<Vec<Interrupt>>,
    pub(crate) irqbalance: bool,
    /// By core.
    pub(crate) governors: BTreeMap<usize, String>,
    /// By core: of those that are enabled, the one that takes longest to leave.
    pub(crate) deepest_idle_states: BTreeMap<usize, IdleState>,
    pub(crate) clock_source: Option<String>,
    pub(crate) clock_sources: Vec<String>,
    pub(crate) is_virtual: Option<bool>,
    /// The share of the cores' working time, since boot, in which a hypervisor ran something else.
    pub(crate) stolen_share: Option<f64>,
    pub(crate) memory: Option<Memory>,
    pub(crate) huge_pages: Option<String>,
    pub(crate) huge_page_defrag: Option<String>,
    pub(crate) numa_balancing: bool,
    pub(crate) limits: Option<Limits>,
    /// The share of a core that real-time threads may take before the kernel pauses them.
    pub(crate) realtime_share: Option<f64>,
    pub(crate) cgroup: Cgroup,
}

#[derive(Serialize)]
pub(crate) struct Interrupt {
    pub(crate) number: u32,
    pub(crate) device: String,
    /// Since boot.
    pub(crate) count: u64,
    pub(crate) cores: Vec<usize>,
}

#[derive(Serialize)]
pub(crate) struct IdleState {
    pub(crate) name: String,
    pub(crate) exit_us: u64,
}

#[derive(Serialize)]
pub(crate) struct Memory {
    pub(crate) bytes: u64,
    pub(crate) swap_bytes: u64,
    pub(crate) swapped_bytes: u64,
}

/// The most that this process could raise its limits to, with its capabilities counted in.
#[derive(Serialize)]
pub(crate) struct Limits {
    /// `None` for no limit.
    pub(crate) locked_bytes: Option<u64>,
    pub(crate) realtime_priority: u64,
}

impl Facts {
    pub(super) fn read(root: &Path) -> (Self, Vec<Gap>) {
        let mut all = Files::under(root);
        let files = &mut all;
        let owned = |text: &str| Some(text.to_owned());
        let list = |files: &Files<'_>, path: &str| {
            files.text(path).and_then(|list| parse_cores(&list)).unwrap_or_default()
        };
        let online = files.need("cores", format!("{CPU}/online"), parse_cores).unwrap_or_default();
        let allowed = files.need("allowed cores", "/proc/self/status", |status| {
            parse_cores(field(status, "Cpus_allowed_list")?)
        });
        let mut allowed = allowed.unwrap_or_else(|| online.clone());
        // The mask also has the cores that could yet be plugged in.
        allowed.retain(|core| online.is_empty() || online.contains(core));
        let mut isolated = list(files, &format!("{CPU}/isolated"));
        isolated.extend(list(files, "/sys/fs/cgroup/cpuset.cpus.isolated"));
        isolated.sort_unstable();
        isolated.dedup();
        let layout = Layout::read(root);
        if layout.siblings.is_empty() {
            files.miss("sibling threads", format!("{CPU}/cpu*/topology does not exist"));
        }
        let processor = files.need("processor", "/proc/cpuinfo", owned).unwrap_or_default();
        let clock_sources =
            files.text(format!("{CLOCK}/available_clocksource")).unwrap_or_default();
        let facts = Self {
            kernel: files.text("/proc/sys/kernel/osrelease"),
            processor: field(&processor, "model name").map(Into::into),
            nohz_full: list(files, &format!("{CPU}/nohz_full")),
            interrupts: interrupts(files),
            irqbalance: (files.numbered("/proc", "").iter()).any(|process| {
                files.text(format!("{process}/comm")).as_deref() == Some("irqbalance")
            }),
            governors: (online.iter())
                .filter_map(|&core| {
                    let path = format!("{CPU}/cpu{core}/cpufreq/scaling_governor");
                    Some((core, files.need("frequency", path, owned)?))
                })
                .collect(),
            deepest_idle_states: (online.iter())
                .filter_map(|&core| Some((core, deepest_idle_state(files, core)?)))
                .collect(),
            clock_source: files.need("clock source", format!("{CLOCK}/current_clocksource"), owned),
            clock_sources: clock_sources.split_whitespace().map(Into::into).collect(),
            is_virtual: is_virtual(files, &processor),
            stolen_share: files.need("stolen time", "/proc/stat", stolen_share),
            memory: files.need("memory and swap", "/proc/meminfo", memory),
            huge_pages: files.need("huge pages", HUGE_PAGE_MODE, |modes| owned(chosen(modes)?)),
            huge_page_defrag: files.text(DEFRAG).and_then(|modes| owned(chosen(&modes)?)),
            numa_balancing: files
                .value("/proc/sys/kernel/numa_balancing")
                .is_some_and(|on: u8| on > 0),
            limits: limits(files),
            realtime_share: realtime_share(files),
            cgroup: Cgroup::read(files),
            online,
            allowed,
            isolated,
            layout,
        };
        (facts, all.gaps)
    }

    /// The cores that a topology has by default, and the isolated ones that it could name.
    pub(crate) fn reachable(&self) -> Vec<usize> {
        let in_cpuset =
            |core: &&usize| self.cgroup.cpuset.as_ref().is_none_or(|set| set.contains(core));
        let cores = self.allowed.iter().chain(self.isolated.iter().filter(in_cpuset));
        std::collections::BTreeSet::from_iter(cores.copied()).into_iter().collect()
    }
}

fn interrupts(files: &mut Files<'_>) -> Option<Vec<Interrupt>> {
    // A container is often given an empty one.
    let has_header = |table: &str| table.starts_with("CPU").then(|| table.to_owned());
    let table = files.need("interrupts", "/proc/interrupts", has_header)?;
    let columns = table.lines().next()?.split_whitespace().count();
    let interrupt = |line: &str| {
        let (number, rest) = line.split_once(':')?;
        let number: u32 = number.trim().parse().ok()?;
        let counts = rest.split_whitespace().take(columns).filter_map(|count| count.parse().ok());
        let count = Some(counts.fold(0, u64::saturating_add)).filter(|&count| count > 0)?;
        let folder = format!("/proc/irq/{number}");
        let effective = files.text(format!("{folder}/effective_affinity_list"));
        let cores = effective.and_then(|list| parse_cores(&list)).filter(|cores| !cores.is_empty());
        let cores = cores.or_else(|| {
            files.need("interrupts", format!("{folder}/smp_affinity_list"), parse_cores)
        })?;
        Some(Interrupt { number, device: rest.split_whitespace().last()?.into(), count, cores })
    };
    Some(table.lines().skip(1).filter_map(interrupt).collect())
}

fn deepest_idle_state(files: &mut Files<'_>, core: usize) -> Option<IdleState> {
    let folder = format!("{CPU}/cpu{core}/cpuidle");
    let states = files.numbered(&folder, "state");
    if states.is_empty() {
        files.miss("idle states", format!("{folder} does not exist"));
    }
    let enabled = states.iter().filter(|state| files.value(format!("{state}/disable")) != Some(1));
    let read = |state: &String| {
        let name = files.text(format!("{state}/name"))?;
        Some(IdleState { name, exit_us: files.value(format!("{state}/latency"))? })
    };
    enabled.filter_map(read).max_by_key(|state| state.exit_us)
}

fn is_virtual(files: &mut Files<'_>, processor: &str) -> Option<bool> {
    let flags = field(processor, "flags");
    let is_flagged = flags.map(|flags| flags.split_whitespace().any(|flag| flag == "hypervisor"));
    let answer = files.text("/sys/hypervisor/type").map(|_| true).or(is_flagged);
    if answer.is_none() {
        files.miss("virtualisation", "/proc/cpuinfo has no `flags`".into());
    }
    answer
}

fn stolen_share(stat: &str) -> Option<f64> {
    let ticks = field(stat, "cpu")?.split_whitespace().map(|ticks| ticks.parse::<u64>().ok());
    let ticks: Vec<f64> = ticks.map(|ticks| Some(ticks? as f64)).collect::<Option<_>>()?;
    let [user, nice, system, _idle, _waiting, irq, softirq, stolen] = *ticks.first_chunk()?;
    Some(stolen / (user + nice + system + irq + softirq + stolen).max(1.0))
}

fn memory(meminfo: &str) -> Option<Memory> {
    let bytes = |name| number(meminfo, name)?.checked_mul(1_024);
    let swap_bytes = bytes("SwapTotal")?;
    let swapped_bytes = swap_bytes.saturating_sub(bytes("SwapFree")?);
    Some(Memory { bytes: bytes("MemTotal")?, swap_bytes, swapped_bytes })
}

fn limits(files: &mut Files<'_>) -> Option<Limits> {
    let status = files.text("/proc/self/status").unwrap_or_default();
    let held = field(&status, "CapEff").and_then(|bits| u64::from_str_radix(bits, 16).ok());
    let they_count = files.text("/proc/self/uid_map").is_none_or(|map| is_whole_map(&map));
    let held = CapabilitySet::from_bits_retain(held.filter(|_| they_count).unwrap_or(0));
    files.need("memlock and rtprio limits", "/proc/self/limits", |limits| {
        let hard = |name, lifted_by| match field(limits, name)?.split_whitespace().nth(1)? {
            limit if limit == "unlimited" || held.contains(lifted_by) => Some(None),
            limit => limit.parse::<u64>().ok().map(Some),
        };
        let priority = hard("Max realtime priority", CapabilitySet::SYS_NICE)?;
        Some(Limits {
            locked_bytes: hard("Max locked memory", CapabilitySet::IPC_LOCK)?,
            realtime_priority: priority.map_or(99, |priority| priority.min(99)),
        })
    })
}

fn realtime_share(files: &Files<'_>) -> Option<f64> {
    let runtime: i64 = files.value("/proc/sys/kernel/sched_rt_runtime_us")?;
    let period: i64 = files.value("/proc/sys/kernel/sched_rt_period_us")?;
    Some(if runtime < 0 { 1.0 } else { runtime as f64 / period.max(1) as f64 })
}

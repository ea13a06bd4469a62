//! Rules on clocks, frequency and sleep, and on what was measured.

use super::Importance::{High, Low, Medium};
use super::{Case, Finding, named};
use crate::lab::doctor::Relation;
use crate::lab::doctor::facts::CLOCK;
use crate::metrics::words::{percent, seconds};
use crate::runtime::system::layout::list_cores;

pub(super) fn clock_source(case: &Case<'_>) -> Option<Finding> {
    const SLOW: [&str; 4] = ["hpet", "acpi_pm", "jiffies", "refined-jiffies"];

    let source = case.facts.clock_source.as_deref().filter(|source| SLOW.contains(source))?;
    let problem = format!(
        "The clock source is {source}, which is slow or coarse, and the engine reads it often."
    );
    let finding = Finding::new("clock_source", High, problem);
    let offers = |source: &&str| case.facts.clock_sources.iter().any(|offered| offered == source);
    Some(match ["tsc", "kvm-clock", "arch_sys_counter"].into_iter().find(offers) {
        Some(fast) => {
            finding.write("Choose a fast one:", fast, format!("{CLOCK}/current_clocksource"))
        }
        None => finding.run(
            "The kernel offers no fast one. See why it gave up the TSC:",
            "sudo dmesg | grep -i -e tsc -e clocksource",
        ),
    })
}

pub(super) fn hypervisor(case: &Case<'_>) -> Option<Finding> {
    let stolen = case.facts.stolen_share.filter(|&share| share >= 0.01);
    let (importance, problem) = match stolen {
        Some(share) => (
            High,
            format!(
                "The hypervisor has given {} of the cores' working time to others.",
                percent(share)
            ),
        ),
        None if case.facts.is_virtual? => (
            Low,
            "This is a virtual machine, whose host may pause any core, isolated or not.".to_owned(),
        ),
        None => return None,
    };
    Some(Finding::new("hypervisor", importance, problem).advise(
        "Use bare metal or dedicated cores. On a host of your own, pin each virtual core \
         with `virsh vcpupin`.",
    ))
}

pub(super) fn governor(case: &Case<'_>) -> Option<Finding> {
    let governors = &case.facts.governors;
    let slowed =
        case.cores_where(|core| governors.get(&core).is_some_and(|name| name != "performance"));
    let problem = format!(
        "The `{}` governor may slow {} down between bursts.",
        governors[slowed.first()?],
        named(&slowed)
    );
    let command = format!("sudo cpupower -c {} frequency-set -g performance", list_cores(&slowed));
    Some(Finding::new("governor", Medium, problem).run("Hold the frequency up:", command))
}

pub(super) fn idle_states(case: &Case<'_>) -> Option<Finding> {
    /// Longer than it takes to wake a thread.
    const DEEP_US: u64 = 20;

    let states = &case.facts.deepest_idle_states;
    let deep =
        case.cores_where(|core| states.get(&core).is_some_and(|state| state.exit_us >= DEEP_US));
    let state = deep.iter().map(|core| &states[core]).max_by_key(|state| state.exit_us)?;
    let problem = format!(
        "A thread that sleeps on {} may wait {} µs for the core to leave {}.",
        named(&deep),
        state.exit_us,
        state.name
    );
    let command = format!("sudo cpupower -c {} idle-set -D {DEEP_US}", list_cores(&deep));
    let finding =
        Finding::new("idle_states", Medium, problem).run("Turn the deep idle states off:", command);
    Some(finding.configure("Or never sleep:", "wait_strategy: spin"))
}

pub(super) fn jitter(case: &Case<'_>) -> Option<Finding> {
    let ours = || {
        case.measured.iter().flat_map(|all| &all.jitter).filter(|of| case.cores.contains(&of.core))
    };
    let busiest = ours().max_by(|a, b| a.lost_share.total_cmp(&b.lost_share))?;
    let worst = ours().max_by_key(|of| of.longest_ns)?;
    if busiest.lost_share >= 0.05 {
        let (core, lost) = (busiest.core, percent(busiest.lost_share));
        let problem =
            format!("Core {core} is shared: a thread that spun there lost {lost} of its time.");
        let list = format!("ps -eLo psr,pcpu,comm --sort -pcpu | awk '$1 == {core}' | head");
        let finding = Finding::new("busy_core", High, problem)
            .run("See what else runs there, and move it:", list)
            .configure("Or outrank it, if the process has another core:", "realtime_priority: 10");
        return Some(finding.run("Or share the core well:", "--profile shared-machine"));
    }
    (worst.longest_ns >= 100_000).then(|| {
        let (core, stall) = (worst.core, seconds(worst.longest_ns as f64 / 1e9));
        let problem = format!("Core {core} stalled for up to {stall}, and so would a tuple.");
        Finding::new("jitter", Medium, problem)
            .advise("Isolate it and move its interrupts. What then remains is firmware or a host.")
            .run("To see the causes:", format!("sudo rtla osnoise top -c {core} -d 10s"))
    })
}

pub(super) fn distant_cores(case: &Case<'_>) -> Option<Finding> {
    let hops = case.measured?.core_to_core.iter().filter(|hop| hop.relation == Relation::SameNode);
    let nearest = hops.clone().min_by(|a, b| a.one_way_ns.total_cmp(&b.one_way_ns))?;
    let farthest = hops.max_by(|a, b| a.one_way_ns.total_cmp(&b.one_way_ns))?;
    (farthest.one_way_ns > 2.0 * nearest.one_way_ns).then(|| {
        let [near, far] = [nearest, farthest].map(|hop| {
            format!(
                "{} between cores {} and {}",
                seconds(hop.one_way_ns / 1e9),
                hop.cores[0],
                hop.cores[1]
            )
        });
        Finding::new(
            "distant_cores",
            Low,
            format!("Within a node, a write takes {near}, but {far}."),
        )
        .configure(
            "Put the components that exchange most on near cores:",
            format!("cores: {:?}", nearest.cores),
        )
    })
}

//! Rules on what else runs on the topologies' cores, and on where those cores are.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Importance::{High, Low, Medium};
use super::{Case, Finding, named};
use crate::runtime::system::layout::list_cores;

const AT_BOOT: &str = "Add this to the kernel's command line (GRUB_CMDLINE_LINUX), and reboot:";

pub(super) fn single_core(case: &Case<'_>) -> Option<Finding> {
    (case.facts.reachable().len() == 1).then(|| {
        Finding::new("single_core", High, "This process has one core, which all its threads share.")
            .run("Give it two or more. Until then, let no thread spin:", "--profile shared-machine")
    })
}

pub(super) fn isolation(case: &Case<'_>) -> Option<Finding> {
    let (open, (ours, others)) =
        (case.cores_where(|core| !case.facts.isolated.contains(&core)), case.division());
    if open.is_empty() || others.is_empty() {
        return None;
    }
    let problem = format!("The scheduler may put any other work on {}.", named(&open));
    let (ours, others) = (list_cores(&ours), list_cores(&others));
    let isolate =
        format!("isolcpus=managed_irq,domain,{ours} nohz_full={ours} irqaffinity={others}");
    let finding = Finding::new("isolation", Medium, problem).run(AT_BOOT, isolate);
    Some(
        finding
            .configure("Then name the cores in the topology:", format!("cores: {:?}", case.cores)),
    )
}

pub(super) fn unnamed_isolation(case: &Case<'_>) -> Option<Finding> {
    let unused = case.cores_where(|core| {
        case.facts.isolated.contains(&core) && !case.facts.allowed.contains(&core)
    });
    (!unused.is_empty()).then(|| {
        let problem =
            format!("A topology does not use isolated {} unless told to.", named(&unused));
        Finding::new("unnamed_isolation", Low, problem)
            .configure("Name the cores in the topology:", format!("cores: {:?}", case.cores))
    })
}

pub(super) fn ticks(case: &Case<'_>) -> Option<Finding> {
    let facts = case.facts;
    let ticking =
        case.cores_where(|core| facts.isolated.contains(&core) && !facts.nohz_full.contains(&core));
    (!ticking.is_empty()).then(|| {
        let problem =
            format!("The scheduler's tick still interrupts isolated {}.", named(&ticking));
        Finding::new("ticks", Low, problem)
            .run(AT_BOOT, format!("nohz_full={}", list_cores(&facts.isolated)))
    })
}

pub(super) fn interrupts(case: &Case<'_>) -> Option<Finding> {
    /// One that has been raised less often than this since boot is not worth moving.
    const RARE: u64 = 1_000;

    let (ours, others) = case.division();
    let all = case.facts.interrupts.iter().flatten();
    let mut near = Vec::from_iter(all.filter(|interrupt| {
        interrupt.count >= RARE && interrupt.cores.iter().any(|core| ours.contains(core))
    }));
    near.sort_by_key(|interrupt| Reverse(interrupt.count));
    let busiest = &near.first().filter(|_| !others.is_empty())?.device;
    let problem = format!(
        "{} device interrupt(s) go to {}. The busiest is {busiest}.",
        near.len(),
        named(&ours)
    );
    let numbers =
        Vec::from_iter(near.iter().map(|interrupt| interrupt.number.to_string())).join(" ");
    let others = list_cores(&others);
    let steer = format!(
        "for n in {numbers}; do echo {others} | sudo tee /proc/irq/$n/smp_affinity_list; done"
    );
    Some(Finding::new("interrupts", Medium, problem).run("Move them:", steer).advise(
        "One that refuses is managed by the kernel, and heeds only `isolcpus=managed_irq` at boot.",
    ))
}

/// It keeps off isolated and `nohz_full` cores by itself.
pub(super) fn irqbalance(case: &Case<'_>) -> Option<Finding> {
    let facts = case.facts;
    let open = case
        .cores_where(|core| !facts.isolated.contains(&core) && !facts.nohz_full.contains(&core));
    let (ours, others) = case.division();
    (facts.irqbalance && !open.is_empty() && !others.is_empty()).then(|| {
        let problem = format!("irqbalance may move interrupts onto {} at any time.", named(&open));
        Finding::new("irqbalance", Medium, problem).run(
            "Add this to /etc/default/irqbalance or /etc/sysconfig/irqbalance, and restart it:",
            format!("IRQBALANCE_BANNED_CPULIST={}", list_cores(&ours)),
        )
    })
}

pub(super) fn siblings(case: &Case<'_>) -> Option<Finding> {
    let facts = case.facts;
    let may_be_busy = |core: usize| case.cores.contains(&core) || !facts.isolated.contains(&core);
    let shared = case.cores_where(|core| facts.layout.siblings_of(core).any(may_be_busy));
    (!shared.is_empty()).then(|| {
        let problem =
            format!("Work on a sibling thread takes units and caches from {}.", named(&shared));
        Finding::new("siblings", Low, problem)
            .configure("Keep the topology's own executors apart:", "avoid_siblings: true")
            .write(
                "To keep all else off too, isolate the siblings, or turn them off:",
                "off",
                "/sys/devices/system/cpu/smt/control",
            )
    })
}

pub(super) fn numa(case: &Case<'_>) -> Option<Finding> {
    let layout = &case.facts.layout;
    let nodes_of = |cores: &[usize]| {
        BTreeSet::from_iter(cores.iter().filter_map(|&core| layout.node_of(core)))
    };
    let (ours, all) = (nodes_of(case.cores), nodes_of(&case.facts.reachable()));
    let node = ours.last().filter(|_| all.len() > 1)?;
    let (importance, problem) = match ours.len() {
        1 => (
            Low,
            format!(
                "The machine has {} NUMA nodes, so a topology's memory may be on a far one.",
                all.len()
            ),
        ),
        nodes => (
            Medium,
            format!("Tuples would cross between {nodes} NUMA nodes on {}.", named(case.cores)),
        ),
    };
    Some(
        Finding::new("numa", importance, problem)
            .configure("Keep each topology on one:", format!("numa_node: {node}")),
    )
}

pub(super) fn numa_balancing(case: &Case<'_>) -> Option<Finding> {
    (case.facts.numa_balancing && case.facts.layout.nodes.len() > 1).then(|| {
        let problem = "NUMA balancing unmaps pages to see who uses them, and each then faults.";
        Finding::new("numa_balancing", Medium, problem)
            .run("Turn it off:", "sudo sysctl kernel.numa_balancing=0")
    })
}

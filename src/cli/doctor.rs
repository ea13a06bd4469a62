//! `eyewall doctor`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use clap::ValueHint;

use super::{Exit, Stop, harmless, print, print_json, say, tables};
use crate::lab::doctor::{
    Diagnosis, Facts, Finding, Hop, Importance, Jitter, Patient, Relation, STALL, bytes,
};
use crate::lab::kit::Spread;
use crate::manifest::parse_duration;
use crate::metrics::words::{amount, percent, seconds};
use crate::runtime::system::layout::{list_cores, parse_cores};

/// The text has only the worst of more cores than this. The JSON has them all.
const CORES_SHOWN: usize = 16;

#[derive(clap::Args)]
#[command(
    after_help = "It changes nothing. Run it where the topology will run, and as the same user."
)]
pub(super) struct Options {
    /// Measure and advise for these cores, such as 2-5,8. By default it picks a few for the advice
    #[arg(long, value_name = "LIST", value_parser = cores)]
    cores: Option<Cores>,
    /// Measure for about this long, or with 0 not at all
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = duration)]
    duration: Duration,
    /// Read the `sys` and `proc` in this folder, such as another machine's, and measure nothing
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "duration")]
    root: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone)]
struct Cores(Vec<usize>);

fn cores(text: &str) -> anyhow::Result<Cores> {
    let cores = parse_cores(text).filter(|cores| !cores.is_empty());
    cores.map(Cores).context("write the system's numbers of the cores, as in 2-5,8")
}

fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = parse_duration(text)?;
    ensure!(duration <= Duration::from_secs(3_600), "it must be at most 1h");
    Ok(duration)
}

pub(super) fn run(options: &Options) -> Result<Exit, Stop> {
    let root = options.root.as_deref().unwrap_or("/".as_ref());
    let mut patient = Patient::read(root, options.cores.clone().map(|cores| cores.0))
        .map_err(|error| Stop::error(Exit::BadCall, error))?;
    let measured = (options.root.is_none() && !options.duration.is_zero()).then(|| {
        say(&format!("Measuring the cores, for up to {:?}", options.duration));
        patient.measure(options.duration)
    });
    let diagnosis = patient.diagnose(measured);
    if options.json { print_json(&diagnosis) } else { print(&harmless(&text(&diagnosis))) }
}

fn text(Diagnosis { cores, findings, machine, measured, unknown }: &Diagnosis) -> String {
    let facts = summary(machine).into_iter().map(|(name, fact)| [format!("  {name}"), fact]);
    let mut sections = vec![tables::render(["MACHINE", ""], facts, 0..0)];
    if let Some(measured) = measured {
        sections.extend((!measured.jitter.is_empty()).then(|| jitter(&measured.jitter)));
        sections.extend((!measured.core_to_core.is_empty()).then(|| hops(&measured.core_to_core)));
    }
    if !unknown.is_empty() {
        let gaps = unknown.iter().map(|gap| [format!("  {}", gap.what), gap.why.clone()]);
        sections.push(tables::render(["UNKNOWN", ""], gaps, 0..0));
    }
    let scope =
        format!("for low latency on core(s) {} (`--cores` names others)", tables::cores(cores));
    sections.push(match (findings.len(), unknown.len()) {
        (0, 0) => format!("Nothing to change {scope}.\n"),
        (0, _) => format!("Nothing to change {scope}, as far as is known.\n"),
        _ => format!("TO CHANGE {scope}, most important first\n"),
    });
    sections.extend((1..).zip(findings).map(|(number, one)| finding(number, one)));
    sections.join("\n")
}

fn finding(number: usize, Finding { importance, problem, fix, .. }: &Finding) -> String {
    let importance = match importance {
        Importance::High => "high",
        Importance::Medium => "medium",
        Importance::Low => "low",
    };
    let mut text = format!("{number:>2}. [{importance}] {problem}\n");
    for step in fix {
        text += &format!("    {}\n", step.text);
        text.extend(step.command.iter().map(|command| format!("        {command}\n")));
    }
    text
}

/// As in `performance on 0-3; powersave on 4-7`.
fn by_core(values: impl Iterator<Item = (usize, String)>) -> Option<String> {
    let mut cores = BTreeMap::<_, Vec<_>>::new();
    values.for_each(|(core, value)| cores.entry(value).or_default().push(core));
    let groups = cores.iter().map(|(value, cores)| format!("{value} on {}", list_cores(cores)));
    (!cores.is_empty()).then(|| Vec::from_iter(groups).join("; "))
}

/// A line for each thing that is known.
fn summary(facts: &Facts) -> Vec<(&'static str, String)> {
    let Facts { layout, cgroup, online, .. } = facts;
    let listed = |cores: &[usize]| if cores.is_empty() { "none".into() } else { list_cores(cores) };
    let if_online = |text: String| (!online.is_empty()).then_some(text);
    let hypervisor = facts.is_virtual.map(|is_virtual| match (is_virtual, facts.stolen_share) {
        (true, Some(stolen)) => format!("yes; {:.1}% of the working time stolen", stolen * 100.0),
        (true, None) => "yes".into(),
        (false, _) => "no".into(),
    });
    let siblings = layout.siblings.values().map(Vec::len).max().map(|threads| {
        format!("{threads} on each of {} physical core(s)", layout.without_siblings(online).len())
    });
    let nodes = layout
        .nodes
        .iter()
        .flat_map(|(node, cores)| cores.iter().map(move |&core| (core, format!("node {node}"))));
    let idle = facts
        .deepest_idle_states
        .iter()
        .map(|(&core, state)| (core, format!("{} ({} µs)", state.name, state.exit_us)));
    let interrupts = facts.interrupts.as_ref().map(|all| {
        format!(
            "{} in use; irqbalance is {}",
            all.len(),
            if facts.irqbalance { "running" } else { "not seen" }
        )
    });
    let memory = facts.memory.as_ref().map(|memory| match memory.swap_bytes {
        0 => format!("{}; no swap", bytes(memory.bytes)),
        swap => format!("{}; {} of swap", bytes(memory.bytes), bytes(swap)),
    });
    let container = cgroup.version.map(|version| {
        let quota = cgroup.quota.as_ref().map_or("no CPU quota".into(), |quota| {
            format!(
                "a quota of {:.2} cores, throttled in {} of {} periods",
                quota.cores, quota.throttled_periods, quota.periods
            )
        });
        let cpuset = cgroup
            .cpuset
            .as_deref()
            .map_or("no cpuset".into(), |cores| format!("cpuset {}", listed(cores)));
        let memory = cgroup
            .memory
            .as_ref()
            .map_or("no memory limit".into(), |limit| format!("{} of memory", bytes(limit.bytes)));
        format!("v{version}; {quota}; {cpuset}; {memory}")
    });
    let limits = facts.limits.as_ref().map(|limits| {
        let locked = limits.locked_bytes.map_or("unlimited".into(), bytes);
        format!("locked memory {locked}; real-time priority up to {}", limits.realtime_priority)
    });
    let lines = [
        ("processor", facts.processor.clone()),
        ("kernel", facts.kernel.clone()),
        ("virtual", hypervisor),
        (
            "cores",
            if_online(format!("{} online; {} allowed", listed(online), listed(&facts.allowed))),
        ),
        (
            "isolated",
            if_online(format!(
                "{}; nohz_full {}",
                listed(&facts.isolated),
                listed(&facts.nohz_full)
            )),
        ),
        ("threads", siblings),
        ("NUMA", by_core(nodes)),
        ("governor", by_core(facts.governors.clone().into_iter())),
        ("deepest idle", by_core(idle)),
        ("interrupts", interrupts),
        ("clock source", facts.clock_source.clone()),
        ("memory", memory),
        ("huge pages", facts.huge_pages.clone()),
        ("cgroup", container),
        ("limits", limits),
    ];
    lines.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
}

fn jitter(all: &[Jitter]) -> String {
    let mut shown = Vec::from_iter(all);
    shown.sort_by_key(|of| std::cmp::Reverse(of.longest_ns));
    shown.truncate(CORES_SHOWN);
    shown.sort_by_key(|of| of.core);
    let row = |of: &&Jitter| {
        let lost = if of.lost_share < 0.1 {
            format!("{:.2}%", of.lost_share * 100.0)
        } else {
            percent(of.lost_share)
        };
        [
            format!("  core {}", of.core),
            amount(of.stalls_per_second),
            seconds(of.longest_ns as f64 / 1e9),
            lost,
        ]
    };
    let stalls = format!("STALLS/S OVER {} µs", STALL.as_micros());
    let table =
        tables::render(["JITTER", &stalls, "LONGEST", "TIME LOST"], shown.iter().map(row), 1..4);
    match all.len() - shown.len() {
        0 => table,
        rest => format!("{table}  and {rest} quieter core(s), which `--json` has\n"),
    }
}

fn hops(all: &[Hop]) -> String {
    let kinds = [
        (Relation::Siblings, "sibling threads"),
        (Relation::SameNode, "within a node"),
        (Relation::OtherNode, "between nodes"),
    ];
    let row = |(relation, name): (Relation, &str)| {
        let times = Vec::from_iter(
            all.iter().filter(|hop| hop.relation == relation).map(|hop| hop.one_way_ns),
        );
        let (pairs, Spread { min, median, max }) = (times.len(), Spread::of(times));
        let [min, median, max] = [min, median, max].map(|nanos| seconds(nanos / 1e9));
        (pairs > 0).then(|| [format!("  {name}"), pairs.to_string(), min, median, max])
    };
    let header = ["CORE TO CORE, ONE WAY", "PAIRS", "NEAREST", "MEDIAN", "FARTHEST"];
    tables::render(header, kinds.into_iter().filter_map(row), 1..5)
}

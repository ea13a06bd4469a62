//! What to change. Each rule looks at one thing, and has at most one finding.

mod cores;
mod limits;
mod timing;

use serde::Serialize;

use super::facts::Facts;
use super::measure::Measurements;
use crate::runtime::system::layout::list_cores;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Importance {
    /// It costs milliseconds, or slows everything.
    High,
    /// It costs tens or hundreds of microseconds.
    Medium,
    /// It costs little, or matters only to one setting.
    Low,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    /// A name for scripts, which does not change.
    pub(crate) id: &'static str,
    pub(crate) importance: Importance,
    pub(crate) problem: String,
    pub(crate) fix: Vec<Step>,
}

#[derive(Serialize)]
pub(crate) struct Step {
    pub(crate) text: String,
    /// A command or a setting, exactly as it is typed.
    pub(crate) command: Option<String>,
}

impl Finding {
    fn new(id: &'static str, importance: Importance, problem: impl Into<String>) -> Self {
        Self { id, importance, problem: problem.into(), fix: Vec::new() }
    }

    fn advise(mut self, text: impl Into<String>) -> Self {
        self.fix.push(Step { text: text.into(), command: None });
        self
    }

    fn run(mut self, text: &str, command: impl Into<String>) -> Self {
        self.fix.push(Step { text: text.into(), command: Some(command.into()) });
        self
    }

    /// Adds a step that writes `value` to a file of the kernel's.
    fn write(self, text: &str, value: &str, file: impl AsRef<str>) -> Self {
        let file = file.as_ref();
        // A cgroup's name may hold anything, and systemd's have backslashes.
        let is_plain =
            file.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter));
        let file =
            if is_plain { file.to_owned() } else { format!("'{}'", file.replace('\'', r"'\''")) };
        self.run(text, format!("echo {value} | sudo tee {file}"))
    }

    fn configure(self, text: &str, setting: impl AsRef<str>) -> Self {
        self.run(text, format!("config: {{{}}}", setting.as_ref()))
    }
}

/// What the rules look at.
struct Case<'c> {
    facts: &'c Facts,
    /// The cores that topologies are to have.
    cores: &'c [usize],
    measured: Option<&'c Measurements>,
}

impl Case<'_> {
    fn cores_where(&self, holds: impl Fn(usize) -> bool) -> Vec<usize> {
        self.cores.iter().copied().filter(|&core| holds(core)).collect()
    }

    /// The physical cores that are the topologies', and those left for the system.
    fn division(&self) -> (Vec<usize>, Vec<usize>) {
        let is_ours = |core: usize| self.cores.contains(&core);
        let layout = &self.facts.layout;
        self.facts
            .online
            .iter()
            .partition(|&&core| is_ours(core) || layout.siblings_of(core).any(is_ours))
    }
}

/// As in `core 3` or `cores 2-5`.
fn named(cores: &[usize]) -> String {
    format!("core{} {}", if cores.len() == 1 { "" } else { "s" }, list_cores(cores))
}

/// Among findings of one importance, this is the order.
const RULES: &[fn(&Case<'_>) -> Option<Finding>] = &[
    limits::quota,
    limits::memory_limit,
    timing::clock_source,
    cores::single_core,
    timing::hypervisor,
    timing::jitter,
    timing::governor,
    cores::isolation,
    timing::idle_states,
    cores::interrupts,
    cores::irqbalance,
    limits::swap,
    cores::numa,
    cores::numa_balancing,
    cores::siblings,
    cores::unnamed_isolation,
    cores::ticks,
    timing::distant_cores,
    limits::huge_pages,
    limits::locked_memory,
    limits::priority,
];

pub(super) fn advise(
    facts: &Facts,
    cores: &[usize],
    measured: Option<&Measurements>,
) -> Vec<Finding> {
    let case = Case { facts, cores, measured };
    let mut findings = Vec::from_iter(RULES.iter().filter_map(|rule| rule(&case)));
    findings.sort_by_key(|finding| finding.importance);
    findings
}

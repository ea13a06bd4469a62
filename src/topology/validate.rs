//! Finds every fault of a topology.

use std::sync::Arc;
use std::time::Duration;

use super::declarer::Spec;
use super::graph::Graph;
use super::{Body, Edge, Fault, Invalid, Settings, Topology};
use crate::component::Declaration;
use crate::tuple::{DEFAULT_STREAM, Origin, Schema};

const MOST_TASKS: usize = 10_000;
const MOST_RINGS: usize = 250_000;

/// One component of a valid topology.
#[derive(Default)]
pub(super) struct Resolved {
    /// What the component declared, once it had seen its inputs.
    pub(super) declaration: Declaration,
    /// Each with whether it is direct.
    pub(super) outputs: Vec<(Arc<Schema>, bool)>,
    pub(super) inputs: Vec<Edge>,
    /// Whether it could not be fitted to its inputs, so that its streams are not known.
    pub(super) is_unfit: bool,
}

pub(super) struct Checker<'t> {
    pub(super) topology: &'t Topology,
    pub(super) resolved: Vec<Resolved>,
    pub(super) faults: Vec<Fault>,
}

pub(super) fn check(topology: &Topology) -> Result<Vec<Resolved>, Invalid> {
    let Checker { resolved, faults, .. } = Checker::run(topology);
    if faults.is_empty() {
        Ok(resolved)
    } else {
        Err(Invalid { topology: topology.name.clone(), faults })
    }
}

/// The items that equal an earlier one.
pub(super) fn repeated<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.filter_map(|item| seen.replace(item)).collect()
}

impl<'t> Checker<'t> {
    pub(super) fn run(topology: &'t Topology) -> Self {
        let specs = &topology.components;
        let resolved = specs.iter().map(|_| Resolved::default()).collect();
        let mut checker = Self { topology, resolved, faults: Vec::new() };
        checker.check_topology();
        specs.iter().for_each(|spec| checker.check_component(spec));
        checker.resolve_all();
        // Upstream came first above. Users expect the order in which they wrote them.
        checker.faults.sort_by_cached_key(|fault| {
            specs.iter().position(|spec| Some(&spec.id) == fault.component.as_ref())
        });
        checker.check_cycles();
        checker.check_size();
        checker
    }

    pub(super) fn fault(&mut self, spec: Option<&Spec>, message: impl Into<String>) {
        let fault = Fault { component: spec.map(|spec| spec.id.clone()), message: message.into() };
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    fn topology_settings(&self) -> Settings {
        Settings::from_changes(self.topology.changes.iter())
    }

    fn check_topology(&mut self) {
        let components = &self.topology.components;
        match components.iter().filter(|spec| spec.body.is_source()).count() {
            0 => self.fault(None, "there is no spout"),
            spouts if spouts > Origin::SPOUTS => {
                self.fault(None, format!("there are more than {} spouts", Origin::SPOUTS))
            }
            _ => {}
        }
        for id in repeated(components.iter().map(|spec| &spec.id)) {
            self.fault(
                components.iter().find(|spec| spec.id == *id),
                "more than one component has this id",
            );
        }
        self.topology.machine.problems().for_each(|problem| self.fault(None, problem));
        if self.topology.epochs.period() < Duration::from_millis(1) {
            self.fault(None, "`epoch_every` must be at least 1 ms");
        }
        self.topology_settings().problems().for_each(|problem| self.fault(None, problem));
    }

    fn check_component(&mut self, spec: &Spec) {
        let placement = &spec.placement;
        let is_host = matches!(spec.body, Body::Inlet | Body::Outlet);
        let rules = [
            (
                spec.id.is_empty() || spec.id.starts_with("__"),
                "an id cannot be empty or start with `__`",
            ),
            (
                spec.executors == 0 || spec.task_count() == 0,
                "`parallelism` and `tasks` must be at least 1",
            ),
            (
                is_host && spec.task_count() > 1,
                "an inlet or outlet has one task; add another for another thread",
            ),
            (
                !spec.body.is_source() && spec.subscriptions().is_empty(),
                "it subscribes to no stream",
            ),
            (
                self.topology.epochs.folder.is_some() && spec.forgets_state(),
                "with a state folder, it must keep its state in handles or say that it is `stateless`",
            ),
            (placement.cores.as_ref().is_some_and(Vec::is_empty), "`on_cores` names no core"),
            (
                matches!(spec.body, Body::Inlet)
                    && spec
                        .declaration
                        .streams
                        .iter()
                        .map(|stream| &stream.name)
                        .ne([DEFAULT_STREAM]),
                "an inlet has just the default stream; declare its fields with `outputs`",
            ),
        ];
        let inherited: Vec<_> = self.topology_settings().problems().collect();
        let own = self
            .topology
            .settings_of(spec)
            .problems()
            .filter(|problem| !inherited.contains(problem));
        let broken = rules.into_iter().filter_map(|(broken, rule)| broken.then_some(rule));
        broken
            .chain(own)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|rule| self.fault(Some(spec), rule));
        if let Some(option) = spec.stray_option {
            self.fault(
                Some(spec),
                format!("`{option}` must follow the subscription that it is for"),
            );
        }
        for (component, stream) in
            repeated(spec.subscriptions.iter().map(|s| (&s.from.component, &s.from.stream)))
        {
            self.fault(
                Some(spec),
                format!("it subscribes twice to stream `{stream}` of `{component}`"),
            );
        }
    }

    fn graph(&self, with_feedback: bool) -> Graph {
        let edges = self.resolved.iter().enumerate().flat_map(|(to, component)| {
            let inputs = component
                .inputs
                .iter()
                .filter(move |edge| with_feedback || edge.feedback.is_none());
            inputs.map(move |edge| (edge.source, to))
        });
        Graph::new(self.resolved.len(), edges)
    }

    fn check_cycles(&mut self) {
        let components = &self.topology.components;
        let in_words = |path: &[usize]| {
            path.iter().map(|&at| components[at].id.as_str()).collect::<Vec<_>>().join(" -> ")
        };
        let forward = self.graph(false);
        let mut reported = Vec::new();
        for (index, spec) in components.iter().enumerate() {
            if let Some(path) = forward.path(index, index).filter(|_| !reported.contains(&index)) {
                let path_text = in_words(&path);
                self.fault(Some(spec), format!("it is in the cycle {path_text}; mark the edge that closes it with `feedback`"));
                reported.extend(path);
            }
        }
        let whole = self.graph(true);
        for (index, spec) in components.iter().enumerate() {
            for position in 0..self.resolved[index].inputs.len() {
                let edge = &mut self.resolved[index].inputs[position];
                let Some(loop_name) = &mut edge.feedback else { continue };
                let source = edge.source;
                match if source == index { Some(vec![index]) } else { whole.path(index, source) } {
                    Some(path) => *loop_name = format!("{} -> {}", in_words(&path), spec.id).into(),
                    None => self.fault(
                        Some(spec),
                        format!(
                            "its feedback edge from `{}` closes no loop",
                            components[source].id
                        ),
                    ),
                }
            }
        }
        self.check_time_in_loops(&whole);
    }

    /// A loop can bring a tuple back at any time, so no watermark can pass through one.
    fn check_time_in_loops(&mut self, whole: &Graph) {
        let components = &self.topology.components;
        for head in 0..components.len() {
            if !self.resolved[head].inputs.iter().any(|edge| edge.feedback.is_some()) {
                continue;
            }
            for (index, reached) in whole.search(head).iter().enumerate() {
                if reached.is_some() && self.resolved[index].declaration.follows_watermarks {
                    let id = &components[head].id;
                    let message = format!(
                        "it runs on event time, so it cannot be in or after the loop of `{id}`"
                    );
                    self.fault(Some(&components[index]), message);
                }
            }
        }
    }

    fn check_size(&mut self) {
        let tasks_of =
            |index: usize| self.topology.components[index].task_count().min(MOST_TASKS + 1);
        let all = 0..self.resolved.len();
        if all.clone().map(tasks_of).sum::<usize>() > MOST_TASKS {
            return self.fault(None, format!("there are more than {MOST_TASKS} tasks"));
        }
        let rings_into = |to: usize| {
            tasks_of(to)
                * self.resolved[to].inputs.iter().map(|edge| tasks_of(edge.source)).sum::<usize>()
        };
        if all.map(rings_into).sum::<usize>() > MOST_RINGS {
            self.fault(None, format!("its pairs of tasks would need more than {MOST_RINGS} rings"));
        }
    }
}

//! Finds every fault of a topology, and resolves its names to positions on the way.

use std::fmt;
use std::sync::Arc;

use super::declarer::{Spec, Subscription};
use super::graph::Graph;
use super::{Body, Edge, Settings, Topology};
use crate::grouping::{Grouping, WhenFull};
use crate::tuple::{DEAD_LETTERS, Origin, Schema, suggestion};

const MOST_TASKS: usize = 10_000;
const MOST_RINGS: usize = 250_000;

/// One thing that is wrong with a topology.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The component at fault, unless it is the topology as a whole.
    pub component: Option<String>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.component {
            Some(component) => write!(f, "`{component}`: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// Every fault of a topology that cannot run.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invalid {
    /// The topology's name.
    pub topology: String,
    /// At least one.
    pub faults: Vec<Fault>,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.faults.len() == 1 { "" } else { "s" };
        write!(f, "topology `{}` has {} fault{plural}:", self.topology, self.faults.len())?;
        self.faults.iter().try_for_each(|fault| write!(f, "\n  {fault}"))
    }
}

impl fmt::Debug for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Invalid {}

/// One component of a valid topology.
pub(super) struct Resolved {
    pub(super) settings: Settings,
    /// Each with whether it is direct.
    pub(super) outputs: Vec<(Arc<Schema>, bool)>,
    pub(super) inputs: Vec<Edge>,
}

struct Checker<'t> {
    topology: &'t Topology,
    resolved: Vec<Resolved>,
    faults: Vec<Fault>,
}

pub(super) fn check(topology: &Topology) -> Result<Vec<Resolved>, Invalid> {
    let resolve = |spec: &Spec| Resolved {
        settings: Settings::from_changes(topology.changes.iter().chain(&spec.changes)),
        outputs: (spec.streams().into_iter())
            .map(|stream| {
                (Arc::new(Schema::new(&spec.id, &stream.name, stream.fields)), stream.direct)
            })
            .collect(),
        inputs: Vec::new(),
    };
    let resolved = topology.components.iter().map(resolve).collect();
    let mut checker = Checker { topology, resolved, faults: Vec::new() };
    checker.check_topology();
    for (index, spec) in topology.components.iter().enumerate() {
        checker.check_component(index, spec);
        checker.check_streams(spec);
        let inputs = spec
            .subscriptions
            .iter()
            .filter_map(|subscription| checker.resolve(spec, subscription));
        checker.resolved[index].inputs = inputs.collect();
    }
    checker.check_cycles();
    checker.check_size();
    let Checker { resolved, faults, .. } = checker;
    if faults.is_empty() {
        Ok(resolved)
    } else {
        Err(Invalid { topology: topology.name.clone(), faults })
    }
}

/// The items that equal an earlier one.
fn repeated<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.filter_map(|item| seen.replace(item)).collect()
}

impl Checker<'_> {
    fn fault(&mut self, spec: Option<&Spec>, message: impl Into<String>) {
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
        if self.topology.machine.cores.as_ref().is_some_and(Vec::is_empty) {
            self.fault(None, "`cores` names no core");
        }
        self.topology_settings().problems().for_each(|problem| self.fault(None, problem));
    }

    fn check_component(&mut self, index: usize, spec: &Spec) {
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
            (!spec.body.is_source() && spec.subscriptions.is_empty(), "it subscribes to no stream"),
            (placement.cores.as_ref().is_some_and(Vec::is_empty), "`on_cores` names no core"),
            (
                matches!(spec.body, Body::Inlet)
                    && spec
                        .streams()
                        .iter()
                        .map(|stream| &stream.name)
                        .ne(["default", DEAD_LETTERS]),
                "an inlet has just the default stream; declare its fields with `outputs`",
            ),
        ];
        let inherited: Vec<_> = self.topology_settings().problems().collect();
        let own =
            self.resolved[index].settings.problems().filter(|problem| !inherited.contains(problem));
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

    fn check_streams(&mut self, spec: &Spec) {
        for stream in &spec.declaration.streams {
            let name = &stream.name;
            if name.is_empty() || name.starts_with("__") || name == DEAD_LETTERS {
                self.fault(Some(spec), format!("the stream name `{name}` is reserved"));
            }
            for field in repeated(stream.fields.iter().map(|field| &field.name)) {
                self.fault(
                    Some(spec),
                    format!("stream `{name}` has more than one field `{field}`"),
                );
            }
        }
    }

    fn resolve(&mut self, spec: &Spec, subscription: &Subscription) -> Option<Edge> {
        let (source, stream) = self.find_stream(spec, subscription)?;
        let (schema, direct) = self.resolved[source].outputs[stream].clone();
        let grouping = subscription.grouping.clone();
        match (direct, matches!(grouping, Grouping::Direct)) {
            (true, false) => self.fault(
                Some(spec),
                format!("{schema} is direct, so subscribe with `direct`, not `{grouping:?}`"),
            ),
            (false, true) => self.fault(
                Some(spec),
                format!("{schema} is not direct; declare it with `direct_stream`"),
            ),
            _ => {}
        }
        if grouping.key().is_some_and(<[_]>::is_empty) {
            self.fault(Some(spec), format!("the grouping of {schema} names no field"));
        }
        self.check_reads(spec, &schema);
        let conflate_by = match &subscription.when_full {
            WhenFull::Conflate(key) => self.positions(spec, &schema, key),
            _ => Vec::new(),
        };
        Some(Edge {
            source,
            stream,
            key: self.positions(spec, &schema, grouping.key().unwrap_or_default()),
            grouping,
            when_full: subscription.when_full.clone(),
            conflate_by,
            feedback: subscription.feedback.then(Arc::default),
        })
    }

    fn find_stream(&mut self, spec: &Spec, subscription: &Subscription) -> Option<(usize, usize)> {
        let (component, stream) = (&subscription.from.component, &subscription.from.stream);
        let components = &self.topology.components;
        let Some(source) = components.iter().position(|spec| spec.id == *component) else {
            let hint = suggestion(component, components.iter().map(|spec| spec.id.as_str()));
            self.fault(
                Some(spec),
                format!("there is no component `{component}` to subscribe to{hint}"),
            );
            return None;
        };
        if matches!(components[source].body, Body::Outlet) {
            self.fault(Some(spec), format!("`{component}` is an outlet, which has no streams"));
            return None;
        }
        let names = self.resolved[source].outputs.iter().map(|(schema, _)| schema.stream());
        let found = names.clone().position(|name| name == stream);
        if found.is_none() {
            let hint = match components[source].declaration.streams[..] {
                [] => "; declare its fields with `outputs`".to_owned(),
                _ => suggestion(stream, names),
            };
            self.fault(Some(spec), format!("`{component}` has no stream `{stream}`{hint}"));
        }
        Some((source, found?))
    }

    fn positions(&mut self, spec: &Spec, schema: &Schema, key: &[String]) -> Vec<usize> {
        for field in repeated(key.iter()) {
            self.fault(Some(spec), format!("a key of {schema} names `{field}` more than once"));
        }
        key.iter().filter_map(|name| self.position(spec, schema, name)).collect()
    }

    fn position(&mut self, spec: &Spec, schema: &Schema, name: &str) -> Option<usize> {
        schema.position(name).map_err(|missing| self.fault(Some(spec), missing.to_string())).ok()
    }

    fn check_reads(&mut self, spec: &Spec, schema: &Schema) {
        for read in &spec.declaration.reads {
            let declared =
                self.position(spec, schema, &read.name).and_then(|at| schema.fields()[at].kind);
            if let Some((wanted, declared)) =
                read.kind.zip(declared).filter(|(wanted, declared)| wanted != declared)
            {
                let name = &read.name;
                self.fault(
                    Some(spec),
                    format!(
                        "it reads `{name}` as {wanted}, but {schema} declares it as {declared}"
                    ),
                );
            }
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

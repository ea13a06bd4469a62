//! A valid topology with every name resolved: what the runtime builds from.

use std::path::PathBuf;
use std::sync::Arc;

use super::declarer::Spec;
use super::graph::Graph;
use super::validate::Resolved;
use super::{Body, Epochs, Fault, Invalid, Machine, Placement, Settings, Topology, validate};
use crate::component::Declaration;
use crate::grouping::{Grouping, WhenFull};
use crate::link::Wait;
use crate::state::Share;
use crate::tuple::{FieldPath, Schema, TaskId};

pub(crate) struct Plan {
    pub(crate) name: String,
    pub(crate) components: Vec<Planned>,
    /// By component, apart so that the runtime can take them while it reads the rest.
    pub(crate) bodies: Vec<Body>,
    pub(crate) machine: Machine,
    pub(crate) accepts_replays: bool,
    pub(crate) starts_inactive: bool,
    pub(crate) deployment: Option<String>,
    pub(crate) made_from: Vec<PathBuf>,
    pub(crate) epochs: Epochs,
}

pub(crate) struct Planned {
    pub(crate) id: String,
    pub(crate) is_source: bool,
    pub(crate) is_outlet: bool,
    pub(crate) forgets_state: bool,
    pub(crate) tasks: Vec<TaskId>,
    /// Zero for an outlet, which its host steps.
    pub(crate) executors: usize,
    pub(crate) placement: Placement,
    pub(crate) settings: Settings,
    pub(crate) declaration: Declaration,
    /// Each with whether it is direct. The default stream is first, and the dead letters last.
    pub(crate) outputs: Vec<(Arc<Schema>, bool)>,
    pub(crate) inputs: Vec<Edge>,
    /// By component: whether this one's tuples can reach it.
    pub(crate) reaches: Vec<bool>,
}

/// One subscription.
pub(crate) struct Edge {
    pub(crate) source: usize,
    /// An index into the source's outputs.
    pub(crate) stream: usize,
    pub(crate) grouping: Grouping,
    pub(crate) key: Vec<FieldPath>,
    pub(crate) when_full: WhenFull,
    pub(crate) conflate_by: Vec<usize>,
    /// For a feedback edge, the path of its loop.
    pub(crate) feedback: Option<Arc<str>>,
}

impl Plan {
    pub(crate) fn new(topology: Topology) -> Result<Self, Invalid> {
        let resolved = validate::check(&topology)?;
        let edges = resolved
            .iter()
            .enumerate()
            .flat_map(|(to, one)| one.inputs.iter().map(move |edge| (edge.source, to)));
        let graph = Graph::new(resolved.len(), edges);
        let has_epochs = topology.has_epochs();
        // A rollback replays whole epochs, so no tuple needs tracking.
        let untracked = |own: Settings| Settings { tracking: own.tracking && !has_epochs, ..own };
        let settings: Vec<_> =
            topology.components.iter().map(|spec| untracked(topology.settings_of(spec))).collect();
        let specs = topology.components;
        let first_tasks: Vec<usize> = (specs.iter())
            .map(|spec| {
                1 + specs
                    .iter()
                    .filter(|other| other.id < spec.id)
                    .map(|other| other.task_count())
                    .sum::<usize>()
            })
            .collect();
        let plan_one = |(index, (spec, resolved)): (usize, (Spec, Resolved))| {
            let is_outlet = matches!(spec.body, Body::Outlet);
            let planned = Planned {
                is_source: spec.body.is_source(),
                is_outlet,
                forgets_state: spec.forgets_state(),
                tasks: (first_tasks[index]..)
                    .take(spec.task_count())
                    .map(|id| TaskId(id as u32))
                    .collect(),
                executors: if is_outlet { 0 } else { spec.executors.min(spec.task_count()) },
                placement: Placement { blocking: resolved.declaration.blocks, ..spec.placement },
                settings: settings[index].clone(),
                declaration: resolved.declaration,
                outputs: resolved.outputs,
                inputs: resolved.inputs,
                reaches: graph.search(index).iter().map(Option::is_some).collect(),
                id: spec.id,
            };
            (planned, spec.body)
        };
        let (components, bodies) =
            specs.into_iter().zip(resolved).enumerate().map(plan_one).unzip();
        let mut plan = Self {
            name: topology.name,
            components,
            bodies,
            machine: topology.machine,
            accepts_replays: topology.accepts_replays,
            starts_inactive: topology.starts_inactive,
            deployment: topology.deployment,
            made_from: topology.made_from,
            epochs: topology.epochs,
        };
        if plan.epochs.folder.is_none() && !topology.accepts_lost_state {
            plan.refuse_state_behind_brokers()?;
        }
        if has_epochs {
            plan.add_keeper(Settings::from_changes(topology.changes.iter()));
        }
        Ok(plan)
    }

    /// It is no part of `check`, since a state folder may be given only when the topology is run.
    fn refuse_state_behind_brokers(&self) -> Result<(), Invalid> {
        let fault = |(at, planned): (usize, &Planned)| {
            let spout = self.consumer_behind(at).filter(|_| !planned.is_source)?;
            planned.declaration.accumulates().then(|| Fault {
                component: Some(planned.id.clone()),
                message: format!(
                    "a crash would lose its state, of messages that `{}` has acked; give the \
                     topology a state folder (`--state DIR`), or set `accept_lost_state` in its `config`",
                    spout.id
                ),
            })
        };
        let faults = Vec::from_iter(self.components.iter().enumerate().filter_map(fault));
        if faults.is_empty() {
            Ok(())
        } else {
            Err(Invalid { topology: self.name.clone(), faults })
        }
    }

    /// A spout that [consumes](Declaration::consumes), and is `component` or feeds it.
    pub(crate) fn consumer_behind(&self, component: usize) -> Option<&Planned> {
        let feeds = |(at, spout): &(usize, &Planned)| *at == component || spout.reaches[component];
        let mut upstream = self.components.iter().enumerate().filter(feeds);
        upstream.find(|(_, spout)| spout.declaration.consumes).map(|(_, spout)| spout)
    }

    fn add_keeper(&mut self, settings: Settings) {
        self.components.iter_mut().for_each(|planned| planned.reaches.push(false));
        let waits = std::array::from_fn(|_| Arc::new(Wait::Block) as _);
        self.add_own("__checkpoints", Body::Keeper, Settings { waits, ..settings });
    }

    /// Adds an unpinned task of the engine's. It has the last task id, so that it changes no other.
    pub(crate) fn add_own(&mut self, id: &str, body: Body, settings: Settings) -> &mut Planned {
        let tasks: usize = self.components.iter().map(|planned| planned.tasks.len()).sum();
        self.bodies.push(body);
        self.components.push_mut(Planned {
            id: id.to_owned(),
            is_source: false,
            is_outlet: false,
            forgets_state: false,
            tasks: vec![TaskId(tasks as u32 + 1)],
            executors: 1,
            placement: Placement { blocking: true, ..Placement::default() },
            settings,
            declaration: Declaration::default(),
            outputs: Vec::new(),
            inputs: Vec::new(),
            reaches: vec![false; self.bodies.len()],
        })
    }

    pub(crate) fn has_epochs(&self) -> bool {
        matches!(self.bodies.last(), Some(Body::Keeper))
    }

    /// The components that have a part in each checkpoint.
    pub(crate) fn saving(&self) -> impl Iterator<Item = &Planned> {
        let all = self.components.iter().zip(&self.bodies);
        all.filter(|(_, body)| !matches!(body, Body::Outlet | Body::Keeper))
            .map(|(planned, _)| planned)
    }

    /// The keys that come to one task of `component`.
    pub(crate) fn share(&self, component: usize, task: usize) -> Share {
        let Planned { inputs, declaration, tasks, .. } = &self.components[component];
        let keyed = inputs.iter().find_map(|edge| {
            let key = declaration.key_of(&self.components[edge.source].outputs[edge.stream].0)?;
            let hashed = edge.grouping.key().filter(|_| tasks.len() > 1).unwrap_or_default();
            let place = |name| key.iter().position(|field| field == name);
            let is_consistent =
                tasks.len() > 1 && matches!(edge.grouping, Grouping::ConsistentHash(_));
            Some((Some(key.to_vec()), hashed.iter().filter_map(place).collect(), is_consistent))
        });
        let (key, places, is_consistent) = keyed.unwrap_or_default();
        Share { task, tasks: tasks.len(), key, places, is_consistent }
    }

    /// The components, each after those upstream of it, so that one round carries a tuple through.
    pub(crate) fn in_flow_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.components.len()).collect();
        order.sort_by_cached_key(|&to| {
            self.components.iter().filter(|from| from.reaches[to]).count()
        });
        order
    }

    /// Whether a stream that `to` reads from `from` has event time.
    pub(crate) fn is_timed(&self, from: usize, to: usize) -> bool {
        let outputs = &self.components[from].outputs;
        let mut edges = self.components[to].inputs.iter();
        edges.any(|edge| edge.source == from && outputs[edge.stream].0.has_event_time())
    }

    /// The bolts that follow watermarks and that the event time of `component` reaches, with
    /// `component` itself if it is one.
    pub(crate) fn followers(&self, component: usize) -> Vec<usize> {
        let mut reached = vec![component];
        let mut next = 0;
        while let Some(&from) = reached.get(next) {
            for to in 0..self.components.len() {
                if self.is_timed(from, to) && !reached.contains(&to) {
                    reached.push(to);
                }
            }
            next += 1;
        }
        reached.retain(|&bolt| self.components[bolt].declaration.follows_watermarks);
        reached
    }

    /// Whether a bolt after `component` orders its tuples by origin.
    pub(crate) fn is_ordered_after(&self, component: usize) -> bool {
        let mut others = self.followers(component).into_iter().filter(|&bolt| bolt != component);
        others.any(|bolt| self.components[bolt].declaration.needs_origins)
    }

    /// The first component of the loop that `component` is in, if it is in one.
    pub(crate) fn loop_of(&self, component: usize) -> Option<usize> {
        let reaches = |from: usize, to: usize| self.components[from].reaches[to];
        (0..self.components.len())
            .find(|&other| reaches(component, other) && reaches(other, component))
    }
}

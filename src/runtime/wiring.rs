//! Lays the rings between tasks, and gives each task its ends of them.

use std::sync::Arc;

use anyhow::{Context as _, Result};

use crate::component::{
    Choice, Conflator, Context, Ledger, OutStream, Outbox, Receivers, Route, Shed, SpecialRoute,
};
use crate::grouping::{Grouping, HotKeys, Router, WhenFull};
use crate::link::{Bell, Circuit, Gauge, Inbox, Inlink, Lane, Lanes, Limits, Pushback, ring};
use crate::topology::{Edge, Plan, Planned};
use crate::tuple::{KeyHasher, LayoutBook, TaskId};

const RING_SLOTS: usize = 8;
/// A host sends and takes tuples one at a time, so its rings need more slots.
pub(super) const HOST_RING_SLOTS: usize = 1_024;
pub(super) const HOST_BATCH_BYTES: usize = 8 << 10;
/// What the open batches of one task should add up to, so that they stay in its core's cache.
const OPEN_BATCHES_BYTES: usize = 128 << 10;
const HELD_BYTES: usize = 1 << 20;
const HELD_BYTES_WITHOUT_THREADS: usize = 256 << 20;

/// One task's ends of its rings.
pub(super) struct Ends {
    pub(super) context: Context,
    /// The rings of tuples that lead into it, each with the task that writes.
    pub(super) gauges: Vec<(TaskId, Arc<Gauge>)>,
    inlinks: Vec<Inlink>,
    circuit: Option<Arc<Circuit>>,
    lanes: Vec<Lane>,
    /// By component: the lane to its first task.
    first_lanes: Vec<(usize, usize)>,
    report_lanes: Vec<(TaskId, usize)>,
    book: Arc<LayoutBook>,
}

/// Connects `contexts`, which are by component and then by task.
pub(super) fn connect(plan: &Plan, contexts: Vec<Vec<Context>>) -> Vec<Vec<Ends>> {
    let ends =
        contexts.into_iter().map(|tasks| tasks.into_iter().map(Ends::new).collect()).collect();
    let mut wiring = Wiring { plan, ends, rings: 0 };
    let circuits = wiring.make_circuits();
    for (to, reader) in plan.components.iter().enumerate() {
        for (from, writer) in plan.components.iter().enumerate() {
            if reader.inputs.iter().any(|edge| edge.source == from) {
                wiring.lay_tuple_rings(from, to);
            }
            if reader.is_source
                && reader.settings.tracking
                && reader.reaches[from]
                && !writer.is_outlet
            {
                wiring.lay_report_rings(from, to);
            }
        }
    }
    circuits.iter().for_each(|circuit| circuit.leave());
    wiring.ends
}

fn batch_bytes(plan: &Plan, component: usize) -> usize {
    let readers = plan
        .components
        .iter()
        .filter(|reader| reader.inputs.iter().any(|edge| edge.source == component));
    let lanes: usize = readers.clone().map(|reader| reader.tasks.len()).sum();
    let most =
        if readers.clone().any(|reader| reader.is_outlet) { HOST_BATCH_BYTES } else { 32 << 10 };
    let fitting = (OPEN_BATCHES_BYTES / lanes.max(1)).clamp(2 << 10, most);
    plan.components[component].settings.batch_bytes.unwrap_or(fitting)
}

struct Wiring<'p> {
    plan: &'p Plan,
    ends: Vec<Vec<Ends>>,
    rings: usize,
}

impl Wiring<'_> {
    fn make_circuits(&mut self) -> Vec<Arc<Circuit>> {
        let loops: Vec<_> =
            (0..self.ends.len()).map(|component| self.plan.loop_of(component)).collect();
        let firsts = (0..loops.len()).filter(|&component| loops[component] == Some(component));
        let make = |first| {
            let members = self.ends.iter_mut().zip(&loops).filter(|(_, of)| **of == Some(first));
            let members: Vec<&mut Ends> = members.flat_map(|(tasks, _)| tasks).collect();
            let circuit = Arc::new(Circuit::new(
                members.iter().map(|task| Arc::clone(&task.context.pulse.door)).collect(),
            ));
            members.into_iter().for_each(|task| task.circuit = Some(Arc::clone(&circuit)));
            circuit
        };
        firsts.map(make).collect()
    }

    /// One ring for each pair of tasks, however many streams they share, so that order is kept.
    fn lay_tuple_rings(&mut self, from: usize, to: usize) {
        let (writer, reader) = (&self.plan.components[from], &self.plan.components[to]);
        let mut edges = reader.inputs.iter().filter(|edge| edge.source == from);
        let feedback = edges.clone().find_map(|edge| edge.feedback.clone());
        let pushback = match feedback.clone() {
            Some(path) => Pushback::Feedback(path),
            None if edges.any(|edge| edge.when_full == WhenFull::Wait) => Pushback::Holds,
            None => Pushback::Sheds,
        };
        let slots = writer.settings.ring_slots.unwrap_or(if reader.is_outlet {
            HOST_RING_SLOTS
        } else {
            RING_SLOTS
        });
        let bytes = batch_bytes(self.plan, from);
        let timed = self.plan.is_timed(from, to) && !self.plan.followers(to).is_empty();
        let circuit = self.ends[to][0].circuit.clone();
        let inside = circuit.clone().filter(|_| reader.reaches[from]);
        for sending in 0..writer.tasks.len() {
            let ends = &mut self.ends[from][sending];
            ends.first_lanes.push((to, ends.lanes.len()));
            for receiving in 0..reader.tasks.len() {
                let (source, target) = (&self.ends[from][sending], &self.ends[to][receiving]);
                let (sender, receiver) =
                    ring(slots, bytes, &source.context.pulse.door, &target.context.pulse.door);
                self.rings += 1;
                // A tuple that has reached an outlet is complete, so it has no weight in its tree.
                let weight = if reader.is_outlet { 0 } else { Lane::first_weight(self.rings) };
                let mut inlink =
                    Inlink::new(receiver, weight, Arc::clone(&source.book)).timed(timed);
                match (&inside, &circuit) {
                    (Some(_), _) => inlink = inlink.inside_circuit(feedback.is_some()),
                    (None, Some(entered)) => entered.add_entry(),
                    (None, None) => {}
                }
                let target = &mut self.ends[to][receiving];
                target.inlinks.push(inlink);
                target.gauges.push((writer.tasks[sending], Arc::clone(sender.gauge())));
                self.ends[from][sending]
                    .lanes
                    .push(Lane::new(sender, weight, pushback.clone(), inside.clone()).timed(timed));
            }
        }
    }

    fn lay_report_rings(&mut self, bolt: usize, spout: usize) {
        let slots = self.plan.components[bolt].settings.ring_slots.unwrap_or(RING_SLOTS);
        let bytes = batch_bytes(self.plan, bolt);
        for sending in 0..self.ends[bolt].len() {
            for receiving in 0..self.ends[spout].len() {
                let (source, target) = (&self.ends[bolt][sending], &self.ends[spout][receiving]);
                let (sender, receiver) =
                    ring(slots, bytes, &source.context.pulse.door, &target.context.pulse.door);
                let (task, inlink) =
                    (target.context.task(), Inlink::new(receiver, 0, Arc::clone(&source.book)));
                self.ends[spout][receiving].inlinks.push(inlink);
                let source = &mut self.ends[bolt][sending];
                source.report_lanes.push((task, source.lanes.len()));
                source.lanes.push(Lane::new(sender, 0, Pushback::Never, None));
            }
        }
    }
}

impl Ends {
    fn new(context: Context) -> Self {
        let (gauges, inlinks, lanes, first_lanes, report_lanes, book) = Default::default();
        Self { context, gauges, inlinks, circuit: None, lanes, first_lanes, report_lanes, book }
    }

    pub(super) fn take_inbox(&mut self) -> Inbox {
        Inbox::new(
            std::mem::take(&mut self.inlinks),
            self.context.entry().inputs.clone(),
            self.circuit.take(),
        )
    }

    pub(super) fn ledger(&self) -> Ledger {
        Ledger::new(&self.report_lanes)
    }

    /// `relief` is as in [`Limits`].
    pub(super) fn into_outbox(
        self,
        plan: &Plan,
        component: usize,
        relief: Option<Arc<Bell>>,
    ) -> Result<Outbox> {
        let Planned { outputs, settings, .. } = &plan.components[component];
        let streams = (0..outputs.len())
            .map(|stream| self.route_stream(plan, component, stream))
            .collect::<Result<_>>()?;
        let limits = Limits {
            batch_bytes: batch_bytes(plan, component),
            held_bytes: settings.held_bytes.unwrap_or(if relief.is_some() {
                HELD_BYTES
            } else {
                HELD_BYTES_WITHOUT_THREADS
            }),
            feedback_bytes: settings.feedback_bytes,
            relief,
        };
        let lanes = lanes_of(&self.context, self.lanes, limits);
        let mut outbox = Outbox::new(self.context, streams, lanes, self.book, settings.debug);
        outbox.receivers = Receivers::new(self.first_lanes.iter().flat_map(|&(reader, first)| {
            plan.components[reader].tasks.iter().copied().zip(first..)
        }));
        Ok(outbox)
    }

    fn route_stream(&self, plan: &Plan, component: usize, stream: usize) -> Result<OutStream> {
        let (schema, direct) = &plan.components[component].outputs[stream];
        let (mut routes, mut special) = (Vec::new(), Vec::new());
        for &(reader, first_lane) in &self.first_lanes {
            let Planned { tasks, inputs, .. } = &plan.components[reader];
            for edge in
                inputs.iter().filter(|edge| (edge.source, edge.stream) == (component, stream))
            {
                for mut choice in self.choices(edge, tasks.len()) {
                    if let Choice::Custom(grouping) = &mut choice {
                        let prepared = grouping.prepare(self.context.task(), schema, tasks);
                        prepared.with_context(|| {
                            format!("a custom grouping of {schema} could not be prepared")
                        })?;
                    }
                    match (choice, shed(edge, tasks.len())) {
                        (Choice::Routed(router), None) => {
                            routes.push(Route::new(first_lane, tasks.len(), router))
                        }
                        (choice, shed) => special.push(SpecialRoute {
                            first_lane,
                            tasks: tasks.clone(),
                            choice,
                            shed,
                        }),
                    }
                }
            }
        }
        Ok(OutStream::new(schema, self.context.task(), *direct, routes, special))
    }

    fn choices(&self, edge: &Edge, tasks: usize) -> Vec<Choice> {
        // Producers start at different tasks, so that a trickle from each is spread out too.
        let first = self.context.task_index() % tasks;
        vec![Choice::Routed(match &edge.grouping {
            Grouping::All => {
                return (0..tasks).map(|task| Choice::Routed(Router::only(task))).collect();
            }
            Grouping::Direct => return vec![Choice::Direct],
            Grouping::Custom(make) => return vec![Choice::Custom(make())],
            Grouping::Fields(_) => Router::Fields(KeyHasher::new(&edge.key)),
            Grouping::PartialKey(_) => {
                Router::PartialKey { key: KeyHasher::new(&edge.key), sent: vec![0; tasks].into() }
            }
            Grouping::ConsistentHash(_) => Router::ConsistentHash(KeyHasher::new(&edge.key)),
            Grouping::HotKey(_) => Router::HotKey {
                key: KeyHasher::new(&edge.key),
                hot: Box::new(HotKeys::new(first, tasks)),
            },
            Grouping::Global => Router::only(0),
            _ if tasks == 1 => Router::only(0),
            Grouping::Shuffle | Grouping::LocalOrShuffle => Router::InTurn { next: first },
            Grouping::LoadAware => Router::load_aware(first),
            Grouping::None => {
                Router::Random(fastrand::Rng::with_seed(self.context.task().0.into()))
            }
        })]
    }
}

fn shed(edge: &Edge, tasks: usize) -> Option<Shed> {
    match edge.when_full {
        WhenFull::Wait => None,
        WhenFull::Drop => Some(Shed::Drop),
        WhenFull::Conflate(_) => Some(Shed::Conflate(
            (0..tasks).map(|_| Conflator::new(edge.conflate_by.clone())).collect(),
        )),
    }
}

pub(super) fn lanes_of(context: &Context, lanes: Vec<Lane>, limits: Limits) -> Lanes {
    Lanes::new(
        lanes,
        limits,
        Arc::clone(&context.pulse),
        Arc::clone(&context.meters),
        context.directory.clock.clone(),
    )
}

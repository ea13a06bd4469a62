//! Rewrites a plan, so that one task is left to run between stand-ins.
//!
//! Every other task keeps its id and ends at once. So the hosted one finds its own index, and the
//! number of its peers, in its context.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::roster::Roster;
use crate::component::{AnyBolt, AnySpout, BoltFn, SpoutFn};
use crate::topology::{Body, Edge, Machine, Made, Placement, Plan};
use crate::{
    Bolt, Declaration, Emitter, Grouping, Next, Spout, SpoutEmitter, TaskId, Tuple, Wait, WhenFull,
};

/// How long a spout at its end stays able to replay what Storm has not settled.
const PATIENCE: Duration = Duration::from_secs(10 * 365 * 86_400);

fn made<C: ?Sized>(make: impl FnMut() -> Box<C> + Send + 'static) -> Made<C> {
    Made { first: None, factory: Arc::new(Mutex::new(make)) }
}

fn idle_spout() -> Box<dyn AnySpout> {
    Box::new(SpoutFn(|_: &mut SpoutEmitter| Ok(Next::Done)))
}

fn idle_bolt() -> Box<dyn AnyBolt> {
    Box::new(BoltFn(|_: Tuple<'_>, _: &mut Emitter| Ok(())))
}

/// Tasks are opened in order, and only the real one is ever made again.
fn keep_one<C: ?Sized + 'static>(
    of: &mut Made<C>,
    index: usize,
    tasks: usize,
    idle: fn() -> Box<C>,
) {
    let (real, mut turns) = (Arc::clone(&of.factory), 0..tasks);
    *of = made(move || match turns.next() {
        Some(turn) if turn != index => idle(),
        _ => real.lock()(),
    });
}

/// Leaves the hosted task alone with its inputs, whose tasks do nothing until they are [fed](feed).
pub(super) fn isolate(plan: &mut Plan, roster: &Roster) {
    let &Roster { component, index, .. } = roster;
    let sources = Vec::from_iter(plan.components[component].inputs.iter().map(|edge| edge.source));
    let is_behind_broker = plan.consumer_behind(component).is_some();
    plan.machine = Machine { pinning: false, ..Machine::default() };
    for (at, (planned, body)) in plan.components.iter_mut().zip(&mut plan.bodies).enumerate() {
        planned.executors = 1;
        planned.placement = Placement::default();
        planned.reaches.fill(false);
        planned.reaches[component] = sources.contains(&at);
        // A machine runs many such processes, so none may spin.
        planned.settings.waits = std::array::from_fn(|_| Arc::new(Wait::Block) as _);
        if at != component {
            *body = Body::Spout(made(idle_spout));
            (planned.is_source, planned.declaration) = (true, Declaration::default());
            planned.declaration.consumes = is_behind_broker;
            planned.inputs.clear();
            planned.settings.tracking = true;
        }
        if planned.is_source {
            // Storm times tuples out.
            planned.settings.message_timeout = None;
        }
    }
    let hosted = &mut plan.components[component];
    hosted.placement.blocking = hosted.declaration.blocks;
    let task = hosted.tasks[index];
    let to_hosted = move |_: Tuple<'_>, _: &[TaskId], chosen: &mut Vec<TaskId>| {
        chosen.push(task);
        Ok(())
    };
    for edge in &mut hosted.inputs {
        edge.grouping = Grouping::Custom(Arc::new(move || Box::new(to_hosted)));
        edge.key.clear();
    }
    match &mut plan.bodies[component] {
        Body::Spout(spout) => keep_one(spout, index, hosted.tasks.len(), idle_spout),
        Body::Bolt(bolt) => keep_one(bolt, index, hosted.tasks.len(), idle_bolt),
        Body::Inlet | Body::Outlet | Body::Keeper => unreachable!("a file has none of these"),
    }
}

/// Has each task of `component` run a spout from `make`.
pub(super) fn feed<S: Spout>(
    plan: &mut Plan,
    component: usize,
    make: impl Fn() -> S + Send + 'static,
) {
    plan.bodies[component] = Body::Spout(made::<dyn AnySpout>(move || Box::new(make())));
}

/// Adds `reader`, which gets those `streams` of `source`, in that order.
pub(super) fn read(plan: &mut Plan, source: usize, streams: Vec<usize>, reader: impl Bolt) {
    for (at, planned) in plan.components.iter_mut().enumerate() {
        planned.reaches.push(at == source || planned.reaches[source]);
    }
    let edge = |stream| Edge {
        source,
        stream,
        grouping: Grouping::Global,
        key: Vec::new(),
        when_full: WhenFull::Wait,
        conflate_by: Vec::new(),
        feedback: None,
    };
    let mut settings = plan.components[source].settings.clone();
    (settings.tick, settings.message_timeout) = (None, Some(PATIENCE));
    // There is one instance, so a panic ends the process.
    settings.restarts.limit = 0;
    let reader: Box<dyn AnyBolt> = Box::new(reader);
    let outputs = plan.components[source].outputs.last().cloned().into_iter().collect();
    let body = Body::Bolt(Made { first: Some(reader), ..made(idle_bolt) });
    let planned = plan.add_own("__storm", body, settings);
    (planned.outputs, planned.inputs) = (outputs, streams.into_iter().map(edge).collect());
}

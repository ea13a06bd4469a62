//! Turns a plan into tasks whose components are open and ready for their first step.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ahash::AHashMap;
use anyhow::Result;
use parking_lot::Mutex;

use super::builder::{Builder, InletSpouts, open_all};
use super::epochs::{Berth, Checkpoints, Keeper};
use super::host::{self, Ports};
use super::run::{Probe, Run};
use super::runner::Runner;
use super::task::Task;
use super::wiring::{self, Ends};
use crate::clock::Clock;
use crate::component::{Board, Context, Directory, Entry};
use crate::link::{Bell, Door, Pulse, WaitStrategy};
use crate::topology::{Body, Placement, Plan, Planned};
use crate::tuple::TaskId;

/// Who will step the tasks.
pub(super) struct Driver {
    pub(super) clock: Clock,
    pub(super) bells: Arc<[Bell]>,
    /// False where one thread steps them all.
    pub(super) is_threaded: bool,
}

pub(super) struct Assembly {
    pub(super) run: Arc<Run>,
    /// In the order of the flow.
    pub(super) runners: Vec<Runner>,
    pub(super) ports: Ports,
}

pub(super) fn assemble(plan: Plan, driver: &Driver) -> Result<Assembly> {
    let checkpoints = plan.has_epochs().then(|| Checkpoints::open(&plan)).transpose()?;
    let recovery = checkpoints.as_ref().map(|stored| stored.recover(&plan)).transpose()?;
    let recovery = recovery.unwrap_or_default();
    let board = checkpoints.as_ref().map(|checkpoints| {
        let folder = plan.epochs.folder.clone().map(|given| given.canonicalize().unwrap_or(given));
        let board = Board::new(folder, recovery.is_sealed(&plan));
        board.requested.store(checkpoints.epoch(), Ordering::Release);
        board.committed.store(checkpoints.epoch(), Ordering::Release);
        Arc::new(board)
    });
    let (name, made_from, clock) =
        (plan.name.clone(), plan.made_from.clone(), driver.clock.clone());
    let directory = Arc::new(Directory::new(
        name,
        entries(&plan),
        clock,
        made_from,
        plan.deployment.clone(),
        board.clone(),
    ));
    let contexts = (0..plan.components.len())
        .map(|component| contexts(&plan, component, &directory, driver))
        .collect();
    let mut ends = wiring::connect(&plan, contexts);
    let (mut ports, mut inlet_spouts) = (Ports::default(), InletSpouts::new());
    for ((planned, body), ends) in plan.components.iter().zip(&plan.bodies).zip(&mut ends) {
        if matches!(body, Body::Inlet) {
            let (inlet, spout) = host::inlet(planned, &mut ends[0], driver.is_threaded);
            ports.inlets.push(inlet);
            inlet_spouts.insert(planned.tasks[0], spout);
        }
    }

    let probes = probes(&plan, &ends);
    let run = Arc::new(Run::new(directory, probes, plan.accepts_replays, !plan.starts_inactive));
    let terms = terms(&plan);
    let mut builder = Builder::new(plan, Arc::clone(&run), driver.is_threaded);
    let mut tasks = builder.build(ends, inlet_spouts, &recovery)?;
    drop(recovery);
    ports.outlets = std::mem::take(&mut builder.outlets);
    open_all(&mut tasks)?;
    if let Some((board, checkpoints)) = board.zip(checkpoints) {
        board.pulses.get_or_init(|| {
            run.probes.iter().map(|probe| Arc::clone(&probe.context.pulse)).collect()
        });
        let handovers =
            Vec::from_iter(tasks.iter().map(|task| (task.context().task(), Arc::default())));
        tasks = (tasks.into_iter().zip(&handovers))
            .map(|(task, (_, handover))| {
                Box::new(Berth::new(task, Arc::clone(&board), Arc::clone(handover))) as _
            })
            .collect();
        tasks.push(Box::new(Keeper::new(checkpoints, builder, handovers)));
    }

    let mut tasks: AHashMap<_, Box<dyn Task>> =
        tasks.into_iter().map(|task| (task.context().task(), task)).collect();
    let runner = |(id, waits, placement): Terms| {
        Some(Runner::new(tasks.remove(&id)?, Arc::clone(&run), waits, &placement))
    };
    let runners = terms.into_iter().filter_map(runner).collect();
    Ok(Assembly { run, runners, ports })
}

/// How a task waits, and where it wishes to run.
type Terms = (TaskId, [Arc<dyn WaitStrategy>; 3], Placement);

fn terms(plan: &Plan) -> Vec<Terms> {
    let of_component = |component: usize| {
        let Planned { tasks, settings, placement, .. } = &plan.components[component];
        tasks.iter().map(|&task| (task, settings.waits.clone(), placement.clone()))
    };
    plan.in_flow_order().into_iter().flat_map(of_component).collect()
}

fn entries(plan: &Plan) -> Vec<Entry> {
    let components = &plan.components;
    let entry = |(index, planned): (usize, &Planned)| Entry {
        id: planned.id.clone(),
        tasks: planned.tasks.clone(),
        inputs: planned
            .inputs
            .iter()
            .map(|edge| Arc::clone(&components[edge.source].outputs[edge.stream].0))
            .collect(),
        outputs: planned.outputs.iter().map(|(schema, _)| Arc::clone(schema)).collect(),
        targets: (components.iter())
            .filter(|reader| reader.inputs.iter().any(|edge| edge.source == index))
            .map(|reader| reader.id.clone())
            .collect(),
        groupings: planned.inputs.iter().map(|edge| edge.grouping.clone()).collect(),
        feedback: planned.inputs.iter().map(|edge| edge.feedback.is_some()).collect(),
        settings: planned.settings.values.clone(),
        tick: planned.settings.tick,
        message_timeout: planned.settings.message_timeout,
        restarts: planned.settings.restarts,
        spout_number: planned
            .is_source
            .then(|| components[..index].iter().filter(|other| other.is_source).count()),
        shared: Default::default(),
        claimant: Default::default(),
        is_behind_broker: plan.consumer_behind(index).is_some(),
        feeds_state: (components.iter().zip(&planned.reaches)).any(|(bolt, &is_reached)| {
            is_reached && !bolt.is_source && bolt.declaration.accumulates()
        }),
        executors: planned.executors.into(),
        taps: Default::default(),
    };
    components.iter().enumerate().map(entry).collect()
}

fn contexts(
    plan: &Plan,
    component: usize,
    directory: &Arc<Directory>,
    driver: &Driver,
) -> Vec<Context> {
    let planned = &plan.components[component];
    // A task can move to any thread, so every component's strategies count.
    let mut strategies = plan.components.iter().flat_map(|any| &any.settings.waits);
    let may_sleep = !driver.is_threaded || strategies.any(|strategy| strategy.may_sleep());
    let context = |index| {
        let door = match planned.is_outlet {
            true => Door::for_host(),
            false => Arc::new(Door::new(&driver.bells, may_sleep)),
        };
        Context::new(directory, component, index, Pulse::new(door))
    };
    (0..planned.tasks.len()).map(context).collect()
}

fn probes(plan: &Plan, ends: &[Vec<Ends>]) -> Vec<Probe> {
    let of_component = plan.components.iter().zip(ends).flat_map(|(planned, tasks)| {
        tasks.iter().map(|task| Probe {
            context: task.context.clone(),
            inputs: Arc::new(Mutex::new(task.gauges.clone())),
            is_outlet: planned.is_outlet,
        })
    });
    let mut probes: Vec<_> = of_component.collect();
    probes.sort_by_key(|probe| probe.context.task());
    probes
}

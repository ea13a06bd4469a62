//! Turns a plan into executors whose components are open and ready for their first step.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ahash::AHashMap;
use anyhow::Result;
use parking_lot::Mutex;

use super::builder::{Builder, InletSpouts, open_all};
use super::epochs::{Berth, Checkpoints, Keeper};
use super::executor::Executor;
use super::host::{self, Ports};
use super::run::{Probe, Run};
use super::task::Task;
use super::wiring::{self, Ends};
use crate::clock::Clock;
use crate::component::{Board, Context, Directory, Entry};
use crate::link::{Bell, Door, Pulse, WaitStrategy};
use crate::topology::{Body, Placement, Plan, Planned};
use crate::tuple::TaskId;

/// Who will step the executors.
pub(super) struct Driver<'a> {
    pub(super) clock: Clock,
    pub(super) bells: Arc<[Bell]>,
    /// The seat of each executor, by component. `None` where one thread steps them all.
    pub(super) seats: Option<&'a [Vec<usize>]>,
}

pub(super) struct Assembly {
    pub(super) run: Arc<Run>,
    /// In the order of the flow.
    pub(super) executors: Vec<(Executor, Placement)>,
    pub(super) ports: Ports,
}

pub(super) fn assemble(plan: Plan, driver: &Driver<'_>) -> Result<Assembly> {
    let checkpoints = plan.has_epochs().then(|| Checkpoints::open(&plan)).transpose()?;
    let recovery = checkpoints.as_ref().map(|stored| stored.recover(&plan)).transpose()?;
    let recovery = recovery.unwrap_or_default();
    let board = checkpoints.as_ref().map(|checkpoints| {
        let board = Board::new(plan.epochs.folder.is_some(), recovery.is_sealed(&plan));
        board.requested.store(checkpoints.epoch(), Ordering::Release);
        board.committed.store(checkpoints.epoch(), Ordering::Release);
        Arc::new(board)
    });
    let (name, made_from, clock) =
        (plan.name.clone(), plan.made_from.clone(), driver.clock.clone());
    let directory = Arc::new(Directory::new(name, entries(&plan), clock, made_from, board.clone()));
    let contexts = (0..plan.components.len())
        .map(|component| contexts(&plan, component, &directory, driver))
        .collect();
    let mut ends = wiring::connect(&plan, contexts);
    let (mut ports, mut inlet_spouts) = (Ports::default(), InletSpouts::new());
    for ((planned, body), ends) in plan.components.iter().zip(&plan.bodies).zip(&mut ends) {
        if matches!(body, Body::Inlet) {
            let (inlet, spout) = host::inlet(planned, &mut ends[0], driver.seats.is_some());
            ports.inlets.push(inlet);
            inlet_spouts.insert(planned.tasks[0], spout);
        }
    }

    let executor_count = plan.components.iter().map(|planned| planned.executors).sum();
    let probes = probes(&plan, &ends);
    let run =
        Arc::new(Run::new(directory, probes, executor_count, Arc::default(), plan.accepts_replays));
    let seats = seats(&plan);
    let mut builder = Builder::new(plan, Arc::clone(&run), driver.seats.is_some());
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
    let executor = |Seat { task_ids, waits, placement }| {
        let group = task_ids.iter().filter_map(|id| tasks.remove(id)).collect();
        (Executor::new(group, Arc::clone(&run), waits, placement.blocking), placement)
    };
    let executors = seats.into_iter().map(executor).collect();
    Ok(Assembly { run, executors, ports })
}

/// What an executor is made of.
struct Seat {
    task_ids: Vec<TaskId>,
    waits: [Arc<dyn WaitStrategy>; 3],
    placement: Placement,
}

fn seats(plan: &Plan) -> Vec<Seat> {
    let of_component = |component: usize| {
        let planned = &plan.components[component];
        (0..planned.executors).map(move |executor| {
            let indexes =
                (0..planned.tasks.len()).filter(|&index| planned.executor_of(index) == executor);
            Seat {
                task_ids: indexes.map(|index| planned.tasks[index]).collect(),
                waits: planned.settings.waits.clone(),
                placement: planned.placement.clone(),
            }
        })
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
        settings: planned.settings.values.clone(),
        tick: planned.settings.tick,
        message_timeout: planned.settings.message_timeout,
        restarts: planned.settings.restarts,
        spout_number: planned
            .is_source
            .then(|| components[..index].iter().filter(|other| other.is_source).count()),
        shared: Default::default(),
        claimant: Default::default(),
    };
    components.iter().enumerate().map(entry).collect()
}

fn contexts(
    plan: &Plan,
    component: usize,
    directory: &Arc<Directory>,
    driver: &Driver<'_>,
) -> Vec<Context> {
    let planned = &plan.components[component];
    let seat = |executor: usize| driver.seats.map_or(0, |seats| seats[component][executor]);
    // An executor can move to any thread, so every component's strategies count.
    let mut strategies = plan.components.iter().flat_map(|any| &any.settings.waits);
    let may_sleep = driver.seats.is_none() || strategies.any(|strategy| strategy.may_sleep());
    let doors: Vec<_> = (0..planned.executors)
        .map(|executor| Arc::new(Door::new(&driver.bells, seat(executor), may_sleep)))
        .collect();
    let context = |index| {
        let door = doors.get(planned.executor_of(index)).cloned().unwrap_or_else(Door::for_host);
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

//! Turns a plan into executors whose components are open and ready for their first step.

use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::executor::Executor;
use super::host::{self, Outlet, Ports};
use super::run::{Probe, Run};
use super::task::{BoltTask, Instance, SpoutTask, Task, Timeout, guard};
use super::timelines::Timelines;
use super::wiring::{self, Ends};
use crate::clock::Clock;
use crate::component::{
    AnySpout, Context, Directory, Emitter, Entry, SpoutEmitter, Tracking, Trees,
};
use crate::link::{Bell, Door, Pulse};
use crate::topology::{Body, Made, Plan, Planned, Settings};
use crate::tuple::Carried;

/// Who will step the executors.
pub(super) struct Driver<'a> {
    pub(super) clock: Clock,
    pub(super) bells: Arc<[Bell]>,
    /// The seat of each executor, by component. `None` where one thread steps them all.
    pub(super) seats: Option<&'a [Vec<usize>]>,
}

pub(super) struct Assembly {
    pub(super) run: Arc<Run>,
    /// In the order of the flow, each with its component.
    pub(super) executors: Vec<(usize, Executor)>,
    pub(super) ports: Ports,
}

pub(super) fn assemble(plan: &mut Plan, driver: &Driver<'_>) -> Result<Assembly> {
    let directory = Arc::new(Directory::new(
        plan.name.clone(),
        entries(plan),
        driver.clock.clone(),
        plan.made_from.clone(),
    ));
    let contexts = (0..plan.components.len())
        .map(|component| contexts(plan, component, &directory, driver))
        .collect();
    let mut ends = wiring::connect(plan, contexts);
    let mut bodies = std::mem::take(&mut plan.bodies);
    let mut ports = Ports::default();
    let mut inlet_spouts = Vec::new();
    for ((planned, body), ends) in plan.components.iter().zip(&bodies).zip(&mut ends) {
        inlet_spouts.push(matches!(body, Body::Inlet).then(|| {
            let (inlet, spout) = host::inlet(planned, &mut ends[0], driver.seats.is_some());
            ports.inlets.push(inlet);
            spout
        }));
    }

    let executor_count = plan.components.iter().map(|planned| planned.executors).sum();
    let run = Arc::new(Run::new(
        directory,
        probes(plan, &ends),
        executor_count,
        Arc::default(),
        plan.accepts_replays,
    ));
    let builder = Builder {
        plan,
        run: &run,
        timelines: Timelines::new(plan),
        threaded: driver.seats.is_some(),
    };
    let mut tasks = Vec::new();
    for component in plan.in_flow_order() {
        for (index, ends) in std::mem::take(&mut ends[component]).into_iter().enumerate() {
            let task = guard(|| {
                builder.task(
                    component,
                    &mut bodies[component],
                    inlet_spouts[component].take(),
                    ends,
                    &mut ports,
                )
            })??;
            tasks.extend(
                task.map(|task| ((component, plan.components[component].executor_of(index)), task)),
            );
        }
    }
    open_all(&mut tasks)?;

    let mut executors = Vec::new();
    let mut tasks = tasks.into_iter().peekable();
    while let Some(&(place @ (component, _), _)) = tasks.peek() {
        let group = std::iter::from_fn(|| tasks.next_if(|task| task.0 == place))
            .map(|(_, task)| task)
            .collect();
        let Planned { settings, placement, .. } = &plan.components[component];
        executors.push((
            component,
            Executor::new(group, Arc::clone(&run), settings.waits.clone(), placement.blocking),
        ));
    }
    Ok(Assembly { run, executors, ports })
}

/// Opens every task, or else closes those that were opened.
fn open_all<T>(tasks: &mut [(T, Box<dyn Task>)]) -> Result<()> {
    for index in 0..tasks.len() {
        let task = &mut tasks[index].1;
        if let Err(error) =
            task.open().with_context(|| format!("{} could not start", task.context()))
        {
            tasks[..index].iter_mut().for_each(|(_, opened)| opened.halt());
            return Err(error);
        }
    }
    Ok(())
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
            inputs: task.gauges.clone(),
            is_outlet: planned.is_outlet,
        })
    });
    let mut probes: Vec<_> = of_component.collect();
    probes.sort_by_key(|probe| probe.context.task());
    probes
}

struct Builder<'a> {
    plan: &'a Plan,
    run: &'a Arc<Run>,
    timelines: Timelines,
    threaded: bool,
}

fn instance<C: ?Sized>(made: &mut Made<C>) -> Instance<C> {
    Instance::new(made.first.take(), Some(Arc::clone(&made.factory)))
}

impl Builder<'_> {
    /// An outlet becomes a port, and no task.
    fn task(
        &self,
        component: usize,
        body: &mut Body,
        inlet: Option<Box<dyn AnySpout>>,
        mut ends: Ends,
        ports: &mut Ports,
    ) -> Result<Option<Box<dyn Task>>> {
        let settings = &self.plan.components[component].settings;
        Ok(Some(match body {
            Body::Spout(made) => self.spout_task(component, instance(made), ends)?,
            Body::Inlet => self.spout_task(component, Instance::new(inlet, None), ends)?,
            Body::Bolt(made) => {
                let (inbox, ledger) = (ends.take_inbox(), ends.ledger());
                let patience = settings.message_timeout.unwrap_or(Settings::MESSAGE_TIMEOUT);
                let mut out = Emitter::new(
                    ends.into_outbox(self.plan, component, self.relief())?,
                    ledger,
                    settings.tick,
                    patience,
                );
                if self.plan.is_ordered_after(component) {
                    out.outbox.carry(Carried::DESCENT);
                }
                Box::new(BoltTask::new(
                    instance(made),
                    inbox,
                    out,
                    &self.plan.components[component],
                ))
            }
            Body::Outlet => {
                ports.outlets.push(Outlet::new(ends.take_inbox(), ends.context, self.threaded));
                return Ok(None);
            }
        }))
    }

    fn spout_task(
        &self,
        component: usize,
        spout: Instance<dyn AnySpout>,
        mut ends: Ends,
    ) -> Result<Box<dyn Task>> {
        let Planned { settings, reaches, .. } = &self.plan.components[component];
        let tracking = Tracking {
            enabled: settings.tracking,
            max_pending: settings.max_pending,
            replays: settings.replays,
        };
        let (reports, trees, now) =
            (ends.take_inbox(), Trees::new(ends.context.clone(), tracking), ends.context.now());
        let timeline = self.timelines.of_task(self.plan, component, &ends.context);
        let out = SpoutEmitter::new(
            ends.into_outbox(self.plan, component, self.relief())?,
            trees,
            reports,
            timeline,
        );
        let bolts = self
            .plan
            .components
            .iter()
            .zip(reaches)
            .filter(|(bolt, reached)| **reached && !bolt.is_outlet);
        let downstream = bolts
            .flat_map(|(bolt, _)| &bolt.tasks)
            .map(|task| self.run.probes[task.0 as usize - 1].clone());
        let timeout =
            settings.message_timeout.map(|timeout| Timeout::new(timeout, downstream, now));
        Ok(Box::new(SpoutTask::new(spout, out, Arc::clone(self.run), timeout, settings.latencies)))
    }

    fn relief(&self) -> Option<Arc<Bell>> {
        self.threaded.then(|| Arc::clone(&self.run.bell))
    }
}

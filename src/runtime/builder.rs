//! Makes the tasks of a plan and the rings between them: at the start, and after each rollback.

use std::sync::{Arc, Weak};

use ahash::AHashMap;
use anyhow::{Context as _, Result};

use super::epochs::Recovery;
use super::host::{Outlet, Successors};
use super::run::Run;
use super::task::{BoltTask, Instance, Saver, SpoutTask, Task, Timeout, guard};
use super::timelines::Timelines;
use super::wiring::{self, Ends};
use crate::component::{AnySpout, Context, Emitter, SpoutEmitter, Tracking, Trees};
use crate::link::Bell;
use crate::topology::{Body, Made, Plan, Planned, Settings};
use crate::tuple::{Carried, TaskId};

/// The spouts of the inlets, which have no factory.
pub(super) type InletSpouts = AHashMap<TaskId, Box<dyn AnySpout>>;

pub(super) struct Builder {
    pub(super) plan: Plan,
    pub(super) run: Arc<Run>,
    threaded: bool,
    /// Those that the last build has made.
    pub(super) outlets: Vec<Outlet>,
    successors: AHashMap<TaskId, Weak<Successors>>,
}

fn instance<C: ?Sized>(made: &mut Made<C>) -> Instance<C> {
    Instance::new(made.first.take(), Some(Arc::clone(&made.factory)))
}

/// Opens every task, or else closes those that were opened.
pub(super) fn open_all(tasks: &mut [Box<dyn Task>]) -> Result<()> {
    for index in 0..tasks.len() {
        let task = &mut tasks[index];
        if let Err(error) =
            task.open().with_context(|| format!("{} could not start", task.context()))
        {
            tasks[..index].iter_mut().for_each(|opened| opened.halt());
            return Err(error);
        }
    }
    Ok(())
}

impl Builder {
    pub(super) fn new(plan: Plan, run: Arc<Run>, threaded: bool) -> Self {
        Self { plan, run, threaded, outlets: Vec::new(), successors: AHashMap::new() }
    }

    /// The tasks of the spouts and bolts, in the order of the flow.
    pub(super) fn build(
        &mut self,
        mut ends: Vec<Vec<Ends>>,
        mut inlets: InletSpouts,
        recovery: &Recovery,
    ) -> Result<Vec<Box<dyn Task>>> {
        let (timelines, mut tasks) = (Timelines::new(&self.plan), Vec::new());
        for component in self.plan.in_flow_order() {
            for mut ends in std::mem::take(&mut ends[component]) {
                let context = ends.context.clone();
                let planned = &self.plan.components[component];
                let saver = context.directory.board.clone().map(|board| {
                    let share = self.plan.share(component, context.task_index());
                    Saver::new(board, share, recovery.of(&planned.id), context.clone())
                });
                let spout = match &mut self.plan.bodies[component] {
                    Body::Spout(made) => instance(made),
                    Body::Inlet => match inlets.remove(&context.task()) {
                        Some(spout) => Instance::new(Some(spout), None),
                        None => Instance::new(Some(super::host::closed_inlet()), None),
                    },
                    Body::Bolt(made) => {
                        let bolt = instance(made);
                        let (inbox, planned) =
                            (ends.take_inbox(), &self.plan.components[component]);
                        let out = guard(|| self.emitter(component, ends))??;
                        tasks.push(Box::new(BoltTask::new(bolt, inbox, out, planned, saver)) as _);
                        continue;
                    }
                    Body::Outlet => {
                        self.add_outlet(ends);
                        continue;
                    }
                    Body::Keeper => continue,
                };
                tasks.push(guard(|| self.spout_task(component, spout, ends, &timelines, saver))??);
            }
        }
        Ok(tasks)
    }

    /// The same on new rings, once every task has let go of the old.
    pub(super) fn build_again(
        &mut self,
        inlets: InletSpouts,
        recovery: &Recovery,
    ) -> Result<Vec<Box<dyn Task>>> {
        self.run.directory.join_helpers(None);
        let probe = |task: &TaskId| &self.run.probes[task.0 as usize - 1];
        let contexts = |planned: &Planned| {
            Vec::from_iter(planned.tasks.iter().map(|task| probe(task).context.clone()))
        };
        let ends = wiring::connect(&self.plan, self.plan.components.iter().map(contexts).collect());
        for (planned, ends) in self.plan.components.iter().zip(&ends) {
            for Ends { context, gauges, .. } in ends {
                context.entry().shared.lock().clear();
                context.meters.conflating.set(0);
                context.meters.restarts.add(planned.forgets_state.into());
                if !planned.is_source {
                    probe(&context.task()).inputs.lock().clone_from(gauges);
                }
            }
        }
        self.build(ends, inlets, recovery)
    }

    fn add_outlet(&mut self, mut ends: Ends) {
        let (inbox, task) = (ends.take_inbox(), ends.context.task());
        match self.successors.get(&task) {
            Some(known) => known
                .upgrade()
                .into_iter()
                .zip([inbox])
                .for_each(|(to, inbox)| to.lock().push_back(inbox)),
            None => {
                let outlet = Outlet::new(inbox, ends.context, self.threaded);
                self.successors.insert(task, outlet.successors());
                self.outlets.push(outlet);
            }
        }
    }

    fn emitter(&self, component: usize, ends: Ends) -> Result<Emitter> {
        let (settings, ledger) = (&self.plan.components[component].settings, ends.ledger());
        let patience = settings.message_timeout.unwrap_or(Settings::MESSAGE_TIMEOUT);
        let mut outbox = ends.into_outbox(&self.plan, component, self.relief())?;
        if self.plan.is_ordered_after(component) {
            outbox.carry(Carried::DESCENT);
        }
        Ok(Emitter::new(outbox, ledger, settings.tick, patience))
    }

    fn spout_task(
        &self,
        component: usize,
        spout: Instance<dyn AnySpout>,
        mut ends: Ends,
        timelines: &Timelines,
        saver: Option<Box<Saver>>,
    ) -> Result<Box<dyn Task>> {
        let Planned { settings, reaches, .. } = &self.plan.components[component];
        let tracking = Tracking {
            enabled: settings.tracking,
            max_pending: settings.max_pending,
            replays: settings.replays,
        };
        let context: Context = ends.context.clone();
        let (reports, trees) = (ends.take_inbox(), Trees::new(context.clone(), tracking));
        let timeline = timelines.of_task(&self.plan, component, &context);
        let outbox = ends.into_outbox(&self.plan, component, self.relief())?;
        let out = SpoutEmitter::new(outbox, trees, reports, timeline);
        let bolts = self.plan.components.iter().zip(reaches);
        let downstream = (bolts.filter(|(bolt, reached)| **reached && !bolt.is_outlet))
            .flat_map(|(bolt, _)| &bolt.tasks)
            .map(|task| self.run.probes[task.0 as usize - 1].clone());
        let timeout = (settings.message_timeout)
            .map(|timeout| Timeout::new(timeout, downstream, context.now()));
        let run = Arc::clone(&self.run);
        Ok(Box::new(SpoutTask::new(spout, out, run, timeout, settings.latencies, saver)))
    }

    fn relief(&self) -> Option<Arc<Bell>> {
        self.threaded.then(|| Arc::clone(&self.run.bell))
    }
}

//! Gives each spout task with event time its timeline, and shows it its peers.

use std::sync::Arc;

use crate::component::{Context, Peers, Progress, TimeSettings, Timeline};
use crate::topology::{Plan, Planned, Settings};

/// By component: the bolts that follow a spout's event time, and the progress of its tasks.
pub(super) struct Timelines(Vec<(Vec<usize>, Vec<Arc<Progress>>)>);

impl Timelines {
    pub(super) fn new(plan: &Plan) -> Self {
        let of = |(index, planned): (usize, &Planned)| match planned.declaration.event_time {
            None => Default::default(),
            Some(_) => (
                plan.followers(index),
                planned.tasks.iter().map(|&task| Arc::new(Progress::new(task))).collect(),
            ),
        };
        Self(plan.components.iter().enumerate().map(of).collect())
    }

    pub(super) fn of_task(&self, plan: &Plan, spout: usize, context: &Context) -> Option<Timeline> {
        let Planned { declaration, settings, .. } = &plan.components[spout];
        let (field, lag) = declaration.event_time.clone()?;
        let (followers, tasks) = &self.0[spout];
        let own = &tasks[context.task_index()];
        let others = (self.0.iter())
            .filter(|(theirs, _)| theirs.iter().any(|bolt| followers.contains(bolt)))
            .flat_map(|(_, tasks)| tasks)
            .filter(|task| !Arc::ptr_eq(task, own));
        let timing = TimeSettings {
            max_lead: settings.max_lead,
            field,
            lag,
            max_ahead: settings
                .max_ahead
                .unwrap_or(context.directory.clock.is_real().then_some(Settings::MAX_AHEAD)),
            idle_after: settings.idle_after,
            is_followed: !followers.is_empty(),
            needs_origins: plan.is_ordered_after(spout),
        };
        let peers = Peers { own: Arc::clone(own), others: others.cloned().collect() };
        Some(Timeline::new(timing, peers, context.clone()))
    }
}

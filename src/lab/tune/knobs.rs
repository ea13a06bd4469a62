//! The settings that a search turns, and the values that it tries for each.

use std::cmp::Reverse;

use super::candidate::Setting;
use super::sample::Sample;
use super::stage::Stage;
use super::structure::fixes_tasks;
use crate::Metrics;
use crate::manifest::Effect;
use crate::runtime::usable_cores;
use crate::topology::{Plan, Planned};

/// Only the busiest components are turned one by one.
const MOST_COMPONENTS: usize = 8;

/// Each setting with the values to try, the likeliest gains first. Also the components whose
/// parallelism is left alone, with the reason.
pub(super) struct Knobs {
    pub(super) all: Vec<(Setting, Vec<String>)>,
    pub(super) fixed: Vec<(String, &'static str)>,
}

impl Knobs {
    /// `plan` and `metrics` are those of the start of the search.
    pub(super) fn of(plan: &Plan, metrics: &Metrics, stage: &Stage<'_>, sample: &Sample) -> Self {
        let job = stage.job;
        let mut cores = plan.machine.cores.clone().unwrap_or_else(usable_cores);
        cores.sort_unstable();
        let mut busiest = Vec::from_iter(plan.components.iter().enumerate());
        busiest.sort_by_cached_key(|(_, planned)| {
            let times = metrics.tasks_of(&planned.id).map(|task| task.busy + task.child_busy);
            Reverse(times.sum::<std::time::Duration>())
        });

        let (mut all, mut fixed) = (Vec::new(), Vec::new());
        for &(at, planned) in busiest.iter().take(MOST_COMPONENTS) {
            // A change in such an output could not be noticed.
            let unsteady = (!sample.is_steady()).then_some("the output differs from run to run");
            let most = match fixes_tasks(plan, at, stage).or(unsteady) {
                // The tasks stay, and only the executors that share them out change.
                _ if job.says(&planned.id, "tasks") => planned.tasks.len(),
                Some(reason) => {
                    fixed.push((planned.id.clone(), reason));
                    continue;
                }
                // One that waits, as a child process may, can keep more executors busy than there are cores.
                None if planned.placement.blocking
                    || job.effect(&planned.id) == Effect::Unknown =>
                {
                    4 * cores.len()
                }
                None => cores.len(),
            };
            let counts = doublings(most).map(|count| count.to_string());
            all.push((Setting::of(&planned.id, "parallelism"), counts.collect()));
        }

        let overall = [
            ("wait_strategy", &["block", "progressive", "yield", "spin"][..]),
            ("batch_bytes", &["2KiB", "8KiB", "32KiB", "128KiB"]),
            ("ring_slots", &["2", "8", "32", "128"]),
            ("pinning", &["true", "false"]),
        ];
        let owned = |values: &[&str]| Vec::from_iter(values.iter().map(|&value| value.to_owned()));
        // A thread with no core of its own gets one soonest by waking, so its best wait may differ.
        for (_, planned) in
            busiest.iter().filter(|(_, planned)| planned.placement.blocking).take(MOST_COMPONENTS)
        {
            all.push((Setting::of(&planned.id, "wait_strategy"), owned(&["block"])));
        }
        all.extend(overall.map(|(key, values)| (Setting::overall(key), owned(values))));
        // A setting for all leaves a `max_pending` of 1 alone.
        let pending = owned(&["1024", "32768", "262144"]);
        let spouts = plan.components.iter().filter(|planned| planned.is_source);
        let (strict, others): (Vec<_>, Vec<_>) = spouts.partition(|spout| is_strict(spout));
        if !others.is_empty() {
            all.push((Setting::overall("max_pending"), pending.clone()));
        }
        for spout in strict.iter().filter(|_| !stage.keeps_order) {
            all.insert(0, (Setting::of(&spout.id, "max_pending"), pending.clone()));
        }
        let fewer = doublings(cores.len()).filter(|&count| count < cores.len());
        all.push((
            Setting::overall("cores"),
            fewer.map(|count| format!("{:?}", &cores[..count])).collect(),
        ));

        let components = busiest.iter().map(|(_, planned)| planned);
        let needless = |planned: &&&Planned| {
            job.effect(&planned.id) == Effect::None && job.says(&planned.id, "blocking")
        };
        for planned in components.clone().filter(needless) {
            all.insert(0, (Setting::of(&planned.id, "blocking"), owned(&["false"])));
        }
        for planned in components.take(2).filter(|_| cores.len() > 1) {
            all.push((Setting::of(&planned.id, "own_core"), owned(&["true"])));
        }
        Self { all, fixed }
    }
}

/// Whether it is a spout that sends one root at a time, as those do that need strict order.
pub(super) fn is_strict(planned: &Planned) -> bool {
    planned.is_source && planned.settings.max_pending == 1
}

/// What `setting` is in `plan`, as [`Knobs`] write it, if it is the same throughout and can be told.
pub(super) fn present(plan: &Plan, setting: &Setting) -> Option<String> {
    let of = |planned: &Planned| {
        let Planned { settings, placement, .. } = planned;
        Some(match setting.key {
            "parallelism" => planned.executors.to_string(),
            "own_core" => placement.exclusive.to_string(),
            "blocking" => placement.blocking.to_string(),
            "pinning" => plan.machine.pinning.to_string(),
            "cores" => format!("{:?}", plan.machine.cores.as_ref()?),
            "batch_bytes" => {
                format!("{}KiB", settings.batch_bytes.unwrap_or(32 << 10) as f64 / 1024.0)
            }
            "ring_slots" => settings.ring_slots.unwrap_or(8).to_string(),
            "max_pending" => settings.max_pending.to_string(),
            _ => return None,
        })
    };
    let is_meant =
        |planned: &&Planned| setting.component.as_ref().is_none_or(|id| *id == planned.id);
    let mut values = plan.components.iter().filter(is_meant).map(of);
    values.next()?.filter(|first| values.all(|value| value.as_ref() == Some(first)))
}

/// 1, 2, 4 and so on, and last `most` itself.
fn doublings(most: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1), move |&count| (count < most).then(|| most.min(2 * count)))
}

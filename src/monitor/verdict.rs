//! Names what fails in a topology, and what limits it.
//!
//! Backpressure fills every ring above the slow component, so a full ring alone proves nothing. The
//! culprit is the one that is kept busy, or that has a queue without being held back itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::words::{percent, seconds};
use super::{Component, Role, Task};

/// An executor or a core that works for this share of the time has little left to give.
const SATURATED: f64 = 0.75;
/// A queue that takes this many seconds to work off is no passing burst.
const LONG_WAIT: f64 = 0.25;
const MOSTLY: f64 = 0.5;
const NOTICEABLY: f64 = 0.1;
/// Below this share of the time, which component is the busiest is mere noise.
const IDLE: f64 = 0.01;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(crate) bottleneck: Option<String>,
    /// The component that fails or sets aside a noticeable share of its tuples.
    pub(crate) failing: Option<String>,
    pub(crate) headline: String,
    pub(crate) detail: String,
}

impl Verdict {
    pub(crate) fn plain(headline: impl Into<String>) -> Self {
        Self { headline: headline.into(), ..Self::default() }
    }

    /// The component to look at first.
    pub(crate) fn suspect(&self) -> Option<&String> {
        self.failing.as_ref().or(self.bottleneck.as_ref())
    }

    fn naming(component: &Component, sentences: impl IntoIterator<Item = Option<String>>) -> Self {
        Self {
            bottleneck: Some(component.id.clone()),
            failing: None,
            headline: format!("`{}` is the bottleneck", component.id),
            detail: Vec::from_iter(sentences.into_iter().flatten()).join(" "),
        }
    }
}

fn most<'c>(
    among: impl Iterator<Item = &'c Component>,
    by: impl Fn(&Component) -> f64,
) -> Option<&'c Component> {
    among.max_by(|a, b| by(a).total_cmp(&by(b)))
}

/// Failures come first, since a bolt that fails its tuples keeps up with ease.
pub(super) fn judge(components: &[Component]) -> Verdict {
    let speed = judge_speed(components);
    let share = |Component { pace, .. }: &Component| match pace.failed.max(pace.set_aside) {
        0.0 => 0.0,
        lost => (lost / pace.handled).min(1.0),
    };
    let Some(worst) = most(components.iter(), share).filter(|worst| share(worst) >= NOTICEABLY)
    else {
        return speed;
    };
    let verb = if worst.pace.failed >= worst.pace.set_aside { "fails" } else { "sets aside" };
    let mut detail = "The recent errors and dead letters say why.".to_owned();
    if speed.bottleneck.is_some() {
        detail += &format!(" {}. {}", speed.headline, speed.detail);
    }
    Verdict {
        failing: Some(worst.id.clone()),
        headline: format!("`{}` {verb} {} of its tuples", worst.id, percent(share(worst))),
        detail,
        ..speed
    }
}

fn judge_speed(components: &[Component]) -> Verdict {
    let own = components.iter().filter(|component| component.role != Role::System);
    let readers = own.clone().filter(|component| component.role != Role::Spout);
    let mut loads = BTreeMap::<usize, f64>::new();
    for task in own.clone().flat_map(|component| &component.tasks) {
        task.core
            .into_iter()
            .for_each(|core| *loads.entry(core).or_default() += task.pace.in_calls);
    }
    loads.retain(|_, load| *load >= SATURATED);
    let has_full_core = |task: &Task| task.core.is_some_and(|core| loads.contains_key(&core));

    let busy = |component: &Component| component.pace.busy;
    if let Some(bolt) = most(readers.clone(), busy).filter(|bolt| busy(bolt) >= SATURATED) {
        let (share, cost) = (percent(busy(bolt)), cost(bolt));
        let work = match (is_child_bound(bolt), bolt.pace.executed) {
            (false, _) => format!("It is {share} busy{cost}."),
            (true, 0.0) => "Its child process has input, and gets through none of it.".to_owned(),
            (true, _) => format!("Its child process is slow: it is {share} busy{cost}."),
        };
        return Verdict::naming(bolt, [Some(work), queue(bolt, components), remedy(bolt)]);
    }

    let pressure = |reader: &Component| {
        let holds_writers = !held_writers(reader, components).is_empty();
        let is_pressed = |task: &&Task| {
            (task.pace.wait >= LONG_WAIT || task.pace.fill >= MOSTLY && holds_writers)
                && !has_full_core(task)
        };
        let pressed = reader.tasks.iter().filter(is_pressed);
        pressed.map(|task| 1.0 - task.pace.held_back).fold(0.0, f64::max)
    };
    let pressed = readers.filter(|reader| pressure(reader) > MOSTLY);
    if let Some(reader) = most(pressed, |reader| pressure(reader) + busy(reader)) {
        let cause = match reader.role {
            Role::Outlet => "The host does not read it fast enough.".to_owned(),
            _ if reader.pace.executed == 0.0 => {
                "It has input, and has executed none of it.".to_owned()
            }
            _ => {
                format!("It is only {} busy, so it waits on something else.", percent(busy(reader)))
            }
        };
        return Verdict::naming(reader, [Some(cause), queue(reader, components), remedy(reader)]);
    }

    let on_full_cores = |component: &Component| -> f64 {
        component
            .tasks
            .iter()
            .filter(|task| has_full_core(task))
            .map(|task| task.pace.in_calls)
            .sum()
    };
    let Some(busiest) = most(own.clone(), busy) else { return Verdict::default() };
    if busy(busiest) >= SATURATED {
        let work = format!("It is {} busy, and the bolts keep up with it.", percent(busy(busiest)));
        return Verdict::naming(busiest, [Some(work)]);
    }
    if let Some(largest) = most(own.clone(), on_full_cores).filter(|_| !loads.is_empty()) {
        let cores = Vec::from_iter(loads.keys().map(usize::to_string)).join(", ");
        let share = on_full_cores(largest) / loads.values().sum::<f64>();
        let (noun, verb) = if loads.len() == 1 { ("Core", "is") } else { ("Cores", "are") };
        let work = format!(
            "{noun} {cores} {verb} saturated, and it takes {} of that time{}.",
            percent(share),
            cost(largest)
        );
        return Verdict::naming(largest, [Some(work)]);
    }
    if own.clone().all(|component| component.pace.executed + component.pace.emitted == 0.0) {
        return Verdict::plain("No tuples are flowing");
    }
    let mut verdict = Verdict::plain("It keeps up with its input");
    if busy(busiest) >= IDLE {
        verdict.detail = format!("The busiest is `{}`, at {}.", busiest.id, percent(busy(busiest)));
    }
    verdict
}

fn is_child_bound(component: &Component) -> bool {
    component.pace.busy > component.pace.in_calls
}

fn cost(component: &Component) -> String {
    let busy: f64 = component.tasks.iter().map(|task| task.pace.busy).sum();
    match component.pace.executed {
        0.0 => String::new(),
        executed => format!(", at {} a tuple", seconds(busy / executed)),
    }
}

fn held_writers(reader: &Component, components: &[Component]) -> Vec<String> {
    let feeds = |writer: &&Component| {
        reader.inputs.iter().any(|input| input.component == writer.id && input.fill >= MOSTLY)
    };
    let held = components.iter().filter(feeds).filter(|writer| writer.pace.held_back >= NOTICEABLY);
    held.map(|writer| format!("`{}`", writer.id)).collect()
}

fn queue(reader: &Component, components: &[Component]) -> Option<String> {
    let held = held_writers(reader, components);
    if !held.is_empty() {
        return Some(format!("Its full rings hold back {}.", held.join(" and ")));
    }
    (reader.pace.wait >= LONG_WAIT).then(|| format!("{} tuples wait for it.", reader.pace.queued))
}

fn remedy(component: &Component) -> Option<String> {
    let Component { tasks, executors, pace, .. } = component;
    let hottest = tasks.iter().max_by(|a, b| a.pace.executed.total_cmp(&b.pace.executed))?;
    let share = hottest.pace.executed / pace.executed;
    if share * tasks.len() as f64 >= 1.6 {
        return Some(format!("Task {} gets {} of its tuples.", hottest.id, percent(share)));
    }
    if is_child_bound(component) {
        let advice = "Each task has one child, so give it more `tasks`.";
        return (pace.executed > 0.0).then(|| advice.to_owned());
    }
    (1..tasks.len())
        .contains(executors)
        .then(|| format!("A rebalance can spread its {} tasks over more executors.", tasks.len()))
}

#[cfg(test)]
mod tests {
    use super::super::pace::Pace;
    use super::super::picture::{Input, joint_pace};
    use super::*;

    fn idle() -> Pace {
        Pace { executed: 100.0, handled: 100.0, ..Pace::default() }
    }

    /// A chain of components with (core, busy, held back, fill).
    fn chain(links: &[(usize, f64, f64, f64)]) -> Verdict {
        paced(links.iter().map(|&(core, busy, held_back, fill)| {
            (core, Pace { in_calls: busy, busy, held_back, fill, ..idle() })
        }))
    }

    /// An idle spout and one bolt.
    fn bolt(pace: Pace) -> Verdict {
        paced([(0, idle()), (0, pace)])
    }

    /// A chain from a spout, of components `c0`, `c1`, ... with their cores and paces.
    fn paced(links: impl IntoIterator<Item = (usize, Pace)>) -> Verdict {
        let component = |(at, (core, pace)): (usize, (usize, Pace))| {
            let fill = pace.fill;
            let tasks = vec![Task { core: Some(core), pace, ..Task::default() }];
            let input = |from| Input { component: format!("c{from}"), fill, ..Input::default() };
            Component {
                id: format!("c{at}"),
                role: if at == 0 { Role::Spout } else { Role::Bolt },
                inputs: at.checked_sub(1).map(input).into_iter().collect(),
                pace: joint_pace(&tasks),
                tasks,
                ..Component::default()
            }
        };
        judge(&Vec::from_iter(links.into_iter().enumerate().map(component)))
    }

    #[test]
    fn a_bolt_that_is_held_back_is_not_blamed_for_its_full_rings() {
        let verdict = chain(&[(0, 0.0, 0.9, 0.0), (0, 0.1, 0.9, 1.0), (1, 1.0, 0.0, 1.0)]);
        assert_eq!(verdict.bottleneck.unwrap(), "c2");
        assert_eq!(
            verdict.detail,
            "It is 100% busy, at 10.0 ms a tuple. Its full rings hold back `c1`."
        );
    }

    #[test]
    fn a_bolt_that_waits_on_others_is_named_though_it_is_idle() {
        let verdict = chain(&[(0, 0.2, 0.8, 0.0), (0, 0.2, 0.8, 1.0), (1, 0.02, 0.0, 1.0)]);
        assert_eq!(verdict.bottleneck.unwrap(), "c2");
    }

    #[test]
    fn on_a_saturated_core_the_largest_user_is_named_and_not_its_neighbour() {
        let verdict = chain(&[(0, 0.3, 0.5, 0.0), (1, 0.1, 0.0, 0.9), (1, 0.7, 0.0, 0.1)]);
        assert_eq!(verdict.bottleneck.unwrap(), "c2");
        assert!(verdict.detail.starts_with("Core 1 is saturated"));
    }

    #[test]
    fn a_bolt_that_loses_many_tuples_is_named_though_it_keeps_up() {
        let failing = bolt(Pace { failed: 103.0, set_aside: 103.0, ..idle() });
        assert_eq!(failing.headline, "`c1` fails 100% of its tuples");
        assert_eq!((failing.failing.as_deref(), failing.bottleneck), (Some("c1"), None));
        let erring = bolt(Pace { set_aside: 40.0, ..idle() });
        assert_eq!(erring.headline, "`c1` sets aside 40% of its tuples");
        assert_eq!(bolt(Pace { set_aside: 2.0, ..idle() }).failing, None);
    }

    #[test]
    fn failures_do_not_hide_the_bottleneck() {
        let verdict = bolt(Pace { failed: 50.0, in_calls: 1.0, busy: 1.0, ..idle() });
        assert!(verdict.failing.is_some() && verdict.bottleneck.is_some());
        assert!(verdict.detail.contains("`c1` is the bottleneck. It is 100% busy"));
    }

    #[test]
    fn a_slow_child_is_told_from_a_stuck_one() {
        assert_eq!(
            bolt(Pace { busy: 1.0, ..idle() }).detail,
            "Its child process is slow: it is 100% busy, at 10.0 ms a tuple. \
             Each task has one child, so give it more `tasks`."
        );
        assert_eq!(
            bolt(Pace { busy: 1.0, ..Pace::default() }).detail,
            "Its child process has input, and gets through none of it."
        );
    }

    #[test]
    fn children_do_not_saturate_the_core_of_their_tasks() {
        let half = Pace { busy: 0.5, ..idle() };
        assert_eq!(paced([(0, idle()), (0, half), (0, half)]).bottleneck, None);
    }

    #[test]
    fn an_idle_topology_has_no_busiest() {
        assert_eq!(bolt(idle()).detail, "");
        assert_eq!(bolt(Pace { busy: 0.5, ..idle() }).detail, "The busiest is `c1`, at 50%.");
    }

    #[test]
    fn a_topology_with_time_to_spare_has_none() {
        assert_eq!(chain(&[(0, 0.1, 0.0, 0.0), (1, 0.4, 0.0, 0.6)]).bottleneck, None);
    }
}

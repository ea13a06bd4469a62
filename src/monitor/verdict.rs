//! Names what limits a topology.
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

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(crate) bottleneck: Option<String>,
    pub(crate) headline: String,
    pub(crate) detail: String,
}

impl Verdict {
    pub(crate) fn plain(headline: impl Into<String>) -> Self {
        Self { headline: headline.into(), ..Self::default() }
    }

    fn naming(component: &Component, sentences: impl IntoIterator<Item = Option<String>>) -> Self {
        Self {
            bottleneck: Some(component.id.clone()),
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

pub(super) fn judge(components: &[Component]) -> Verdict {
    let own = components.iter().filter(|component| component.role != Role::System);
    let readers = own.clone().filter(|component| component.role != Role::Spout);
    let mut loads = BTreeMap::<usize, f64>::new();
    for task in own.clone().flat_map(|component| &component.tasks) {
        task.core.into_iter().for_each(|core| *loads.entry(core).or_default() += task.pace.busy);
    }
    loads.retain(|_, load| *load >= SATURATED);
    let has_full_core = |task: &Task| task.core.is_some_and(|core| loads.contains_key(&core));

    let busy = |component: &Component| component.pace.busy;
    if let Some(bolt) = most(readers.clone(), busy).filter(|bolt| busy(bolt) >= SATURATED) {
        let work = format!("It is {} busy{}.", percent(busy(bolt)), cost(bolt));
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
            _ => format!(
                "It is only {} busy, so it waits on something else, such as a child process.",
                percent(busy(reader))
            ),
        };
        return Verdict::naming(reader, [Some(cause), queue(reader, components), remedy(reader)]);
    }

    let on_full_cores = |component: &Component| -> f64 {
        component.tasks.iter().filter(|task| has_full_core(task)).map(|task| task.pace.busy).sum()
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
    Verdict {
        detail: format!("The busiest is `{}`, at {}.", busiest.id, percent(busy(busiest))),
        ..Verdict::plain("It keeps up with its input")
    }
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
    (1..tasks.len())
        .contains(executors)
        .then(|| format!("A rebalance can spread its {} tasks over more executors.", tasks.len()))
}

#[cfg(test)]
mod tests {
    use super::super::pace::Pace;
    use super::super::picture::{Input, joint_pace};
    use super::*;

    /// A chain from a spout, of components `c0`, `c1`, ... with (core, busy, held back, fill).
    fn chain(links: &[(usize, f64, f64, f64)]) -> Verdict {
        let component = |(at, &(core, busy, held_back, fill)): (usize, _)| {
            let pace = Pace { executed: 100.0, busy, held_back, fill, ..Pace::default() };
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
        judge(&Vec::from_iter(links.iter().enumerate().map(component)))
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
    fn a_bolt_that_waits_on_a_child_is_named_though_it_is_idle() {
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
    fn a_topology_with_time_to_spare_has_none() {
        assert_eq!(chain(&[(0, 0.1, 0.0, 0.0), (1, 0.4, 0.0, 0.6)]).bottleneck, None);
    }
}

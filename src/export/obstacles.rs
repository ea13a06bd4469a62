//! Finds what would not work on Storm, or would give another result there.

use std::path::Path;
use std::time::Duration;

use super::cargo::matches;
use super::flux::message_timeout;
use super::streams::{RESERVED, StormStream};
use crate::manifest::Listed;
use crate::topology::{Edge, Plan, Planned};
use crate::{Fault, Grouping, Kind, WhenFull};

/// There is no plan if the fields of any component are `unknown`.
pub(super) fn find(plan: Option<&Plan>, inventory: &[Listed], unknown: &[String]) -> Vec<Fault> {
    let mut faults = Vec::new();
    if plan.is_some_and(|plan| plan.name.is_empty() || plan.name.contains(['/', '.', ':', '\\'])) {
        let message = "Storm needs a name, without `/`, `.`, `:` or `\\`".to_owned();
        faults.push(Fault { component: None, message });
    }
    for listed in inventory {
        let mut messages = of_paths(listed);
        if messages.is_empty() && unknown.contains(&listed.id) {
            messages.push("its fields are not known until it runs".to_owned());
        }
        if let Some(plan) = plan
            && let Some(index) = plan.components.iter().position(|planned| planned.id == listed.id)
        {
            let planned = &plan.components[index];
            messages.extend(of_component(planned, listed));
            messages.extend(planned.inputs.iter().flat_map(|edge| of_edge(plan, edge)));
            messages.extend(of_streams(plan, index));
            messages.extend(of_holding(plan, index));
        }
        let fault = |message| Fault { component: Some(listed.id.clone()), message };
        faults.extend(messages.into_iter().map(fault));
    }
    faults
}

fn broken<const N: usize>(rules: [(bool, &str); N]) -> impl Iterator<Item = &str> {
    rules.into_iter().filter_map(|(is_broken, rule)| is_broken.then_some(rule))
}

fn of_paths(listed: &Listed) -> Vec<String> {
    let writes = listed.part() == "file" && !listed.is_spout;
    let mut messages = Vec::new();
    for named in listed.paths() {
        if named.path == Path::new("-") {
            let message = "it reads standard input, which Storm uses to talk to it";
            messages.extend((!writes).then(|| message.to_owned()));
            continue;
        }
        let is_copy = named.is_relative;
        let rules = [
            (
                is_copy && (writes || matches(&named.path).is_empty()),
                "would be in a folder that Storm deletes; give an absolute path",
            ),
            (
                is_copy && listed.is_on("follow"),
                "would be a copy that never grows; give an absolute path to `follow`",
            ),
            (
                writes && !listed.is_on("append"),
                "would be emptied whenever Storm restarts a worker; set `append`",
            ),
        ];
        messages.extend(broken(rules).map(|rule| format!("{} {rule}", named.path.display())));
    }
    messages
}

fn of_component(planned: &Planned, listed: &Listed) -> impl Iterator<Item = String> {
    let (declared, has_peers) = (&planned.declaration, planned.tasks.len() > 1);
    let has_rate = listed.is_spout && listed.option("rate").is_some_and(|rate| rate != "none");
    let rules = [
        (declared.event_time.is_some(), "it has a `time` field, and Storm carries no event time"),
        (declared.follows_watermarks, "it waits for watermarks, and Storm carries none"),
        (declared.needs_epochs, "it runs in epochs, and Storm has no checkpoints for them"),
        (
            has_peers && listed.part() == "file",
            "its tasks share their files in one process, and on Storm each has its own; give it one task",
        ),
        (
            has_peers && listed.is_spout && matches!(listed.part(), "kafka" | "tcp" | "udp"),
            "its tasks share one connection in one process, and on Storm each has its own; give it one task",
        ),
        (
            has_peers && has_rate,
            "its tasks share a `rate` in one process, and on Storm each has its own; give it one task",
        ),
    ];
    broken(rules).map(str::to_owned)
}

fn of_edge(plan: &Plan, edge: &Edge) -> impl Iterator<Item = String> {
    let stream = &plan.components[edge.source].outputs[edge.stream].0;
    let rules = [
        (
            matches!(edge.grouping, Grouping::Custom(_)),
            "a custom grouping, which Storm cannot call",
        ),
        (
            matches!(edge.grouping, Grouping::Direct),
            "a direct grouping, and Flux's shell components cannot declare a direct stream",
        ),
        (
            matches!(edge.grouping, Grouping::ConsistentHash(_)),
            "`consistent_hash`, and Storm's hash moves most keys when the tasks change; use `fields`",
        ),
        (
            matches!(edge.grouping, Grouping::HotKey(_)),
            "`hot_key`, and Storm has no grouping that finds hot keys; use `shuffle` or `fields`",
        ),
        (edge.when_full != WhenFull::Wait, "`when_full`, and Storm neither drops nor conflates"),
        (edge.feedback.is_some(), "`feedback`, and Storm's backpressure can deadlock a loop"),
    ];
    broken(rules).map(move |rule| format!("it reads {stream} with {rule}"))
}

fn of_streams(plan: &Plan, component: usize) -> Vec<String> {
    let mut messages = Vec::new();
    for StormStream { schema, .. } in StormStream::all_of(plan, component) {
        for name in schema.names().chain([schema.stream()]) {
            if name.starts_with(RESERVED) {
                messages.push(format!("rename `{name}`: the export uses `{RESERVED}` for its own"));
            }
        }
        for field in schema.fields().iter().filter(|field| field.kind == Some(Kind::Object)) {
            messages.push(format!("`{}` is an object, which cannot leave its process", field.name));
        }
    }
    messages
}

/// Storm times a tuple out even while a window holds it, and the replay would be counted again.
fn of_holding(plan: &Plan, component: usize) -> Option<String> {
    let all = &plan.components;
    let own = Some(all[component].declaration.holds_for).filter(|time| !time.is_zero())?;
    let upstream = all.iter().filter(|other| other.reaches[component]);
    let spout = upstream.clone().find(|other| other.is_source && other.settings.tracking)?;
    let advice = format!("set `tracking: false` on `{}`", spout.id);
    if own == Duration::MAX {
        return Some(format!(
            "its window can hold a tuple for any time, and Storm would replay that; {advice}"
        ));
    }
    // A window with no limit has a fault of its own.
    let earlier = upstream.map(|other| other.declaration.holds_for);
    let held = own + earlier.filter(|&time| time != Duration::MAX).sum();
    let timeout = message_timeout(plan).filter(|&timeout| timeout <= held)?;
    Some(format!(
        "windows hold its tuples for up to {held:?}, and Storm replays them after {timeout:?}; \
         raise `message_timeout`, or {advice}"
    ))
}

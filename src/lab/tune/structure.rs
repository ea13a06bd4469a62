//! Which components can have another parallelism, with no change to the results or their order.

use std::collections::BTreeSet;

use super::stage::Stage;
use crate::manifest::Effect;
use crate::topology::{Plan, Planned};
use crate::{Grouping, WhenFull};

/// Why the number of tasks of `plan.components[at]` must stay as it is, if it must.
pub(super) fn fixes_tasks(plan: &Plan, at: usize, stage: &Stage<'_>) -> Option<&'static str> {
    let planned = &plan.components[at];
    let (effect, is_stateless) = (stage.job.effect(&planned.id), planned.declaration.is_stateless);
    let is_spread = |grouping: &Grouping| match grouping {
        Grouping::Shuffle | Grouping::LoadAware | Grouping::LocalOrShuffle | Grouping::None => {
            is_stateless
        }
        _ => is_keyed(grouping),
    };
    let edges = &planned.inputs;
    let rules = [
        (planned.is_source, "it is a source"),
        (effect == Effect::Writes || !planned.reaches.contains(&true), "it is a sink"),
        (effect == Effect::Unknown && !is_stateless, "it does not say that it is `stateless`"),
        (!edges.iter().all(|edge| is_spread(&edge.grouping)), "its grouping fixes it"),
        (
            plan.loop_of(at).is_some() || edges.iter().any(|edge| edge.when_full != WhenFull::Wait),
            "it is in a loop, or may drop tuples",
        ),
        (keepers_of_order(plan, stage).contains(&at), "its one task keeps the order of tuples"),
    ];
    rules.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}

/// Whether all that comes to a component takes one path of single tasks, from a spout or from a
/// bolt that goes by event time.
pub(super) fn is_in_order(plan: &Plan, at: usize) -> bool {
    let planned = &plan.components[at];
    let has_one_path = match &planned.inputs[..] {
        [edge] => edge.feedback.is_none() && is_in_order(plan, edge.source),
        edges => edges.is_empty(),
    };
    planned.tasks.len() == 1 && (planned.declaration.follows_watermarks || has_one_path)
}

/// The single tasks before each bolt that may go by the order in which tuples come.
fn keepers_of_order(plan: &Plan, stage: &Stage<'_>) -> BTreeSet<usize> {
    let minds_order = |planned: &&Planned| {
        let declared = &planned.declaration;
        match stage.job.effect(&planned.id) {
            Effect::None => declared.accumulates() && !declared.follows_watermarks,
            Effect::Unknown if !declared.is_stateless => true,
            Effect::Unknown if planned.reaches.contains(&true) => false,
            _ => stage.keeps_order,
        }
    };
    let readers = plan.components.iter().filter(minds_order);
    let mut next = Vec::from_iter(readers.flat_map(|reader| &reader.inputs));
    let mut passed = BTreeSet::new();
    while let Some(edge) = next.pop() {
        let source = &plan.components[edge.source];
        // Event time undoes any disorder before it.
        if passed.insert(edge.source) && !source.declaration.follows_watermarks {
            // Several tasks still keep the order of each key, if its tuples all go to one.
            let is_single = source.tasks.len() == 1;
            next.extend(source.inputs.iter().filter(|edge| is_single || is_keyed(&edge.grouping)));
        }
    }
    passed.retain(|&at| plan.components[at].tasks.len() == 1);
    passed
}

fn is_keyed(grouping: &Grouping) -> bool {
    matches!(grouping, Grouping::Fields(_) | Grouping::ConsistentHash(_))
}

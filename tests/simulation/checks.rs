//! The guarantees, checked on a run that has ended.

use std::collections::{BTreeMap, BTreeSet};

use eyewall::metrics::Counts;
use eyewall::prelude::*;

use crate::journal::{Execution, Journal, Moment, Role, Sent};
use crate::scenario::{Edge, Ended, Part, Scenario};

const NEVER: Moment = Moment::MAX;

macro_rules! check {
    ($audit:expr, $holds:expr, $($message:tt)+) => {
        assert!($holds, "seed {}: {}", $audit.scenario.seed, format_args!($($message)+))
    };
}

struct Audit<'a> {
    scenario: &'a Scenario,
    ended: &'a Ended,
    journal: &'a Journal,
    /// By node.
    counts: Vec<Counts>,
    killed: bool,
}

pub fn all(scenario: &Scenario, ended: &Ended) {
    let report = ended.report();
    let counts = scenario.nodes.iter().map(|node| report.metrics.counts(&node.name)).collect();
    let audit = Audit { scenario, ended, journal: &ended.journal, counts, killed: report.killed };
    audit.the_run_ends();
    audit.each_root_has_one_outcome();
    audit.outcomes_follow_trees();
    audit.order_is_kept();
    audit.no_tuple_is_duplicated();
    audit.the_report_is_honest();
    if !audit.killed {
        audit.no_tuple_is_lost();
    }
}

impl Audit<'_> {
    fn edges_of(&self, tuple: &Sent) -> impl Iterator<Item = &Edge> {
        let source = (tuple.node, tuple.stream);
        self.scenario.edges.iter().filter(move |edge| (edge.from, edge.stream) == source)
    }

    fn executions(&self, tuple: &Sent, edge: &Edge) -> Vec<&Execution> {
        let all = tuple.executions.iter().map(|&index| &self.journal.executions[index]);
        all.filter(|execution| execution.node == edge.to).collect()
    }

    fn may_be_replayed(&self, tuple: &Sent) -> bool {
        tuple.role == Role::ReliableRoot && self.counts[tuple.node].replayed > 0
    }

    fn the_run_ends(&self) {
        if let Err(RunError::Failed { cause, .. }) = &self.ended.result {
            let panics = &self.journal.panics;
            let count = |task| panics.iter().filter(|&other| other == task).count() as u32;
            let over_limit = panics.iter().any(|task| count(task) > self.scenario.restarts);
            let cause = format!("{cause:#}");
            check!(self, over_limit && cause.contains("on purpose"), "the run failed: {cause}");
        }
        let finished: BTreeSet<_> = self.journal.finished.iter().collect();
        let bolts = self.scenario.nodes.iter().filter(|node| node.part == Part::Bolt);
        let tasks: usize = bolts.map(|node| node.tasks).sum();
        check!(self, finished.len() == self.journal.finished.len(), "a task finished twice");
        check!(self, self.killed || finished.len() == tasks, "a task did not finish");
    }

    fn each_root_has_one_outcome(&self) {
        for (id, tuple) in self.journal.sent.iter().enumerate() {
            let owed = usize::from(matches!(tuple.role, Role::Root | Role::ReliableRoot));
            // A kill can find a spout between its panic and its restart, with no instance to tell.
            let excused =
                self.killed && tuple.task.is_some_and(|task| self.journal.panics.contains(&task));
            let got = tuple.outcomes.len();
            check!(self, got == owed || excused && got == 0, "{id} has {got} outcomes: {tuple:?}");
            let at_home = tuple.outcomes.iter().all(|outcome| outcome.task == tuple.task);
            check!(self, at_home, "the outcome of {id} went to another task: {tuple:?}");
        }
    }

    /// An ack comes after its whole tree was handled, and a fail has a reason.
    fn outcomes_follow_trees(&self) {
        let sent = &self.journal.sent;
        let (mut complete_at, mut troubled) = (vec![NEVER; sent.len()], vec![false; sent.len()]);
        // Children have higher ids than their parents.
        for (id, tuple) in sent.iter().enumerate().rev() {
            let edges = self.edges_of(tuple);
            let complete = edges.map(|edge| self.complete_at(tuple, edge, &complete_at)).max();
            complete_at[id] = complete.unwrap_or(0);
            troubled[id] = tuple.executions.iter().any(|&index| {
                let Execution { handled, children, .. } = &self.journal.executions[index];
                handled.is_none() || children.iter().any(|&child| troubled[child])
            });
            for outcome in &tuple.outcomes {
                if outcome.acked {
                    check!(self, complete_at[id] < outcome.at, "{id} was acked early: {tuple:?}");
                } else {
                    let timeouts = self.counts[tuple.node].timed_out > 0;
                    let reason = troubled[id] || timeouts || self.killed;
                    check!(self, reason, "{id} failed for no reason: {tuple:?}");
                }
            }
        }
    }

    /// When the part of a tuple's tree behind one edge was first complete.
    fn complete_at(&self, tuple: &Sent, edge: &Edge, of_children: &[Moment]) -> Moment {
        let mut by_copy = BTreeMap::new();
        for execution in self.executions(tuple, edge) {
            let children = execution.children.iter().map(|&child| of_children[child]);
            let at = children.fold(execution.handled.unwrap_or(NEVER), Moment::max);
            let copy = (edge.grouping == "all").then_some(execution.task);
            let first = by_copy.entry(copy).or_insert(NEVER);
            *first = at.min(*first);
        }
        match edge.when_full {
            WhenFull::Wait if by_copy.len() < self.scenario.copies(edge) => NEVER,
            // The attempt that was acked may be one that was shed.
            WhenFull::Drop | WhenFull::Conflate(_) if self.may_be_replayed(tuple) => 0,
            _ => by_copy.into_values().max().unwrap_or(0),
        }
    }

    /// From one task to another on one stream. An edge that conflates keeps it for each key.
    fn order_is_kept(&self) {
        let mut latest = BTreeMap::new();
        for &Execution { tuple: id, node, task, source, .. } in &self.journal.executions {
            let tuple = &self.journal.sent[id];
            let edge = self.edges_of(tuple).find(|edge| edge.to == node);
            check!(self, edge.is_some(), "{id} reached a bolt that does not subscribe to it");
            check!(self, tuple.task.is_none_or(|task| task == source), "{id} has the wrong source");
            if !self.may_be_replayed(tuple) {
                let conflates = matches!(edge.unwrap().when_full, WhenFull::Conflate(_));
                let lane = (source, task, tuple.stream, conflates.then_some(tuple.key));
                let before = latest.insert(lane, id);
                check!(self, before < Some(id), "{id} came after {before:?} on {lane:?}");
            }
        }
    }

    fn no_tuple_is_duplicated(&self) {
        for (id, tuple) in self.journal.sent.iter().enumerate() {
            for edge in self.edges_of(tuple).filter(|_| !self.may_be_replayed(tuple)) {
                let most = if tuple.role == Role::Refused { 0 } else { self.scenario.copies(edge) };
                let got = self.executions(tuple, edge).len();
                check!(self, got <= most, "{id} was executed {got} times on {edge:?}");
            }
        }
    }

    fn no_tuple_is_lost(&self) {
        // By node: copies that were owed to a bolt, less those that it executed.
        let mut missing = vec![0; self.counts.len()];
        for (id, tuple) in self.journal.sent.iter().enumerate() {
            for edge in self.edges_of(tuple).filter(|_| tuple.role != Role::Refused) {
                let (owed, got) = (self.scenario.copies(edge), self.executions(tuple, edge).len());
                let may_shed = edge.when_full != WhenFull::Wait;
                check!(self, got >= owed || may_shed, "{id} was lost on {edge:?}");
                missing[tuple.node] += owed as i64 - got as i64;
            }
        }
        for (node, counts) in self.counts.iter().enumerate() {
            let edges = self.scenario.edges.iter().filter(|edge| edge.from == node);
            let copies: usize = edges.map(|edge| self.scenario.copies(edge)).sum();
            let missing = missing[node] + counts.replayed as i64 * copies as i64;
            let shed = (counts.dropped + counts.conflated) as i64;
            check!(self, missing == shed, "node {node} misses {missing} tuples: {counts:?}");
        }
        let (report, read) = (self.ended.report(), self.journal.dead_letters);
        let total = report.metrics.total();
        check!(self, report.abandoned == 0, "tuples were abandoned: {report}");
        check!(self, total.set_aside >= self.journal.errors, "an error was not set aside");
        check!(self, total.set_aside == total.unread + read, "{read} dead letters of {total:?}");
    }

    fn the_report_is_honest(&self) {
        let (report, journal) = (self.ended.report(), self.journal);
        for (node, counts) in self.counts.iter().enumerate() {
            check!(self, counts.pending == 0, "node {node} ended with pending roots: {counts:?}");
            if self.scenario.nodes[node].part == Part::Bolt {
                let executed = journal.executions.iter().filter(|one| one.node == node).count();
                check!(self, counts.executed == executed as u64, "{executed} calls: {counts:?}");
            } else if !self.killed {
                let tuples = journal.sent.iter().filter(|tuple| tuple.node == node);
                let outcomes = tuples.flat_map(|tuple| &tuple.outcomes);
                let (acks, fails): (Vec<_>, Vec<_>) = outcomes.partition(|outcome| outcome.acked);
                let seen = (acks.len() as u64, fails.len() as u64 + counts.replayed);
                check!(self, (counts.acked, counts.failed) == seen, "{seen:?} against {counts:?}");
            }
        }
        let (total, panics) = (report.metrics.total(), journal.panics.len() as u64);
        check!(self, self.killed || total.restarts == panics, "{panics} panics: {total:?}");
        let unread = journal.errors > 0 && !self.scenario.reads_dead_letters;
        let troubled = self.killed || unread || panics + total.failed + total.unread > 0;
        check!(self, self.ended.result.is_err() == troubled, "a wrong verdict: {report}");
    }
}

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use parking_lot::Mutex;

use crate::tuple::{TaskId, Timestamp};

const KEPT: usize = 10;
const KEPT_AT_LEAST_FOR: Duration = Duration::from_secs(1);
const MOST_CHARACTERS: usize = 2_000;

/// An error of a task, or a record that it set aside.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Incident {
    /// When it happened.
    pub time: Timestamp,
    /// The task's component.
    pub component: String,
    /// The task.
    pub task: TaskId,
    /// Whether it is a dead letter, as opposed to an error.
    pub is_dead_letter: bool,
    /// What happened, in at most 2,000 characters. It may quote a tuple.
    pub text: String,
}

/// The latest of one task. Errors and dead letters are apart, so that neither crowds the other out.
#[derive(Default)]
pub(crate) struct Incidents([Mutex<VecDeque<(Timestamp, String)>>; 2]);

impl Incidents {
    /// Dead letters can be most of a stream, so a flood of them is only sampled.
    pub(crate) fn note(&self, now: Timestamp, is_dead_letter: bool, text: impl fmt::Display) {
        let mut kept = self.0[usize::from(is_dead_letter)].lock();
        let may_go = |(at, _): &mut (Timestamp, String)| {
            !is_dead_letter || now.since(*at) >= KEPT_AT_LEAST_FOR
        };
        if kept.len() < KEPT || kept.pop_front_if(may_go).is_some() {
            kept.push_back((now, format!("{:.MOST_CHARACTERS$}", text.to_string())));
        }
    }

    pub(crate) fn list(&self, component: &str, task: TaskId) -> Vec<Incident> {
        let of_kind = |is_dead_letter: bool| {
            let kept = self.0[usize::from(is_dead_letter)].lock().clone();
            kept.into_iter().map(move |(time, text)| Incident {
                time,
                component: component.to_owned(),
                task,
                is_dead_letter,
                text,
            })
        };
        [false, true].into_iter().flat_map(of_kind).collect()
    }
}

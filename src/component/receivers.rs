//! Which tasks an emit went to. The lanes' counts tell, so that an emit need not take note.

use crate::link::Lanes;
use crate::tuple::TaskId;

/// Each task that reads from this one, with its lane and the rows that were in that at the mark.
#[derive(Default)]
pub(crate) struct Receivers(Box<[(TaskId, usize, u64)]>);

impl Receivers {
    pub(crate) fn new(lanes: impl Iterator<Item = (TaskId, usize)>) -> Self {
        Self(lanes.map(|(task, lane)| (task, lane, 0)).collect())
    }

    pub(super) fn mark(&mut self, lanes: &Lanes) {
        for (_, lane, rows) in &mut self.0 {
            *rows = lanes.lanes[*lane].rows_written();
        }
    }

    pub(super) fn since_mark<'a>(&'a self, lanes: &'a Lanes) -> impl Iterator<Item = TaskId> {
        let grown =
            self.0.iter().filter(|(_, lane, rows)| lanes.lanes[*lane].rows_written() > *rows);
        grown.map(|&(task, ..)| task)
    }
}

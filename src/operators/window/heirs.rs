//! Gives the panes of another run's task slots in this one, when the parallelism has changed.

use super::contents::{Contents, Group, Slot};
use crate::ValueRef;

pub(super) struct Heir<'a, C> {
    contents: &'a mut C,
    owns: &'a dyn Fn(ValueRef<'_>) -> bool,
    /// Each old slot, and the slot that is to have its contents added.
    pub(super) moves: Vec<(Slot, Slot)>,
}

impl<'a, C: Contents> Heir<'a, C> {
    pub(super) fn new(contents: &'a mut C, owns: &'a dyn Fn(ValueRef<'_>) -> bool) -> Self {
        Self { contents, owns, moves: Vec::new() }
    }

    pub(super) fn owns(&self, key: ValueRef<'_>) -> bool {
        (self.owns)(key)
    }

    pub(super) fn slot(&mut self, old: Slot) -> Slot {
        self.moves.push_mut((old, self.contents.open())).1
    }

    pub(super) fn empty_group(&mut self) -> Group {
        Group::open(self.contents)
    }

    pub(super) fn group(&mut self, old: Group) -> Group {
        Group { slot: self.slot(old.slot), ..old }
    }

    pub(super) fn merge(&mut self, old: Group, into: &mut Group) {
        self.moves.push((old.slot, into.slot));
        into.rows += old.rows;
    }
}

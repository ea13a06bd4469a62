//! Joins the tuples of one window.
//!
//! Every source is joined on the same key, so tuples are first grouped by it. Which sides a group
//! has then settles which combinations of sides its rows have, and each is a cross product.

use ahash::AHashMap;
use smallvec::{SmallVec, smallvec};

use super::JoinKind;
use super::selection::Matched;
use super::sources::Inputs;
use crate::operators::kept::Kept;
use crate::{Anchor, KeyMap};

/// A set of sides, one bit each.
type SideSet = u64;
pub(super) const MOST_SIDES: usize = SideSet::BITS as usize;
const NONE: u32 = u32::MAX;

/// How one side after the first is joined.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) kind: JoinKind,
    pub(super) prior: usize,
}

/// One tuple, in the list of those of its key and side.
#[derive(Clone, Copy)]
struct Link {
    pane: u32,
    row: u32,
    next: u32,
}

/// It keeps only memory from one window to the next.
#[derive(Clone, Default)]
pub(super) struct Matcher {
    pub(super) steps: Vec<Step>,
    groups: KeyMap<u32>,
    /// For each group, the first link of each side.
    heads: Vec<u32>,
    links: Vec<Link>,
    /// The combinations of sides, by the sides that a group has.
    combinations: AHashMap<SideSet, Vec<SideSet>>,
}

impl Matcher {
    /// Calls `emit` with each joined row, and the anchors of the tuples that made it.
    #[inline]
    pub(super) fn join<'a>(
        &mut self,
        panes: &[&'a Kept],
        inputs: &Inputs,
        mut emit: impl FnMut(&Matched<'a>, &[&'a Anchor]),
    ) {
        self.group(panes, inputs);
        let Self { steps, heads, links, combinations, .. } = self;
        let sides = steps.len() + 1;
        let is_tracked = panes.iter().any(|pane| pane.is_tracked());
        let mut matched: SmallVec<[_; 4]> = smallvec![None; sides];
        let mut cursors: SmallVec<[u32; 4]> = smallvec![NONE; sides];
        let mut anchors = Vec::new();
        for heads in heads.chunks_exact(sides) {
            let present =
                heads.iter().rfold(0, |set, &head| set << 1 | SideSet::from(head != NONE));
            for &combination in
                combinations.entry(present).or_insert_with(|| combine(steps, present)).iter()
            {
                for (side, cursor) in cursors.iter_mut().enumerate() {
                    *cursor = if combination >> side & 1 == 1 { heads[side] } else { NONE };
                }
                loop {
                    let at = |cursor: &u32| {
                        links
                            .get(*cursor as usize)
                            .map(|link| (panes[link.pane as usize], link.row as usize))
                    };
                    for (tuple, cursor) in matched.iter_mut().zip(&cursors) {
                        *tuple = at(cursor).map(|(pane, row)| pane.get(row));
                    }
                    if is_tracked {
                        anchors.clear();
                        anchors.extend(
                            cursors
                                .iter()
                                .filter_map(at)
                                .filter_map(|(pane, row)| pane.anchor(row)),
                        );
                    }
                    emit(&matched, &anchors);
                    if !turn(&mut cursors, heads, links) {
                        break;
                    }
                }
            }
        }
    }

    fn group(&mut self, panes: &[&Kept], inputs: &Inputs) {
        let sides = self.steps.len() + 1;
        self.groups.trim();
        self.groups.clear();
        self.heads.clear();
        self.links.clear();
        for (pane, kept) in panes.iter().enumerate() {
            for (row, (tuple, input)) in kept.tuples.iter().enumerate() {
                let fresh = self.heads.len() as u32;
                // A null key matches nothing, so its tuple is a group by itself.
                let group = inputs.keys.with(tuple, input, |key| {
                    if key.has_null() { fresh } else { *self.groups.entry_with(key, || fresh) }
                });
                if group == fresh {
                    self.heads.resize(self.heads.len() + sides, NONE);
                }
                let head = &mut self.heads[group as usize + inputs.side_of[input]];
                let next = std::mem::replace(head, self.links.len() as u32);
                self.links.push(Link { pane: pane as u32, row: row as u32, next });
            }
        }
    }
}

/// Moves to the next row of a cross product, as an odometer does, unless that was the last.
#[inline(always)]
fn turn(cursors: &mut [u32], heads: &[u32], links: &[Link]) -> bool {
    for (cursor, &head) in cursors.iter_mut().zip(heads).filter(|(cursor, _)| **cursor != NONE) {
        *cursor = links[*cursor as usize].next;
        if *cursor != NONE {
            return true;
        }
        *cursor = head;
    }
    false
}

/// Does the joins in order, as SQL does, for a group that has one tuple of each side in `present`.
fn combine(steps: &[Step], present: SideSet) -> Vec<SideSet> {
    let mut rows = Vec::from_iter((present & 1 == 1).then_some(1));
    for (side, step) in (1..).zip(steps) {
        let (joined, mut has_matched) = (present & 1 << side, false);
        rows.retain_mut(|row| {
            let matches = joined != 0 && *row >> step.prior & 1 == 1;
            if matches {
                (*row, has_matched) = (*row | joined, true);
            }
            matches || step.kind.keeps_left()
        });
        if joined != 0 && !has_matched && step.kind.keeps_right() {
            rows.push(joined);
        }
    }
    rows
}

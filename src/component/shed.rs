//! What an edge that does not wait does at a full ring.

use super::dispatch::Dispatch;
use super::{Conflator, OutStream, Shed};
use crate::link::Lane;
use crate::tuple::{Layout, Packed, Roots};

impl Dispatch {
    pub(super) fn drop_if_full(&mut self, lane: usize, layout: &Layout) -> bool {
        let full = self.lanes.is_full(lane, layout.stride) && !self.lanes.lanes[lane].has_room();
        self.context.meters.dropped.add(full.into());
        full
    }

    pub(super) fn conflate_if_full(
        &mut self,
        lane: usize,
        conflator: &mut Conflator,
        row: Packed<'_>,
        unstored: &Layout,
    ) -> bool {
        if conflator.len() == 0 && self.lanes.lanes[lane].has_room() {
            return false;
        }
        let weight = self.random.u64(..);
        self.weight = self.weight.wrapping_add(weight);
        match conflator.put(row, unstored, &self.lineage, weight) {
            Some(older) => {
                self.correct(&older.lineage.roots, older.weight.wrapping_neg());
                self.context.meters.conflated.add(1);
                conflator.recycle(older);
            }
            None => {
                // A row that waits keeps its loop from counting as empty.
                self.lanes.lanes[lane].circuit.iter().for_each(|circuit| circuit.enter());
                self.set_conflating(self.conflating + 1);
            }
        }
        true
    }

    /// With too many keys to conflate, the oldest rows go on as if the edge waited.
    pub(super) fn bound_conflated(&mut self, stream: &mut OutStream) {
        let limit = self.lanes.held_limit();
        self.release_while(stream, |_, conflator| conflator.bytes() > limit);
    }

    pub(super) fn release_conflated(&mut self, stream: &mut OutStream) {
        self.release_while(stream, |lane, _| lane.has_room());
    }

    fn release_while(
        &mut self,
        stream: &mut OutStream,
        mut more: impl FnMut(&mut Lane, &Conflator) -> bool,
    ) {
        let Some(layout) = &stream.layout else { return };
        for route in &mut stream.special {
            let Some(Shed::Conflate(conflators)) = &mut route.shed else { continue };
            for (lane, conflator) in (route.first_lane..).zip(conflators) {
                while conflator.len() > 0 && more(&mut self.lanes.lanes[lane], conflator) {
                    let mut waiting = conflator.take(&stream.unstored).expect("a row waits");
                    let outer_weight =
                        std::mem::replace(&mut self.weight, waiting.weight.wrapping_neg());
                    std::mem::swap(&mut self.lineage, &mut waiting.lineage);
                    self.write(lane, stream.segment, layout, waiting.row());
                    std::mem::swap(&mut self.lineage, &mut waiting.lineage);
                    let change = std::mem::replace(&mut self.weight, outer_weight);
                    self.correct(&waiting.lineage.roots, change);
                    self.lanes.lanes[lane].circuit.iter().for_each(|circuit| circuit.leave());
                    self.set_conflating(self.conflating - 1);
                    stream.special_copies += 1;
                    conflator.recycle(waiting);
                }
            }
        }
    }

    fn correct(&mut self, roots: &Roots, change: u64) {
        if !roots.ids().is_empty() {
            self.corrections.push((roots.clone(), change));
        }
    }

    fn set_conflating(&mut self, rows: usize) {
        self.conflating = rows;
        self.context.meters.conflating.set(rows as u64);
    }
}

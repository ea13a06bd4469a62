//! The offsets of one partition that have been emitted, and how far they can be committed.

use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Unacked {
    /// In order, from the oldest that is not acked. One that is acked is stored negated.
    offsets: VecDeque<i64>,
    /// How many there have been before those.
    passed: u64,
}

impl Unacked {
    /// A ticket has only this many bits, so that an id has room for its partition.
    pub(super) const TICKET_BITS: u32 = 40;
    const MASK: u64 = (1 << Self::TICKET_BITS) - 1;
    /// As Storm's `maxUncommittedOffsets`.
    const MOST: usize = 10_000_000;

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.offsets.len() >= Self::MOST
    }

    /// Returns the ticket by which it is acked.
    #[inline]
    pub(super) fn push(&mut self, offset: i64) -> u64 {
        self.offsets.push_back(offset);
        (self.passed + self.offsets.len() as u64 - 1) & Self::MASK
    }

    /// Returns the offset after the unbroken run of acks, if that has grown.
    #[inline]
    pub(super) fn ack(&mut self, ticket: u64) -> Option<i64> {
        let offset =
            self.offsets.get_mut((ticket.wrapping_sub(self.passed) & Self::MASK) as usize)?;
        *offset = !*offset;
        let mut done = None;
        while let Some(acked) = self.offsets.pop_front_if(|offset| *offset < 0) {
            (self.passed, done) = (self.passed + 1, Some(!acked + 1));
        }
        done
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn committed(emitted: &[i64], acked: &[i64]) -> Option<i64> {
        let mut unacked = Unacked { passed: Unacked::MASK - 1, ..Unacked::default() };
        let tickets = Vec::from_iter(emitted.iter().map(|&offset| unacked.push(offset)));
        let ticket = |offset| tickets[emitted.binary_search(offset).unwrap()];
        acked.iter().filter_map(|offset| unacked.ack(ticket(offset))).last()
    }

    #[test]
    fn the_gaps_of_a_compacted_topic_are_passed_over() {
        assert_eq!(committed(&[0, 1, 5, 9], &[9, 0, 5, 1]), Some(10));
    }

    #[test]
    fn nothing_from_an_unacked_offset_on_is_committed() {
        assert_eq!(committed(&[0, 1, 2, 5, 6], &[6, 2, 1]), None);
        assert_eq!(committed(&[0, 1, 2, 5, 6], &[6, 2, 1, 0]), Some(3));
        assert_eq!(committed(&[0, 1, 2, 5, 6], &[6, 2, 1, 0, 5]), Some(7));
    }
}

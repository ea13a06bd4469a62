//! Counts the gaps in each sender's sequence numbers.

use std::net::SocketAddr;

use ahash::AHashMap;
use anyhow::{Result, ensure};

use crate::{Context, Counter, ValueRef};

const MOST_PEERS: usize = 4_096;
/// A number that is further behind than this is from a sender that has begun again.
const MOST_DISORDER: u64 = 1_024;

/// Where a frame has its number.
#[derive(Clone)]
pub(super) enum Numbering {
    Field(String),
    /// Unsigned, with the high byte first.
    Bytes {
        offset: usize,
        width: usize,
    },
}

pub(super) struct Sequence {
    numbering: Numbering,
    field: usize,
    /// The number that should come next.
    expected: AHashMap<SocketAddr, u64>,
    gaps: Counter,
    out_of_order: Counter,
}

impl Sequence {
    pub(super) fn new(numbering: Numbering, context: &Context) -> Result<Self> {
        let field = match &numbering {
            Numbering::Field(name) => {
                context.outputs().next().map_or(Ok(0), |schema| schema.position(name))?
            }
            Numbering::Bytes { width, .. } => {
                ensure!((1..=8).contains(width), "a sequence number has from 1 to 8 bytes");
                0
            }
        };
        let [gaps, out_of_order] = ["gaps", "out_of_order"].map(|name| context.counter(name));
        Ok(Self { numbering, field, expected: AHashMap::new(), gaps, out_of_order })
    }

    pub(super) fn note(
        &mut self,
        peer: SocketAddr,
        frame: &[u8],
        values: &[ValueRef<'_>],
    ) -> Option<()> {
        let (number, mask) = match (&self.numbering, values.get(self.field)) {
            (&Numbering::Bytes { offset, width }, _) => {
                let digits = frame.get(offset..)?.get(..width)?.iter();
                (
                    digits.fold(0, |number, &byte| number << 8 | u64::from(byte)),
                    u64::MAX >> (64 - 8 * width),
                )
            }
            (_, Some(&ValueRef::Int(number))) => (number as u64, u64::MAX),
            (_, Some(ValueRef::Text(digits))) => (digits.parse().ok()?, u64::MAX),
            _ => return None,
        };
        if self.expected.len() >= MOST_PEERS && !self.expected.contains_key(&peer) {
            self.expected.clear();
        }
        let expected = self.expected.entry(peer).or_insert(number);
        // A narrow number wraps around.
        let (ahead, behind) =
            (number.wrapping_sub(*expected) & mask, expected.wrapping_sub(number) & mask);
        if ahead <= mask / 2 {
            self.gaps.add(ahead);
        } else {
            self.out_of_order.increment();
            if behind <= MOST_DISORDER && number > 1 {
                return None;
            }
        }
        *expected = number.wrapping_add(1) & mask;
        Some(())
    }
}

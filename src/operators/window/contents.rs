//! What the panes of a window hold.

use std::ops::{Index, IndexMut};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::slider::Slider;
use crate::operators::reorder::Arrival;
use crate::{Emitter, Timestamp, ValueRef};

/// Where the contents keep one pane of one key.
pub(in crate::operators) type Slot = u32;

pub(in crate::operators) trait Contents {
    /// Whether tuples stay unacked until their pane is closed.
    const HOLDS_TUPLES: bool;
    /// Whether a firing is shown the panes that have left since the last one.
    const SEES_EXPIRED: bool = false;

    /// An empty slot.
    fn open(&mut self) -> Slot;

    /// Returns how many rows the tuple stands for. After an error the slot is unchanged.
    fn add(&mut self, slot: Slot, arrival: Arrival<'_>) -> Result<u64>;

    /// Adds what `from` holds to `into`. `from` is closed next.
    fn absorb(&mut self, into: Slot, from: Slot);

    fn close(&mut self, slot: Slot, out: &mut Emitter);

    /// A pane has joined the window whose running summary is in `total`.
    fn enter(&mut self, _total: Slot, _pane: Slot) {}

    /// The panes of a window, newest first, are about to start leaving. See [`Slider`].
    fn flip(&mut self, _total: Slot, _panes: impl Iterator<Item = Slot> + Clone) {}

    /// The oldest pane has left.
    fn leave(&mut self, _total: Slot, _pane: Slot) {}

    /// A window is complete. It is empty only if the contents see expired panes.
    fn fire(&mut self, firing: &Firing<'_>, out: &mut Emitter);
}

#[derive(Clone, Copy)]
pub(in crate::operators) struct Bounds {
    /// `None` if the length is a count.
    pub(in crate::operators) start: Option<Timestamp>,
    pub(in crate::operators) end: Timestamp,
    /// The event time of what is emitted.
    pub(in crate::operators) time: Option<Timestamp>,
}

/// The tuples of one key in one pane.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Group {
    pub(super) slot: Slot,
    pub(super) rows: u64,
}

impl Group {
    #[inline]
    pub(super) fn open(contents: &mut impl Contents) -> Self {
        Self { slot: contents.open(), rows: 0 }
    }

    /// A group of one tuple, or nothing if that is refused.
    pub(super) fn of(
        arrival: Arrival<'_>,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) -> Result<Self> {
        let slot = contents.open();
        let rows = contents.add(slot, arrival).inspect_err(|_| contents.close(slot, out))?;
        Ok(Self { slot, rows })
    }

    /// Fires a window that is just this group, and closes it.
    #[inline]
    pub(super) fn fire(
        self,
        bounds: Bounds,
        key: ValueRef<'_>,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) {
        if self.rows > 0 {
            contents.fire(&Firing { bounds, key, extent: Extent::One(self) }, out);
        }
        contents.close(self.slot, out);
    }
}

pub(super) enum Extent<'a> {
    One(Group),
    Sliding(&'a Slider),
}

pub(in crate::operators) struct Firing<'a> {
    pub(in crate::operators) bounds: Bounds,
    pub(super) key: ValueRef<'a>,
    pub(super) extent: Extent<'a>,
}

impl Firing<'_> {
    pub(super) fn rows(&self) -> u64 {
        match self.extent {
            Extent::One(group) => group.rows,
            Extent::Sliding(slider) => slider.rows,
        }
    }

    /// The window's panes, oldest first.
    pub(in crate::operators) fn all(&self) -> impl DoubleEndedIterator<Item = Slot> + Clone {
        self.newest(Slider::len)
    }

    /// Those that were not in the key's last window.
    pub(super) fn fresh(&self) -> impl DoubleEndedIterator<Item = Slot> + Clone {
        self.newest(|slider| slider.fresh)
    }

    /// Those that were in its last window, and are not in this one.
    pub(super) fn expired(&self) -> impl DoubleEndedIterator<Item = Slot> + Clone {
        let slots =
            if let Extent::Sliding(slider) = self.extent { &slider.expired[..] } else { &[] };
        slots.iter().copied()
    }

    fn newest(&self, count: fn(&Slider) -> usize) -> impl DoubleEndedIterator<Item = Slot> + Clone {
        let places = match self.extent {
            Extent::One(_) => 0..1,
            Extent::Sliding(slider) => slider.len() - count(slider)..slider.len(),
        };
        places.map(|place| match self.extent {
            Extent::One(group) => group.slot,
            Extent::Sliding(slider) => slider.slot(place),
        })
    }
}

/// Items by slot. A closed slot is used again, with the memory that its item has.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::operators) struct Slab<T> {
    items: Vec<T>,
    free: Vec<Slot>,
}

impl<T: Default> Slab<T> {
    #[inline]
    pub(in crate::operators) fn open(&mut self) -> Slot {
        self.free.pop().unwrap_or_else(|| {
            self.items.push(T::default());
            Slot::try_from(self.items.len() - 1).expect("fewer than 2^32 panes are open")
        })
    }

    /// Returns the item, to be emptied.
    #[inline]
    pub(in crate::operators) fn close(&mut self, slot: Slot) -> &mut T {
        self.free.push(slot);
        &mut self[slot]
    }

    pub(in crate::operators) fn pair(&mut self, first: Slot, second: Slot) -> [&mut T; 2] {
        self.items.get_disjoint_mut([first as usize, second as usize]).expect("two open slots")
    }
}

impl<T> Index<Slot> for Slab<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &T {
        &self.items[slot as usize]
    }
}

impl<T> IndexMut<Slot> for Slab<T> {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self.items[slot as usize]
    }
}

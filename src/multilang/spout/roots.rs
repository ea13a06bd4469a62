//! What a shell spout remembers of its children's tuples.

/// A command to the child. An ack or a fail names a slot of [`Roots`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Activate,
    Deactivate,
    Next,
    Ack(usize),
    Fail(usize),
}

/// The tuples that children gave an id, until they have heard the outcome.
#[derive(Default)]
pub(super) struct Roots {
    pub(super) slots: Vec<Root>,
    free: Vec<usize>,
    /// How many children have ended.
    pub(super) generation: u32,
    /// Slots that have failed, and whose child is gone.
    pub(super) orphans: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Root {
    /// As the child wrote it, so that its type is kept.
    pub(super) id: Vec<u8>,
    pub(super) emit: Vec<u8>,
    pub(super) generation: u32,
}

impl Roots {
    /// A buffer that has grown past this is not kept for another tuple.
    const LARGEST_SPARE: usize = 1 << 10;

    pub(super) fn add(&mut self, id: &str, emit: &[u8]) -> usize {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Root::default());
            self.slots.len() - 1
        });
        let root = &mut self.slots[slot];
        id.as_bytes().clone_into(&mut root.id);
        emit.clone_into(&mut root.emit);
        root.generation = self.generation;
        slot
    }

    pub(super) fn forget_emit(&mut self, slot: usize) {
        self.slots[slot].emit.clear();
        self.slots[slot].emit.shrink_to(Self::LARGEST_SPARE);
    }

    pub(super) fn remove(&mut self, slot: usize) {
        self.forget_emit(slot);
        self.free.push(slot);
    }

    /// Deals with an order that no child will get.
    pub(super) fn abandon(&mut self, order: Order) {
        match order {
            Order::Ack(slot) => self.remove(slot),
            Order::Fail(slot) => self.orphans.push(slot),
            _ => {}
        }
    }
}

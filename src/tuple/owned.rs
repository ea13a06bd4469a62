use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::cell::NO_HEAP;
use super::{FromValue, Heap, Layout, Selector, Tuple};

/// A tuple that owns its values, from [`Tuple::to_owned`]. A small one needs no allocation.
///
/// Keeping it does not keep the tuple's tree open; [`Emitter::hold`](crate::Emitter::hold) does.
#[derive(Clone)]
pub struct OwnedTuple {
    row: SmallVec<u64, 6>,
    layout: Arc<Layout>,
    heap: Option<Box<Heap>>,
}

impl OwnedTuple {
    pub(super) fn new(row: SmallVec<u64, 6>, layout: Arc<Layout>, heap: Heap) -> Self {
        Self { row, layout, heap: (heap.bytes() > 0).then(|| Box::new(heap)) }
    }

    /// Becomes a copy of `tuple`, in the memory that it has.
    #[inline]
    pub fn assign(&mut self, tuple: Tuple<'_>) {
        if !std::ptr::eq(&*self.layout, tuple.layout()) {
            self.layout = tuple.layout().to_shared();
        }
        self.row.clear();
        self.row.extend(tuple.words());
        let mut fresh = Heap::default();
        let heap = self.heap.as_deref_mut().unwrap_or(&mut fresh);
        heap.clear();
        tuple.move_payloads(&mut self.row, heap);
        if fresh.bytes() > 0 {
            self.heap = Some(Box::new(fresh));
        }
    }

    /// The size of its payloads.
    pub(crate) fn heap_bytes(&self) -> usize {
        self.heap.as_ref().map_or(0, |heap| heap.bytes())
    }

    /// Borrows the tuple.
    #[inline]
    pub fn as_tuple(&self) -> Tuple<'_> {
        Tuple::new(&self.row, &self.layout, self.heap.as_deref().unwrap_or(&NO_HEAP))
    }

    /// Reads a field.
    ///
    /// # Errors
    /// As for [`Tuple::get`].
    #[inline]
    pub fn get<'a, T: FromValue<'a>>(&'a self, field: impl Selector<'a, T>) -> anyhow::Result<T> {
        self.as_tuple().get(field)
    }
}

impl fmt::Debug for OwnedTuple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_tuple().fmt(f)
    }
}

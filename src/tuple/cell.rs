//! The 16-byte, self-describing form of a value, and the side storage for what does not fit in it.
//!
//! The last byte is a tag. Text cells are made only from `&str`, which is what lets this module
//! hand text back without checking it again.
#![allow(unsafe_code)]

use std::sync::Arc;

use super::prefetch::{AHEAD_BYTES, prefetch_for_write, prefetch_start};
use super::value::canonical_float;
use super::{Decimal, Kind, RootId, Timestamp, Value, ValueRef};

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("Eyewall's row format needs a 64-bit little-endian target");

/// The most bytes that a cell holds itself. Tags up to this are the lengths of inline text.
pub(super) const INLINE_BYTES: usize = 15;
/// Plus the length.
const SHORT_BYTES: u8 = 16;
const NULL: u8 = 32;
const BOOL: u8 = 33;
const INT: u8 = 34;
const TIMESTAMP: u8 = 35;
const FLOAT: u8 = 36;
const DECIMAL: u8 = 37;
/// Set in every tag whose payload is elsewhere.
const INDIRECT: u8 = 64;
/// An offset into the heap's arena, and a length.
const ARENA_TEXT: u8 = INDIRECT;
const ARENA_BYTES: u8 = INDIRECT + 1;
/// The address and length of a borrow that outlives the emit. Never stored in a batch.
const LENT_TEXT: u8 = INDIRECT + 2;
const LENT_BYTES: u8 = INDIRECT + 3;
/// An index into the heap's shared values.
const SHARED: u8 = INDIRECT + 4;

/// One value in two words. As two fields it passes in registers, where an array would not.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Cell(u64, u64);

impl Cell {
    pub(super) const NULL: Self = Self::tagged(NULL, 0, 0);

    #[inline(always)]
    const fn tagged(tag: u8, first: u64, second: u64) -> Self {
        Self(first, second | (tag as u64) << 56)
    }

    /// A cell of one of the kinds that fit in a word, from that word.
    #[inline(always)]
    pub(super) fn narrow(kind: Kind, word: u64) -> Self {
        // A table, since a `match` on a kind that is not constant becomes an indirect jump.
        const TAGS: [u8; 16] = {
            let mut tags = [NULL; 16];
            (tags[Kind::Bool as usize], tags[Kind::Int as usize]) = (BOOL, INT);
            (tags[Kind::Float as usize], tags[Kind::Timestamp as usize]) = (FLOAT, TIMESTAMP);
            tags
        };
        Self::tagged(TAGS[kind as usize], word, 0)
    }

    #[inline]
    pub(super) fn decimal(value: Decimal) -> Self {
        let parts = value.unpack();
        let low = u64::from(parts.lo) | u64::from(parts.mid) << 32;
        let high = u64::from(parts.hi) | u64::from(parts.scale) << 32;
        Self::tagged(DECIMAL, low, high | u64::from(parts.negative) << 40)
    }

    #[inline(always)]
    pub(super) fn short_text(text: &str) -> Option<Self> {
        Self::short(0, text.as_bytes())
    }

    #[inline(always)]
    pub(super) fn short_bytes(bytes: &[u8]) -> Option<Self> {
        Self::short(SHORT_BYTES, bytes)
    }

    /// Overlapping loads gather up to 15 bytes without a call to `memcpy`.
    #[inline(always)]
    fn short(base_tag: u8, bytes: &[u8]) -> Option<Self> {
        let len = bytes.len();
        let (first, second) = if len > INLINE_BYTES {
            return None;
        } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
            let tail = u64::from_le_bytes(*tail) >> 8 >> ((INLINE_BYTES - len) * 8);
            (u64::from_le_bytes(*head), tail)
        } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
            let tail = u64::from(u32::from_le_bytes(*tail)) << ((len - 4) * 8);
            (u64::from(u32::from_le_bytes(*head)) | tail, 0)
        } else if len > 0 {
            let byte = |at: usize| u64::from(bytes[at]) << (at * 8);
            (byte(0) | byte(len / 2) | byte(len - 1), 0)
        } else {
            (0, 0)
        };
        Some(Self::tagged(base_tag + len as u8, first, second))
    }

    /// The cell of a value that needs no heap.
    #[inline]
    pub(super) fn inline(value: ValueRef<'_>) -> Option<Self> {
        Some(match value {
            ValueRef::Null => Self::NULL,
            ValueRef::Bool(value) => Self::narrow(Kind::Bool, value.into()),
            ValueRef::Int(value) => Self::narrow(Kind::Int, value as u64),
            ValueRef::Float(value) => Self::narrow(Kind::Float, value.to_bits()),
            ValueRef::Timestamp(value) => Self::narrow(Kind::Timestamp, value.as_nanos() as u64),
            ValueRef::Decimal(value) => Self::decimal(value),
            ValueRef::Text(text) => return Self::short_text(text),
            ValueRef::Bytes(bytes) => return Self::short_bytes(bytes),
            ValueRef::List(_) | ValueRef::Map(_) | ValueRef::Object(_) => return None,
        })
    }

    /// A cell that points at `bytes`. [`Staging`](super::Staging) keeps it within the borrow.
    #[inline]
    pub(super) fn lent(kind: Kind, bytes: &[u8]) -> Self {
        let tag = if kind == Kind::Text { LENT_TEXT } else { LENT_BYTES };
        Self::tagged(tag, bytes.as_ptr().expose_provenance() as u64, bytes.len() as u64)
    }

    /// Views two words of a row, which must have been written from a cell, as that cell.
    #[inline(always)]
    pub(super) fn at(words: &[u64; 2]) -> &Self {
        // SAFETY: `Cell` has the layout of `[u64; 2]`.
        unsafe { &*std::ptr::from_ref(words).cast::<Self>() }
    }

    /// Views cells as the words of a row.
    pub(super) fn as_words(cells: &[Self]) -> &[u64] {
        // SAFETY: `Cell` has the layout of `[u64; 2]`, so the slice is twice as many words.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len() * 2) }
    }

    #[inline(always)]
    pub(super) fn words(self) -> [u64; 2] {
        [self.0, self.1]
    }

    #[inline(always)]
    fn tag(self) -> u8 {
        (self.1 >> 56) as u8
    }

    #[inline(always)]
    fn len(self) -> usize {
        (self.1 << 8 >> 8) as usize
    }

    #[inline(always)]
    pub(super) fn is_inline(self) -> bool {
        self.tag() & INDIRECT == 0
    }

    /// Whether the cell holds a value of `kind`, which is one that fits in a word.
    #[inline(always)]
    pub(super) fn is_narrow(self, kind: Kind) -> bool {
        self.1 == Self::narrow(kind, 0).1
    }

    /// Whether the cell holds a value of `kind`, or null.
    #[inline(always)]
    pub(super) fn may_be(&self, kind: Kind, heap: &Heap) -> bool {
        match self.tag() {
            ..SHORT_BYTES | ARENA_TEXT | LENT_TEXT => kind == Kind::Text,
            tag => tag == NULL || self.value(heap).kind() == kind,
        }
    }

    /// Whether the cell is inline, and of a kind whose equal values always have equal bits.
    #[inline(always)]
    pub(super) fn is_canonical(self) -> bool {
        self.1 < u64::from(FLOAT) << 56
    }

    /// The form in which equal inline values have equal bits.
    #[inline(always)]
    pub(super) fn canonical(self) -> Self {
        match self.tag() {
            ..FLOAT => self,
            FLOAT => Self::narrow(Kind::Float, canonical_float(f64::from_bits(self.0)).to_bits()),
            DECIMAL => self.normalized(),
            _ => self,
        }
    }

    #[inline(never)]
    fn normalized(self) -> Self {
        Self::decimal(self.to_decimal().normalize())
    }

    #[inline]
    fn to_decimal(self) -> Decimal {
        let Self(low, high) = self;
        let (negative, scale) = (high >> 40 & 1 == 1, (high >> 32) as u8);
        Decimal::from_parts(low as u32, (low >> 32) as u32, high as u32, negative, scale.into())
    }

    /// The text of a cell in a batch, by the two quickest routes.
    #[inline(always)]
    pub(super) fn plain_text<'a>(&'a self, heap: &'a Heap) -> Option<&'a str> {
        let bytes = match self.tag() {
            len @ ..SHORT_BYTES => self.head(len),
            ARENA_TEXT => self.in_arena(heap),
            _ => return None,
        };
        // SAFETY: cells with these tags hold, or locate, a whole copy of a `&str`.
        Some(unsafe { std::str::from_utf8_unchecked(bytes) })
    }

    #[inline(always)]
    fn head(&self, len: u8) -> &[u8] {
        &bytemuck::cast_slice(Self::as_words(std::slice::from_ref(self)))[..len.into()]
    }

    #[inline(always)]
    fn in_arena(self, heap: &Heap) -> &[u8] {
        &heap.arena[self.0 as usize..][..self.len()]
    }

    #[inline]
    fn loan(&self) -> &[u8] {
        let start = std::ptr::with_exposed_provenance(self.0 as usize);
        // SAFETY: lent cells exist only inside a `Staged` row, whose lifetime is within the borrow
        // that they point at. `Heap::adopt` replaces them before they are stored.
        unsafe { std::slice::from_raw_parts(start, self.len()) }
    }

    /// The value that a shared cell refers to.
    #[inline]
    pub(super) fn shared(self, heap: &Heap) -> Option<&Value> {
        (self.tag() == SHARED).then(|| &heap.shared[self.0 as usize])
    }

    /// The value, given the heap that the cell was made with.
    #[inline]
    pub(super) fn value<'a>(&'a self, heap: &'a Heap) -> ValueRef<'a> {
        if let Some(text) = self.plain_text(heap) {
            return ValueRef::Text(text);
        }
        let word = self.0;
        match self.tag() {
            NULL => ValueRef::Null,
            tag @ SHORT_BYTES..NULL => ValueRef::Bytes(self.head(tag - SHORT_BYTES)),
            BOOL => ValueRef::Bool(word != 0),
            INT => ValueRef::Int(word as i64),
            FLOAT => ValueRef::Float(f64::from_bits(word)),
            TIMESTAMP => ValueRef::Timestamp(Timestamp::from_nanos(word as i64)),
            DECIMAL => ValueRef::Decimal(self.to_decimal()),
            ARENA_BYTES => ValueRef::Bytes(self.in_arena(heap)),
            // SAFETY: a cell with this tag was lent the bytes of a `&str`.
            LENT_TEXT => ValueRef::Text(unsafe { std::str::from_utf8_unchecked(self.loan()) }),
            LENT_BYTES => ValueRef::Bytes(self.loan()),
            SHARED => heap.shared[word as usize].as_ref(),
            _ => ValueRef::Null,
        }
    }
}

/// What the rows of one batch refer to.
#[derive(Clone, Default)]
pub struct Heap {
    arena: Vec<u8>,
    shared: Vec<Value>,
    root_sets: Vec<Arc<[RootId]>>,
    referenced_bytes: usize,
}

/// The heap of cells that need none.
pub(super) static NO_HEAP: Heap =
    Heap { arena: Vec::new(), shared: Vec::new(), root_sets: Vec::new(), referenced_bytes: 0 };

impl Heap {
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.arena.len() + self.referenced_bytes
    }

    /// Releases every shared payload and keeps the buffers.
    #[inline]
    pub(super) fn clear(&mut self) {
        self.arena.clear();
        if self.referenced_bytes > 0 {
            self.referenced_bytes = 0;
            self.root_sets.clear();
            self.shared.clear();
        }
    }

    #[inline]
    pub(super) fn warm_up(&mut self, last: &Self) {
        self.arena.reserve_exact(last.arena.capacity());
        self.shared.reserve_exact(last.shared.capacity());
        prefetch_start(self.arena.as_ptr(), last.arena.len());
    }

    pub(crate) fn shared_values(&self) -> &[Value] {
        &self.shared
    }

    /// Keeps `value` by reference count, and returns its index.
    pub(crate) fn keep(&mut self, value: Value) -> u64 {
        self.referenced_bytes += value.footprint();
        self.shared.push(value);
        self.shared.len() as u64 - 1
    }

    pub(super) fn share(&mut self, value: Value) -> Cell {
        Cell::tagged(SHARED, self.keep(value), 0)
    }

    pub(super) fn keep_roots(&mut self, roots: &Arc<[RootId]>) -> usize {
        if !self.root_sets.last().is_some_and(|last| Arc::ptr_eq(last, roots)) {
            self.referenced_bytes += size_of_val::<[RootId]>(roots);
            self.root_sets.push(Arc::clone(roots));
        }
        self.root_sets.len() - 1
    }

    pub(super) fn root_set(&self, index: usize) -> &Arc<[RootId]> {
        &self.root_sets[index]
    }

    /// Makes `cell`, which belongs with the heap `from`, belong with this one.
    #[inline(always)]
    pub(super) fn adopt(&mut self, cell: Cell, from: &Heap) -> Cell {
        if cell.is_inline() { cell } else { self.copy_in(cell, from) }
    }

    #[inline(never)]
    fn copy_in(&mut self, cell: Cell, from: &Heap) -> Cell {
        let (tag, bytes) = match cell.tag() {
            LENT_TEXT => (ARENA_TEXT, cell.loan()),
            LENT_BYTES => (ARENA_BYTES, cell.loan()),
            tag @ (ARENA_TEXT | ARENA_BYTES) => (tag, cell.in_arena(from)),
            _ => return self.share(from.shared[cell.0 as usize].clone()),
        };
        let offset = self.arena.len();
        prefetch_for_write(self.arena.as_ptr().wrapping_add(offset + AHEAD_BYTES));
        self.arena.extend_from_slice(bytes);
        Cell::tagged(tag, offset as u64, bytes.len() as u64)
    }
}

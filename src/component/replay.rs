//! Copies of the reliable tuples whose trees are open, kept so that they can be replayed.

use super::Target;
use crate::tuple::{Lineage, Packed, Shelf, Stamp};

const PAGE_BYTES: usize = 8 * 1024;

/// Where a copy is, and how it was emitted.
#[derive(Clone, Copy)]
pub(crate) struct Kept {
    page: u32,
    start: u32,
    arity: u32,
    pub(super) bytes: u32,
    pub(super) target: Target,
    pub(super) origin: u64,
    pub(super) time: Stamp,
}

#[derive(Default)]
struct Page {
    shelf: Shelf,
    live_rows: u32,
}

/// Copies are appended to a page, which is reused when none of its copies is needed any more.
pub(super) struct Copies {
    pages: Vec<Page>,
    filling: u32,
    empty: Vec<u32>,
}

impl Copies {
    pub(super) fn new() -> Self {
        Self { pages: vec![Page::default()], filling: 0, empty: Vec::new() }
    }

    #[inline]
    pub(super) fn keep(&mut self, row: Packed<'_>, target: Target, lineage: &Lineage) -> Kept {
        if self.pages[self.filling as usize].shelf.bytes() >= PAGE_BYTES {
            self.filling = self.empty.pop().unwrap_or_else(|| {
                self.pages.push(Page::default());
                self.pages.len() as u32 - 1
            });
        }
        let page = &mut self.pages[self.filling as usize];
        page.live_rows += 1;
        let before = page.shelf.bytes();
        let start = page.shelf.put(row) as u32;
        let bytes = u32::try_from(page.shelf.bytes() - before).unwrap_or(u32::MAX);
        Kept {
            page: self.filling,
            start,
            arity: row.len() as u32,
            bytes,
            target,
            origin: lineage.origin,
            time: lineage.time,
        }
    }

    pub(super) fn row(&self, kept: Kept) -> Packed<'_> {
        self.pages[kept.page as usize].shelf.get(kept.start as usize, kept.arity as usize)
    }

    #[inline]
    pub(super) fn discard(&mut self, kept: Kept) {
        let page = &mut self.pages[kept.page as usize];
        page.live_rows -= 1;
        if page.live_rows == 0 {
            page.shelf.clear();
            if kept.page != self.filling {
                self.empty.push(kept.page);
            }
        }
    }
}

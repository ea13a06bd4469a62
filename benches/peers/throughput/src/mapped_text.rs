//! A text file that workers read in parallel without copying it.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use memmap2::Mmap;
use workloads::share;

/// Small enough that a block is still in cache when it is split after its UTF-8 check.
const BLOCK_BYTES: usize = 32 * 1024;

#[derive(Clone, Copy)]
pub struct MappedText(&'static [u8]);

impl MappedText {
    /// Maps the file until the process ends.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        // SAFETY: nothing changes a benchmark's input while it runs.
        let map = unsafe { Mmap::map(&file) }?;
        Ok(Self(Box::leak(Box::new(map))))
    }

    /// The share of reader `index` of `readers`, in blocks that hold whole words.
    pub fn blocks(self, index: usize, readers: usize) -> impl Iterator<Item = &'static str> {
        let blocks = self.0.len().div_ceil(BLOCK_BYTES);
        share(blocks as u64, index, readers).map(move |block| {
            let block = block as usize;
            let bytes = &self.0[self.start_of(block)..self.start_of(block + 1)];
            str::from_utf8(bytes).expect("the text is not UTF-8")
        })
    }

    /// A word that straddles a boundary belongs to the block before it.
    fn start_of(self, block: usize) -> usize {
        if block == 0 {
            return 0;
        }
        let end = self.0.len();
        (block * BLOCK_BYTES..end)
            .find(|&offset| self.0[offset].is_ascii_whitespace())
            .unwrap_or(end)
    }
}

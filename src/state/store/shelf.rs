//! Where a store's bytes are kept.

use std::ops::Range;

use ahash::AHashMap;
use anyhow::Result;

pub(super) type ChunkId = u128;

pub(super) const DAMAGED: &str = "it is damaged";

pub(super) trait Shelf: Send {
    /// How to split a state into chunks.
    fn cut(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        Vec::from_iter(std::iter::once(0..bytes.len()))
    }

    /// Appends a chunk to `bytes`, if it has that chunk.
    fn read(&self, id: ChunkId, bytes: &mut Vec<u8>) -> Result<()>;

    fn commit(
        &mut self,
        catalogue: &[u8],
        added: &[(ChunkId, &[u8])],
        removed: &[ChunkId],
    ) -> Result<()>;
}

#[derive(Default)]
pub(super) struct Memory(AHashMap<ChunkId, Box<[u8]>>);

impl Shelf for Memory {
    fn read(&self, id: ChunkId, bytes: &mut Vec<u8>) -> Result<()> {
        self.0.get(&id).into_iter().for_each(|chunk| bytes.extend_from_slice(chunk));
        Ok(())
    }

    fn commit(&mut self, _: &[u8], added: &[(ChunkId, &[u8])], removed: &[ChunkId]) -> Result<()> {
        removed.iter().for_each(|id| drop(self.0.remove(id)));
        self.0.extend(added.iter().map(|&(id, chunk)| (id, chunk.into())));
        Ok(())
    }
}

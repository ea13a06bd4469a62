//! Writes a file an epoch at a time, so that each line is in it once.
//!
//! At a barrier a task's lines get their place in the file, and go into its state. They are written
//! when that is committed. So a crash leaves at most the last epoch's lines to write again.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::tuple::Bytes;

const CHANGED: &str =
    "it has changed since the checkpoint; put it back, or remove the state folder to start afresh";

/// One task's lines of one epoch.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Piece {
    epoch: u64,
    offset: u64,
    lines: Bytes,
}

impl Piece {
    fn end(&self) -> u64 {
        self.offset + self.lines.len() as u64
    }
}

pub(super) struct Commits {
    reader: File,
    /// In the order of their places.
    unwritten: Vec<Piece>,
    /// Where the next piece goes. `None` before the first, which goes at the end of the file.
    end: Option<u64>,
}

impl Commits {
    pub(super) fn new(path: &Path) -> Result<Self> {
        // A checkpoint must not outlast the name of the file that it speaks of.
        File::open(Path::new(".").join(path).with_file_name(""))?.sync_all()?;
        Ok(Self { reader: File::open(path)?, unwritten: Vec::new(), end: None })
    }

    pub(super) fn restore(&mut self, pieces: &[Piece]) {
        self.unwritten.extend_from_slice(pieces);
    }

    /// Called when every task has been restored. Says whether they had any piece.
    pub(super) fn resume(&mut self) -> Result<bool> {
        let last_epoch = self.unwritten.iter().map(|piece| piece.epoch).max();
        self.unwritten.retain(|piece| Some(piece.epoch) == last_epoch);
        self.unwritten.sort_by_key(|piece| (piece.offset, piece.end()));
        let Some((first, last)) = self.unwritten.first().zip(self.unwritten.last()) else {
            return Ok(false);
        };
        ensure!((first.offset..=last.end()).contains(&self.len()?), CHANGED);
        self.end = Some(last.end());
        self.unwritten.iter().try_for_each(|piece| self.missing_part(piece).map(drop))?;
        Ok(true)
    }

    pub(super) fn place(&mut self, epoch: u64, lines: Vec<u8>) -> Result<Piece> {
        let offset = self.end.map_or_else(|| self.len(), Ok)?;
        let piece = self.unwritten.push_mut(Piece { epoch, offset, lines: lines.into() });
        self.end = Some(piece.end());
        Ok(piece.clone())
    }

    /// Writes the pieces of every task, up to `epoch`.
    pub(super) fn commit(&mut self, epoch: u64, mut file: &File) -> Result<()> {
        let due = self.unwritten.partition_point(|piece| piece.epoch <= epoch);
        let mut pieces =
            self.unwritten[..due].iter().filter(|piece| !piece.lines.is_empty()).peekable();
        if pieces.peek().is_some() {
            for piece in pieces {
                ensure!(self.len()? >= piece.offset, CHANGED);
                file.write_all(self.missing_part(piece)?)?;
            }
            file.sync_data()?;
        }
        self.unwritten.drain(..due);
        Ok(())
    }

    fn missing_part<'p>(&self, piece: &'p Piece) -> Result<&'p [u8]> {
        let present = self.len()?.clamp(piece.offset, piece.end()) - piece.offset;
        let mut found = vec![0; present as usize];
        self.reader.read_exact_at(&mut found, piece.offset)?;
        ensure!(piece.lines.starts_with(&found), CHANGED);
        Ok(&piece.lines[found.len()..])
    }

    fn len(&self) -> Result<u64> {
        Ok(self.reader.metadata()?.len())
    }
}

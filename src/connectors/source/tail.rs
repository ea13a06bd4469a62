//! Follows a file as it grows, is rotated and is truncated.

use std::collections::VecDeque;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ahash::AHashSet;
use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::input::{Got, open};
use crate::connectors::claims::Identity;

/// A rotated file is left when it has been still for this long and its successor is in use, since
/// writers move over one by one.
const GRACE: Duration = Duration::from_secs(1);
/// So many of the last bytes are checked, to notice a file that was truncated and has grown again.
const WITNESS_BYTES: usize = 1_024;

/// The files that one source has taken up. One that is renamed is not read again.
pub(super) type Seen = Arc<Mutex<AHashSet<Identity>>>;

/// After an end or a cut, it goes on from the start of the next file.
pub(super) struct Tail {
    path: PathBuf,
    file: File,
    offset: u64,
    /// The bytes just before `offset`.
    witness: Vec<u8>,
    /// The files that have had the name since, the oldest first.
    successors: VecDeque<File>,
    superseded_at: Option<Instant>,
    seen: Seen,
}

impl Tail {
    pub(super) fn new(path: PathBuf, file: File, identity: Identity, seen: Seen) -> Self {
        seen.lock().insert(identity);
        let (witness, successors) = Default::default();
        Self { path, file, offset: 0, witness, successors, superseded_at: None, seen }
    }

    /// Begins with the file that had the name before the present one.
    pub(super) fn begin_with(&mut self, rotated: File) -> Result<()> {
        let is_new = self.seen.lock().insert(Identity::of(&rotated.metadata()?));
        ensure!(
            is_new,
            "it was rotated since the checkpoint, to a name that this source reads too"
        );
        self.successors.push_front(std::mem::replace(&mut self.file, rotated));
        Ok(())
    }

    pub(super) fn inode(&self) -> Result<u64> {
        Ok(self.file.metadata()?.ino())
    }

    pub(super) fn read(&mut self, buffer: &mut [u8]) -> Result<Got> {
        self.look_for_successor()?;
        let is_done = self.is_superseded()?;
        let len = self.file.read_at(buffer, self.offset)?;
        // Checked after the read, so that bytes from after a truncation are never taken as more.
        if !self.is_intact()? {
            self.rewind();
            return Ok(Got::Cut);
        }
        if len > 0 {
            return Ok(Got::Bytes(self.advance(&mut buffer[..len])));
        }
        let Some(successor) = self.successors.pop_front_if(|_| is_done) else {
            return Ok(Got::Nothing);
        };
        self.file = successor;
        self.rewind();
        Ok(Got::End)
    }

    fn rewind(&mut self) {
        (self.offset, self.superseded_at) = (0, None);
        self.witness.clear();
    }

    /// Returns how many bytes of `read` are left.
    fn advance(&mut self, read: &mut [u8]) -> usize {
        self.offset += read.len() as u64;
        self.superseded_at = None;
        // A writer that does not append goes on at its old offset, after a hole of zeros.
        let is_start = self.witness.is_empty();
        let hole = read.iter().take_while(|&&byte| is_start && byte == 0).count();
        read.copy_within(hole.., 0);
        let len = read.len() - hole;
        self.witness.extend_from_slice(&read[len.saturating_sub(WITNESS_BYTES)..len]);
        self.witness.drain(..self.witness.len().saturating_sub(WITNESS_BYTES));
        len
    }

    fn is_intact(&self) -> Result<bool> {
        let now = &mut [0; WITNESS_BYTES][..self.witness.len()];
        match self.file.read_exact_at(now, self.offset - now.len() as u64) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
            read => Ok(read.map(|()| *now == *self.witness)?),
        }
    }

    fn look_for_successor(&mut self) -> Result<()> {
        // In the middle of a rotation the name may be missing, or not yet readable.
        let is_new = |file| !self.seen.lock().contains(&Identity::of(&file)) && file.is_file();
        if self.path.metadata().is_ok_and(is_new) {
            match open(&self.path) {
                Ok(file) if self.seen.lock().insert(Identity::of(&file.metadata()?)) => {
                    self.successors.push_back(file);
                }
                Err(error) if self.is_lasting(&error) => return Err(error.into()),
                _ => {}
            }
        }
        Ok(())
    }

    fn is_lasting(&self, error: &std::io::Error) -> bool {
        let age = || self.path.metadata().ok()?.created().ok()?.elapsed().ok();
        error.kind() != ErrorKind::NotFound && age().is_none_or(|age| age > GRACE)
    }

    fn is_superseded(&mut self) -> Result<bool> {
        if self.successors.len() > 1 {
            return Ok(true);
        }
        let Some(next) = self.successors.front() else { return Ok(false) };
        let is_in_use = next.metadata()?.len() > 0;
        Ok(is_in_use && self.superseded_at.get_or_insert_with(Instant::now).elapsed() >= GRACE)
    }
}

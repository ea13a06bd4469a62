//! How far a file has been read, in a form that tells whether it is still the same file.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::input::open;

/// Less than this may be just a header, which the next file of a rotation has too.
const TELLING_BYTES: u64 = 4 << 10;

/// The bytes that have been read from the start of a file.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Extent {
    pub(super) bytes: u64,
    pub(super) hash: u64,
    /// Whether the file ended there.
    pub(super) is_whole: bool,
    /// Only for a followed file.
    pub(super) inode: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Bookmark {
    /// It covers at least the lines that have been emitted.
    pub(super) read: Extent,
    /// The first that has not been, or [`END`](Self::END).
    pub(super) next_line: u64,
    /// The last that was set aside for its length. That can happen ahead of its turn.
    pub(super) flawed_line: u64,
}

impl Bookmark {
    pub(super) const END: u64 = u64::MAX;
}

impl Extent {
    fn is_start_of(self, file: &File) -> Result<bool> {
        if file.metadata()?.len() < self.bytes {
            return Ok(false);
        }
        let (mut hasher, mut block) = (Xxh3::new(), vec![0; 256 << 10]);
        for offset in (0..self.bytes).step_by(block.len()) {
            let len = block.len().min((self.bytes - offset) as usize);
            file.read_exact_at(&mut block[..len], offset)?;
            hasher.update(&block[..len]);
        }
        Ok(self.bytes == 0 || hasher.digest() == self.hash)
    }

    /// Fails unless the file at `path` is still the one that was read.
    pub(super) fn check(self, path: &Path) -> Result<()> {
        let file = open(path)?;
        ensure!(self.is_start_of(&file)?, "it has changed since the checkpoint");
        let has_grown = self.is_whole && file.metadata()?.len() > self.bytes;
        ensure!(
            !has_grown,
            "it has grown since it was read to its end; to keep up with a file, follow it"
        );
        Ok(())
    }

    /// For a followed file: what it was rotated to meanwhile, if it was.
    pub(super) fn find_rotated(self, path: &Path) -> Result<Option<File>> {
        let is_same = |file: &File| {
            let may_be = self.bytes >= TELLING_BYTES || file.metadata()?.ino() == self.inode;
            anyhow::Ok(may_be && self.is_start_of(file)?)
        };
        if is_same(&open(path)?)? {
            return Ok(None);
        }
        let stem = path.file_stem().unwrap_or_default().as_bytes();
        let mut siblings = Vec::new();
        for entry in Path::new(".").join(path).with_file_name("").read_dir()? {
            let (name, sibling) = entry.map(|entry| (entry.file_name(), entry.path()))?;
            if name.as_bytes().starts_with(stem)
                && Some(&*name) != path.file_name()
                && sibling.is_file()
            {
                siblings.push((sibling.metadata()?.modified()?, sibling));
            }
        }
        // Were it not the newest, the lines of another rotation would be passed over.
        match siblings.into_iter().max().map(|(_, newest)| open(&newest)).transpose()? {
            Some(newest) if is_same(&newest)? => Ok(Some(newest)),
            _ => bail!(
                "it has changed since the checkpoint, and not by one rotation that left it beside the new file; \
                 put the file that was being read back under its name, or remove the state folder"
            ),
        }
    }
}

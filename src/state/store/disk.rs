//! A store in a folder, as one `redb` file.

use std::fs::{self, File, TryLockError};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Error, Result, bail, ensure};
use fastcdc::v2020::FastCDC;
use redb::{
    Builder, Database, DatabaseError, ReadOnlyDatabase, ReadTransaction, ReadableDatabase,
    ReadableTable, StorageError, TableDefinition,
};
use rustix::fs::access;
use xxhash_rust::xxh3::xxh3_64;

use super::shelf::{ChunkId, DAMAGED, Shelf};

/// Raise it with any change to the catalogue, to a built-in state or to the hash of keys.
const FORMAT: u32 = 1;
const FILE: &str = "checkpoint.redb";
/// Under `HEAD`: the format, the catalogue's hash and the catalogue.
const CATALOGUE: TableDefinition<'_, &str, (u32, u64, &[u8])> = TableDefinition::new("catalogue");
const HEAD: &str = "head";
const CHUNKS: TableDefinition<'_, ChunkId, &[u8]> = TableDefinition::new("chunks");

pub(super) struct Disk {
    file: Access,
    path: PathBuf,
    /// It is locked.
    folder: File,
}

/// Opening for writing changes the file, so that waits until the run has started.
enum Access {
    None,
    Reading(ReadOnlyDatabase),
    Writing(Database),
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(8 << 20);
    builder
}

impl Disk {
    /// Also returns the catalogue, if there is one.
    pub(super) fn open(path: &Path) -> Result<(Self, Option<Vec<u8>>)> {
        ensure!(!path.is_file(), "it is a file, and must be a folder");
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        access(path, rustix::fs::Access::WRITE_OK).map_err(std::io::Error::from)?;
        let folder = File::open(path)?;
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("it is in use by another run"),
            locked => locked?,
        }
        let mut disk = Self { file: Access::None, path: path.join(FILE), folder };
        if !disk.path.try_exists()? {
            return Ok((disk, None));
        }
        let mut checking = builder();
        checking.set_check_integrity_on_open(true);
        disk.file = match checking.open_read_only(&disk.path) {
            // Its last run was killed, and only a writer can recover from that.
            Err(DatabaseError::RepairAborted) => checking.open(&disk.path).map(Access::Writing),
            opened => opened.map(Access::Reading),
        }
        .map_err(explain)?;
        let table = disk.begin_read()?.open_table(CATALOGUE).context(DAMAGED)?;
        let head = table.get(HEAD).context(DAMAGED)?.context(DAMAGED)?;
        let (format, hash, catalogue) = head.value();
        ensure!(
            format <= FORMAT,
            "a newer Eyewall wrote it, in format {format}; this one reads up to format {FORMAT}"
        );
        ensure!(hash == xxh3_64(catalogue), DAMAGED);
        let catalogue = catalogue.to_vec();
        Ok((disk, Some(catalogue)))
    }

    fn begin_read(&self) -> Result<ReadTransaction> {
        Ok(match &self.file {
            Access::None => bail!("it is not open"),
            Access::Reading(file) => file.begin_read()?,
            Access::Writing(file) => file.begin_read()?,
        })
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.file = Access::None;
        // Closing is not enough while another thread is between a fork and an exec.
        let _ = self.folder.unlock();
    }
}

fn explain(error: DatabaseError) -> Error {
    match &error {
        DatabaseError::DatabaseAlreadyOpen => Error::msg("it is in use by another program"),
        DatabaseError::Storage(StorageError::Io(cause)) if cause.raw_os_error().is_some() => {
            error.into()
        }
        _ => Error::new(error).context(DAMAGED),
    }
}

fn write(
    file: &Database,
    catalogue: &[u8],
    added: &[(ChunkId, &[u8])],
    removed: &[ChunkId],
) -> Result<()> {
    let mut transaction = file.begin_write()?;
    // Otherwise damage to the last commit would pass for a commit that was cut short.
    transaction.set_two_phase_commit(true);
    transaction.open_table(CATALOGUE)?.insert(HEAD, (FORMAT, xxh3_64(catalogue), catalogue))?;
    let mut chunks = transaction.open_table(CHUNKS)?;
    removed.iter().try_for_each(|id| chunks.remove(id).map(drop))?;
    added.iter().try_for_each(|(id, bytes)| chunks.insert(id, bytes).map(drop))?;
    drop(chunks);
    Ok(transaction.commit()?)
}

impl Shelf for Disk {
    /// By content, so that a change in one place leaves the other chunks as they were.
    fn cut(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let chunks = FastCDC::new(bytes, 16 << 10, 64 << 10, 252 << 10);
        chunks.map(|chunk| chunk.offset..chunk.offset + chunk.length).collect()
    }

    fn read(&self, id: ChunkId, bytes: &mut Vec<u8>) -> Result<()> {
        let chunks = self.begin_read()?.open_table(CHUNKS)?;
        chunks.get(id)?.iter().for_each(|chunk| bytes.extend_from_slice(chunk.value()));
        Ok(())
    }

    fn commit(
        &mut self,
        catalogue: &[u8],
        added: &[(ChunkId, &[u8])],
        removed: &[ChunkId],
    ) -> Result<()> {
        let file = match std::mem::replace(&mut self.file, Access::None) {
            Access::Writing(file) => file,
            Access::Reading(file) => {
                drop(file);
                builder().open(&self.path)?
            }
            Access::None => {
                // Under another name until it holds an epoch, so that no store is ever half made.
                let draft = self.path.with_extension("new");
                File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
                let file = builder().create(&draft)?;
                write(&file, catalogue, added, removed)?;
                fs::rename(draft, &self.path)?;
                self.file = Access::Writing(file);
                return Ok(self.folder.sync_all()?);
            }
        };
        write(&file, catalogue, added, removed)?;
        self.file = Access::Writing(file);
        Ok(())
    }
}

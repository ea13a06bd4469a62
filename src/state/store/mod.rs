//! The last checkpoint of a topology: a catalogue, and the chunks of bytes that it names.
//!
//! A chunk is named by its hash, so one that has not changed is not written again, and one that is
//! damaged is noticed.

#[cfg(feature = "state")]
mod disk;
mod shelf;

use std::collections::BTreeMap;

use ahash::AHashSet;
use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::log::compact;
use super::snapshot::Change;
use super::{About, Snapshot, Stored};
use shelf::{ChunkId, Memory, Shelf};

/// A log is compacted when it has doubled, but not before it has grown by this many bytes, or else
/// when it has had this many appends.
const LEAST_GROWTH: usize = 64 << 10;
const MOST_APPENDS: usize = 1_000;

#[derive(Default, Serialize, Deserialize)]
struct Catalogue {
    topology: String,
    epoch: u64,
    /// By component, and then by task.
    tasks: BTreeMap<String, Vec<Record>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    about: About,
    handles: BTreeMap<String, Blob>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Blob {
    chunks: Vec<ChunkId>,
    bytes: usize,
    /// The part of it that has been appended, and in how many pieces.
    appended: (usize, usize),
}

pub(crate) struct Store {
    shelf: Box<dyn Shelf>,
    catalogue: Catalogue,
}

impl Store {
    /// One that lasts as long as the run.
    pub(crate) fn in_memory(topology: &str) -> Self {
        let catalogue = Catalogue { topology: topology.to_owned(), ..Catalogue::default() };
        Self { shelf: Box::new(Memory::default()), catalogue }
    }

    /// Locks the folder, which is made if need be. Nothing is written before the first commit.
    #[cfg(feature = "state")]
    pub(crate) fn open(folder: &std::path::Path, topology: &str) -> Result<Self> {
        let (disk, catalogue) = disk::Disk::open(folder)?;
        let catalogue: Catalogue = match catalogue {
            Some(bytes) => postcard::from_bytes(&bytes).context(shelf::DAMAGED)?,
            None => Self::in_memory(topology).catalogue,
        };
        let owner = &catalogue.topology;
        ensure!(owner == topology, "it belongs to the topology `{owner}`, not to `{topology}`");
        Ok(Self { shelf: Box::new(disk), catalogue })
    }

    /// The last that was committed, or zero.
    pub(crate) fn epoch(&self) -> u64 {
        self.catalogue.epoch
    }

    /// Every task's state, by component.
    pub(crate) fn load(&self) -> Result<BTreeMap<String, Vec<Stored>>> {
        let task = |Record { about, handles }: &Record| {
            let read = |(name, blob): (&String, _)| Ok((name.clone(), self.read(blob)?));
            Ok(Stored {
                about: about.clone(),
                handles: handles.iter().map(read).collect::<Result<_>>()?,
            })
        };
        let component = |(id, tasks): (&String, &Vec<_>)| {
            Ok((id.clone(), tasks.iter().map(task).collect::<Result<_>>()?))
        };
        self.catalogue.tasks.iter().map(component).collect()
    }

    /// Writes an epoch, all or nothing. A task without a snapshot keeps what it had.
    pub(crate) fn commit(
        &mut self,
        epoch: u64,
        components: impl Iterator<Item = (String, Vec<Option<Snapshot>>)>,
    ) -> Result<()> {
        let topology = self.catalogue.topology.clone();
        let (mut next, mut written) =
            (Catalogue { topology, epoch, tasks: BTreeMap::new() }, Vec::new());
        for (id, snapshots) in components {
            let mut records = self.catalogue.tasks.get(&id).cloned().unwrap_or_default();
            records.resize(snapshots.len(), Record::default());
            for (record, snapshot) in records.iter_mut().zip(snapshots) {
                let Some(Snapshot { about, handles }) = snapshot else { continue };
                record.about = about;
                for (name, change) in handles {
                    written.push(self.apply(change, record.handles.entry(name).or_default())?);
                }
            }
            next.tasks.insert(id, records);
        }
        let (before, after) = (self.catalogue.chunks(), next.chunks());
        let chunks = written
            .iter()
            .flat_map(|(bytes, cuts)| cuts.iter().map(|(id, range)| (*id, &bytes[range.clone()])));
        let added = Vec::from_iter(chunks.filter(|(id, _)| !before.contains(id)));
        let removed = Vec::from_iter(before.difference(&after).copied());
        self.shelf.commit(&postcard::to_stdvec(&next)?, &added, &removed)?;
        self.catalogue = next;
        Ok(())
    }

    /// Returns the bytes to write, and their chunks.
    fn apply(&self, change: Change, blob: &mut Blob) -> Result<(Vec<u8>, Vec<Cut>)> {
        let bytes = match change {
            Change::Append(more) => {
                let (grown, appends) = &mut blob.appended;
                (*grown, *appends) =
                    (*grown + more.len(), *appends + usize::from(!more.is_empty()));
                let is_long = *grown > LEAST_GROWTH && *grown * 2 > blob.bytes + more.len();
                if is_long || *appends > MOST_APPENDS {
                    let mut log = self.read(&std::mem::take(blob))?;
                    log.extend(more);
                    compact(&log)?
                } else {
                    more
                }
            }
            Change::Replace(bytes) => {
                *blob = Blob::default();
                bytes
            }
        };
        let ranges = self.shelf.cut(&bytes).into_iter().filter(|range| !range.is_empty());
        let cuts = Vec::from_iter(ranges.map(|range| (xxh3_128(&bytes[range.clone()]), range)));
        blob.chunks.extend(cuts.iter().map(|cut| cut.0));
        blob.bytes += bytes.len();
        Ok((bytes, cuts))
    }

    fn read(&self, blob: &Blob) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(blob.bytes);
        for &id in &blob.chunks {
            let start = bytes.len();
            self.shelf.read(id, &mut bytes).context(shelf::DAMAGED)?;
            ensure!(xxh3_128(&bytes[start..]) == id, shelf::DAMAGED);
        }
        Ok(bytes)
    }
}

type Cut = (ChunkId, std::ops::Range<usize>);

impl Catalogue {
    fn chunks(&self) -> AHashSet<ChunkId> {
        let blobs = self.tasks.values().flatten().flat_map(|record| record.handles.values());
        blobs.flat_map(|blob| &blob.chunks).copied().collect()
    }
}

//! The inputs of one run of a source, and which task reads each.

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use anyhow::{Context as _, Result, ensure};
use parking_lot::Mutex;

use super::bookmark::Bookmark;
use super::builder::Built;
use super::feed::{Feed, Reading};
use super::input::Place;
use crate::component::Context;
use crate::connectors::claims::{Identity, Use, claim};
use crate::tuple::Origin;

/// By the name of the file.
pub(super) type Bookmarks = BTreeMap<String, Bookmark>;

/// One input, which is one partition.
#[derive(Clone)]
pub(super) struct Partition {
    pub(super) number: usize,
    pub(super) feed: Arc<Mutex<Feed>>,
    /// The index of the task that reads it, or `None` if all do.
    pub(super) owner: Option<usize>,
}

/// The tasks of a spout share this, and it outlives a restart.
pub(super) struct Files {
    built: Arc<Built>,
    reading: Reading,
    partitions: Vec<Partition>,
    places: AHashSet<Place>,
}

impl Files {
    pub(super) fn open(built: &Arc<Built>, context: &Context) -> Result<Self> {
        let once = built.source.places()?;
        let passes = built.source.passes.min(Origin::PARTITIONS / once.len());
        let places = Vec::from_iter(std::iter::repeat_n(once, passes).flatten());
        let (tasks, is_timed) = (context.task_count(), context.has_event_time());
        let at_once = if is_timed || built.source.follows { places.len() } else { 1 };
        let mut reading = built.source.reading(at_once, built.columns.clone())?;
        reading.keeps_bookmarks = context.has_epochs();
        let (partitions, known) = Default::default();
        let mut files = Self { built: Arc::clone(built), reading, partitions, places: known };
        // A bookmark is one place in a file, so it allows one reader.
        let is_shared = !is_timed && !context.has_epochs() && places.len() < tasks;
        for (index, place) in places.into_iter().enumerate() {
            let cannot = format!("cannot read {}", place.name());
            files.add(place, (!is_shared).then_some(index % tasks), context).context(cannot)?;
        }
        Ok(files)
    }

    pub(super) fn of_task(&self, task: usize) -> impl Iterator<Item = &Partition> {
        self.partitions.iter().filter(move |each| each.owner.is_none_or(|owner| owner == task))
    }

    pub(super) fn len(&self) -> usize {
        self.partitions.len()
    }

    /// Takes in a task's bookmarks, whichever task has those files now.
    pub(super) fn resume(&mut self, bookmarks: &Bookmarks) -> Result<()> {
        let feeds: AHashMap<_, _> = self
            .partitions
            .iter()
            .map(|each| (each.feed.lock().place.name(), &each.feed))
            .collect();
        for (name, &bookmark) in bookmarks {
            // A lone file may have been moved, or named from elsewhere. Its content tells.
            let lone = feeds.values().next().filter(|_| feeds.len() == 1 && bookmarks.len() == 1);
            let feed = feeds.get(name).or(lone).with_context(|| {
                format!("its checkpoint is for {name}, which is not among its files")
            })?;
            feed.lock().resume(bookmark).with_context(|| format!("cannot go on with {name}"))?;
        }
        Ok(())
    }

    /// Gives the calling task the files that have come to match.
    pub(super) fn adopt_new(&mut self, context: &Context) -> Result<&[Partition]> {
        let known = self.partitions.len();
        // Between two files of a rotation, none may match.
        for place in self.built.source.places().unwrap_or_default() {
            let is_seen = |file| self.reading.seen.iter().any(|seen| seen.lock().contains(&file));
            let is_new = !self.places.contains(&place)
                && place.metadata().is_ok_and(|file| {
                    !is_seen(Identity::of(&file)) && claim(context, &file, Use::Read)
                });
            if is_new {
                let cannot = format!("cannot read {}", place.name());
                self.add(place, Some(context.task_index()), context).context(cannot)?;
            }
        }
        Ok(&self.partitions[known..])
    }

    fn add(&mut self, place: Place, owner: Option<usize>, context: &Context) -> Result<()> {
        let (number, metadata) = (self.partitions.len(), place.metadata()?);
        let most = Origin::PARTITIONS;
        ensure!(number < most, "one source can read {most} files");
        ensure!(claim(context, &metadata, Use::Read), "it is also an output of this topology");
        ensure!(
            !context.has_epochs() || metadata.is_file() && place != Place::Stdin,
            "a pipe cannot be read again, as a state folder and Trident need"
        );
        context.name_partition(number, place.name());
        let mut feed = self.built.feed(place.clone(), &self.reading);
        // Other files are opened in their turn, but one that cannot be must stop the start.
        if number == 0 || self.built.source.follows || !metadata.is_file() {
            feed.open()?;
        } else {
            place.open()?;
        }
        self.places.insert(place);
        self.partitions.push(Partition { number, feed: Arc::new(Mutex::new(feed)), owner });
        Ok(())
    }
}

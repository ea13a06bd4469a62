//! Which files each run reads and writes, so that none is both.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use ahash::AHashMap;
use parking_lot::Mutex;

use crate::component::{Context, Directory};

/// A file, under any of its names. An inode's number is reused, so its birth is part of this.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity(u64, u64, Option<SystemTime>);

impl Identity {
    pub(super) fn of(file: &Metadata) -> Self {
        Self(file.dev(), file.ino(), file.created().ok())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    #[cfg(feature = "formats")]
    Write,
}

type Uses = AHashMap<Identity, Use>;

static RUNS: Mutex<Vec<(Weak<Directory>, Uses)>> = Mutex::new(Vec::new());

/// Notes that this run uses `file` so. Says no if it already uses it the other way.
pub(super) fn claim(context: &Context, file: &Metadata, wanted: Use) -> bool {
    let (this, mut runs) = (Arc::downgrade(&context.directory), RUNS.lock());
    runs.retain(|(run, _)| run.strong_count() > 0);
    let (_, uses) = match runs.iter().position(|(run, _)| run.ptr_eq(&this)) {
        Some(index) => &mut runs[index],
        None => runs.push_mut((this, Uses::new())),
    };
    !file.is_file() || *uses.entry(Identity::of(file)).or_insert(wanted) == wanted
}

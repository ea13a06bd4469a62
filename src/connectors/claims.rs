//! Which files each run reads and writes, so that none is both.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use ahash::AHashMap;
use parking_lot::Mutex;

use crate::Context;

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

type Uses = Mutex<AHashMap<Identity, Use>>;

/// Notes that this run uses `file` so. Says no if it already uses it the other way.
pub(super) fn claim(context: &Context, file: &Metadata, wanted: Use) -> bool {
    let read = context.made_from().iter().filter_map(|path| path.metadata().ok());
    let first = || Ok(Uses::new(read.map(|file| (Identity::of(&file), Use::Read)).collect()));
    let uses = context.shared_in_run(first).expect("making it cannot fail");
    !file.is_file() || *uses.lock().entry(Identity::of(file)).or_insert(wanted) == wanted
}

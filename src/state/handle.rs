use std::ops::{Deref, DerefMut};

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Share;
use super::snapshot::Change;

/// One task's state of a type that `serde` can encode: a value, a list, a map. It reads as a `T`,
/// and is encoded whole at each checkpoint, so keep much state in a [`Keyed`](super::Keyed).
///
/// List it in [`Bolt::state`](crate::Bolt::state). A clone is a new handle that starts as the
/// default, since each task has state of its own.
#[derive(Debug, Default)]
pub struct State<T> {
    value: T,
    /// The size at which it was last seen to decode.
    tried_bytes: usize,
}

/// A larger state is not decoded on trial, as that would lengthen the pause.
const MOST_TRIED_BYTES: usize = 64 << 10;

impl<T: Default> Clone for State<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for State<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for State<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// One entry of one checkpoint.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) name_hash: u64,
    pub(super) epoch: u64,
}

pub(super) trait Handle {
    fn is_keyed(&self) -> bool;

    /// The change since the version of the epoch before will do.
    fn save(&mut self, share: &Share, version: Version) -> Result<Change>;

    /// With a share, it adds that share's keys. Without one, it replaces everything.
    fn load(&mut self, bytes: &[u8], share: Option<&Share>, version: Version) -> Result<()>;
}

impl<T: Serialize + DeserializeOwned> Handle for State<T> {
    fn is_keyed(&self) -> bool {
        false
    }

    fn save(&mut self, _: &Share, _: Version) -> Result<Change> {
        let bytes = postcard::to_stdvec(&self.value)?;
        if bytes.len() > 2 * self.tried_bytes && bytes.len() <= MOST_TRIED_BYTES {
            self.tried_bytes = try_out::<T>(&bytes).map(|()| bytes.len())?;
        }
        Ok(Change::Replace(bytes))
    }

    fn load(&mut self, bytes: &[u8], _: Option<&Share>, _: Version) -> Result<()> {
        self.value = decode(bytes)?;
        Ok(())
    }
}

/// Some types encode and never decode, which must not wait for a crash to be found.
pub(super) fn try_out<T: DeserializeOwned>(bytes: &[u8]) -> Result<()> {
    decode::<T>(bytes).map(drop).map_err(|_| {
        anyhow!(
            "its type needs a format with names and tags, as untagged enums and skipped fields do"
        )
    })
}

/// The encoding names no types, so bytes that are left over are the sign of another type.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let decoded = postcard::take_from_bytes(bytes).ok();
    ensure!(matches!(decoded, Some((_, []))), "it was saved with another type");
    Ok(decoded.expect("it was just matched").0)
}

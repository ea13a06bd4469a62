use std::ops::{Deref, DerefMut};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Share;
use super::snapshot::Change;

/// One task's state of any type that `serde` can encode: a value, a list, a map. It reads as a `T`,
/// and is encoded whole at each checkpoint, so keep much state in a [`Keyed`](super::Keyed).
///
/// List it in [`Bolt::state`](crate::Bolt::state). A clone is a new handle that starts as the
/// default, since each task has state of its own.
#[derive(Debug, Default)]
pub struct State<T>(T);

impl<T: Default> Clone for State<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for State<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for State<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

pub(super) trait Handle {
    fn is_keyed(&self) -> bool;

    /// Unless it must be `whole`, the change since the last save or load will do.
    fn save(&mut self, share: &Share, whole: bool) -> Result<Change>;

    /// With a share, it adds that share's keys. Without one, it replaces everything.
    fn load(&mut self, bytes: &[u8], share: Option<&Share>) -> Result<()>;
}

impl<T: Serialize + DeserializeOwned> Handle for State<T> {
    fn is_keyed(&self) -> bool {
        false
    }

    fn save(&mut self, _: &Share, _: bool) -> Result<Change> {
        Ok(Change::Replace(postcard::to_stdvec(&self.0)?))
    }

    fn load(&mut self, bytes: &[u8], _: Option<&Share>) -> Result<()> {
        self.0 = decode(bytes)?;
        Ok(())
    }
}

/// The encoding names no types, so bytes that are left over are the sign of another type.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let decoded = postcard::take_from_bytes(bytes).ok();
    ensure!(matches!(decoded, Some((_, []))), "it was saved with another type");
    Ok(decoded.expect("it was just matched").0)
}

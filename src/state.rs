//! State that can be encoded, so that it can outlive the instance that made it.

use std::ops::{Deref, DerefMut};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A handle to part of a bolt's state. It reads as a `T`, and costs nothing until it is encoded.
///
/// List it in [`Bolt::state`](crate::Bolt::state). A clone is a new handle that starts as the
/// default, since each task has state of its own.
#[derive(Debug, Default)]
pub struct State<T>(T);

impl<T: Serialize + DeserializeOwned> State<T> {
    /// The state as bytes.
    ///
    /// # Errors
    /// If it holds what cannot be encoded, such as an [`Object`](crate::tuple::Object).
    pub fn encode(&self) -> Result<Vec<u8>> {
        Ok(postcard::to_stdvec(&self.0)?)
    }

    /// Replaces the state with what [`encode`](Self::encode) gave.
    ///
    /// # Errors
    /// If the bytes are not such a state. The handle is then unchanged.
    pub fn decode(&mut self, bytes: &[u8]) -> Result<()> {
        self.0 = postcard::from_bytes(bytes)?;
        Ok(())
    }
}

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

trait AnyState {
    fn encode(&self) -> Result<Vec<u8>>;
    fn decode(&mut self, bytes: &[u8]) -> Result<()>;
}

impl<T: Serialize + DeserializeOwned> AnyState for State<T> {
    fn encode(&self) -> Result<Vec<u8>> {
        State::encode(self)
    }

    fn decode(&mut self, bytes: &[u8]) -> Result<()> {
        State::decode(self, bytes)
    }
}

/// The handles of one bolt, as [`Bolt::state`](crate::Bolt::state) lists them.
#[derive(Default)]
pub struct States<'a>(Vec<(String, &'a mut dyn AnyState)>);

impl<'a> States<'a> {
    /// Lists a handle, under a name that is the bolt's own.
    pub fn add<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        state: &'a mut State<T>,
    ) -> &mut Self {
        self.0.push((name.to_owned(), state));
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn encode(&self) -> Result<Vec<Vec<u8>>> {
        let encode = |(name, state): &(String, &mut dyn AnyState)| {
            state.encode().with_context(|| format!("the state `{name}` cannot be encoded"))
        };
        self.0.iter().map(encode).collect()
    }

    pub(crate) fn decode(&mut self, encoded: &[Vec<u8>]) -> Result<()> {
        self.0.iter_mut().zip(encoded).try_for_each(|((name, state), bytes)| {
            state.decode(bytes).with_context(|| format!("the state `{name}` cannot be decoded"))
        })
    }
}

//! Where the text that functions build lives until the next row.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write};

use anyhow::{Result, bail};
use bumpalo::Bump;

use super::limits::MAX_BUILT_BYTES;
use crate::tuple::ValueRef;

#[derive(Default)]
pub(super) struct Arena {
    texts: Bump,
    used: Cell<usize>,
    draft: RefCell<String>,
}

/// A text in the making. Once it has run out of room it takes no more, and building it fails.
pub(super) struct Draft<'d> {
    text: &'d mut String,
    room: usize,
    overflowed: bool,
}

impl Arena {
    /// Forgets every text and keeps the memory.
    #[inline(always)]
    pub(super) fn cleared(&mut self) -> &Self {
        if self.used.get() > 0 {
            self.used.set(0);
            self.texts.reset();
        }
        self
    }

    pub(super) fn is_full(&self) -> bool {
        self.used.get() == MAX_BUILT_BYTES
    }

    /// The text that `write` writes. It must not build another meanwhile.
    pub(super) fn build(
        &self,
        write: impl FnOnce(&mut Draft<'_>) -> Result<()>,
    ) -> Result<ValueRef<'_>> {
        let mut text = self.draft.borrow_mut();
        text.clear();
        let room = MAX_BUILT_BYTES - self.used.get();
        let mut draft = Draft { text: &mut text, room, overflowed: false };
        let written = write(&mut draft);
        if draft.overflowed {
            self.used.set(MAX_BUILT_BYTES);
            bail!("more than {MAX_BUILT_BYTES} bytes of text would be built");
        }
        written?;
        self.used.set(self.used.get() + text.len());
        Ok(ValueRef::Text(self.texts.alloc_str(&text)))
    }
}

/// A clone starts empty.
impl Clone for Arena {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Draft<'_> {
    pub(super) fn write_value(&mut self, value: ValueRef<'_>) -> fmt::Result {
        match value {
            ValueRef::Text(text) => self.write_str(text),
            other => write!(self, "{other}"),
        }
    }

    pub(super) fn as_mut_string(&mut self) -> &mut String {
        self.text
    }
}

impl Write for Draft<'_> {
    #[inline]
    fn write_str(&mut self, more: &str) -> fmt::Result {
        if more.len() > self.room - self.text.len() {
            self.overflowed = true;
            return Err(fmt::Error);
        }
        self.text.push_str(more);
        Ok(())
    }
}

//! How large a topology file may be.

use super::tree::{Content, Node};

pub(super) const FILE_BYTES: usize = 1 << 20;
pub(super) const DEPTH: usize = 32;
pub(super) const COMPONENTS: usize = 1_000;
pub(super) const SUBSCRIPTIONS: usize = 5_000;
pub(super) const NAME_BYTES: usize = 256;
pub(super) const FAULTS: usize = 200;

/// What aliases and parameters may still add to a document.
pub(super) struct Allowance {
    values: usize,
    bytes: usize,
}

impl Allowance {
    const VALUES: usize = 100_000;

    pub(super) fn new() -> Self {
        Self { values: Self::VALUES, bytes: 4 * FILE_BYTES }
    }

    /// Pays for a copy of `node` at `depth`, or says which limit that would break.
    pub(super) fn spend(&mut self, node: &Node, depth: usize) -> Result<(), String> {
        self.spend_on(node.text().unwrap_or_default())?;
        match &node.content {
            Content::List(items) => {
                check_depth(depth)?;
                items.iter().try_for_each(|item| self.spend(item, depth + 1))
            }
            Content::Map(entries) => {
                check_depth(depth)?;
                entries.iter().try_for_each(|entry| {
                    self.spend_on(&entry.key)?;
                    self.spend(&entry.value, depth + 1)
                })
            }
            _ => Ok(()),
        }
    }

    fn spend_on(&mut self, text: &str) -> Result<(), String> {
        let left = self.values.checked_sub(1).zip(self.bytes.checked_sub(text.len()));
        (self.values, self.bytes) = left.unwrap_or_default();
        left.map(drop).ok_or_else(|| {
            format!("aliases or parameters add more than {} values or 4 MiB", Self::VALUES)
        })
    }
}

/// Whether a list or a map may stand inside `depth` others.
pub(super) fn check_depth(depth: usize) -> Result<(), String> {
    if depth < DEPTH { Ok(()) } else { Err(format!("it is nested more than {DEPTH} deep")) }
}

//! A fingerprint of a result, so that the driver can check it without receiving all of it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

/// The fingerprint of a collection of rows, whatever their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(u64);

impl Digest {
    /// Fingerprints `rows`. Rows are not merged, so a key that an exchange wrongly sent to two
    /// places gives another digest than the same key kept whole.
    pub fn of(rows: impl IntoIterator<Item = impl Hash>) -> Self {
        let hashes = rows.into_iter().map(|row| {
            // `new` has fixed keys, so all processes built by one toolchain agree.
            let mut hasher = DefaultHasher::new();
            row.hash(&mut hasher);
            hasher.finish()
        });
        Self(hashes.fold(0, u64::wrapping_add))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignores_order_but_not_a_split_key() {
        let whole = Digest::of([("a", 2), ("b", 1)]);
        assert_eq!(whole, Digest::of([("b", 1), ("a", 2)]));
        assert_ne!(whole, Digest::of([("a", 1), ("a", 1), ("b", 1)]));
    }
}

//! Groupings compared on the same keys.

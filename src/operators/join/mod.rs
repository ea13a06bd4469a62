//! Joins: of the tuples in a window, of each tuple with the latest before it, and of those that are
//! near in time.

mod as_of;
mod hash;
mod interval;
mod joiner;
mod matching;
mod selection;
mod sources;

pub use as_of::AsOfJoin;
pub use hash::JoinBolt;
pub use interval::IntervalJoin;
pub use sources::JoinSource;

/// Whose rows a join keeps when they match none, with nulls for the other side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JoinKind {
    /// Nobody's.
    #[default]
    Inner,
    /// Those of the left side, or of what has been joined so far.
    Left,
    /// Those of the right side, or of the source that is being joined.
    Right,
    /// Everybody's.
    Full,
}

impl JoinKind {
    pub(crate) fn keeps_left(self) -> bool {
        matches!(self, Self::Left | Self::Full)
    }

    pub(crate) fn keeps_right(self) -> bool {
        matches!(self, Self::Right | Self::Full)
    }
}

//! Subscriptions: a bolt's `from`, and the entries of `streams`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::optionally::Optionally;
use super::units::{Name, Written};
use super::values::{Fields, Many, Short};
use crate::tuple::suggestion;
use crate::{Bolt, DEFAULT_STREAM, Declarer, Grouping, WhenFull};

// What only a bolt has.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Inputs {
    /// What it reads: components, or their named streams as `component.stream`.
    #[serde(default)]
    pub(super) from: Many<Short<Edge>>,
    /// The grouping of each of its inputs that names none. By default the bolt chooses.
    pub(super) grouping: Option<Spread>,
    /// Fields that each input must have.
    pub(super) reads: Option<Fields>,
}

/// One subscription.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Edge {
    /// The component that emits.
    #[serde(rename = "from")]
    pub(super) component: Written<Name>,
    /// Its stream, if not the default one.
    pub(super) stream: Option<Written<Name>>,
    /// Which task gets each tuple. By default the bolt chooses.
    pub(super) grouping: Option<Spread>,
    /// What to do when the ring is full. By default it waits.
    pub(super) when_full: Option<Overflow>,
    /// This is the edge that closes a loop.
    #[serde(default)]
    pub(super) feedback: bool,
}

// What an entry of `streams` has besides its edge.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Destination {
    /// The bolt that reads.
    pub(super) to: Written<Name>,
    /// A remark, for the file's readers.
    #[serde(rename = "name")]
    _remark: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Spread {
    Shuffle,
    LoadAware,
    LocalOrShuffle,
    Fields(Many<String>),
    ConsistentHash(Many<String>),
    PartialKey(Many<String>),
    HotKey(Many<String>),
    All,
    Global,
    None,
    Direct,
    Custom(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Overflow {
    Wait,
    Drop,
    Conflate(Many<String>),
}

impl Spread {
    pub(super) fn grouping(self, custom: &BTreeMap<String, Grouping>) -> Result<Grouping, String> {
        Ok(match self {
            Self::Shuffle => Grouping::Shuffle,
            Self::LoadAware => Grouping::LoadAware,
            Self::LocalOrShuffle => Grouping::LocalOrShuffle,
            Self::Fields(key) => Grouping::Fields(key.0),
            Self::ConsistentHash(key) => Grouping::ConsistentHash(key.0),
            Self::PartialKey(key) => Grouping::PartialKey(key.0),
            Self::HotKey(key) => Grouping::HotKey(key.0),
            Self::All => Grouping::All,
            Self::Global => Grouping::Global,
            Self::None => Grouping::None,
            Self::Direct => Grouping::Direct,
            Self::Custom(name) => custom.get(&name).cloned().ok_or_else(|| {
                let hint = suggestion(&name, custom.keys().map(String::as_str));
                format!("this program has no grouping `{name}`{hint}")
            })?,
        })
    }
}

impl Edge {
    /// The component and the stream. An id may have dots too, so the longest that is known wins.
    fn source(&self, is_id: impl Fn(&str) -> bool) -> (&str, &str) {
        let written = self.component.0.0.as_str();
        let mut splits =
            written.rmatch_indices('.').map(|(at, _)| (&written[..at], &written[at + 1..]));
        match &self.stream {
            Some(stream) => (written, &stream.0.0),
            None if is_id(written) => (written, DEFAULT_STREAM),
            None => splits
                .clone()
                .find(|(id, _)| is_id(id))
                .or(splits.next())
                .unwrap_or((written, DEFAULT_STREAM)),
        }
    }

    pub(super) fn subscribe<'t>(
        self,
        bolt: Declarer<'t, dyn Bolt>,
        grouping: Option<Grouping>,
        is_id: impl Fn(&str) -> bool,
    ) -> Declarer<'t, dyn Bolt> {
        let bolt = match grouping {
            Some(grouping) => bolt.subscribe(self.source(is_id), grouping),
            None => bolt.from(self.source(is_id)),
        };
        let when_full = match self.when_full {
            None | Some(Overflow::Wait) => WhenFull::Wait,
            Some(Overflow::Drop) => WhenFull::Drop,
            Some(Overflow::Conflate(key)) => WhenFull::Conflate(key.0),
        };
        bolt.when_full(when_full).when(self.feedback, Declarer::feedback)
    }
}

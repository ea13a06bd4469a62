//! What a child says.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use crate::{DEFAULT_STREAM, TaskId};

/// What follows each message.
pub(crate) const END: &[u8] = b"\nend\n";

/// Any message of a child. It borrows from the text that it was read from.
#[derive(Deserialize)]
pub(super) struct Message<'a> {
    /// Only the answer to the handshake has none.
    pub(super) command: Option<Command>,
    pub(super) pid: Option<u32>,
    #[serde(borrow)]
    pub(super) id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) tuple: Option<SmallVec<&'a RawValue, 8>>,
    pub(super) anchors: Option<Ids>,
    #[serde(borrow)]
    stream: Option<Name<'a>>,
    task: Option<u32>,
    need_task_ids: Option<bool>,
    #[serde(borrow)]
    msg: Option<&'a RawValue>,
    pub(super) level: Option<i64>,
    #[serde(borrow)]
    pub(super) name: Option<Name<'a>>,
    #[serde(borrow)]
    pub(super) params: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Command {
    Emit,
    Ack,
    Fail,
    Sync,
    Log,
    Error,
    Metrics,
    #[serde(other)]
    Unknown,
}

/// Serde borrows a `Cow` only where it is a field itself, and not inside an `Option`.
#[derive(Deserialize)]
pub(super) struct Name<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

impl<'a> Message<'a> {
    /// `None` unless `text` is one message, with a command that the protocol has.
    pub(super) fn parse(text: &'a [u8]) -> Option<Self> {
        let message: Self = serde_json::from_str(str::from_utf8(text).ok()?).ok()?;
        let known = message.command.map_or(message.pid.is_some(), |it| it != Command::Unknown);
        known.then_some(message)
    }

    pub(super) fn stream(&self) -> &str {
        self.stream.as_ref().map_or(DEFAULT_STREAM, |name| &name.0)
    }

    pub(super) fn direct_task(&self) -> Option<TaskId> {
        self.task.filter(|&task| task != 0).map(TaskId)
    }

    /// Whether the child expects to be told which tasks got this emit.
    pub(super) fn wants_task_ids(&self) -> bool {
        self.need_task_ids != Some(false) && self.direct_task().is_none()
    }

    /// The text of a log or an error.
    pub(super) fn text(&self) -> String {
        let json = self.msg.map_or("", RawValue::get);
        serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())
    }
}

/// The number in a tuple's id, if it is one that the engine could have given.
pub(super) fn tuple_id(id: &RawValue) -> Option<u64> {
    id.get().trim_matches('"').parse().ok()
}

/// The ids of an emit's anchors, which may be a list or a single one.
pub(super) struct Ids(pub(super) SmallVec<u64, 4>);

impl<'de> Deserialize<'de> for Ids {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(SmallVec::new()))
    }
}

impl<'de> Visitor<'de> for Ids {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a tuple's id, or a list of them")
    }

    fn visit_str<E: de::Error>(mut self, id: &str) -> Result<Self, E> {
        self.0.extend(id.parse::<u64>().ok());
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut ids: A) -> Result<Self, A::Error> {
        while let Some(id) = ids.next_element()? {
            self.0.extend(tuple_id(id));
        }
        Ok(self)
    }
}

/// Appends `message` and its end line. After an error, part of it may have been appended.
pub(super) fn write(buffer: &mut Vec<u8>, message: &impl Serialize) -> serde_json::Result<()> {
    serde_json::to_writer(&mut *buffer, message)?;
    buffer.extend_from_slice(END);
    Ok(())
}

/// Appends the answer to an emit.
pub(super) fn write_task_ids(
    buffer: &mut Vec<u8>,
    tasks: impl IntoIterator<Item = TaskId>,
) -> serde_json::Result<()> {
    write(buffer, &SmallVec::<_, 8>::from_iter(tasks.into_iter().map(|task| task.0)))
}

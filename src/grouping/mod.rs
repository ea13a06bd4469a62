//! Which task of a bolt gets a tuple.

mod consistent;
mod hot_keys;
mod router;

use std::fmt;
use std::sync::Arc;

use anyhow::Result;

pub(crate) use consistent::consistent_task;
pub(crate) use hot_keys::HotKeys;
pub(crate) use router::{Load, Router};

use crate::tuple::{Schema, TaskId, Tuple};

/// How a stream is shared out among the tasks of a bolt.
///
/// Each has a method of the same name on the bolt's [`Declarer`](crate::Declarer).
#[derive(Clone)]
#[non_exhaustive]
pub enum Grouping {
    /// Each task in turn.
    Shuffle,
    /// The task that should get to the tuple first, by its queue and its speed, so that a slow task
    /// gets less. One on the emitter's own core is preferred while it keeps up.
    LoadAware,
    /// On one machine every task is local, so this is [`Shuffle`](Self::Shuffle).
    LocalOrShuffle,
    /// Equal values in these fields go to the same task, in every run and on every CPU. A name
    /// with dots, such as `address.city`, descends into maps.
    Fields(Vec<String>),
    /// As [`Fields`](Self::Fields), but few keys move when the number of tasks changes: one more
    /// task takes its share from the others, and no other key moves.
    ConsistentHash(Vec<String>),
    /// The less used of two tasks that these fields choose, so that a hot key is split in two.
    PartialKey(Vec<String>),
    /// As [`Fields`](Self::Fields), except for a key that lately has a tenth or more of one task's
    /// fair share. Its tuples go to whichever tasks have had the fewest.
    ///
    /// To aggregate behind this or [`PartialKey`](Self::PartialKey), merge the tasks' results with
    /// [`pre_aggregated`](crate::operators::Aggregation::pre_aggregated).
    HotKey(Vec<String>),
    /// Every task.
    All,
    /// The task with the lowest id.
    Global,
    /// A task at random.
    None,
    /// The task that the emitter names. The stream must be declared direct.
    Direct,
    /// Your own, with an instance for each task that emits.
    Custom(Arc<dyn Fn() -> Box<dyn CustomGrouping> + Send + Sync>),
}

impl Grouping {
    /// The fields that the grouping looks at.
    pub fn key(&self) -> Option<&[String]> {
        match self {
            Self::Fields(key)
            | Self::ConsistentHash(key)
            | Self::PartialKey(key)
            | Self::HotKey(key) => Some(key),
            _ => None,
        }
    }

    /// As a topology file writes it.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Shuffle => "shuffle",
            Self::LoadAware => "load_aware",
            Self::LocalOrShuffle => "local_or_shuffle",
            Self::Fields(_) => "fields",
            Self::ConsistentHash(_) => "consistent_hash",
            Self::PartialKey(_) => "partial_key",
            Self::HotKey(_) => "hot_key",
            Self::All => "all",
            Self::Global => "global",
            Self::None => "none",
            Self::Direct => "direct",
            Self::Custom(_) => "custom",
        }
    }
}

impl fmt::Debug for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.key().map_or(Ok(()), |key| write!(f, "{key:?}"))
    }
}

/// A grouping of your own. A closure with the signature of [`choose`](Self::choose) is one.
///
/// ```
/// use eyewall::prelude::*;
///
/// /// Sends large orders to the first task, and the rest to the last.
/// #[derive(Clone)]
/// struct BySize;
///
/// impl CustomGrouping for BySize {
///     fn choose(&mut self, order: Tuple<'_>, tasks: &[TaskId], chosen: &mut Vec<TaskId>) -> Result<()> {
///         let large = order.get::<i64>("size")? > 1_000;
///         chosen.extend(if large { tasks.first() } else { tasks.last() });
///         Ok(())
///     }
/// }
/// ```
pub trait CustomGrouping: Send + 'static {
    /// Called once, before the run starts, with the emitting task and the tasks that it can choose.
    ///
    /// # Errors
    /// An error stops the topology from starting.
    fn prepare(&mut self, source: TaskId, stream: &Schema, tasks: &[TaskId]) -> Result<()> {
        let _ = (source, stream, tasks);
        Ok(())
    }

    /// Pushes any number of `tasks` onto `chosen`, which starts empty.
    ///
    /// # Errors
    /// An error counts as one from the emit.
    fn choose(
        &mut self,
        tuple: Tuple<'_>,
        tasks: &[TaskId],
        chosen: &mut Vec<TaskId>,
    ) -> Result<()>;
}

impl<F> CustomGrouping for F
where
    F: FnMut(Tuple<'_>, &[TaskId], &mut Vec<TaskId>) -> Result<()> + Send + 'static,
{
    fn choose(
        &mut self,
        tuple: Tuple<'_>,
        tasks: &[TaskId],
        chosen: &mut Vec<TaskId>,
    ) -> Result<()> {
        self(tuple, tasks, chosen)
    }
}

/// What an edge does with a tuple when its ring is full.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WhenFull {
    /// Hold the tuple, and hold its producer back. Nothing is lost.
    #[default]
    Wait,
    /// Drop the tuple. It is counted, and acked.
    Drop,
    /// Keep only the newest tuple for each value of these fields until the ring has room. Those
    /// that were replaced are counted, and acked.
    Conflate(Vec<String>),
}

impl WhenFull {
    /// [`Conflate`](Self::Conflate) by the named fields. With none, one tuple is kept.
    pub fn conflate(key: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::Conflate(key.into_iter().map(Into::into).collect())
    }
}

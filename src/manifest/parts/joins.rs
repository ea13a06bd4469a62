use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::windows::Shape;
use crate::manifest::optionally::Optionally;
use crate::manifest::units::{Name, Time, Written};
use crate::manifest::values::{Choice, Many, Short};
use crate::operators::{AsOfJoin, IntervalJoin, JoinBolt, JoinKind, JoinSource};

/// One side of a join.
#[derive(Deserialize, JsonSchema)]
struct Side {
    /// The component whose tuples it is.
    component: Option<Written<Name>>,
    /// In place of a component: the streams of this name among those in `from`.
    stream: Option<Written<Name>>,
    /// The fields of its key. The default is the join's `key`.
    key: Option<Many<String>>,
    /// In a `join`: whose rows are kept when they match none. The default is the join's `kind`.
    kind: Option<Choice<JoinKind>>,
    /// In a `join`: the earlier source whose key it matches. The default is the first.
    with: Option<Written<Name>>,
}

impl Side {
    fn name(&self) -> Result<&str> {
        match (&self.component, &self.stream) {
            (Some(name), None) | (None, Some(name)) => Ok(&name.0.0),
            _ => bail!("each side of a join names either a `component` or a `stream`"),
        }
    }

    fn source(&self, shared_key: &Option<Many<String>>) -> Result<(JoinSource, Vec<String>)> {
        let name = self.name()?;
        let key = self.key.as_ref().or(shared_key.as_ref());
        let key =
            key.with_context(|| format!("`{name}` needs a key; write \"key: []\" for none"))?;
        let source = if self.stream.is_some() { JoinSource::stream(name) } else { name.into() };
        Ok((source, key.0.clone()))
    }

    /// For a side that is not joined to an earlier one.
    fn alone(&self, shared_key: &Option<Many<String>>) -> Result<(JoinSource, Vec<String>)> {
        let is_bare = self.kind.is_none() && self.with.is_none();
        ensure!(is_bare, "the side `{}` can have no \"kind\" or \"with\"", self.name()?);
        self.source(shared_key)
    }
}

/// Joins the tuples of each window on a key.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Windowed {
    /// Two or more. Each is joined to the rows so far.
    sources: Vec<Short<Side>>,
    /// A length alone is that of tumbling windows.
    window: Short<Shape>,
    /// The fields of the key, for each source that names none.
    key: Option<Many<String>>,
    /// Whose rows are kept when they match none. The default is `inner`.
    #[serde(default)]
    kind: Choice<JoinKind>,
    /// The fields to emit, such as `users:id, total AS spent`. The default is all.
    select: Option<String>,
    /// Emit on this stream, and not on the default one.
    output_stream: Option<String>,
    /// In a window that counts, count each key's tuples apart.
    #[serde(default)]
    per_key: bool,
}

pub(super) fn join(options: Windowed) -> Result<JoinBolt> {
    let [Short(first), rest @ ..] = &options.sources[..] else { bail!("it has no `sources`") };
    let (source, key) = first.alone(&options.key)?;
    let mut join = JoinBolt::new(options.window.0.window()?, source, key);
    for Short(side) in rest {
        let (source, key) = side.source(&options.key)?;
        let prior = side.with.as_ref().map_or(first.name()?, |prior| &prior.0.0);
        join = join.join_as(side.kind.unwrap_or(options.kind).0, source, key, prior);
    }
    Ok(join
        .with(options.select.as_deref(), JoinBolt::select)
        .with(options.output_stream.as_deref(), JoinBolt::output_stream)
        .when(options.per_key, JoinBolt::per_key))
}

/// Joins each tuple of one source with the latest of each other source.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AsOf {
    /// The source of which each tuple gives a row.
    left: Short<Side>,
    /// The sources whose latest tuples are added.
    latest: Many<Short<Side>>,
    /// The fields of the key, for each source that names none.
    key: Option<Many<String>>,
    /// Leave out tuples with the left tuple's own time.
    #[serde(default)]
    strictly_before: bool,
    /// Leave out tuples that are more than this much older.
    tolerance: Option<Time>,
    /// Emit only the rows that have a tuple of every source.
    #[serde(default)]
    inner: bool,
    /// The fields to emit, such as `trades:*, bid`. The default is all.
    select: Option<String>,
}

pub(super) fn as_of(options: AsOf) -> Result<AsOfJoin> {
    let (left, key) = options.left.0.alone(&options.key)?;
    let mut join = AsOfJoin::new(left, key);
    for Short(side) in &options.latest.0 {
        let (source, key) = side.alone(&options.key)?;
        join = join.latest(source, key);
    }
    Ok(join
        .when(options.strictly_before, AsOfJoin::strictly_before)
        .with(options.tolerance, |join, tolerance| join.tolerance(tolerance.0))
        .when(options.inner, AsOfJoin::inner)
        .with(options.select.as_deref(), AsOfJoin::select))
}

/// Joins each left tuple with the right tuples that are near it in time.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Interval {
    left: Short<Side>,
    right: Short<Side>,
    /// The fields of the key, for each side that names none.
    key: Option<Many<String>>,
    /// How long before the left tuple a right one may be. The default is 0.
    #[serde(default)]
    before: Time,
    /// How long after it. The default is 0.
    #[serde(default)]
    after: Time,
    /// Whose tuples are kept when they match none. The default is `inner`.
    #[serde(default)]
    kind: Choice<JoinKind>,
    /// The fields to emit, such as `ad, clicks:at AS clicked`. The default is all.
    select: Option<String>,
}

pub(super) fn interval(options: Interval) -> Result<IntervalJoin> {
    let (left, left_key) = options.left.0.alone(&options.key)?;
    let (right, right_key) = options.right.0.alone(&options.key)?;
    Ok(IntervalJoin::new(left, left_key, right, right_key)
        .within(options.before.0, options.after.0)
        .kind(options.kind.0)
        .with(options.select.as_deref(), IntervalJoin::select))
}

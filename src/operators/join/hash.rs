use anyhow::{Context as _, Result, ensure};

use super::joiner::Joiner;
use super::matching::{MOST_SIDES, Matcher, Step};
use super::selection::Scope;
use super::sources::Sides;
use super::{JoinKind, JoinSource};
use crate::operators::kept::Kept;
use crate::operators::keys::Keys;
use crate::operators::window::{Slab, Window, Windower, follow_time};
use crate::{
    Bolt, Context, DEFAULT_STREAM, Declaration, Emitter, Saved, Schema, State, States, Tuple,
};

/// Joins the tuples of each window on a key, as Storm's bolt of that name does.
///
/// ```
/// use eyewall::prelude::*;
///
/// let join = JoinBolt::new(Window::tumbling(Duration::from_secs(10)), "users", ["id"])
///     .left_join("orders", ["user_id"], "users")
///     .select("users:id, name, orders:total, address.city AS city");
///
/// let mut topology = Topology::new("orders");
/// topology.inlet("users").outputs(["at", "id", "name", "address"]).event_time("at", Duration::ZERO);
/// topology.inlet("orders").outputs(["at", "user_id", "total"]).event_time("at", Duration::ZERO);
/// topology.operator("joined", join).parallelism(4); // subscribes to both, by their keys
/// topology.check()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct JoinBolt {
    sides: Sides,
    /// For each side after the first: how it is joined, and to which.
    joins: Vec<(JoinKind, String)>,
    select: Option<String>,
    stream: String,
    per_key: bool,
    windower: Windower,
    tuples: Joiner,
}

impl JoinBolt {
    /// Begins with the first source and the fields of its key. A name with dots descends into maps.
    pub fn new(
        window: Window,
        first: impl Into<JoinSource>,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self {
            sides: Sides::default().with(first, key),
            joins: Vec::new(),
            select: None,
            stream: DEFAULT_STREAM.to_owned(),
            per_key: window.is_session(),
            windower: Windower::new(window),
            tuples: Joiner::default(),
        }
    }

    /// Joins `source` to the rows so far, where its `key` equals that of the earlier source `prior`.
    pub fn join_as(
        mut self,
        kind: JoinKind,
        source: impl Into<JoinSource>,
        key: impl IntoIterator<Item: Into<String>>,
        prior: &str,
    ) -> Self {
        self.sides.push(source, key);
        self.joins.push((kind, prior.to_owned()));
        self
    }

    /// [`join_as`](Self::join_as) an inner join.
    pub fn join(
        self,
        source: impl Into<JoinSource>,
        key: impl IntoIterator<Item: Into<String>>,
        prior: &str,
    ) -> Self {
        self.join_as(JoinKind::Inner, source, key, prior)
    }

    /// [`join_as`](Self::join_as) a left join.
    pub fn left_join(
        self,
        source: impl Into<JoinSource>,
        key: impl IntoIterator<Item: Into<String>>,
        prior: &str,
    ) -> Self {
        self.join_as(JoinKind::Left, source, key, prior)
    }

    /// The fields to emit, with commas between them. By default it is `*`.
    ///
    /// | Entry | Value |
    /// |---|---|
    /// | `name` | the first that is not null, in the order of the sources |
    /// | `source:name` | that of one source |
    /// | `name.part` | an entry of a map |
    /// | `… AS other` | the same, called `other` and not as it is written |
    /// | `*`, `source:*` | every field; a name that is taken becomes `source:name` |
    /// | `window_start`, `window_end` | the window's, unless a source has such a field |
    pub fn select(self, list: &str) -> Self {
        Self { select: Some(list.to_owned()), ..self }
    }

    /// Emits on the stream `name`, and not on the default one.
    pub fn output_stream(self, name: &str) -> Self {
        Self { stream: name.to_owned(), ..self }
    }

    /// Counts each key's tuples apart, in a window that counts. Otherwise it counts all tuples,
    /// which takes a single task. Sessions are always by key.
    pub fn per_key(self) -> Self {
        Self { per_key: true, ..self }
    }

    fn resolve(&self, inputs: &[&Schema]) -> Result<Joiner> {
        ensure!(
            self.windower.window.key.is_empty(),
            "a join's window takes no `by`; the join has its own key"
        );
        ensure!(
            (2..=MOST_SIDES).contains(&self.sides.0.len()),
            "a join needs from 2 to {MOST_SIDES} sources"
        );
        let resolved = self.sides.resolve(inputs)?;
        let mut matcher = Matcher::default();
        for ((kind, prior), (side, name)) in
            self.joins.iter().zip(self.sides.names().enumerate().skip(1))
        {
            let place = self
                .sides
                .find(prior)
                .with_context(|| format!("`{name}` cannot be joined to `{prior}`"))?;
            ensure!(place < side, "`{name}` is joined to `{prior}`, which does not come before it");
            matcher.steps.push(Step::new(*kind, place));
        }
        let scope =
            Scope { sides: &self.sides, inputs, side_of: &resolved.side_of, has_window: true };
        let selection = scope.select(self.select.as_deref())?;
        let stream = Some(self.stream.clone()).filter(|stream| stream != DEFAULT_STREAM);
        Ok(Joiner {
            inputs: resolved,
            matcher,
            selection,
            stream,
            is_split: self.windower.window.is_fixed(),
            panes: State::default(),
        })
    }
}

impl Bolt for JoinBolt {
    fn declare(&self, bolt: &mut Declaration) {
        self.sides.declare(bolt);
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        bolt.stream(&self.stream, self.resolve(inputs)?.selection.fields);
        if self.per_key || self.windower.window.is_fixed() {
            self.sides.fit(inputs, bolt)?;
        } else {
            inputs.iter().fold(&mut *bolt, |bolt, input| bolt.keyed_by(input, [""; 0]));
        }
        self.windower.window.fit(inputs, bolt)
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        let inputs: Vec<_> = context.inputs().collect();
        self.tuples = self.resolve(&inputs)?;
        let keys = match self.per_key && !self.windower.window.is_fixed() {
            true => self.tuples.inputs.keys.clone(),
            false => Keys::new(inputs.iter().map(|&input| (input, &[][..])))?,
        };
        self.windower.prepare(context, keys);
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.tuples.inputs.keys.check_can_match(tuple, out.input())?;
        self.windower.add(tuple, &mut self.tuples, out)
    }

    follow_time!(tuples);

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.depends_on(self.sides.terms());
        self.windower.state(states.holds_tuples().add("tuples", &mut self.tuples.panes));
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        // The panes of a fixed window hold every key.
        let sifts = self.windower.window.is_fixed();
        let moves = self.windower.adopt(saved, &mut self.tuples, sifts)?;
        let Joiner { panes, inputs, .. } = &mut self.tuples;
        let old: Slab<Vec<Kept>> = saved.take("tuples")?;
        for (from, into) in moves {
            for (old, own) in old[from].iter().zip(&mut panes[into]) {
                let is_own = |&(tuple, input): &_| {
                    !sifts || inputs.keys.with(tuple, input, |key| saved.owns(key))
                };
                old.tuples
                    .iter()
                    .filter(is_own)
                    .for_each(|(tuple, input)| own.push(tuple, input, None));
            }
        }
        Ok(())
    }
}

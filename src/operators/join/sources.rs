//! The sides of a join, and which of the bolt's inputs belong to each.

use anyhow::{Result, bail, ensure};

use super::selection::{Scope, Selection};
use crate::operators::keys::Keys;
use crate::operators::reorder::need_event_time;
use crate::tuple::suggestion;
use crate::{Context, Declaration, Schema};

/// One side of a join. A plain name is that of a component.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinSource {
    /// What a component emits. The join subscribes to its default stream, unless you subscribe it
    /// to another.
    Component(String),
    /// The streams of this name that you subscribe the join to, from any component.
    Stream(String),
}

impl JoinSource {
    /// The streams called `name`.
    pub fn stream(name: impl Into<String>) -> Self {
        Self::Stream(name.into())
    }

    pub(super) fn name(&self) -> &str {
        let (Self::Component(name) | Self::Stream(name)) = self;
        name
    }

    fn has(&self, input: &Schema) -> bool {
        match self {
            Self::Component(name) => input.component() == name,
            Self::Stream(name) => input.stream() == name,
        }
    }
}

impl<Name: AsRef<str>> From<Name> for JoinSource {
    fn from(component: Name) -> Self {
        Self::Component(component.as_ref().to_owned())
    }
}

#[derive(Clone)]
pub(super) struct Side {
    pub(super) source: JoinSource,
    pub(super) key: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Sides(pub(super) Vec<Side>);

/// The sides, once the inputs are known.
#[derive(Clone, Default)]
pub(super) struct Inputs {
    /// By input.
    pub(super) side_of: Vec<usize>,
    pub(super) keys: Keys,
}

impl Sides {
    pub(super) fn with(
        mut self,
        source: impl Into<JoinSource>,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.push(source, key);
        self
    }

    pub(super) fn push(
        &mut self,
        source: impl Into<JoinSource>,
        key: impl IntoIterator<Item: Into<String>>,
    ) {
        self.0.push(Side { source: source.into(), key: key.into_iter().map(Into::into).collect() });
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(|side| side.source.name())
    }

    /// For a checkpoint, whose state is by side.
    pub(super) fn terms(&self) -> String {
        format!("a join of {}", Vec::from_iter(self.names()).join(" and "))
    }

    /// The side called `name`, in any letter case if none has that very name.
    pub(super) fn find(&self, name: &str) -> Result<usize> {
        let exact = self.names().position(|known| known == name);
        match exact.or_else(|| self.names().position(|known| known.eq_ignore_ascii_case(name))) {
            Some(side) => Ok(side),
            None => bail!("the join has no source `{name}`{}", suggestion(name, self.names())),
        }
    }

    pub(super) fn declare(&self, bolt: &mut Declaration) {
        for side in &self.0 {
            if let JoinSource::Component(component) = &side.source {
                bolt.subscribes_to(component);
            }
        }
    }

    /// Resolves the inputs, and declares their keys.
    pub(super) fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<Inputs> {
        let resolved = self.resolve(inputs)?;
        for (input, &side) in inputs.iter().zip(&resolved.side_of) {
            bolt.keyed_by(input, &self.0[side].key);
        }
        Ok(resolved)
    }

    /// All of `fit`, for a join that takes its tuples in the order of event time.
    pub(super) fn fit_in_order(
        &self,
        inputs: &[&Schema],
        select: Option<&str>,
        bolt: &mut Declaration,
    ) -> Result<()> {
        let side_of = &self.fit(inputs, bolt)?.side_of;
        let selection = Scope { sides: self, inputs, side_of, has_window: false }.select(select)?;
        bolt.outputs(selection.fields).follows_watermarks().needs_origins();
        need_event_time(inputs, "")
    }

    /// All of `prepare`, for the same.
    pub(super) fn prepare(
        &self,
        context: &Context,
        select: Option<&str>,
    ) -> Result<(Inputs, Selection)> {
        let inputs = &context.inputs().collect::<Vec<_>>();
        let resolved = self.resolve(inputs)?;
        let selection =
            Scope { sides: self, inputs, side_of: &resolved.side_of, has_window: false }
                .select(select)?;
        Ok((resolved, selection))
    }

    pub(super) fn resolve(&self, inputs: &[&Schema]) -> Result<Inputs> {
        let first = &self.0[0];
        for (place, Side { source, key }) in self.0.iter().enumerate() {
            let name = source.name();
            ensure!(
                self.names().take(place).all(|earlier| earlier != name),
                "`{name}` is joined twice; to join it with itself, pass it through a bolt for one side"
            );
            ensure!(
                inputs.iter().any(|input| source.has(input)),
                "it joins `{name}`, but subscribes to no such stream"
            );
            ensure!(
                key.len() == first.key.len(),
                "the key of `{name}` has {} field(s), and that of `{}` has {}",
                key.len(),
                first.source.name(),
                first.key.len()
            );
        }
        let side_of = |input: &&Schema| {
            let mut sides = (0..self.0.len()).filter(|&side| self.0[side].source.has(input));
            match (sides.next(), sides.next()) {
                (Some(side), None) => Ok(side),
                (None, _) => {
                    bail!("it subscribes to {input}, which is none of the sources that it joins")
                }
                _ => bail!("{input} is more than one of the sources that it joins"),
            }
        };
        let side_of = inputs.iter().map(side_of).collect::<Result<Vec<_>>>()?;
        let keys = Keys::new(
            inputs.iter().zip(&side_of).map(|(&input, &side)| (input, &self.0[side].key[..])),
        )?;
        Ok(Inputs { side_of, keys })
    }
}

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::inputs::shared_fields;
use crate::expr::Expr;
use crate::tuple::FieldSpec;
use crate::{
    Bolt, Context, DEAD_LETTERS, DEFAULT_STREAM, Declaration, Emitter, LATE, Schema, Tuple,
};

/// Sends each tuple to a named stream, by conditions.
///
/// A tuple that meets none goes to the default stream, or is set aside if nothing reads that.
#[derive(Clone, Debug, Default)]
pub struct Route {
    /// Each stream, with its condition.
    routes: Vec<(String, String)>,
    matches: Matches,
    conditions: Vec<Expr>,
    /// The routes of the tuple in hand.
    chosen: Vec<usize>,
    rest_is_read: bool,
}

/// Which of the routes that a tuple meets it takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Matches {
    /// The first, in the order in which they were given.
    #[default]
    First,
    /// Every one.
    All,
}

impl Route {
    /// A bolt with no route yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends the tuples that meet `condition` to `stream`.
    #[must_use]
    pub fn to(mut self, stream: impl Into<String>, condition: impl Into<String>) -> Self {
        self.routes.push((stream.into(), condition.into()));
        self
    }

    /// Says whether a tuple takes its first route, which is the default, or all of them.
    #[must_use]
    pub fn matches(mut self, matches: Matches) -> Self {
        self.matches = matches;
        self
    }

    fn compile(&self, fields: &[FieldSpec]) -> Result<Vec<Expr>> {
        self.routes.iter().map(|(_, condition)| Expr::condition(condition, fields)).collect()
    }
}

impl Bolt for Route {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.stateless();
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let fields = shared_fields(inputs.iter().copied())?;
        ensure!(!self.routes.is_empty(), "it has no route");
        self.compile(&fields)?;
        for (index, (stream, _)) in self.routes.iter().enumerate() {
            ensure!(
                ![DEFAULT_STREAM, DEAD_LETTERS, LATE].contains(&stream.as_str()),
                "a route cannot be called `{stream}`, since that stream has another use"
            );
            ensure!(
                self.routes[..index].iter().all(|(earlier, _)| earlier != stream),
                "two routes are called `{stream}`; join their conditions with OR"
            );
            bolt.stream(stream, fields.clone());
        }
        bolt.outputs(fields);
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.conditions = self.compile(&shared_fields(context.inputs())?)?;
        self.rest_is_read = context.is_read(DEFAULT_STREAM);
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        // Nothing is sent until every condition has been tried, since one may fail.
        self.chosen.clear();
        for (index, condition) in self.conditions.iter_mut().enumerate() {
            if condition.test(tuple)? {
                self.chosen.push(index);
                if self.matches == Matches::First {
                    break;
                }
            }
        }
        if self.chosen.is_empty() {
            ensure!(self.rest_is_read, "it meets no route, and nothing reads the default stream");
            out.emit(tuple);
        }
        for &index in &self.chosen {
            out.stream(&self.routes[index].0).emit(tuple);
        }
        Ok(())
    }
}

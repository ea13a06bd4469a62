use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use smallvec::SmallVec;

use super::inputs::shared_fields;
use super::key::can_be_same;
use super::table::{Table, in_words};
use crate::expr::Expr;
use crate::tuple::{FieldSpec, Values};
use crate::{Bolt, Context, Declaration, Emitter, Row, Schema, Tuple, ValueRef};

/// Adds to each tuple the columns of the row of a [`Table`] that has its key.
///
/// Keys match by value, whatever their kind: `7` finds `"7"`, and `"7"` finds `7`.
#[derive(Clone, Debug)]
pub struct Lookup {
    table: Table,
    key: Vec<String>,
    unmatched: Unmatched,
    compiled: Vec<Expr>,
}

/// What a [`Lookup`] does with a tuple whose key is not in the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unmatched {
    /// Sends it on with nulls, as a left join does.
    #[default]
    Keep,
    /// Drops it, as an inner join does.
    Drop,
    /// Sets it aside as a dead letter.
    SetAside,
}

impl Lookup {
    /// Looks tuples up in `table`. `key` has an expression for each column of the table's key.
    pub fn new(table: Table, key: impl IntoIterator<Item: Into<String>>) -> Self {
        let key = key.into_iter().map(Into::into).collect();
        Self { table, key, unmatched: Unmatched::default(), compiled: Vec::new() }
    }

    /// Says what becomes of a tuple that has no row. By default it is kept.
    #[must_use]
    pub fn unmatched(mut self, unmatched: Unmatched) -> Self {
        self.unmatched = unmatched;
        self
    }

    fn compile(&self, fields: &[FieldSpec]) -> Result<Vec<Expr>> {
        let columns = &self.table.keys.fields;
        ensure!(
            self.key.len() == columns.len(),
            "the key has {} expression(s), but the table's key has {} column(s)",
            self.key.len(),
            columns.len()
        );
        let compile = |(source, column): (&String, &FieldSpec)| {
            let part = Expr::compile(source, fields)?;
            match part.kind().zip(column.kind) {
                Some((ours, theirs)) if !can_be_same(ours, theirs) => bail!(
                    "`{source}` is {ours}, so it never matches the table's `{}`, which is {theirs}",
                    column.name
                ),
                _ => Ok(part),
            }
        };
        self.key.iter().zip(columns).map(compile).collect()
    }
}

impl Bolt for Lookup {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.stateless();
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let fields = shared_fields(inputs.iter().copied())?;
        self.compile(&fields)?;
        for FieldSpec { name, .. } in &self.table.fields {
            ensure!(
                fields.iter().all(|field| field.name != *name),
                "both the input and the table have a field `{name}`; select the table's columns, \
                 and rename it with AS"
            );
        }
        bolt.outputs(fields.iter().chain(&self.table.fields).cloned());
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.compiled = self.compile(&shared_fields(context.inputs())?)?;
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let mut key = SmallVec::<ValueRef<'_>, 4>::new();
        for part in &mut self.compiled {
            key.push(part.eval(tuple)?);
        }
        match (self.table.find(&key)?, self.unmatched) {
            (Some(row), _) => out.emit(tuple.and(row)),
            (None, Unmatched::Keep) => {
                out.emit(tuple.and(Values(self.table.fields.iter().map(|_| ValueRef::Null))));
            }
            (None, Unmatched::Drop) => {}
            (None, Unmatched::SetAside) => bail!("the table has no row for {}", in_words(&key)),
        }
        Ok(())
    }
}

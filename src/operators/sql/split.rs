use anyhow::{Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;

use super::inputs::{PREPARED, shared_fields};
use crate::expr::{Expr, describe, regex};
use crate::tuple::{FieldSpec, IntoValue, Values};
use crate::{Bolt, Context, Declaration, Emitter, Kind, Row, Schema, Tuple, ValueRef};

/// Emits one tuple for each part of a text, or each item of a list. A null gives none.
#[derive(Clone, Debug)]
pub struct Split {
    expression: String,
    delimiter: Option<Delimiter>,
    output: String,
    keep_fields: bool,
    skip_empty: bool,
    compiled: Option<Compiled>,
}

/// What stands between the parts of a text.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delimiter {
    /// Any run of ASCII white space. No part is empty.
    Whitespace,
    /// This text.
    Separator(String),
    /// Each match of this regular expression.
    Regex(String),
}

#[derive(Clone, Debug)]
struct Compiled {
    whole: Expr,
    cutter: Cutter,
    /// The positions of the input's fields that are sent on.
    kept: Vec<usize>,
    outputs: Vec<FieldSpec>,
}

#[derive(Clone, Debug)]
enum Cutter {
    Whitespace,
    Letter(char),
    Text(String),
    Regex(Regex),
}

impl Split {
    /// Splits the value of `expression`: a list into its items, and text at white space.
    pub fn new(expression: impl Into<String>) -> Self {
        Self {
            expression: expression.into(),
            delimiter: None,
            output: "part".to_owned(),
            keep_fields: false,
            skip_empty: false,
            compiled: None,
        }
    }

    /// Splits at `delimiter`. The value must then be text.
    #[must_use]
    pub fn by(mut self, delimiter: Delimiter) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// Names the field that holds the part. The default is `part`.
    #[must_use]
    pub fn output(mut self, name: impl Into<String>) -> Self {
        self.output = name.into();
        self
    }

    /// Puts the input's other fields before the part. If the expression is just a field, that one
    /// is left out.
    #[must_use]
    pub fn keep_fields(mut self, keep: bool) -> Self {
        self.keep_fields = keep;
        self
    }

    /// Leaves out the empty parts of a text, such as the one between the commas of `a,,b`.
    #[must_use]
    pub fn skip_empty(mut self, skip: bool) -> Self {
        self.skip_empty = skip;
        self
    }

    fn compile(&self, fields: &[FieldSpec]) -> Result<Compiled> {
        let whole = Expr::compile(&self.expression, fields)?;
        let kind = match (whole.kind(), &self.delimiter) {
            (Some(Kind::Text), _) | (None, Some(_)) => Some(Kind::Text),
            (Some(Kind::List) | None, None) => None,
            (Some(kind), _) => bail!("`{}` is {kind}, {}", self.expression, self.wanted()),
        };
        let cutter = match &self.delimiter {
            None | Some(Delimiter::Whitespace) => Cutter::Whitespace,
            Some(Delimiter::Regex(pattern)) => Cutter::Regex(regex(pattern, false)?),
            Some(Delimiter::Separator(text)) => {
                ensure!(!text.is_empty(), "the separator is empty");
                text.parse().map_or_else(|_| Cutter::Text(text.clone()), Cutter::Letter)
            }
        };
        let is_kept = |position: &usize| self.keep_fields && whole.as_field() != Some(*position);
        let kept: Vec<_> = (0..fields.len()).filter(is_kept).collect();
        let mut outputs: Vec<_> = kept.iter().map(|&position| fields[position].clone()).collect();
        ensure!(
            outputs.iter().all(|field| field.name != self.output),
            "the input already has a field `{}`; give the part another name",
            self.output
        );
        outputs.push(FieldSpec { name: self.output.clone(), kind });
        Ok(Compiled { whole, cutter, kept, outputs })
    }

    fn wanted(&self) -> &'static str {
        match self.delimiter {
            Some(_) => "but only text can be split at a delimiter",
            None => "but only text or a list can be split",
        }
    }
}

impl Bolt for Split {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.stateless();
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        bolt.outputs(self.compile(&shared_fields(inputs.iter().copied())?)?.outputs);
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.compiled = Some(self.compile(&shared_fields(context.inputs())?)?);
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let wanted = self.wanted();
        let Compiled { whole, cutter, kept, .. } = self.compiled.as_mut().expect(PREPARED);
        let is_wanted = |part: &&str| !(self.skip_empty && part.is_empty());
        match (whole.eval(tuple)?, &*cutter) {
            (ValueRef::Text(text), Cutter::Whitespace) => {
                emit_each(text.split_ascii_whitespace(), tuple, kept, out);
            }
            (ValueRef::Text(text), Cutter::Letter(letter)) => {
                emit_each(text.split(*letter).filter(is_wanted), tuple, kept, out);
            }
            (ValueRef::Text(text), Cutter::Text(separator)) => {
                emit_each(text.split(separator).filter(is_wanted), tuple, kept, out);
            }
            (ValueRef::Text(text), Cutter::Regex(regex)) => {
                emit_each(regex.split(text).filter(is_wanted), tuple, kept, out);
            }
            (ValueRef::List(items), _) if self.delimiter.is_none() => {
                emit_each(items.iter(), tuple, kept, out);
            }
            (ValueRef::Null, _) => {}
            (other, _) => bail!("`{}` is {}, {wanted}", self.expression, describe(other)),
        }
        Ok(())
    }
}

#[inline(never)] // Each loop is then compiled on its own.
fn emit_each(
    parts: impl Iterator<Item: IntoValue>,
    tuple: Tuple<'_>,
    kept: &[usize],
    out: &mut Emitter,
) {
    for part in parts {
        if kept.is_empty() {
            out.emit((part,));
        } else {
            out.emit(Values(kept.iter().map(|&position| tuple.pass(position))).and((part,)));
        }
    }
}

//! An expression as it was written, before its names and types are known.

use anyhow::{Result, bail};

use super::arithmetic::Arithmetic;
use super::cast::Target;
use super::compare::Comparison;
use super::interval::Interval;
use super::pattern::Syntax;
use crate::tuple::{FieldSpec, Value};

#[derive(Clone, PartialEq)]
pub(super) enum Term {
    /// A field, and then members of maps.
    Path(Vec<Name>),
    Literal(Value),
    Interval(Interval),
    Apply(Form, Vec<Term>),
    Call(Box<Call>),
}

/// What is done with a list of operands.
#[derive(Clone, PartialEq)]
pub(super) enum Form {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Distinct,
    And,
    Or,
    Not,
    IsNull,
    Between,
    In,
    Concat,
    /// The text, the pattern, and perhaps the escape.
    Match {
        syntax: Syntax,
        ignore_case: bool,
    },
    /// The subject if there is one, each `WHEN` with its `THEN`, and the `ELSE`.
    Case {
        has_subject: bool,
    },
    Cast {
        target: Target,
        or_null: bool,
    },
    Member(Name),
    Index,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Call {
    /// In lower case.
    pub(super) name: String,
    pub(super) args: Vec<Term>,
    pub(super) star: bool,
    pub(super) distinct: bool,
    pub(super) filter: Option<Term>,
    pub(super) source: Spelling,
}

/// The start of a call's SQL, for errors. It plays no part in whether two calls are the same.
#[derive(Clone, Default)]
pub(super) struct Spelling(pub(super) String);

impl PartialEq for Spelling {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Name {
    pub(super) text: String,
    pub(super) quoted: bool,
}

impl Name {
    /// Whether `other` is this name in another letter case, and that is allowed.
    pub(super) fn resembles(&self, other: &str) -> bool {
        fn folded(text: &str) -> impl Iterator<Item = char> {
            text.chars().flat_map(char::to_lowercase)
        }
        !self.quoted && folded(&self.text).eq(folded(other))
    }

    /// The position of the field that has this name, or else of the only one that resembles it.
    pub(super) fn find(&self, fields: &[FieldSpec]) -> Result<Option<usize>> {
        if let Some(exact) = fields.iter().position(|field| field.name == self.text) {
            return Ok(Some(exact));
        }
        let mut alike = fields.iter().enumerate().filter(|(_, field)| self.resembles(&field.name));
        match (alike.next(), alike.next()) {
            (Some((_, one)), Some((_, other))) => {
                bail!("`{}` could mean `{}` or `{}`", self.text, one.name, other.name)
            }
            (only, _) => Ok(only.map(|(position, _)| position)),
        }
    }
}

/// The field that `path` starts with, and the members after it. A field's own name may have dots.
pub(super) fn locate<'p>(
    path: &'p [Name],
    fields: &[FieldSpec],
) -> Result<Option<(usize, &'p [Name])>> {
    for taken in (1..=path.len()).rev() {
        let parts: Vec<_> = path[..taken].iter().map(|name| name.text.as_str()).collect();
        let quoted = path[..taken].iter().any(|name| name.quoted);
        if let Some(position) = (Name { text: parts.join("."), quoted }).find(fields)? {
            return Ok(Some((position, &path[taken..])));
        }
    }
    Ok(None)
}

impl Term {
    pub(super) fn call(name: &str, args: Vec<Self>) -> Self {
        Self::Call(Box::new(Call { name: name.to_owned(), args, ..Call::default() }))
    }

    pub(super) fn negated_if(self, negated: bool) -> Self {
        if negated { Self::Apply(Form::Not, vec![self]) } else { self }
    }
}

//! A list of named expressions, such as `a, b * 2 AS c, *`.

use std::collections::HashSet;
use std::fmt;

use anyhow::{Result, bail, ensure};
use smallvec::SmallVec;

use super::arena::Arena;
use super::compile::{Compiler, Scope, field, no_field};
use super::node::{Env, Node};
use super::parse::{self, Item};
use super::term::{Form, Name, Term, locate};
use super::types::Typed;
use super::wording::within;
use super::{Input, brief};
use crate::Emitter;
use crate::tuple::{FieldSpec, Tuple, ValueRef, Values};

/// The values of a select list for one row. Emit them as `out.emit(&values[..])`.
pub type Selected<'a> = SmallVec<ValueRef<'a>, 16>;

/// A compiled select list. As with an [`Expr`](super::Expr), each task needs a clone.
///
/// ```
/// use eyewall::expr::SelectList;
/// use eyewall::{ValueRef, values};
///
/// let mut list = SelectList::compile("*, upper(name), n + 1 AS next", &["name".into(), "n".into()])?;
/// let names: Vec<_> = list.fields().iter().map(|field| field.name.as_str()).collect();
/// assert_eq!(names, ["name", "n", "upper_name", "next"]);
/// assert_eq!(list.eval(&values!["ada", 1])?[2..], [ValueRef::Text("ADA"), ValueRef::Int(2)]);
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone)]
pub struct SelectList {
    fields: Vec<FieldSpec>,
    /// Each with its SQL.
    columns: Vec<(Typed, String)>,
    arena: Arena,
}

impl SelectList {
    /// Compiles `source` for rows that have `fields`.
    ///
    /// # Errors
    /// As for [`Expr::compile`](super::Expr::compile), and if two results have one name.
    pub fn compile(source: &str, fields: &[FieldSpec]) -> Result<Self> {
        Self::compile_in(source, fields, &mut { fields })
    }

    /// `fields` are what `*` stands for. They come first in the rows of `scope`.
    pub(super) fn compile_in(
        source: &str,
        fields: &[FieldSpec],
        scope: &mut dyn Scope,
    ) -> Result<Self> {
        let mut list = Self { fields: Vec::new(), columns: Vec::new(), arena: Arena::default() };
        let (mut compiler, mut names) = (Compiler::default(), HashSet::new());
        let mut add = |name: String, typed: Typed, source: String| {
            if !names.insert(name.clone()) {
                bail!(
                    "two results are called `{0}`; rename one with AS, or write `* EXCEPT ({0})`",
                    brief(name)
                );
            }
            list.fields.push(FieldSpec { name, kind: typed.of.kind() });
            list.columns.push((typed, source));
            Ok(())
        };
        for item in parse::select_list(source).map_err(|error| within(source, &error))? {
            match item {
                Item::All { except } => {
                    for position in all_except(&except, fields)? {
                        let FieldSpec { name, kind } = &fields[position];
                        add(name.clone(), field(position, *kind), name.clone())?;
                    }
                }
                Item::One { term, source, alias } => {
                    let typed = compiler.compile(&term, scope);
                    let typed = typed.map_err(|error| within(&source, &error))?;
                    let name = alias.or_else(|| default_name(&term, fields));
                    add(name.unwrap_or_else(|| source.clone()), typed, source)?;
                }
            }
        }
        ensure!(!list.fields.is_empty(), "`{}` selects nothing", brief(source));
        Ok(list)
    }

    /// The name and, where it can be known, the kind of each result.
    pub fn fields(&self) -> &[FieldSpec] {
        &self.fields
    }

    pub(super) fn column(&self, position: usize) -> &Typed {
        &self.columns[position].0
    }

    /// Every result for `row`.
    ///
    /// # Errors
    /// As for [`Expr::eval`](super::Expr::eval).
    #[inline]
    pub fn eval<'a>(&'a mut self, row: impl Input<'a>) -> Result<Selected<'a>> {
        let env = Env { row, arena: self.arena.cleared() };
        let mut values = Selected::new();
        for column in &self.columns {
            values.push(evaluate(column, &env)?);
        }
        Ok(values)
    }

    /// Emits the results for `tuple` on the default stream. Plain fields are sent as they are stored.
    ///
    /// # Errors
    /// As for [`Expr::eval`](super::Expr::eval). Nothing is emitted then.
    #[inline]
    pub fn emit(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let env = Env { row: tuple, arena: self.arena.cleared() };
        let mut computed = Selected::new();
        for column in &self.columns {
            if !matches!(column.0.node, Node::Field(_)) {
                computed.push(evaluate(column, &env)?);
            }
        }
        let mut computed = computed.iter();
        out.emit(Values(self.columns.iter().map(|(typed, _)| match typed.node {
            Node::Field(position) => tuple.pass(position),
            _ => computed.next().copied().unwrap_or(ValueRef::Null).into(),
        })));
        Ok(())
    }
}

#[inline(always)]
fn evaluate<'a>(
    (typed, source): &'a (Typed, String),
    env: &Env<'a, impl Input<'a>>,
) -> Result<ValueRef<'a>> {
    typed.node.value(env).map_err(|error| within(source, &error))
}

impl fmt::Debug for SelectList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SelectList").field(&self.fields).finish()
    }
}

fn all_except(names: &[Name], fields: &[FieldSpec]) -> Result<impl Iterator<Item = usize>> {
    let find = |name: &Name| name.find(fields)?.ok_or_else(|| no_field(name, fields.iter()));
    let left_out = names.iter().map(find).collect::<Result<HashSet<_>>>()?;
    Ok((0..fields.len()).filter(move |position| !left_out.contains(position)))
}

/// A field keeps its name, through a cast too. `sum(bytes)` is `sum_bytes`, and `count(*)` is `count`.
fn default_name(term: &Term, fields: &[FieldSpec]) -> Option<String> {
    match term {
        Term::Path(path) => match locate(path, fields) {
            Ok(Some((position, []))) => Some(fields[position].name.clone()),
            _ => path.last().map(|name| name.text.clone()),
        },
        Term::Apply(Form::Member(name), _) => Some(name.text.clone()),
        Term::Apply(Form::Cast { .. }, operands) => default_name(&operands[0], fields),
        Term::Call(call) => {
            let subject = call.args.iter().find(|arg| !matches!(arg, Term::Literal(_)));
            let subject = subject.and_then(|subject| default_name(subject, fields));
            let distinct = if call.distinct { "_distinct" } else { "" };
            let ending = subject.map(|subject| format!("_{subject}")).unwrap_or_default();
            Some(format!("{}{distinct}{ending}", call.name))
        }
        _ => None,
    }
}

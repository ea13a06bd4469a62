//! Splits a window's select list into the aggregates to keep and what to make of their results.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::compile::{Compiler, Scope, field, no_field};
use super::functions::blame;
use super::limits::MAX_ALIAS_USES;
use super::term::{Call, Name, Term, locate};
use super::types::Typed;
use super::{Expr, SelectList};
use crate::tuple::{FieldSpec, Kind};

/// One aggregate of a [`GroupedSelect`]. Its expressions read the window's input.
#[derive(Clone, Debug)]
pub struct AggregateCall {
    /// One of the names that the caller gave, in lower case.
    pub name: String,
    /// There are none for `count(*)`.
    pub args: Vec<Expr>,
    /// Whether the arguments follow `DISTINCT`.
    pub distinct: bool,
    /// The condition of `FILTER (WHERE ...)`.
    pub filter: Option<Expr>,
}

/// A select list and a `HAVING` condition over groups of rows.
///
/// `select` and `having` read a row of the group's columns, followed by the result of each call.
///
/// ```
/// use eyewall::expr::GroupedSelect;
/// use eyewall::{ValueRef, values};
///
/// let input = ["symbol".into(), "price".into(), "size".into()];
/// let mut grouped = GroupedSelect::compile(
///     "symbol, sum(price * size) / sum(size) AS vwap",
///     Some("sum(size) > 100"),
///     &input,
///     &input[..1],
///     &["sum"],
///     |call| Ok(call.args[0].kind()),
/// )?;
/// assert_eq!(grouped.calls.len(), 2);
/// assert_eq!(grouped.select.eval(&values!["IBM", 500, 200])?[1], ValueRef::Float(2.5));
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GroupedSelect {
    /// The aggregates, each once, in the order in which they first appear.
    pub calls: Vec<AggregateCall>,
    /// What a group emits.
    pub select: SelectList,
    /// Whether it does. The condition may also use the names of the select list.
    pub having: Option<Expr>,
}

impl GroupedSelect {
    /// Compiles `select` and `having` for a window over rows that have the fields `input`.
    ///
    /// `groups` are the columns that a group has, such as its key and `window_start`; `*` stands
    /// for them. `aggregates` are the names of the aggregate functions, in lower case. `accept` is
    /// shown each of the `calls` in order: it checks the arguments, and gives the result's kind.
    ///
    /// # Errors
    /// As for [`SelectList::compile`]; for a field that is neither grouped nor aggregated, or an
    /// aggregate inside another; and whatever `accept` returns.
    pub fn compile(
        select: &str,
        having: Option<&str>,
        input: &[FieldSpec],
        groups: &[FieldSpec],
        aggregates: &[&str],
        mut accept: impl FnMut(&AggregateCall) -> Result<Option<Kind>>,
    ) -> Result<Self> {
        let mut scope = Groups {
            rows: Rows { input, aggregates },
            groups,
            accept: &mut accept,
            found: Vec::new(),
            selected: None,
            alias_uses: 0,
        };
        let select = SelectList::compile_in(select, groups, &mut scope)?;
        scope.selected = Some(&select);
        let having =
            having.map(|source| Expr::compile_in(source, &mut scope, Typed::expect_condition));
        let having = having.transpose()?;
        let calls = scope.found.into_iter().map(|found| found.compiled).collect();
        Ok(Self { calls, select, having })
    }
}

/// The scope outside the aggregates.
struct Groups<'s> {
    rows: Rows<'s>,
    groups: &'s [FieldSpec],
    accept: &'s mut dyn FnMut(&AggregateCall) -> Result<Option<Kind>>,
    found: Vec<Found>,
    selected: Option<&'s SelectList>,
    /// Each is a copy of a selected expression.
    alias_uses: usize,
}

struct Found {
    written: Call,
    compiled: AggregateCall,
    kind: Option<Kind>,
}

impl Scope for Groups<'_> {
    fn resolve<'p>(&mut self, path: &'p [Name]) -> Result<(Typed, &'p [Name])> {
        if locate(path, self.groups)?.is_some() {
            return self.groups.resolve(path);
        }
        let selected = self.selected.map_or(&[][..], SelectList::fields);
        if let (Some(list), Some((position, members))) = (self.selected, locate(path, selected)?) {
            self.alias_uses += 1;
            ensure!(
                self.alias_uses <= MAX_ALIAS_USES,
                "the select list's names are used more than {MAX_ALIAS_USES} times"
            );
            return Ok((list.column(position).clone(), members));
        }
        let input = self.rows.input;
        if let Some((position, _)) = locate(path, input)? {
            let name = &input[position].name;
            bail!(
                "`{name}` is neither grouped nor aggregated; group by it, or write an aggregate \
                 such as `max({name})`"
            );
        }
        let others = selected
            .iter()
            .chain(input)
            .filter(|other| self.groups.iter().all(|group| group.name != other.name));
        Err(no_field(&path[0], self.groups.iter().chain(others)))
    }

    fn aggregate(&mut self, call: &Call, compiler: &mut Compiler) -> Result<Option<Typed>> {
        if !self.rows.aggregates.contains(&call.name.as_str()) {
            return Ok(None);
        }
        let known = self.found.iter().position(|found| found.written == *call);
        let index = known.unwrap_or(self.found.len());
        if known.is_none() {
            let compiled = self.rows.compile(call, compiler)?;
            let kind = (self.accept)(&compiled).map_err(|error| blame(&call.name, &error))?;
            self.found.push(Found { written: call.clone(), compiled, kind });
        }
        Ok(Some(field(self.groups.len() + index, self.found[index].kind)))
    }

    fn aggregates(&self) -> &[&str] {
        self.rows.aggregates
    }
}

/// The scope inside an aggregate.
struct Rows<'s> {
    input: &'s [FieldSpec],
    aggregates: &'s [&'s str],
}

impl Rows<'_> {
    fn compile(&mut self, call: &Call, compiler: &mut Compiler) -> Result<AggregateCall> {
        let source: Arc<str> = call.source.0.as_str().into();
        let mut compile = |term: &Term, check: fn(&Typed) -> Result<()>| {
            let typed = compiler.compile(term, self)?;
            check(&typed)?;
            Ok(Expr::new(typed, Arc::clone(&source)))
        };
        Ok(AggregateCall {
            name: call.name.clone(),
            args: call.args.iter().map(|arg| compile(arg, |_| Ok(()))).collect::<Result<_>>()?,
            distinct: call.distinct,
            filter: call
                .filter
                .as_ref()
                .map(|term| compile(term, Typed::expect_condition))
                .transpose()?,
        })
    }
}

impl Scope for Rows<'_> {
    fn resolve<'p>(&mut self, path: &'p [Name]) -> Result<(Typed, &'p [Name])> {
        self.input.resolve(path)
    }

    fn aggregate(&mut self, call: &Call, _: &mut Compiler) -> Result<Option<Typed>> {
        if self.aggregates.contains(&call.name.as_str()) {
            bail!("the aggregate `{}` cannot be inside another", call.name);
        }
        Ok(None)
    }
}

//! One compiled expression, and the rows that it can read.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use super::arena::Arena;
use super::compile::{Compiler, Scope};
use super::node::{Env, Node};
use super::parse;
use super::types::Typed;
use super::wording::within;
use crate::tuple::{FieldSpec, Kind, Tuple, Value, ValueRef};

/// A row that an expression can read: a [`Tuple`], or a slice or `Vec` of values.
///
/// It has the fields that the expression was compiled against, in their order.
pub trait Input<'a>: Copy {
    /// The value at `position`, or null past the end.
    fn field(self, position: usize) -> ValueRef<'a>;
}

impl<'a, 't: 'a> Input<'a> for Tuple<'t> {
    #[inline(always)]
    fn field(self, position: usize) -> ValueRef<'a> {
        self.value(position)
    }
}

impl<'a, 'r: 'a> Input<'a> for &'r [Value] {
    #[inline(always)]
    fn field(self, position: usize) -> ValueRef<'a> {
        self.get(position).map_or(ValueRef::Null, Value::as_ref)
    }
}

impl<'a, 'r: 'a> Input<'a> for &'r Vec<Value> {
    #[inline(always)]
    fn field(self, position: usize) -> ValueRef<'a> {
        self.as_slice().field(position)
    }
}

impl<'a, 'v: 'a> Input<'a> for &[ValueRef<'v>] {
    #[inline(always)]
    fn field(self, position: usize) -> ValueRef<'a> {
        self.get(position).copied().unwrap_or(ValueRef::Null)
    }
}

/// A compiled SQL expression. It keeps the text that it last built, so each task needs a clone.
#[derive(Clone)]
pub struct Expr {
    node: Node,
    kind: Option<Kind>,
    source: Arc<str>,
    arena: Arena,
}

impl Expr {
    /// Compiles `source` for rows that have `fields`.
    ///
    /// # Errors
    /// For bad syntax, an unknown name, a type that cannot fit, or text past the
    /// [`limits`](super::limits).
    pub fn compile(source: &str, fields: &[FieldSpec]) -> Result<Self> {
        Self::compile_in(source, &mut { fields }, |_| Ok(()))
    }

    /// Compiles an expression for [`test`](Self::test).
    ///
    /// # Errors
    /// As for [`compile`](Self::compile), and if the result cannot be true or false.
    pub fn condition(source: &str, fields: &[FieldSpec]) -> Result<Self> {
        Self::compile_in(source, &mut { fields }, Typed::expect_condition)
    }

    pub(super) fn compile_in(
        source: &str,
        scope: &mut dyn Scope,
        check: fn(&Typed) -> Result<()>,
    ) -> Result<Self> {
        let typed = parse::expression(source)
            .and_then(|term| Compiler::default().compile(&term, scope))
            .and_then(|typed| check(&typed).map(|()| typed));
        Ok(Self::new(typed.map_err(|error| within(source, &error))?, source.into()))
    }

    /// Errors will quote `source`.
    pub(super) fn new(typed: Typed, source: Arc<str>) -> Self {
        Self { kind: typed.of.kind(), node: typed.node, source, arena: Arena::default() }
    }

    /// The SQL that it was compiled from.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The kind of every result that is not null, if it can be known.
    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    /// The result, if it is the same for every row.
    pub fn as_constant(&self) -> Option<&Value> {
        self.node.constant()
    }

    /// The position of the field, if the expression is just that.
    pub fn as_field(&self) -> Option<usize> {
        if let Node::Field(position) = self.node { Some(position) } else { None }
    }

    /// The result for `row`. Text is borrowed from the row where it can be.
    ///
    /// # Errors
    /// For an overflow, a division by zero, or a value of a kind that does not fit.
    #[inline]
    pub fn eval<'a>(&'a mut self, row: impl Input<'a>) -> Result<ValueRef<'a>> {
        let env = Env { row, arena: self.arena.cleared() };
        self.node.value(&env).map_err(|error| within(&self.source, &error))
    }

    /// Whether the result for `row` is true. As in `WHERE`, null is not.
    ///
    /// # Errors
    /// As for [`eval`](Self::eval), and if the result is not true, false or null.
    #[inline]
    pub fn test<'a>(&'a mut self, row: impl Input<'a>) -> Result<bool> {
        let env = Env { row, arena: self.arena.cleared() };
        let truth = self.node.truth(&env).map_err(|error| within(&self.source, &error))?;
        Ok(truth == Some(true))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({:?})", self.source)
    }
}

//! What is known of a value before any row is seen, and the conversions that follow from it.

use std::fmt;

use anyhow::{Result, bail, ensure};

use super::arena::Arena;
use super::arithmetic::{Arithmetic, wider};
use super::cast::Target;
use super::compare::{common_kind, incomparable};
use super::functions::ELAPSED;
use super::node::Node;
use crate::tuple::{Kind, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    /// Known only row by row. It is never an interval.
    Any,
    /// This kind or null.
    Of(Kind),
    Interval,
}

impl Type {
    pub(super) const NULL: Self = Self::Of(Kind::Null);
    pub(super) const BOOL: Self = Self::Of(Kind::Bool);
    pub(super) const TIMESTAMP: Self = Self::Of(Kind::Timestamp);

    pub(super) fn of(kind: Option<Kind>) -> Self {
        kind.map_or(Self::Any, Self::Of)
    }

    /// The kind to declare for a field of this type.
    pub(super) fn kind(self) -> Option<Kind> {
        match self {
            Self::Any | Self::NULL => None,
            Self::Of(kind) => Some(kind),
            Self::Interval => Some(Kind::Decimal),
        }
    }

    /// Whether a value of this type might be of one of `kinds`.
    pub(super) fn may_be(self, kinds: &[Kind]) -> bool {
        self.kind().is_none_or(|kind| kinds.contains(&kind))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("a value of undeclared kind"),
            Self::Of(kind) => kind.fmt(f),
            Self::Interval => f.write_str("interval"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Typed {
    pub(super) node: Node,
    pub(super) of: Type,
}

impl Typed {
    pub(super) fn constant(value: Value) -> Self {
        Self { of: Type::Of(value.as_ref().kind()), node: Node::Constant(value) }
    }

    pub(super) fn expect(&self, kinds: &[Kind], wanted: &str) -> Result<()> {
        ensure!(self.of.may_be(kinds), "expected {wanted}, found {}", self.of);
        Ok(())
    }

    pub(super) fn expect_condition(&self) -> Result<()> {
        self.expect(&[Kind::Bool], "true or false")
    }

    /// The text of something that must be known before any row is seen.
    pub(super) fn constant_text(&self, what: &str) -> Result<&str> {
        match self.node.constant() {
            Some(Value::Text(text)) => Ok(text),
            _ => bail!("{what} must be constant text, in single quotes"),
        }
    }

    /// Converts the value to `kind`, now if it is a constant.
    pub(super) fn convert(&mut self, kind: Kind) -> Result<()> {
        let target = Target::Plain(kind);
        self.node = match std::mem::replace(&mut self.node, Node::Field(0)) {
            Node::Constant(value) => {
                Node::Constant(target.convert(value.as_ref(), &Arena::default())?.into())
            }
            node if self.of == Type::Of(kind) => node,
            node => Node::Cast { operand: Box::new(node), target, or_null: false },
        };
        self.of = Type::Of(kind);
        Ok(())
    }

    /// Gives a literal the kind of what it meets: text is read as that kind, and an exact number
    /// beside a float becomes one.
    pub(super) fn adapt_to(&mut self, other: Type) -> Result<()> {
        use Kind::{Bool, Bytes, Decimal, Float, Int, Timestamp};
        match (self.node.constant(), other) {
            _ if self.of == Type::Interval => {}
            (Some(Value::Text(text)), Type::Of(Int)) if text.contains('.') => {
                self.convert(Decimal)?
            }
            (
                Some(Value::Text(_)),
                Type::Of(kind @ (Bool | Int | Float | Decimal | Timestamp | Bytes)),
            ) => {
                self.convert(kind)?;
            }
            (Some(Value::Decimal(_)), Type::Of(Float)) => self.convert(Float)?,
            (Some(Value::Int(int)), Type::Of(Float)) if int.unsigned_abs() < 1 << 53 => {
                self.convert(Float)?;
            }
            (_, Type::Interval) => self.read_as_interval(),
            _ => {}
        }
        Ok(())
    }

    /// Where an interval is wanted, `a - b` of undeclared kinds can only be one of timestamps.
    pub(super) fn read_as_interval(&mut self) {
        if let (Node::Arithmetic(Arithmetic::Subtract, times), Type::Any) = (&self.node, self.of) {
            *self = Self { node: Node::Call(ELAPSED, times.to_vec()), of: Type::Interval };
        }
    }
}

/// Checks that `a` and `b` can be compared, once their literals are adapted.
pub(super) fn make_comparable(a: &mut Typed, b: &mut Typed) -> Result<()> {
    a.adapt_to(b.of)?;
    b.adapt_to(a.of)?;
    let comparable = match (a.of, b.of) {
        (Type::NULL, _) | (_, Type::NULL) | (Type::Interval, Type::Interval) => true,
        (Type::Interval, _) | (_, Type::Interval) => false,
        (Type::Of(a), Type::Of(b)) => common_kind(a, b).is_some(),
        _ => true,
    };
    ensure!(comparable, incomparable(a.of, b.of));
    Ok(())
}

/// Converts the values from which one will be chosen to one type, and returns it.
pub(super) fn unify(choices: &mut [&mut Typed]) -> Result<Type> {
    for special in [Type::TIMESTAMP, Type::Interval] {
        if choices.iter().any(|choice| choice.of == special) {
            choices.iter_mut().try_for_each(|choice| choice.adapt_to(special))?;
        }
    }
    let common =
        choices.iter().try_fold(Type::NULL, |common, choice| match (common, choice.of) {
            (same, other) | (other, same) if other == same || other == Type::NULL => Ok(same),
            (Type::Any, Type::Of(_)) | (Type::Of(_), Type::Any) => Ok(Type::Any),
            (Type::Of(a), Type::Of(b)) if let Some(kind) = wider(a, b) => Ok(Type::Of(kind)),
            (a, b) => bail!("the result cannot be both {a} and {b}; CAST converts a value"),
        })?;
    if let Type::Of(kind) = common {
        choices.iter_mut().try_for_each(|choice| choice.convert(kind))?;
    }
    Ok(common)
}

//! A compiled expression, and how it is evaluated.

use std::cmp::Ordering;

use anyhow::{Error, Result, anyhow, bail};
use smallvec::SmallVec;

use super::arena::Arena;
use super::arithmetic::Arithmetic;
use super::cast::Target;
use super::compare::{Comparison, order};
use super::functions::Function;
use super::pattern::{Pattern, Rewrite};
use super::term::Name;
use super::{Input, describe, word};
use crate::tuple::{Value, ValueRef};

#[derive(Clone)]
#[repr(u8)] // A plain tag is quicker to test than one that shares a field's spare values.
pub(super) enum Node {
    Field(usize),
    Constant(Value),
    Arithmetic(Arithmetic, Box<[Node; 2]>),
    Compare(Comparison, Box<[Node; 2]>),
    Distinct(Box<[Node; 2]>),
    /// `OR` if one true operand decides it, and `AND` if one false operand does.
    Logic {
        decided_by: bool,
        operands: Vec<Node>,
    },
    Not(Box<Node>),
    IsNull(Box<Node>),
    Between(Box<[Node; 3]>),
    In(Box<Node>, Vec<Node>),
    /// The values are sorted, of one kind and not null, and there is at least one.
    InSorted(Box<Node>, Vec<Value>),
    Match(Box<Node>, Pattern),
    Rewrite(Box<Node>, Box<Rewrite>),
    Case {
        subject: Option<Box<Node>>,
        arms: Vec<(Node, Node)>,
        otherwise: Box<Node>,
    },
    Coalesce(Vec<Node>),
    Cast {
        operand: Box<Node>,
        target: Target,
        or_null: bool,
    },
    Member(Box<Node>, Name),
    Index(Box<[Node; 2]>),
    Call(&'static Function, Vec<Node>),
}

/// What an evaluation reads and writes.
pub(super) struct Env<'a, I> {
    pub(super) row: I,
    pub(super) arena: &'a Arena,
}

impl Node {
    pub(super) fn constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }

    /// Most operands are leaves, which this reads without a call.
    #[inline(always)]
    pub(super) fn value<'a>(&'a self, env: &Env<'a, impl Input<'a>>) -> Result<ValueRef<'a>> {
        match self {
            Self::Field(position) => Ok(env.row.field(*position)),
            Self::Constant(value) => Ok(value.as_ref()),
            Self::Arithmetic(operator, operands)
                if let Some(value) = word::calculate(*operator, operands, &env.row).value() =>
            {
                Ok(value)
            }
            _ => self.compute(env),
        }
    }

    /// The value of a condition, with `None` for null.
    #[inline(always)]
    pub(super) fn truth<'a>(&'a self, env: &Env<'a, impl Input<'a>>) -> Result<Option<bool>> {
        match self {
            Self::Compare(comparison, operands) => compare(*comparison, operands, env),
            Self::Logic { decided_by, operands } => combine(*decided_by, operands, env),
            _ => self.decide(env),
        }
    }

    #[inline(never)]
    fn decide<'a>(&'a self, env: &Env<'a, impl Input<'a>>) -> Result<Option<bool>> {
        Ok(match self {
            Self::Not(operand) => operand.truth(env)?.map(|truth| !truth),
            Self::IsNull(operand) => Some(matches!(operand.value(env)?, ValueRef::Null)),
            Self::Distinct(operands) => {
                let (a, b) = (operands[0].value(env)?, operands[1].value(env)?);
                Some(order(a, b)?.map_or(a.kind() != b.kind(), Ordering::is_ne))
            }
            Self::Between(operands) => {
                let [operand, low, high] = &**operands;
                let value = operand.value(env)?;
                let bounds = [(Comparison::AT_LEAST, low), (Comparison::AT_MOST, high)];
                first_that_is(false, bounds, |(within, end)| within.holds(value, end.value(env)?))?
            }
            Self::In(operand, items) => {
                let value = operand.value(env)?;
                first_that_is(true, items, |item| Comparison::EQUAL.holds(value, item.value(env)?))?
            }
            Self::InSorted(operand, items) => match operand.value(env)? {
                value if value.kind() == items[0].as_ref().kind() => {
                    Some(items.binary_search_by(|item| item.as_ref().cmp(&value)).is_ok())
                }
                value => first_that_is(true, items, |item| {
                    Comparison::EQUAL.holds(value, item.as_ref())
                })?,
            },
            Self::Match(operand, pattern) => {
                text(operand.value(env)?)?.map(|text| pattern.matches(text))
            }
            _ => match self.value(env)? {
                ValueRef::Bool(truth) => Some(truth),
                ValueRef::Null => None,
                other => return Err(expected("true or false", other)),
            },
        })
    }

    #[inline(never)]
    fn compute<'a>(&'a self, env: &Env<'a, impl Input<'a>>) -> Result<ValueRef<'a>> {
        match self {
            Self::Call(function, operands) => {
                let mut args = SmallVec::<ValueRef<'a>, 8>::new();
                for operand in operands {
                    args.push(operand.value(env)?);
                }
                function.call(&args, env.arena)
            }
            Self::Case { subject, arms, otherwise } => {
                let subject = subject.as_ref().map(|subject| subject.value(env)).transpose()?;
                for (condition, result) in arms {
                    let truth = match subject {
                        Some(subject) => Comparison::EQUAL.holds(subject, condition.value(env)?)?,
                        None => condition.truth(env)?,
                    };
                    if truth == Some(true) {
                        return result.value(env);
                    }
                }
                otherwise.value(env)
            }
            Self::Coalesce(operands) => {
                let mut values = operands.iter().map(|operand| operand.value(env));
                let first = values.find(|value| !matches!(value, Ok(ValueRef::Null)));
                first.unwrap_or(Ok(ValueRef::Null))
            }
            Self::Cast { operand, target, or_null } => {
                match target.convert(operand.value(env)?, env.arena) {
                    // Running out of room says nothing about the value.
                    Err(_) if *or_null && !env.arena.is_full() => Ok(ValueRef::Null),
                    converted => converted,
                }
            }
            Self::Rewrite(operand, rewrite) => text(operand.value(env)?)?
                .map_or(Ok(ValueRef::Null), |text| rewrite.apply(text, env.arena)),
            Self::Member(operand, name) => member(operand.value(env)?, name),
            Self::Index(operands) => index(operands[0].value(env)?, operands[1].value(env)?),
            Self::Arithmetic(operator, operands) => {
                operator.apply(operands[0].value(env)?, operands[1].value(env)?)
            }
            Self::Field(_) | Self::Constant(_) => self.value(env),
            Self::Compare(..)
            | Self::Distinct(_)
            | Self::Logic { .. }
            | Self::Not(_)
            | Self::IsNull(_)
            | Self::Between(_)
            | Self::In(..)
            | Self::InSorted(..)
            | Self::Match(..) => Ok(self.truth(env)?.map_or(ValueRef::Null, ValueRef::Bool)),
        }
    }
}

#[inline(always)]
fn compare<'a>(
    comparison: Comparison,
    operands: &'a [Node; 2],
    env: &Env<'a, impl Input<'a>>,
) -> Result<Option<bool>> {
    match word::compare(comparison, operands, &env.row) {
        Some(truth) => Ok(Some(truth)),
        None => compare_any(comparison, operands, env),
    }
}

#[inline(never)]
fn compare_any<'a>(
    comparison: Comparison,
    [a, b]: &'a [Node; 2],
    env: &Env<'a, impl Input<'a>>,
) -> Result<Option<bool>> {
    comparison.holds(a.value(env)?, b.value(env)?)
}

#[inline(never)]
fn combine<'a>(
    decided_by: bool,
    operands: &'a [Node],
    env: &Env<'a, impl Input<'a>>,
) -> Result<Option<bool>> {
    first_that_is(decided_by, operands, |operand| operand.truth(env))
}

/// Three-valued `OR` or `AND`, from left to right. It stops at the item that decides it.
#[inline(always)]
fn first_that_is<T>(
    decisive: bool,
    items: impl IntoIterator<Item = T>,
    truth: impl Fn(T) -> Result<Option<bool>>,
) -> Result<Option<bool>> {
    let mut result = Some(!decisive);
    for item in items {
        match truth(item)? {
            Some(truth) if truth == decisive => return Ok(Some(decisive)),
            Some(_) => {}
            None => result = None,
        }
    }
    Ok(result)
}

#[inline(always)]
fn text(value: ValueRef<'_>) -> Result<Option<&str>> {
    match value {
        ValueRef::Text(text) => Ok(Some(text)),
        ValueRef::Null => Ok(None),
        other => Err(expected("text", other)),
    }
}

#[cold]
pub(super) fn expected(wanted: &str, found: ValueRef<'_>) -> Error {
    anyhow!("expected {wanted}, found {}", describe(found))
}

fn member<'a>(value: ValueRef<'a>, name: &Name) -> Result<ValueRef<'a>> {
    match value {
        ValueRef::Map(map) => {
            let alike = || map.iter().find(|(key, _)| name.resembles(key)).map(|(_, value)| value);
            Ok(map.get(name.text.as_str()).or_else(alike).map_or(ValueRef::Null, Value::as_ref))
        }
        ValueRef::Null => Ok(value),
        other => bail!("{} has no member `{}`", describe(other), name.text),
    }
}

fn index<'a>(value: ValueRef<'a>, index: ValueRef<'_>) -> Result<ValueRef<'a>> {
    let found = match (value, index) {
        (ValueRef::Null, _) | (_, ValueRef::Null) => None,
        (ValueRef::Map(map), ValueRef::Text(key)) => map.get(key),
        (ValueRef::List(_), ValueRef::Int(0)) => bail!("a list's first item is number 1"),
        (ValueRef::List(list), ValueRef::Int(number)) => {
            let position = if number > 0 { number - 1 } else { list.len() as i64 + number };
            usize::try_from(position).ok().and_then(|position| list.get(position))
        }
        _ => bail!("cannot index {} by {}", describe(value), describe(index)),
    };
    Ok(found.map_or(ValueRef::Null, Value::as_ref))
}

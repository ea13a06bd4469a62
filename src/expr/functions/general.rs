//! Functions of values of any kind.

use std::cmp::Ordering;

use anyhow::Result;

use super::Param::{Any, Sized};
use super::{Args, Body, Function, Returns};
use crate::expr::compare::order;
use crate::expr::node::expected;
use crate::tuple::{Kind, ValueRef};

pub(super) const FUNCTIONS: &[Function] = &[
    choice("greatest", |args| extreme(args, Ordering::Greater)),
    choice("least", |args| extreme(args, Ordering::Less)),
    Function::like_first("nullif", &[Any, Any], |args| {
        let same = order(args.values[0], args.values[1])? == Some(Ordering::Equal);
        Ok(if same { ValueRef::Null } else { args.values[0] })
    })
    .taking_nulls(),
    Function::new("length", &[Sized], Kind::Int, |args| {
        Ok(ValueRef::Int(match args.values[0] {
            ValueRef::Text(text) => text.chars().count(),
            ValueRef::Bytes(bytes) => bytes.len(),
            ValueRef::List(list) => list.len(),
            ValueRef::Map(map) => map.len(),
            other => return Err(expected("text, bytes, a list or a map", other)),
        } as i64))
    }),
];

const fn choice(name: &'static str, body: Body) -> Function {
    let function = Function::like_first(name, &[Any], body).repeating().taking_nulls();
    Function { returns: Returns::Common, ..function }
}

fn extreme<'a>(args: Args<'_, 'a>, wanted: Ordering) -> Result<ValueRef<'a>> {
    args.not_null().try_fold(ValueRef::Null, |best, next| {
        Ok(if order(next, best)?.is_none_or(|order| order == wanted) { next } else { best })
    })
}

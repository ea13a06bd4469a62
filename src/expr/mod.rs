//! SQL expressions, compiled once against a list of fields and then evaluated for each row.
//!
//! ```
//! use eyewall::expr::Expr;
//! use eyewall::{Kind, ValueRef, values};
//!
//! let fields = [("price", Kind::Int).into(), ("size", Kind::Int).into()];
//! let mut notional = Expr::compile("price * size", &fields)?;
//! assert_eq!(notional.kind(), Some(Kind::Int));
//! assert_eq!(notional.eval(&values![120, 3])?, ValueRef::Int(360));
//! # Ok::<(), eyewall::Error>(())
//! ```
//!
//! `docs/expressions.md` describes the language.

mod arena;
mod arithmetic;
mod calendar;
mod calls;
mod cast;
mod compare;
mod compile;
mod expression;
mod forms;
mod functions;
mod grouped;
mod interval;
pub mod limits;
mod node;
mod operators;
mod parse;
mod pattern;
mod select;
mod term;
mod tokens;
mod types;
mod word;
mod wording;

pub use expression::{Expr, Input};
pub use grouped::{AggregateCall, GroupedSelect};
pub use select::{SelectList, Selected};

pub(crate) use cast::parse_timestamp;
pub(crate) use compile::position_of;
pub(crate) use pattern::regex;
use wording::brief;
pub(crate) use wording::describe;

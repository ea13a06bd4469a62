//! Bytes to tuples and back.
//!
//! A [`Format`] says how a [`Source`](crate::Source) reads its records. Implement [`Parser`] for a
//! format of your own.

#![cfg_attr(not(feature = "formats"), allow(dead_code))]

mod column;
mod csv;
mod infer;
#[cfg(feature = "formats")]
mod json;
#[cfg(any(feature = "formats", feature = "multilang"))]
mod json_value;
mod log;
mod number;
mod options;
mod parser;
#[cfg(feature = "formats")]
mod pattern;
#[cfg(any(feature = "net", feature = "web"))]
pub(crate) mod secrets;
mod time;
#[cfg(feature = "formats")]
mod write;

pub use column::Type;
pub use number::DecimalMark;
pub use options::{Format, Syntax};
pub use parser::Parser;
pub use time::DateOrder;
#[cfg(feature = "formats")]
pub use write::Output;

pub(crate) use column::Column;
pub(crate) use csv::Joiner;
#[cfg(any(feature = "multilang", feature = "redis", all(test, feature = "web")))]
pub(crate) use json_value::json_value;
pub(crate) use parser::{Head, LeftOut, Parsers, Plan, parse, recycle};
#[cfg(feature = "sql")]
pub(crate) use time::strptime;
#[cfg(feature = "redis")]
pub(crate) use write::json::value as write_json;
#[cfg(feature = "net")]
pub(crate) use write::plain;
#[cfg(feature = "web")]
pub(crate) use write::plain_text;
#[cfg(feature = "formats")]
pub(crate) use write::{Encoder, Page};

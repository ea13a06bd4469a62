//! Short forms of values and of SQL, for errors.

use std::fmt::{self, Display, Write};

use anyhow::{Error, anyhow};

use crate::tuple::ValueRef;

/// Takes text until it has enough, so that a huge value is never printed in full.
struct Opening(String);

impl Write for Opening {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        const MOST_BYTES: usize = 100;
        let fits = more.floor_char_boundary(MOST_BYTES - self.0.len());
        self.0.push_str(&more[..fits]);
        if fits < more.len() { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The start of `text`.
pub(super) fn brief(text: impl Display) -> String {
    let mut opening = Opening(String::new());
    match write!(opening, "{text}") {
        Ok(()) => opening.0,
        Err(_) => opening.0 + "...",
    }
}

/// Such as `the int 7`.
pub(crate) fn describe(value: ValueRef<'_>) -> String {
    match value {
        ValueRef::Null => "null".to_owned(),
        _ => format!("the {} {}", value.kind(), brief(format_args!("{value:?}"))),
    }
}

/// Says which expression `error` is about.
#[cold]
pub(super) fn within(source: &str, error: &Error) -> Error {
    anyhow!("in `{}`: {error:#}", brief(source.trim()))
}

pub(super) fn unsupported(sql: &impl Display) -> Error {
    anyhow!("`{}` is not supported", brief(sql))
}

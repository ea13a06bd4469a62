use std::fmt;

use serde::de;

use crate::manifest::tree::{Node, Place};
use crate::tuple::suggestion;

/// Why a value could not be read.
#[derive(Debug)]
pub(super) struct Error {
    pub(super) cause: Cause,
    /// The innermost value of a map or a list that holds the fault.
    pub(super) culprit: Option<Culprit>,
}

#[derive(Debug)]
pub(super) enum Cause {
    Message(String),
    Missing(&'static str),
    NotAmong(String, &'static [&'static str]),
    /// It follows from a fault that has been reported.
    Reported,
}

#[derive(Debug)]
pub(super) struct Culprit {
    pub(super) node: *const Node,
    pub(super) place: Place,
    pub(super) key: String,
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self { cause, culprit: None }
    }
}

impl Error {
    pub(super) fn blame(mut self, node: &Node, key: &str, place: &Place) -> Self {
        self.culprit.get_or_insert_with(|| Culprit {
            node,
            place: place.clone(),
            key: key.to_owned(),
        });
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::Message(message) => f.write_str(message),
            Cause::Missing(key) => write!(f, "`{key}` is missing"),
            Cause::NotAmong(wrong, known) => {
                write!(f, "`{wrong}` is not known{}", suggestion(wrong, known.iter().copied()))
            }
            Cause::Reported => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Cause::Message(message.to_string()).into()
    }

    fn unknown_variant(wrong: &str, known: &'static [&'static str]) -> Self {
        Cause::NotAmong(format!("{wrong:.60}"), known).into()
    }

    fn missing_field(key: &'static str) -> Self {
        Cause::Missing(key).into()
    }
}

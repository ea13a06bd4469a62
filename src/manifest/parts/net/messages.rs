//! The options that the connectors share.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::format::{Format, Output, Syntax};
use crate::manifest::parts::sources::Parsing;
use crate::manifest::values::{Choice, Many};

// What a spout takes besides its own options and those of `Parsing`.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Incoming {
    /// Parses each message as one record. With `columns` the default is `jsonl`, and otherwise none.
    format: Option<Choice<Syntax>>,
    /// What to emit besides the payload, such as `key`.
    metadata: Option<Many<String>>,
}

impl Incoming {
    pub(super) fn apply<S>(
        self,
        mut spout: S,
        parsing: Parsing,
        format: fn(S, Format) -> Result<S>,
        metadata: fn(S, Vec<String>) -> Result<S>,
    ) -> Result<S> {
        match self.format.map(|given| given.0).or(parsing.implied_syntax()) {
            Some(syntax) => spout = format(spout, parsing.format(syntax))?,
            // This refuses the options that only a format has.
            None => drop(parsing.format(Syntax::Lines).fields()?),
        }
        match self.metadata {
            Some(names) => metadata(spout, names.0),
            None => Ok(spout),
        }
    }
}

// What a sink takes besides its own options.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Outgoing {
    /// How to write each tuple. The default is `jsonl`.
    format: Option<Choice<Output>>,
    /// Send this field as it is, in place of the whole tuple.
    value: Option<String>,
}

impl Outgoing {
    pub(super) fn apply<S>(
        self,
        sink: S,
        format: fn(S, Output) -> S,
        value: fn(S, String) -> S,
    ) -> Result<S> {
        Ok(match (self.format, self.value) {
            (Some(_), Some(_)) => anyhow::bail!("`value` is sent as it is, so it has no `format`"),
            (Some(output), None) => format(sink, output.0),
            (None, Some(field)) => value(sink, field),
            (None, None) => sink,
        })
    }
}

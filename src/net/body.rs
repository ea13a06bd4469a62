//! How a tuple becomes a message's payload.

use anyhow::{Result, ensure};

use crate::format::{Encoder, Output, plain};
use crate::tuple::FieldPath;
use crate::{Schema, Tuple, ValueRef};

/// The whole tuple in a format, or one field as it is.
#[derive(Clone)]
pub(super) struct Body {
    pub(super) field: Option<String>,
    pub(super) encoder: Encoder,
    /// By input.
    paths: Vec<FieldPath>,
}

impl Body {
    pub(super) fn new(field: Option<String>) -> Self {
        let mut encoder = Encoder::new(Output::Jsonl);
        // A program reads it, and not a spreadsheet.
        encoder.csv.guards_formulas = false;
        Self { field, encoder, paths: Vec::new() }
    }

    pub(super) fn fit(&mut self, inputs: &[&Schema]) -> Result<()> {
        ensure!(self.encoder.output != Output::Table, "a message cannot be a table");
        let paths = self
            .field
            .iter()
            .flat_map(|name| inputs.iter().map(|input| FieldPath::new(input, name)));
        self.paths = paths.collect::<Result<_>>()?;
        Ok(())
    }

    /// Returns false, and writes nothing, for a null field.
    #[inline(always)]
    pub(super) fn write(&mut self, tuple: Tuple<'_>, input: usize, out: &mut Vec<u8>) -> bool {
        match self.paths.get(input).map(|path| path.value(tuple)) {
            Some(ValueRef::Null) => return false,
            Some(ValueRef::Text(text)) => out.extend_from_slice(text.as_bytes()),
            Some(value) => plain(value, out),
            None => {
                self.encoder.encode(tuple, out);
                out.pop();
            }
        }
        true
    }
}

/// The builder's methods that every sink with a `body` has.
macro_rules! body_options {
    ($($body:ident).+) => {
        /// How to write each tuple. The default is a JSON object.
        pub fn format(mut self, output: crate::format::Output) -> Self {
            self.$($body).+.encoder.output = output;
            self
        }

        /// Sends this field as it is, in place of the whole tuple.
        pub fn value(mut self, field: impl Into<String>) -> Self {
            self.$($body).+.field = Some(field.into());
            self
        }
    };
}

pub(super) use body_options;

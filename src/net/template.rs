//! Text with a tuple's fields in it: `user:{id}`. `{*}` is the whole tuple as JSON, and `{{` a brace.

use anyhow::{Context as _, Result, ensure};

use crate::format::{Encoder, Output, plain};
use crate::tuple::FieldPath;
use crate::{Schema, Tuple, ValueRef};

/// For the tuples of one stream.
pub(super) struct Template(Vec<Piece>);

enum Piece {
    Text(String),
    Field(String, FieldPath),
    Whole(Encoder),
}

impl Template {
    pub(super) fn new(text: &str, schema: &Schema) -> Result<Self> {
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            if let Some(after) = after.strip_prefix(brace) {
                pieces.push(Piece::Text(rest[..=at].to_owned()));
                rest = after;
                continue;
            }
            let closed = after.split_once('}').filter(|_| brace == "{");
            let (name, after) =
                closed.with_context(|| format!("`{text}` has a lone `{brace}`; write it twice"))?;
            pieces.extend((at > 0).then(|| Piece::Text(rest[..at].to_owned())));
            pieces.push(match name {
                "*" => Piece::Whole(Encoder::new(Output::Jsonl)),
                _ => Piece::Field(name.to_owned(), FieldPath::new(schema, name)?),
            });
            rest = after;
        }
        pieces.extend((!rest.is_empty()).then(|| Piece::Text(rest.to_owned())));
        Ok(Self(pieces))
    }

    #[inline]
    pub(super) fn write(&mut self, tuple: Tuple<'_>, out: &mut Vec<u8>) -> Result<()> {
        for piece in &mut self.0 {
            match piece {
                Piece::Text(text) => out.extend_from_slice(text.as_bytes()),
                Piece::Field(name, path) => {
                    let value = path.value(tuple);
                    ensure!(!matches!(value, ValueRef::Null), "its `{name}` is null");
                    plain(value, out);
                }
                Piece::Whole(encoder) => {
                    encoder.encode(tuple, out);
                    out.pop();
                }
            }
        }
        Ok(())
    }
}

use serde::de::{self, Deserializer, Error as _, Visitor};

use super::access::{Items, Pair, Pairs, Variant};
use super::error::{Cause, Error};
use super::{Attempts, asks, no_such_key, resembles, sql};
use crate::manifest::tree::{Content, Entry, Node, Scalar};

/// Reads one value as the type that its place needs.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a, 'f> {
    pub(super) node: &'a Node,
    /// The key that it stands under.
    pub(super) key: &'a str,
    pub(super) attempts: &'a Attempts<'a, 'f>,
    /// Whether a struct's first field, or a map's keys, may stand for the whole.
    may_be_short: bool,
    /// Whether other types take the keys that this one lacks.
    is_section: bool,
}

impl<'a, 'f> Reader<'a, 'f> {
    pub(super) fn section(node: &'a Node, key: &'a str, attempts: &'a Attempts<'a, 'f>) -> Self {
        Self { node, key, attempts, may_be_short: true, is_section: true }
    }

    pub(super) fn inner(self, node: &'a Node, key: &'a str) -> Self {
        Self { node, key, may_be_short: false, is_section: false, ..self }
    }

    pub(super) fn expected(self, what: &str) -> Error {
        match self.node.content {
            Content::Broken => Cause::Reported.into(),
            _ => Error::custom(format!("expected {what}, not {}", self.node.describe())),
        }
    }

    fn scalar(self, what: &str) -> Result<&'a Scalar, Error> {
        match &self.node.content {
            Content::Scalar(scalar) => Ok(scalar),
            _ => Err(self.expected(what)),
        }
    }

    fn number<N: std::str::FromStr>(self, what: &str) -> Result<N, Error> {
        self.scalar(what)?.text.replace('_', "").parse().map_err(|_| self.expected(what))
    }

    fn path(self, is_pattern: bool) -> Result<String, Error> {
        let mut path = self.node.path().ok_or_else(|| self.expected("a path"))?;
        let text = self.node.text().unwrap_or_default();
        if is_pattern && !path.exists() && glob::Pattern::escape(text) != text {
            let base = glob::Pattern::escape(&self.node.base().to_string_lossy());
            path = std::path::Path::new(&base).join(text);
        }
        self.node.note_path(&path);
        Ok(path.display().to_string())
    }

    /// The entries for a struct with `fields`.
    fn fields(self, fields: &'static [&'static str]) -> Result<Vec<Pair<'a>>, Error> {
        let is_own = |entry: &&Entry| {
            let key = entry.key.as_str();
            if self.is_section {
                return fields.contains(&key) && !self.attempts.taken.contains(&key);
            }
            if !fields.contains(&key) {
                self.attempts.fault(&entry.place, no_such_key(self.key, entry, fields));
            }
            fields.contains(&key)
        };
        match (&self.node.content, fields.first()) {
            (Content::Null, _) => Ok(Vec::new()),
            (Content::Map(entries), _) => Ok(entries.iter().filter(is_own).map(Pair::of).collect()),
            (Content::Scalar(_) | Content::List(_), Some(key)) if self.may_be_short => {
                Ok(vec![Pair { key, place: &self.node.place, value: Some(self.node) }])
            }
            _ => Err(self.expected("a map")),
        }
    }
}

macro_rules! numbers {
    ($visit:ident, $what:literal: $($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.number($what)?)
        }
    )+};
}

macro_rules! texts {
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let what = (&visitor as &dyn de::Expected).to_string().replace("a string", "text");
            visitor.visit_str(&self.scalar(&what)?.text)
        }
    )+};
}

impl<'de> Deserializer<'de> for Reader<'_, '_> {
    type Error = Error;

    numbers!(visit_i64, "a whole number": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    numbers!(visit_u64, "a whole number from 0 up": deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    numbers!(visit_f64, "a number": deserialize_f32 deserialize_f64);
    texts!(deserialize_char deserialize_str deserialize_string deserialize_identifier);
    serde::forward_to_deserialize_any!(bytes byte_buf tuple tuple_struct);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let scalar = match &self.node.content {
            Content::Null => return visitor.visit_unit(),
            Content::List(_) => return self.deserialize_seq(visitor),
            Content::Map(_) => return self.deserialize_map(visitor),
            _ => self.scalar("a value")?,
        };
        // JSON's numbers leave out codes such as `007`, which stay text.
        let number = scalar
            .text
            .parse::<serde_json::Number>()
            .ok()
            .filter(|number| !number.is_f64() || scalar.text.contains(['.', 'e', 'E']));
        match (number, bool_of(&scalar.text)) {
            (Some(number), _) if !scalar.is_quoted => {
                number.deserialize_any(visitor).map_err(Error::custom)
            }
            (_, Some(truth)) if !scalar.is_quoted => visitor.visit_bool(truth),
            _ => visitor.visit_str(&scalar.text),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let truth = self.node.text().and_then(bool_of);
        visitor.visit_bool(truth.ok_or_else(|| self.expected("`true` or `false`"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.content {
            Content::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_section {
            self.attempts.takes.set(Some(&[]));
        }
        self.fields(&[]).map_err(|_| self.expected("no options"))?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = match name {
            asks::PATH | asks::PATTERN => self.path(name == asks::PATTERN)?,
            asks::SQL => sql::with_literals(self.scalar("SQL")?),
            asks::SHORT => {
                return visitor.visit_newtype_struct(Self { may_be_short: true, ..self });
            }
            _ => return visitor.visit_newtype_struct(self),
        };
        visitor.visit_newtype_struct(de::value::StringDeserializer::new(text))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Items { reader: self, items: self.node.items().iter() })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut pairs = Vec::new();
        let maps =
            if self.may_be_short { self.node.items() } else { std::slice::from_ref(self.node) };
        for item in maps {
            match &item.content {
                Content::Map(entries) => pairs.extend(entries.iter().map(Pair::of)),
                Content::Null => {}
                Content::Scalar(Scalar { text, .. }) if self.may_be_short => {
                    pairs.push(Pair { key: text, place: &item.place, value: None });
                }
                _ => return Err(self.inner(item, self.key).expected("a map")),
            }
        }
        visitor.visit_map(Pairs::new(self, pairs))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.is_section {
            self.attempts.takes.set(Some(fields));
        }
        let pairs = self.fields(fields)?;
        // A key that is at fault, or misspelt, is not also missing.
        let was_tried = |missing: &str| {
            let is_slip = |key: &str| !fields.contains(&key) && resembles(key, missing);
            pairs.iter().any(|pair| pair.key == missing)
                || self.node.entries().iter().any(|entry| is_slip(&entry.key))
        };
        visitor.visit_map(Pairs::new(self, pairs.clone())).map_err(|error| match error {
            Error { cause: Cause::Missing(key), culprit: None } if was_tried(key) => {
                Cause::Reported.into()
            }
            other => other,
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let (name, value) = match (self.node.text(), self.node.entries()) {
            (Some(name), _) => (name, None),
            (_, [entry]) => (entry.key.as_str(), Some(&entry.value)),
            _ => return Err(self.expected(&format!("one of `{}`", variants.join("`, `")))),
        };
        visitor.visit_enum(Variant { reader: self, name, value })
    }
}

pub(in crate::manifest) fn bool_of(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

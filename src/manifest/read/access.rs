//! The insides of lists, maps and enums. Each value that fails is blamed, to be left out next time.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, Visitor};

use super::deserializer::Reader;
use super::error::Error;
use crate::manifest::tree::{Entry, Node, Place};

pub(super) struct Items<'a, 'f> {
    pub(super) reader: Reader<'a, 'f>,
    pub(super) items: std::slice::Iter<'a, Node>,
}

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Reader { key, attempts, .. } = self.reader;
        let read = |item| {
            let value = seed.deserialize(self.reader.inner(item, key));
            value.map_err(|error| error.blame(item, key, &item.place))
        };
        self.items.find(|item| attempts.keeps(item)).map(read).transpose()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) key: &'a str,
    pub(super) place: &'a Place,
    pub(super) value: Option<&'a Node>,
}

impl<'a> Pair<'a> {
    pub(super) fn of(entry: &'a Entry) -> Self {
        Self { key: &entry.key, place: &entry.place, value: Some(&entry.value) }
    }
}

pub(super) struct Pairs<'a, 'f> {
    reader: Reader<'a, 'f>,
    pairs: std::vec::IntoIter<Pair<'a>>,
    current: Option<Pair<'a>>,
}

impl<'a, 'f> Pairs<'a, 'f> {
    pub(super) fn new(reader: Reader<'a, 'f>, pairs: Vec<Pair<'a>>) -> Self {
        Self { reader, pairs: pairs.into_iter(), current: None }
    }
}

impl<'de> de::MapAccess<'de> for Pairs<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let attempts = self.reader.attempts;
        self.current = self.pairs.find(|pair| pair.value.is_none_or(|value| attempts.keeps(value)));
        self.current.map(|pair| seed.deserialize(StrDeserializer::new(pair.key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let Some(Pair { key, place, value: Some(node) }) = self.current else {
            return seed.deserialize(().into_deserializer());
        };
        // A short form is known by the key that it stands under, which is the one that was written.
        let key = if std::ptr::eq(node, self.reader.node) { self.reader.key } else { key };
        let value = seed.deserialize(self.reader.inner(node, key));
        value.map_err(|error| error.blame(node, key, place))
    }
}

pub(super) struct Variant<'a, 'f> {
    pub(super) reader: Reader<'a, 'f>,
    pub(super) name: &'a str,
    pub(super) value: Option<&'a Node>,
}

impl<'a, 'f> Variant<'a, 'f> {
    fn value(self) -> Result<Reader<'a, 'f>, Error> {
        let Self { reader, name, value } = self;
        let bare = || Error::custom(format!("`{name}` needs a value, as in `{{{name}: ...}}`"));
        value.map(|node| reader.inner(node, name)).ok_or_else(bare)
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(StrDeserializer::<Error>::new(self.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.value().map_or(Ok(()), de::Deserialize::deserialize)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.value()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.value()?.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.value()?.deserialize_struct("", fields, visitor)
    }
}

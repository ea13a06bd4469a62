//! Reads serde's types from the tree, and finds every fault where serde would stop at the first.
//!
//! When a value is at fault, that is reported, and the type is read again without the value.

mod access;
mod deserializer;
mod error;
mod sql;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;

use self::deserializer::Reader;
pub(super) use self::deserializer::bool_of;
use self::error::{Cause, Error};
use super::Faults;
use super::tree::{Content, Entry, Node, Place};
use crate::tuple::suggestion;

/// The names of the newtypes in `values.rs` that ask the reader for more than serde can say.
mod asks {
    pub(super) const PATH: &str = "$eyewall::path";
    pub(super) const PATTERN: &str = "$eyewall::pattern";
    pub(super) const SQL: &str = "$eyewall::sql";
    pub(super) const SHORT: &str = "$eyewall::short";
}

/// A map whose keys several structs share out. A value that is no map is the first struct's first
/// field.
pub(super) struct Section<'n> {
    node: &'n Node,
    /// What messages call it.
    name: &'n str,
    place: &'n Place,
    known: Vec<&'n str>,
    is_begun: bool,
}

/// What the attempts to read one type have in common.
struct Attempts<'n, 'f> {
    faults: RefCell<&'f mut Faults>,
    left_out: RefCell<HashSet<*const Node>>,
    is_flawed: Cell<bool>,
    /// The keys of the section that earlier types took.
    taken: &'n [&'n str],
    /// Those that this one takes, or `None` for all.
    takes: Cell<Option<&'static [&'static str]>>,
}

impl<'n> Section<'n> {
    pub(super) fn new(node: &'n Node, name: &'n str) -> Self {
        Self { node, name, place: &node.place, known: Vec::new(), is_begun: false }
    }

    /// The value of `entry`, whose own faults are reported at its key.
    pub(super) fn of(entry: &'n Entry) -> Self {
        Self { place: &entry.place, ..Self::new(&entry.value, &entry.key) }
    }

    /// As [`new`](Self::new), where only a map will do.
    pub(super) fn map(node: &'n Node, name: &'n str, faults: &mut Faults) -> Option<Self> {
        match node.content {
            Content::Map(_) | Content::Null => return Some(Self::new(node, name)),
            Content::Broken => {}
            _ => faults.add(&node.place, format!("{name} must be a map, not {}", node.describe())),
        }
        None
    }

    /// Reads the keys that `T` has, unless one of them is at fault.
    pub(super) fn take<T: DeserializeOwned>(&mut self, faults: &mut Faults) -> Option<T> {
        self.salvage(faults).and_then(|(value, is_whole)| is_whole.then_some(value))
    }

    /// Reads the keys that `T` has, without those at fault, and says whether there were none.
    pub(super) fn salvage<T: DeserializeOwned>(
        &mut self,
        faults: &mut Faults,
    ) -> Option<(T, bool)> {
        let nothing = Node { place: self.place.clone(), content: Content::Null };
        let is_used_up =
            std::mem::replace(&mut self.is_begun, true) && self.node.entries().is_empty();
        let attempts = Attempts {
            faults: RefCell::new(faults),
            left_out: RefCell::default(),
            is_flawed: Cell::new(false),
            taken: &self.known,
            takes: Cell::new(None),
        };
        let node = if is_used_up { &nothing } else { self.node };
        let value = loop {
            let error = match T::deserialize(Reader::section(node, self.name, &attempts)) {
                Ok(value) => break Some((value, !attempts.is_flawed.get())),
                Err(error) => error,
            };
            let (key, place) = match &error.culprit {
                Some(culprit) => (culprit.key.as_str(), &culprit.place),
                None => (self.name, self.place),
            };
            match error.cause {
                Cause::Reported => attempts.is_flawed.set(true),
                Cause::Missing(missing) => {
                    attempts.fault(place, format!("{} needs `{missing}`", quoted(key)))
                }
                _ => attempts.fault(place, format!("{}: {error}", quoted(key))),
            }
            let is_new = |node| attempts.left_out.borrow_mut().insert(node);
            if !error.culprit.is_some_and(|culprit| is_new(culprit.node))
                || attempts.faults.borrow().is_full()
            {
                break None;
            }
        };
        match attempts.takes.get() {
            Some(keys) => self.known.extend(keys),
            None => self.known.extend(self.node.entries().iter().map(|entry| entry.key.as_str())),
        }
        value
    }

    /// The value of one key, to be read by other means.
    pub(super) fn raw(&mut self, key: &'n str) -> Option<&'n Entry> {
        self.known.push(key);
        self.node.entries().iter().find(|entry| entry.key == key)
    }

    /// Reports the keys that nothing took, and says whether there were none.
    pub(super) fn finish(self, faults: &mut Faults) -> bool {
        let unknown = |entry: &&Entry| !self.known.contains(&entry.key.as_str());
        let unknown = self.node.entries().iter().filter(unknown);
        unknown
            .map(|entry| faults.add(&entry.place, no_such_key(self.name, entry, &self.known)))
            .count()
            == 0
    }
}

impl Attempts<'_, '_> {
    fn fault(&self, place: &Place, message: String) {
        self.is_flawed.set(true);
        self.faults.borrow_mut().add(place, message);
    }

    fn keeps(&self, node: &Node) -> bool {
        !self.left_out.borrow().contains(&std::ptr::from_ref(node))
    }
}

/// A key goes in backticks, and a phrase such as "a bolt" does not.
fn quoted(name: &str) -> String {
    if name.contains(' ') { name.to_owned() } else { format!("`{name}`") }
}

fn no_such_key(owner: &str, entry: &Entry, known: &[&str]) -> String {
    let hint = suggestion(&entry.key, known.iter().copied());
    format!("{} has no key `{}`{hint}", quoted(owner), entry.key)
}

/// Whether `written` is `meant`, or a slip for it.
pub(super) fn resembles(written: &str, meant: &str) -> bool {
    suggestion(written, std::iter::once(meant)).ends_with('?')
}

/// The names of the variants of an enum.
pub(super) fn variants<T: DeserializeOwned>() -> &'static [&'static str] {
    match T::deserialize(StrDeserializer::<Error>::new("")) {
        Err(Error { cause: Cause::NotAmong(_, names), .. }) => names,
        _ => &[],
    }
}

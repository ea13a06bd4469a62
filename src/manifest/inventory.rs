//! What the components of a file that has been read are made from, which their topology forgets.
#![cfg_attr(not(feature = "cli"), expect(dead_code))]

use std::collections::BTreeSet;

use super::Parts;
use super::read::bool_of;
use super::tree::{Content, Entry, NamedPath, Node, Scalar};

/// One component.
pub(crate) struct Listed {
    pub(crate) id: String,
    pub(crate) is_spout: bool,
    part: Entry,
}

pub(super) fn of(root: &Node, parts: &Parts) -> Vec<Listed> {
    let list = |key, is_spout| {
        root.get(key).into_iter().flat_map(Node::items).filter_map(move |node| {
            let is_part = |entry: &&Entry| match is_spout {
                true => parts.spouts.contains_key(&entry.key),
                false => parts.bolts.contains_key(&entry.key),
            };
            let part = node.entries().iter().find(is_part)?.clone();
            Some(Listed { id: node.id()?.to_owned(), is_spout, part })
        })
    };
    list("spouts", true).chain(list("bolts", false)).collect()
}

impl Listed {
    pub(crate) fn part(&self) -> &str {
        &self.part.key
    }

    pub(crate) fn option(&self, name: &str) -> Option<&str> {
        self.part.value.get(name)?.text()
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.option(name).and_then(bool_of) == Some(true)
    }

    pub(crate) fn reads_standard_input(&self) -> bool {
        let options = &self.part.value;
        let path = options.get("path").map_or(options, |path| path.items().first().unwrap_or(path));
        self.is_spout && matches!(path.text(), Some("-" | "/dev/stdin"))
    }

    pub(crate) fn paths(&self) -> BTreeSet<NamedPath> {
        let scalars = scalars(&self.part.value);
        scalars.into_iter().flat_map(|scalar| scalar.paths.borrow().clone()).collect()
    }

    /// The words of a child's command.
    pub(crate) fn command(&self) -> impl Iterator<Item = &str> {
        let options = &self.part.value;
        options.get("command").unwrap_or(options).items().iter().filter_map(Node::text)
    }
}

fn scalars(node: &Node) -> Vec<&Scalar> {
    match &node.content {
        Content::Scalar(scalar) => vec![scalar],
        Content::List(items) => items.iter().flat_map(scalars).collect(),
        _ => node.entries().iter().flat_map(|entry| scalars(&entry.value)).collect(),
    }
}

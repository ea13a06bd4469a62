//! The entries of `streams`.

use std::collections::{HashMap, HashSet};

use super::object::{Components, Object};
use crate::manifest::tree::Node;
use crate::manifest::{Faults, Parts};
use crate::{DEFAULT_STREAM, Grouping};

const PARTIAL_KEY: &str = "org.apache.storm.grouping.PartialKeyGrouping";

#[derive(Clone)]
pub(super) struct Stream<'n> {
    pub(super) node: &'n Node,
    pub(super) from: String,
    pub(super) to: &'n str,
    pub(super) name: &'n str,
    /// A partial key without fields stands for the stream's first.
    pub(super) grouping: Grouping,
    pub(super) closes_loop: bool,
}

#[derive(Clone, Copy)]
enum Type {
    Plain(fn() -> Grouping),
    Fields,
    Custom,
}

const TYPES: [(&str, Type); 8] = [
    ("SHUFFLE", Type::Plain(|| Grouping::Shuffle)),
    ("LOCAL_OR_SHUFFLE", Type::Plain(|| Grouping::LocalOrShuffle)),
    ("FIELDS", Type::Fields),
    ("ALL", Type::Plain(|| Grouping::All)),
    ("GLOBAL", Type::Plain(|| Grouping::Global)),
    ("NONE", Type::Plain(|| Grouping::None)),
    ("DIRECT", Type::Plain(|| Grouping::Direct)),
    ("CUSTOM", Type::Custom),
];

impl<'n> Stream<'n> {
    pub(super) fn read(
        node: &'n Node,
        components: &Components,
        parts: &Parts,
        faults: &mut Faults,
    ) -> Option<Self> {
        node.keys("a stream", ["name", "from", "to", "grouping"], faults)?;
        let [from, to] = ["from", "to"].map(|key| node.needs(key, faults)?.name(faults));
        let spread = node.needs("grouping", faults)?;
        let [_, name, ..] =
            spread.keys("a grouping", ["type", "streamId", "args", "customClass"], faults)?;
        let grouping = match spread.needs("type", faults)?.choice(&TYPES, faults)? {
            Type::Plain(make) => make(),
            Type::Fields => Grouping::Fields(spread.needs("args", faults)?.strings(faults)?),
            Type::Custom => {
                let object =
                    components.object(spread.needs("customClass", faults)?, "a class", faults)?;
                custom(&object, parts, faults)?
            }
        };
        let name = name.map_or(Some(DEFAULT_STREAM), |name| name.name(faults))?;
        Some(Self { node, from: from?.to_owned(), to: to?, name, grouping, closes_loop: false })
    }
}

fn custom(object: &Object<'_>, parts: &Parts, faults: &mut Faults) -> Option<Grouping> {
    match (parts.groupings.get(object.class), object.class, &object.maker.arguments[..]) {
        (Some(own), _, []) => Some(own.clone()),
        (Some(_), ..) => object.maker.refuse(object.class, &["new()"], faults),
        (_, PARTIAL_KEY, []) => Some(Grouping::PartialKey(Vec::new())),
        (_, PARTIAL_KEY, [key]) => key.strings(faults).map(Grouping::PartialKey),
        (_, PARTIAL_KEY, _) => object.maker.refuse(PARTIAL_KEY, &["new()", "new(fields)"], faults),
        _ => {
            let advice = "use `FIELDS` or `DIRECT`, or register a grouping in Rust under this name";
            object.refuse(&[PARTIAL_KEY], advice, faults)
        }
    }
}

/// As on Storm, a second subscription to the same stream replaces the first.
pub(super) fn insert<'n>(streams: &mut Vec<Stream<'n>>, new: Stream<'n>) {
    streams.retain(|old| (old.to, &old.from, old.name) != (new.to, &new.from, new.name));
    streams.push(new);
}

/// The ids of the components whose tuples can reach `id`.
pub(super) fn upstream(id: &str, streams: &[Stream<'_>]) -> HashSet<String> {
    let mut sources = HashMap::<_, Vec<_>>::new();
    streams.iter().for_each(|stream| sources.entry(stream.to).or_default().push(&stream.from));
    let (mut found, mut frontier) = (HashSet::new(), vec![id]);
    while let Some(id) = frontier.pop() {
        for from in sources.remove(id).unwrap_or_default() {
            found.insert(from.clone());
            frontier.push(from);
        }
    }
    found
}

/// Storm allows any cycle, and Eyewall must know the edge that closes it. That is the one that leads
/// back, on a walk from the first of `ids`.
pub(super) fn mark_loops<'n>(ids: impl Iterator<Item = &'n str>, streams: &mut [Stream<'n>]) {
    fn walk<'n>(id: &'n str, streams: &mut [Stream<'n>], on_path: &mut HashMap<&'n str, bool>) {
        if on_path.contains_key(id) {
            return;
        }
        on_path.insert(id, true);
        for at in 0..streams.len() {
            if streams[at].from == id {
                streams[at].closes_loop = on_path.get(streams[at].to) == Some(&true);
                walk(streams[at].to, streams, on_path);
            }
        }
        on_path.insert(id, false);
    }
    let mut on_path = HashMap::new();
    ids.for_each(|id| walk(id, streams, &mut on_path));
}

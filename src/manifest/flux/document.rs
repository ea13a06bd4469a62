//! A Flux file, merged with those that it includes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::filter::Filter;
use crate::manifest::tree::{Content, Entry, Node, Place};
use crate::manifest::{Faults, yaml};

const MOST_FILES: usize = 64;

pub(in crate::manifest) struct Document {
    pub(super) place: Place,
    pub(super) name: Option<String>,
    pub(super) config: Vec<Entry>,
    pub(super) components: Vec<Node>,
    pub(super) spouts: Vec<Node>,
    pub(super) bolts: Vec<Node>,
    pub(super) streams: Vec<Node>,
    /// Whether no part is missing because of a fault.
    pub(super) is_whole: bool,
    includes: Vec<Node>,
}

struct Includer<'a> {
    /// That of the outermost file, which stands for the class path.
    folder: &'a Path,
    filter: &'a mut Filter,
    faults: &'a mut Faults,
    /// Each file that was read, with whether its includes are still being read.
    files: HashMap<PathBuf, bool>,
}

impl Document {
    pub(super) fn read(
        file: &Path,
        text: &str,
        filter: &mut Filter,
        faults: &mut Faults,
    ) -> Option<Self> {
        let folder = file.parent().unwrap_or(Path::new(""));
        Includer { folder, filter, faults, files: HashMap::new() }.read(file, text)
    }

    /// One file, without its includes.
    pub(in crate::manifest) fn of(root: &Node, faults: &mut Faults) -> Option<Self> {
        let keys = [
            "name",
            "config",
            "topologySource",
            "workerHooks",
            "includes",
            "components",
            "spouts",
            "bolts",
            "streams",
        ];
        let [name, config, source, hooks, lists @ ..] = root.keys("a Flux file", keys, faults)?;
        let java = [
            (source, "builds the topology in Java; list its `spouts`, `bolts` and `streams`"),
            (hooks, "is a Java hook; do its work before or after the run, or in a component"),
        ];
        for (objects, advice) in java {
            for object in objects.map_or(&[][..], Node::items) {
                let class = object.get("className").unwrap_or(object);
                faults.add(
                    &class.place,
                    format!("`{:.256}` {advice}", class.text().unwrap_or("this")),
                );
            }
        }
        let [includes, components, spouts, bolts, streams] =
            lists.map(|list| list.map(|list| list.items().to_vec()).unwrap_or_default());
        Some(Self {
            place: root.place.clone(),
            name: name.and_then(|name| name.name(faults)).map(str::to_owned),
            config: config.map(|config| entries(config, faults).to_vec()).unwrap_or_default(),
            components,
            spouts,
            bolts,
            streams,
            is_whole: source.is_none(),
            includes,
        })
    }

    fn absorb(&mut self, other: Self, overrides: bool) {
        if other.name.is_some() && (overrides || self.name.is_none()) {
            self.name = other.name;
        }
        merge(&mut self.config, other.config, overrides, |entry| Some(&entry.key));
        merge(&mut self.components, other.components, overrides, Node::id);
        merge(&mut self.spouts, other.spouts, overrides, Node::id);
        merge(&mut self.bolts, other.bolts, overrides, Node::id);
        self.streams.extend(other.streams);
        self.is_whole &= other.is_whole;
    }
}

pub(super) fn entries<'n>(map: &'n Node, faults: &mut Faults) -> &'n [Entry] {
    match &map.content {
        Content::Map(entries) => entries,
        _ => map.expected("a map", faults).unwrap_or_default(),
    }
}

fn merge<T>(into: &mut Vec<T>, from: Vec<T>, overrides: bool, key: fn(&T) -> Option<&str>) {
    let keyed = into.iter().enumerate().filter_map(|(at, item)| Some((key(item)?.to_owned(), at)));
    let places: HashMap<_, _> = keyed.collect();
    for item in from {
        match key(&item).and_then(|key| places.get(key)) {
            Some(&at) if overrides => into[at] = item,
            Some(_) => {}
            None => into.push(item),
        }
    }
}

fn identity(file: &Path) -> PathBuf {
    // A pipe has no other name.
    file.canonicalize().unwrap_or_else(|_| file.to_owned())
}

impl Includer<'_> {
    fn read(&mut self, file: &Path, text: &str) -> Option<Document> {
        self.files.insert(identity(file), false);
        let root = self.filter.parse(text, file, self.faults)?;
        let mut document = Document::of(&root, self.faults)?;
        self.files.insert(identity(file), true);
        for include in std::mem::take(&mut document.includes) {
            document.is_whole &= self.include(&include, &mut document).is_some();
        }
        self.files.insert(identity(file), false);
        Some(document)
    }

    fn include(&mut self, include: &Node, into: &mut Document) -> Option<()> {
        let keys = ["file", "resource", "override"];
        let [_, flags @ ..] = include.keys("an include", keys, self.faults)?;
        let [is_resource, overrides] =
            flags.map(|flag| flag.and_then(|flag| flag.truth(self.faults)) == Some(true));
        let node = include.needs("file", self.faults)?;
        let written = node.string(self.faults)?;
        let candidates = match is_resource {
            true => vec![self.folder.join(written.trim_start_matches('/'))],
            false => vec![written.into(), node.place.folder().join(written)],
        };
        let file = candidates.iter().find(|file| file.is_file());
        let message = match file.map(|file| (file, self.files.get(&identity(file)))) {
            None if is_resource => format!("there is no resource {}", candidates[0].display()),
            None => {
                format!("there is no file `{written}`, in the working directory or beside this one")
            }
            Some((_, Some(true))) => format!("`{written}` includes itself"),
            Some((_, Some(false))) => return Some(()),
            _ if self.files.len() > MOST_FILES => {
                format!("at most {MOST_FILES} files can be included")
            }
            Some((file, None)) => {
                let text = yaml::text(file).map_err(|fatal| self.faults.absorb(fatal)).ok()?;
                into.absorb(self.read(file, &text)?, overrides);
                return Some(());
            }
        };
        self.faults.add(&node.place, message);
        None
    }
}

//! Fills `${name}` in. As in Flux, that is done to the text, so a value may be a list or a number.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use java_properties::PropertiesIter;

use super::Storm;
use super::quoting::Quoting;
use crate::manifest::tree::{Content, Node, Place};
use crate::manifest::{Faults, limits, yaml};
use crate::tuple::suggestion;

/// Stands where a placeholder could not be filled, so that the rest can be checked.
const GAP: &str = "\u{e000}gap\u{e000}";

pub(super) struct Filter {
    values: BTreeMap<String, String>,
    reads_environment: bool,
    /// The names from `--set` that no placeholder has asked for.
    unused: BTreeSet<String>,
    /// What the files may still come to, once filled in.
    bytes_left: usize,
    files: Vec<PathBuf>,
}

impl Filter {
    pub(super) fn new(storm: &Storm, given: &BTreeMap<String, String>) -> Result<Self, Faults> {
        let mut values = BTreeMap::new();
        if let Some(file) = &storm.filter {
            PropertiesIter::new_with_encoding(yaml::text(file)?.as_bytes(), encoding_rs::UTF_8)
                .read_into(|name, value| drop(values.insert(name, value)))
                .map_err(|error| {
                    let line = error.line_number().unwrap_or_default();
                    Faults::one(&Place { line, column: 1, ..Place::whole(file) }, error.to_string())
                })?;
        }
        values.extend(given.clone());
        Ok(Self {
            values,
            reads_environment: storm.env_filter,
            unused: given.keys().cloned().collect(),
            bytes_left: 4 * limits::FILE_BYTES,
            files: Vec::from_iter(storm.filter.clone()),
        })
    }

    pub(super) fn parse(&mut self, text: &str, file: &Path, faults: &mut Faults) -> Option<Node> {
        self.files.push(file.to_owned());
        let mut filled = String::new();
        for (line, text) in (1..).zip(text.split_inclusive('\n')) {
            self.fill(text, Place { line, column: 1, ..Place::whole(file) }, &mut filled, faults);
        }
        let Some(left) = self.bytes_left.checked_sub(filled.len()) else {
            let message = "once filled in, the file and its includes come to more than 4 MiB";
            faults.add(&Place::whole(file), message);
            return None;
        };
        self.bytes_left = left;
        let root = yaml::parse(&filled, file, faults);
        let mut root = root.map_err(|fatal| faults.absorb(fatal)).ok()?;
        mark_gaps(&mut root);
        Some(root)
    }

    fn fill(&mut self, line: &str, mut place: Place, filled: &mut String, faults: &mut Faults) {
        let (mut rest, mut is_comment) = (line, line.starts_with('#'));
        let mut quoting = Quoting::default();
        while let Some((before, after)) = rest.split_once("${")
            && let Some((name, after)) = after.split_once('}')
            && filled.len() <= self.bytes_left
            && !faults.is_full()
        {
            is_comment |= before.contains(" #");
            place.column += before.chars().count();
            let written = &rest[before.len()..rest.len() - after.len()];
            *filled += before;
            quoting.read(before);
            let fitted = |value: String| {
                quoting.fit(&value).ok_or_else(|| {
                format!("the value of `${{{name:.60}}}` would be read as YAML; put quotes around that")
            })
            };
            match self.value(name).and_then(|value| value.map(fitted).transpose()) {
                Ok(Some(value)) => *filled += &value,
                Err(message) if !is_comment => {
                    faults.add(&place, message);
                    *filled += GAP;
                }
                _ => *filled += written,
            }
            quoting.read(written);
            place.column += written.chars().count();
            rest = after;
        }
        *filled += rest;
    }

    /// `None` leaves the placeholder as it is written.
    fn value(&mut self, name: &str) -> Result<Option<String>, String> {
        let is_name = |letter: char| letter.is_alphanumeric() || "_.-[]".contains(letter);
        let indexed = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
        let indexed = indexed.and_then(|(list, index)| Some((list, index.parse().ok()?)));
        let key = indexed.map_or(name, |(list, _)| list);
        self.unused.remove(key);
        let value = match (self.values.get(key), name.strip_prefix("ENV-"), indexed) {
            (Some(list), _, Some((_, index))) => item(list, index)
                .ok_or_else(|| format!("`{key}` is not a list with an item {index}"))?,
            (Some(value), ..) => value.clone(),
            (_, Some(variable), _) if self.reads_environment => std::env::var(variable)
                .map_err(|error| format!("`${{{name:.60}}}` has no value: {error}"))?,
            (_, Some(_), _) => return Err(format!("`${{{name:.60}}}` needs `--env-filter`")),
            // It is a shell's, as in `${HOME}` or `${1:-x}`.
            _ if !name.chars().all(is_name) || !name.contains(char::is_lowercase) => {
                return Ok(None);
            }
            _ => {
                let key = format!("{key:.60}");
                let hint = Some(suggestion(&key, self.values.keys().map(String::as_str)))
                    .filter(|hint| hint.ends_with('?'))
                    .unwrap_or(format!("; give it with `--filter FILE` or `--set {key}=VALUE`"));
                return Err(format!("`${{{name:.60}}}` has no value{hint}"));
            }
        };
        match value.contains(['\n', '\r']) {
            true => Err(format!("the value of `${{{name:.60}}}` has a line break")),
            false => Ok(Some(value)),
        }
    }

    /// Returns the files that were read.
    pub(super) fn finish(self, file: &Place, faults: &mut Faults) -> Vec<PathBuf> {
        for name in self.unused {
            faults.add(file, format!("`--set {name}`: the file has no `${{{name}}}`"));
        }
        self.files
    }
}

/// One item of a value such as `["a", "b"]`.
fn item(list: &str, index: usize) -> Option<String> {
    let item = list.trim().strip_prefix('[')?.strip_suffix(']')?.split(',').nth(index)?;
    Some(item.trim().trim_matches(['"', '\'']).to_owned())
}

fn mark_gaps(node: &mut Node) {
    match &mut node.content {
        Content::Scalar(scalar) if scalar.text.contains(GAP) => node.content = Content::Broken,
        Content::List(items) => items.iter_mut().for_each(mark_gaps),
        Content::Map(entries) => entries.iter_mut().for_each(|entry| mark_gaps(&mut entry.value)),
        _ => {}
    }
}

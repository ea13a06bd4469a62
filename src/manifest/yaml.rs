//! From the text of a file to its tree.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use granit_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};

use super::Faults;
use super::limits::{self, Allowance};
use super::tree::{Content, Entry, Node, Place, Scalar};

pub(super) fn text(file: &Path) -> Result<String, Faults> {
    let whole = Place::whole(file);
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Faults::one(&whole, format!("cannot read it: {error}")))?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(Faults::one(&whole, "the file can be at most 1 MiB"));
    }
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    if is_garbled {
        let line = 1 + text.lines().take_while(|line| !line.contains('\u{fffd}')).count();
        return Err(Faults::one(&Place { line, column: 1, ..whole }, "this is not UTF-8"));
    }
    Ok(text.into_owned())
}

/// A fault that leaves the rest readable goes to `faults`, and any other is returned.
pub(super) fn parse(text: &str, file: &Path, faults: &mut Faults) -> Result<Node, Faults> {
    Composer {
        events: Parser::new_from_str(text),
        text,
        whole: Place::whole(file),
        anchors: HashMap::new(),
        allowance: Allowance::new(),
        faults,
    }
    .document()
}

struct Composer<'a> {
    events: Parser<'a, StrInput<'a>>,
    text: &'a str,
    whole: Place,
    anchors: HashMap<usize, Node>,
    allowance: Allowance,
    faults: &'a mut Faults,
}

impl<'a> Composer<'a> {
    fn document(mut self) -> Result<Node, Faults> {
        let root = self.node(0)?.filter(|root| !matches!(root.content, Content::Null));
        let root = root.ok_or_else(|| Faults::one(&self.whole, "the file is empty"))?;
        match self.node(0)?.filter(|more| !matches!(more.content, Content::Null)) {
            Some(more) => Err(Faults::one(&more.place, "the file must hold one document")),
            None => Ok(root),
        }
    }

    fn place(&self, marker: &Marker) -> Place {
        Place { line: marker.line(), column: marker.col() + 1, ..self.whole.clone() }
    }

    fn event(&mut self) -> Result<Option<(Event<'a>, Place)>, Faults> {
        match self.events.next().transpose() {
            Ok(next) => Ok(next.map(|(event, span)| (event, self.place(&span.start)))),
            Err(error) => {
                let place = self.place(error.marker());
                let line = self.text.lines().nth(place.line.saturating_sub(1)).unwrap_or_default();
                let hint = if line.contains(" ${") || line.contains("[${") {
                    "; between brackets or braces, quote a parameter, as in \"${name}\""
                } else {
                    ""
                };
                Err(Faults::one(&place, format!("this is not YAML: {}{hint}", error.info())))
            }
        }
    }

    /// The next value, or `None` at the end of a list, a map or the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Faults> {
        while let Some((event, place)) = self.event()? {
            let refuse = |limit: String| Faults::one(&place, limit);
            let anchor = event.anchor_id();
            if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
                let message =
                    format!("`{}` is a YAML tag; put the value in quotes", tag.original());
                self.faults.add(&place, message);
            }
            let content = match event {
                Event::Scalar { value, style, tag, .. } => scalar(&value, style, tag.as_deref()),
                Event::SequenceStart { .. } => {
                    limits::check_depth(depth).map_err(refuse)?;
                    let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                    Content::List(items.collect::<Result<_, _>>()?)
                }
                Event::MappingStart { .. } => {
                    limits::check_depth(depth).map_err(refuse)?;
                    Content::Map(self.entries(depth + 1)?)
                }
                Event::Alias { anchor_id, .. } => {
                    let node = self.anchors.get(&anchor_id);
                    let node = node.ok_or_else(|| refuse("this alias is inside itself".into()))?;
                    self.allowance.spend(node, depth).map_err(refuse)?;
                    node.content.clone()
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ => continue,
            };
            let node = Node { place: place.clone(), content };
            if let Some(anchor) = anchor {
                self.allowance.spend(&node, depth).map_err(refuse)?;
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, Faults> {
        let (mut entries, mut merged, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
        while let Some(key) = self.node(depth)?
            && let Some(value) = self.node(depth)?
        {
            let is_map = |node: &Node| matches!(node.content, Content::Map(_));
            match key.text() {
                Some("<<") if value.items().iter().all(is_map) => {
                    merged.extend(value.items().iter().flat_map(Node::entries).cloned());
                }
                Some(text) if text.len() > limits::NAME_BYTES => {
                    let most = limits::NAME_BYTES;
                    self.faults.add(&key.place, format!("a key can be at most {most} bytes"));
                }
                Some(text) if keys.insert(text.to_owned()) => {
                    entries.push(Entry { key: text.to_owned(), place: key.place, value });
                }
                Some(text) => self.faults.add(&key.place, format!("`{text}` is given twice")),
                None => {
                    let found = key.describe();
                    self.faults.add(&key.place, format!("a key must be text, not {found}"));
                }
            }
        }
        entries.extend(merged.into_iter().filter(|entry| keys.insert(entry.key.clone())));
        Ok(entries)
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Content {
    let is_quoted = !matches!(style, ScalarStyle::Plain { .. })
        || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
    match text {
        "" | "~" | "null" | "Null" | "NULL" if !is_quoted => Content::Null,
        _ => Content::Scalar(Scalar { text: text.to_owned(), is_quoted, ..Scalar::default() }),
    }
}

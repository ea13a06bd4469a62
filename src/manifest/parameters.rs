//! Fills `${name}` in. That happens in the tree, so a value can never change the file's structure.

use std::collections::BTreeMap;

use super::Faults;
use super::limits::Allowance;
use super::tree::{Content, Entry, Node, Place, Scalar};
use crate::tuple::suggestion;

pub(super) struct Parameters<'f> {
    values: BTreeMap<String, Node>,
    allowance: Allowance,
    faults: &'f mut Faults,
}

/// Takes `parameters` from the file, overrides them with those `given`, and fills in the rest.
pub(super) fn apply(root: &mut Node, given: &BTreeMap<String, String>, faults: &mut Faults) {
    let Content::Map(entries) = &mut root.content else { return };
    let mut parameters =
        Parameters { values: BTreeMap::new(), allowance: Allowance::new(), faults };
    let mut place = Place::whole(&root.place.file);
    if let Some(section) = entries.iter_mut().find(|entry| entry.key == "parameters") {
        place = section.place.clone();
        match std::mem::replace(&mut section.value.content, Content::Null) {
            Content::Map(declared) => {
                declared.into_iter().for_each(|entry| parameters.declare(entry, given));
            }
            Content::Null => {}
            _ => parameters.faults.add(&place, "`parameters` must map names to their defaults"),
        }
    }
    for name in given.keys() {
        if let Err(unknown) = parameters.value(name) {
            parameters.faults.add(&place, format!("`--set {name}`: {unknown}"));
        }
    }
    parameters.fill(root, 0);
}

impl Parameters<'_> {
    fn declare(&mut self, entry: Entry, given: &BTreeMap<String, String>) {
        let Entry { key: name, place, mut value } = entry;
        match (given.get(&name), &value.content) {
            (Some(text), _) => {
                let scalar = Scalar { text: text.clone(), is_given: true, ..Scalar::default() };
                value.content = Content::Scalar(scalar);
            }
            (None, Content::Null) => {
                let message = format!("`{name}` has no default; give it with `--set {name}=VALUE`");
                self.faults.add(&place, message);
                value.content = Content::Broken;
            }
            (None, _) => self.fill(&mut value, 0),
        }
        self.values.insert(name, value);
    }

    fn value(&self, name: &str) -> Result<&Node, String> {
        self.values.get(name).ok_or_else(|| {
            let name = format!("{name:.60}");
            let hint = match self.values.len() {
                0 => "; declare it under `parameters`".to_owned(),
                _ => suggestion(&name, self.values.keys().map(String::as_str)),
            };
            format!("there is no parameter `{name}`{hint}")
        })
    }

    fn fill(&mut self, node: &mut Node, depth: usize) {
        match &mut node.content {
            Content::List(items) => items.iter_mut().for_each(|item| self.fill(item, depth + 1)),
            Content::Map(entries) => {
                entries.iter_mut().for_each(|entry| self.fill(&mut entry.value, depth + 1));
            }
            Content::Scalar(_) if self.faults.is_full() => node.content = Content::Broken,
            Content::Scalar(scalar) if scalar.text.contains("${") => {
                node.content = self.filled(&scalar.text, depth).unwrap_or_else(|message| {
                    self.faults.add(&node.place, message);
                    Content::Broken
                });
            }
            _ => {}
        }
    }

    fn filled(&mut self, template: &str, depth: usize) -> Result<Content, String> {
        let (mut filled, mut rest) = (Scalar { is_quoted: true, ..Scalar::default() }, template);
        while let Some((before, after)) = rest.split_once("${") {
            filled.text += before;
            if before.ends_with('$') {
                filled.text.push('{');
                rest = after;
                continue;
            }
            let unclosed = "this `${` is never closed; write `$${` for the text itself";
            let (name, after) = after.split_once('}').ok_or(unclosed)?;
            rest = after;
            let value = self.copy(name, depth)?;
            match value.content {
                whole if name.len() + "${}".len() == template.len() => return Ok(whole),
                Content::Broken => return Ok(Content::Broken),
                Content::Scalar(insert) => {
                    let start = filled.text.len();
                    filled.is_given |= start == 0 && insert.is_given;
                    filled.text += &insert.text;
                    filled.paths.get_mut().extend(insert.paths.take());
                    filled.inserts.push(start..filled.text.len());
                }
                _ => return Err(format!("`{name}` is {}, which is not text", value.describe())),
            }
        }
        filled.text += rest;
        Ok(Content::Scalar(filled))
    }

    /// The value of `name`, or with `name:path` that value as an absolute path.
    fn copy(&mut self, placeholder: &str, depth: usize) -> Result<Node, String> {
        let of_path = placeholder.strip_suffix(":path");
        let name = of_path.unwrap_or(placeholder);
        self.value(name)?;
        let value = &self.values[name];
        self.allowance.spend(value, depth)?;
        let mut copy = value.clone();
        of_path.and(value.path()).inspect(|path| copy.note_path(path));
        if let (Some(path), Content::Scalar(scalar)) =
            (of_path.and(value.path()), &mut copy.content)
        {
            let path = std::path::absolute(path).map_err(|error| error.to_string())?;
            scalar.text = path.display().to_string();
            scalar.inserts.clear();
        }
        Ok(copy)
    }
}

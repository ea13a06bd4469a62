//! Reads the tree's values as the types that Flux has. Each gives `None` once it has reported why.

use crate::Value;
use crate::manifest::read::Section;
use crate::manifest::tree::{Content, Node};
use crate::manifest::{Faults, limits};
use crate::tuple::suggestion;

impl Node {
    pub(super) fn expected<T>(&self, what: &str, faults: &mut Faults) -> Option<T> {
        if !matches!(self.content, Content::Broken) {
            faults.add(&self.place, format!("expected {what}, not {}", self.describe()));
        }
        None
    }

    /// The values of a map's `keys`, without the nulls. Any other key is a fault.
    pub(super) fn keys<const N: usize>(
        &self,
        what: &str,
        keys: [&'static str; N],
        faults: &mut Faults,
    ) -> Option<[Option<&Self>; N]> {
        let mut section = Section::map(self, what, faults)?;
        let values = keys.map(|key| section.raw(key).and_then(|_| self.get(key)));
        section.finish(faults);
        Some(values.map(|value| value.filter(|value| !value.is_null())))
    }

    pub(super) fn needs(&self, key: &str, faults: &mut Faults) -> Option<&Self> {
        let value = self.get(key).filter(|value| !value.is_null());
        if value.is_none() {
            faults.add(&self.place, format!("`{key}` is missing"));
        }
        value
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub(super) fn string(&self, faults: &mut Faults) -> Option<&str> {
        self.text().or_else(|| self.expected("text", faults))
    }

    pub(super) fn name(&self, faults: &mut Faults) -> Option<&str> {
        let name = self.text().filter(|text| text.len() <= limits::NAME_BYTES);
        name.or_else(|| self.expected("a name of at most 256 bytes", faults))
    }

    pub(super) fn strings(&self, faults: &mut Faults) -> Option<Vec<String>> {
        let Content::List(items) = &self.content else { return self.expected("a list", faults) };
        all(items.iter().map(|item| item.string(faults).map(str::to_owned)))
    }

    /// One of Java's `int`s, from `least` up.
    pub(super) fn int(&self, least: u32, faults: &mut Faults) -> Option<u32> {
        let int = self.text().and_then(|text| text.replace('_', "").parse().ok());
        int.filter(|int| (least..=i32::MAX as u32).contains(int)).or_else(|| {
            self.expected(&format!("a whole number from {least} to {}", i32::MAX), faults)
        })
    }

    pub(super) fn truth(&self, faults: &mut Faults) -> Option<bool> {
        self.text().and_then(truth).or_else(|| self.expected("true or false", faults))
    }

    /// The constant of an enum.
    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)], faults: &mut Faults) -> Option<T> {
        let name = self.name(faults)?;
        let choice = choices.iter().find(|(known, _)| *known == name);
        if choice.is_none() {
            let hint = suggestion(name, choices.iter().map(|(known, _)| *known));
            faults.add(&self.place, format!("`{name}` is not known{hint}"));
        }
        choice.map(|(_, value)| *value)
    }

    /// The value, with the types of YAML 1.1, which is what Flux reads.
    pub(super) fn value(&self) -> Value {
        match &self.content {
            Content::Null | Content::Broken => Value::Null,
            Content::Scalar(scalar) if scalar.is_quoted => scalar.text.clone().into(),
            Content::Scalar(scalar) => plain(&scalar.text),
            Content::List(items) => Value::List(items.iter().map(Self::value).collect()),
            Content::Map(entries) => Value::Map(
                entries.iter().map(|entry| (entry.key.clone(), entry.value.value())).collect(),
            ),
        }
    }
}

/// Collects without stopping at a `None`, so that each item reports its faults.
pub(super) fn all<T>(items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    Vec::from_iter(items).into_iter().collect()
}

fn truth(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

fn plain(text: &str) -> Value {
    if let Some(truth) = truth(text) {
        return truth.into();
    }
    let number = if text.starts_with('_') { String::new() } else { text.replace('_', "") };
    let (digits, radix) = ([("0x", 16), ("0b", 2), ("0", 8)].into_iter())
        .find_map(|(prefix, radix)| Some((number.strip_prefix(prefix)?, radix)))
        .filter(|(digits, _)| digits.starts_with(|first: char| first.is_ascii_hexdigit()))
        .unwrap_or((&number, 10));
    match (i64::from_str_radix(digits, radix), number.parse::<f64>()) {
        (Ok(int), _) => int.into(),
        (_, Ok(float)) if float.is_finite() && number.contains(['.', 'e', 'E']) => float.into(),
        _ => text.to_owned().into(),
    }
}

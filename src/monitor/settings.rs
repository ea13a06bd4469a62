//! A topology's settings, with their secrets masked.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::component::Entry;
use crate::format::secrets::{MASK, is_secret, mask};
use crate::{Value, ValueRef};

fn text(value: &Value) -> &str {
    if let ValueRef::Text(text) = value.as_ref() { text } else { "" }
}

fn shown(name: &str, value: &Value) -> Json {
    match value.as_ref() {
        ValueRef::Null => Json::Null,
        ValueRef::Bool(truth) => truth.into(),
        _ if is_secret(name) => MASK.into(),
        ValueRef::Int(int) => int.into(),
        ValueRef::Float(float) => float.into(),
        ValueRef::Bytes(_) | ValueRef::Object(_) => MASK.into(),
        ValueRef::Map(map) => {
            // As in `{name: DB_PASSWORD, value: ...}`.
            let label = map.iter().find(|(key, _)| matches!(&***key, "name" | "key"));
            let label = label.map_or("", |(_, label)| text(label));
            let entry = |(key, item): (&str, _)| {
                (mask(key), shown(if key == "value" { label } else { key }, item))
            };
            map.iter().map(|(key, item)| entry((key, item))).collect()
        }
        ValueRef::List(items) => {
            // As in a pair, or a command line, where `--password` names the next word.
            let names = items.iter().map(text).map(|word| {
                let is_name = !word.contains('=') && (items.len() == 2 || word.starts_with('-'));
                if is_name { word } else { "" }
            });
            let shown = |(name, item): (&str, &Value)| match name {
                "-u" | "--user" if text(item).contains(':') => MASK.into(),
                _ => shown(name, item),
            };
            [""].into_iter().chain(names).zip(items.iter()).map(shown).collect()
        }
        other => mask(&other.to_string()).into(),
    }
}

/// The settings that all components share under their names, and the others as `component/name`.
pub(super) fn configuration(components: &[Entry]) -> BTreeMap<String, Json> {
    let mut shown_by_name = BTreeMap::new();
    let Some(first) = components.first() else { return shown_by_name };
    for (name, value) in &first.settings {
        if components.iter().all(|other| other.settings.get(name) == Some(value)) {
            shown_by_name.insert(name.clone(), shown(name, value));
        }
    }
    for Entry { id, settings, .. } in components {
        for (name, value) in settings {
            if !shown_by_name.contains_key(name) {
                shown_by_name.insert(format!("{id}/{name}"), shown(name, value));
            }
        }
    }
    shown_by_name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_whatever_names_it() {
        let settings = [
            r#"[{"name": "DB_PASSWORD", "value": "hunter2"}]"#,
            r#"[["password", "hunter2"]]"#,
            r#"["curl", "-u", "joe:hunter2"]"#,
            r#"{"redis://joe:hunter2@cache": 1}"#,
        ];
        for json in settings {
            let shown = shown("setting", &crate::format::json_value(json).unwrap()).to_string();
            assert!(shown.contains(MASK) && !shown.contains("hunter2"), "{shown}");
        }
    }
}

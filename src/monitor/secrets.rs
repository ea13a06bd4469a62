//! Settings and messages, with their secrets masked.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use crate::component::Entry;
use crate::{Value, ValueRef};

const MASK: &str = "***";
/// A name with one of these in it is taken for that of a secret.
const WORDS: &str =
    "pass|pwd|secret|token|key|credential|auth|jaas|signature|cookie|private|webhook";

fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace("WORDS", WORDS)).expect("the pattern is fixed")
}

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)WORDS|(^|[^a-z])(pw|sig)$"));

/// What each keeps before the secret, and after it.
static SECRETS_IN_TEXT: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // To the last `@`, since people leave `/` and `@` in passwords unescaped.
        r"(?<before>://|jdbc:oracle:\w+:)\S+(?<after>@)",
        r"(?<before>^|[\s,=])[\w.-]+:[^\s/]\S*(?<after>@)",
        r#"(?i)(?<before>\b(?:bearer|basic) )[\w.~+/=-]{8,}"#,
        r#"(?i)(?<before>(?:(?:WORDS)[\w.-]*|\bsig)(?:\s*=|["']\s*:|:)\s*|--[\w-]*(?:WORDS)[\w-]*\s+)(?:"[^"]*"|'[^']*'|\{[^}]*\}|[^\s&;,]+)"#,
        r"(?s)(?<before>-----BEGIN [A-Z ]*PRIVATE KEY-----).*",
    ]
    .map(pattern)
});

/// Hides the credentials in URLs, and whatever follows a name such as `password=`.
pub(crate) fn mask(text: &str) -> String {
    let replacement = format!("${{before}}{MASK}${{after}}");
    let hide = |text: String, secret: &Regex| secret.replace_all(&text, &replacement).into_owned();
    SECRETS_IN_TEXT.iter().fold(text.to_owned(), hide)
}

fn shown(name: &str, value: &Value) -> Json {
    match value.as_ref() {
        ValueRef::Null => Json::Null,
        ValueRef::Bool(truth) => truth.into(),
        _ if SECRET_NAME.is_match(name) => MASK.into(),
        ValueRef::Int(int) => int.into(),
        ValueRef::Float(float) => float.into(),
        ValueRef::Bytes(_) | ValueRef::Object(_) => MASK.into(),
        ValueRef::Map(map) => map.iter().map(|(key, item)| (&**key, shown(key, item))).collect(),
        ValueRef::List(items) => {
            // As in a command line, where `--password` names the next word.
            let flags = items.iter().map(|item| match item.as_ref() {
                ValueRef::Text(flag) if flag.starts_with('-') && !flag.contains('=') => flag,
                _ => "",
            });
            [""].into_iter()
                .chain(flags)
                .zip(items.iter())
                .map(|(flag, item)| shown(flag, item))
                .collect()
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
    fn secrets_in_text_are_masked() {
        let cases = [
            ("redis://:hunter2@cache:6379/0", "redis://***@cache:6379/0"),
            ("amqp://joe:hun/te@r2@broker/%2f", "amqp://***@broker/%2f"),
            ("joe:hunter2@tcp(db:3306)/x", "***@tcp(db:3306)/x"),
            ("https://h/x?a=1&api_key=hunter2&b=2", "https://h/x?a=1&api_key=***&b=2"),
            ("host=db password='hunter 2' port=1", "host=db password=*** port=1"),
            ("Server=db;Pwd={hun;ter2};", "Server=db;Pwd=***;"),
            (r#"{"token": "hunter2"}"#, r#"{"token": ***}"#),
            ("tool --api-key hunter2 -v", "tool --api-key *** -v"),
            ("sent Bearer hunter2hunter2", "sent Bearer ***"),
            ("https://example.org:8443/a/b?c=d", "https://example.org:8443/a/b?c=d"),
            ("mail joe@example.org at 12:30", "mail joe@example.org at 12:30"),
        ];
        for (text, masked) in cases {
            assert_eq!(mask(text), masked);
        }
    }
}

//! Text with its secrets masked.

use std::sync::LazyLock;

use regex::Regex;

pub(crate) const MASK: &str = "***";
/// A name with one of these in it is taken for that of a secret.
const WORDS: &str =
    "pass|pwd|secret|token|key|credential|auth|jaas|signature|cookie|private|webhook";

fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace("WORDS", WORDS)).expect("the pattern is fixed")
}

#[cfg(feature = "web")]
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)WORDS|(^|[^a-z])(pw|sig)$"));

/// What each keeps before the secret, and after it.
static SECRETS_IN_TEXT: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        // To the last `@`, since people leave `/` and `@` in passwords unescaped.
        r"(?<before>://|jdbc:oracle:\w+:)\S+(?<after>@)",
        r"(?<before>^|[\s,=])[\w.-]+:[^\s/]\S*(?<after>@)",
        r#"(?i)(?<before>\b(?:authorization|cookie):[ \t]*)[^\r\n"']+"#,
        r#"(?<before>(?:^|\s)(?:-u ?|--user[ =]))(?:"[^"]*:[^"]*"|'[^']*:[^']*'|\S*:\S+)"#,
        r#"(?i)(?<before>\b(?:bearer|basic) )[\w.~+/=-]{8,}"#,
        r#"(?i)(?<before>(?:(?:WORDS)[\w.-]*|\bsig)(?:\s*=|["']\s*:|:)\s*|--[\w-]*(?:WORDS)[\w-]*\s+)(?:"[^"]*"|'[^']*'|\{[^}]*\}|[^\s&;]+)"#,
        r"(?s)(?<before>-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(?<after>-----END|$)",
    ]
    .map(pattern)
});

/// Hides the credentials in URLs, and whatever follows a name such as `password=`.
pub(crate) fn mask(text: &str) -> String {
    let replacement = format!("${{before}}{MASK}${{after}}");
    let hide = |text: String, secret: &Regex| secret.replace_all(&text, &replacement).into_owned();
    SECRETS_IN_TEXT.iter().fold(text.to_owned(), hide)
}

#[cfg(feature = "web")]
pub(crate) fn is_secret(name: &str) -> bool {
    SECRET_NAME.is_match(name)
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
            ("Authorization: Token hunter2", "Authorization: ***"),
            ("Cookie: a=1; sid=hunter2", "Cookie: ***"),
            ("curl -u joe:hunter2 -v", "curl -u *** -v"),
            ("password=hun,ter2", "password=***"),
            ("python3 -u split.py", "python3 -u split.py"),
            ("sent Bearer hunter2hunter2", "sent Bearer ***"),
            ("https://example.org:8443/a/b?c=d", "https://example.org:8443/a/b?c=d"),
            ("mail joe@example.org at 12:30", "mail joe@example.org at 12:30"),
        ];
        for (text, masked) in cases {
            assert_eq!(mask(text), masked);
        }
    }
}

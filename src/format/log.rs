//! The access logs of Apache and nginx.

use anyhow::{Context as _, Result, ensure};

use super::column::printable;
use super::{Parser, time};
use crate::tuple::{FieldSpec, Kind, ValueRef};

const FIELDS: [(&str, Kind); 11] = [
    ("client", Kind::Text),
    ("ident", Kind::Text),
    ("user", Kind::Text),
    ("time", Kind::Timestamp),
    ("method", Kind::Text),
    ("path", Kind::Text),
    ("protocol", Kind::Text),
    ("status", Kind::Int),
    ("bytes", Kind::Int),
    ("referer", Kind::Text),
    ("agent", Kind::Text),
];

/// Escapes are left as they were logged. Whatever follows the last field is ignored.
#[derive(Clone)]
pub(super) struct LogParser {
    pub(super) is_combined: bool,
}

impl LogParser {
    pub(super) fn fields(&self) -> Vec<FieldSpec> {
        let count = FIELDS.len() - if self.is_combined { 0 } else { 2 };
        FIELDS[..count].iter().map(|&field| field.into()).collect()
    }
}

impl Parser for LogParser {
    fn parse<'a>(&'a mut self, line: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()> {
        let mut rest = Rest(line.trim_ascii());
        let (client, ident) = (rest.word(), rest.word());
        let (user, stamp) = rest.user_and_time().context("there is no time in brackets")?;
        let time = time::parse(stamp, None)
            .with_context(|| format!("`{:.60}` is not a valid time", printable(stamp)))?;
        let [method, path, protocol] = request_parts(rest.quoted("request")?);
        let status = rest.number("status")?.context("the status is missing")?;
        let bytes = rest.number("size")?.unwrap_or(0);
        values.extend([text(client), text(ident), text(user), ValueRef::Timestamp(time)]);
        values.extend([text(method), text(path), text(protocol)]);
        values.extend([ValueRef::Int(status), ValueRef::Int(bytes)]);
        if self.is_combined {
            ensure!(
                !rest.0.is_empty(),
                "the line ends before the referer; if all do, the format is `common_log`"
            );
            values.extend([text(rest.quoted("referer")?), text(rest.quoted("user agent")?)]);
        }
        Ok(())
    }
}

#[inline]
fn text(field: &str) -> ValueRef<'_> {
    if matches!(field, "" | "-") { ValueRef::Null } else { ValueRef::Text(field) }
}

/// What a client sent need not be a request. It is then kept whole, as the path.
fn request_parts(request: &str) -> [&str; 3] {
    let mut rest = Rest(request);
    let (method, target) = (rest.word(), rest.0);
    if target.is_empty() || !method.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return ["", request, ""];
    }
    match target.bytes().rposition(|byte| byte == b' ') {
        Some(at) if target[at..].starts_with(" HTTP/") => {
            [method, &target[..at], &target[at + 1..]]
        }
        _ => [method, target, ""],
    }
}

/// What is left of a line.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    #[inline]
    fn word(&mut self) -> &'a str {
        let len = self.0.bytes().position(|byte| byte == b' ').unwrap_or(self.0.len());
        let (word, rest) = self.0.split_at(len);
        self.0 = rest.trim_ascii_start();
        word
    }

    /// A client chooses its user name, which may hold spaces and brackets but no bare quote. So the
    /// time is found from the quote that follows it.
    fn user_and_time(&mut self) -> Option<(&'a str, &'a str)> {
        let bytes = self.0.as_bytes();
        let closed = memchr::memchr_iter(b'"', bytes).find(|&at| bytes[..at].ends_with(b"] "));
        let close = closed.map(|quote| quote - 2).or_else(|| memchr::memrchr(b']', bytes))?;
        let open = memchr::memrchr(b'[', &bytes[..close])?;
        let parts = (self.0[..open].trim_ascii_end(), &self.0[open + 1..close]);
        self.0 = self.0[close + 1..].trim_ascii_start();
        Some(parts)
    }

    /// `None` for a dash.
    #[inline]
    fn number(&mut self, what: &str) -> Result<Option<i64>> {
        match self.word() {
            "-" => Ok(None),
            "" => anyhow::bail!("the line is cut short before the {what}"),
            word => (word.parse().ok().filter(|&number| number >= 0).map(Some))
                .with_context(|| format!("`{:.60}` is not a valid {what}", printable(word))),
        }
    }

    #[inline]
    fn quoted(&mut self, what: &str) -> Result<&'a str> {
        ensure!(self.0.as_bytes().first() == Some(&b'"'), "the {what} is missing");
        let inner = &self.0[1..];
        let mut at = 0;
        loop {
            let rest = inner.as_bytes().get(at..).unwrap_or_default();
            at += memchr::memchr2(b'"', b'\\', rest)
                .with_context(|| format!("the line is cut short in the {what}"))?;
            if inner.as_bytes()[at] == b'"' {
                self.0 = inner[at + 1..].trim_ascii_start();
                return Ok(&inner[..at]);
            }
            at += 2;
        }
    }
}

//! `LIKE` patterns and regular expressions.

use std::cell::RefCell;
use std::fmt::Write;

use anyhow::{Result, anyhow, bail, ensure};
use memchr::memmem::Finder;
use regex::{CaptureLocations, Regex, RegexBuilder};

use super::arena::Arena;
use super::limits::MAX_PATTERN_BYTES;
use crate::tuple::ValueRef;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Like,
    Regex,
}

#[derive(Clone)]
pub(super) enum Pattern {
    Whole(String),
    Prefix(String),
    Suffix(String),
    Part(Box<Finder<'static>>),
    Regex(Regex),
}

pub(crate) fn regex(pattern: &str, ignore_case: bool) -> Result<Regex> {
    let mut builder = RegexBuilder::new(pattern);
    let built = builder.case_insensitive(ignore_case).size_limit(MAX_PATTERN_BYTES).build();
    built.map_err(|error| {
        // The lines before the last draw the pattern.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("bad regular expression: {cause}")
    })
}

impl Pattern {
    pub(super) fn like(pattern: &str, escape: Option<char>, ignore_case: bool) -> Result<Self> {
        // The text between the `%`s, in which `None` stands for `_`.
        let mut runs = vec![Vec::new()];
        let mut letters = pattern.chars();
        while let Some(letter) = letters.next() {
            let run = runs.last_mut().expect("it starts with one");
            match letter {
                _ if Some(letter) == escape => match letters.next() {
                    None => bail!("a LIKE pattern cannot end with its escape character"),
                    escaped => run.push(escaped),
                },
                '%' => runs.push(Vec::new()),
                '_' => run.push(None),
                _ => run.push(Some(letter)),
            }
        }
        let plain: Option<Vec<String>> =
            runs.iter().map(|run| run.iter().copied().collect()).collect();
        Ok(match plain.as_deref().filter(|_| !ignore_case) {
            Some([whole]) => Self::Whole(whole.clone()),
            Some([start, end]) if end.is_empty() => Self::Prefix(start.clone()),
            Some([start, end]) if start.is_empty() => Self::Suffix(end.clone()),
            Some([start, part, end]) if start.is_empty() && end.is_empty() => {
                Self::Part(Box::new(Finder::new(part).into_owned()))
            }
            _ => {
                let spell = |letter: &Option<char>| {
                    letter.map_or(".".to_owned(), |letter| regex::escape(&letter.to_string()))
                };
                let runs: Vec<String> =
                    runs.iter().map(|run| run.iter().map(spell).collect()).collect();
                Self::Regex(regex(&format!("(?s)^{}$", runs.join(".*")), ignore_case)?)
            }
        })
    }

    #[inline]
    pub(super) fn matches(&self, text: &str) -> bool {
        match self {
            Self::Whole(whole) => text == whole,
            Self::Prefix(start) => text.starts_with(start),
            Self::Suffix(end) => text.ends_with(end),
            Self::Part(part) => part.find(text.as_bytes()).is_some(),
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

/// `regexp_extract` or `regexp_replace`, with everything but its text.
#[derive(Clone)]
pub(super) struct Rewrite {
    regex: Regex,
    groups: RefCell<CaptureLocations>,
    action: Action,
}

#[derive(Clone)]
enum Action {
    Extract(usize),
    /// Pieces of text, each followed by a group or nothing.
    Replace(Vec<(String, Option<usize>)>),
}

impl Rewrite {
    /// Without a `group`, it is the first if the pattern has one, or else the whole match.
    pub(super) fn extract(regex: Regex, group: Option<i64>) -> Result<Self> {
        let group = group.unwrap_or((regex.captures_len() > 1).into());
        let action = Action::Extract(checked_group(&regex, group)?);
        Ok(Self::new(regex, action))
    }

    /// In `replacement`, `\1` stands for the first group and `\\` for a backslash.
    pub(super) fn replace(regex: Regex, mut replacement: &str) -> Result<Self> {
        let mut pieces = Vec::new();
        while let Some((before, after)) = replacement.split_once('\\') {
            pieces.push(match after.bytes().next() {
                Some(digit @ b'0'..=b'9') => {
                    (before.to_owned(), Some(checked_group(&regex, (digit - b'0').into())?))
                }
                Some(b'\\') => (format!("{before}\\"), None),
                _ => bail!("in a replacement, a backslash comes before a digit or a backslash"),
            });
            replacement = &after[1..];
        }
        pieces.push((replacement.to_owned(), None));
        Ok(Self::new(regex, Action::Replace(pieces)))
    }

    fn new(regex: Regex, action: Action) -> Self {
        Self { groups: RefCell::new(regex.capture_locations()), regex, action }
    }

    pub(super) fn apply<'a>(&self, text: &'a str, arena: &'a Arena) -> Result<ValueRef<'a>> {
        let groups = &mut *self.groups.borrow_mut();
        let part = |groups: &CaptureLocations, group| {
            groups.get(group).map(|(start, end)| &text[start..end])
        };
        match &self.action {
            Action::Extract(group) => {
                let found = self.regex.captures_read(groups, text);
                Ok(found.and_then(|_| part(groups, *group)).map_or(ValueRef::Null, ValueRef::Text))
            }
            Action::Replace(pieces) => arena.build(|result| {
                let mut copied = 0;
                for found in self.regex.find_iter(text) {
                    result.write_str(&text[copied..found.start()])?;
                    copied = found.end();
                    if pieces.len() > 1 {
                        self.regex.captures_read_at(groups, text, found.start());
                    }
                    for (piece, group) in pieces {
                        result.write_str(piece)?;
                        result.write_str(group.and_then(|n| part(groups, n)).unwrap_or(""))?;
                    }
                }
                Ok(result.write_str(&text[copied..])?)
            }),
        }
    }
}

fn checked_group(regex: &Regex, group: i64) -> Result<usize> {
    ensure!((0..regex.captures_len() as i64).contains(&group), "the pattern has no group {group}");
    Ok(group as usize)
}

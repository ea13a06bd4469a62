//! Cuts one record into cells.
//!
//! The `csv` crate accepts any quoting, so an unclosed quote would take the rest of a file as one
//! cell. This reports it, allows spaces around quotes, and copies only cells with doubled quotes.

use std::ops::Range;

use anyhow::{Result, bail};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    pub(super) has_quotes: bool,
}

/// How a line ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Closed,
    /// Between quotes.
    Open,
    /// Something other than a delimiter follows a closing quote.
    Broken,
}

impl Dialect {
    /// Gives `cell` the range of each cell, without quotes or outer spaces, and whether it has
    /// doubled quotes. `in_quotes` says that the text begins in the middle of a quoted cell.
    #[inline(always)]
    pub(super) fn scan(
        self,
        text: &[u8],
        mut in_quotes: bool,
        mut cell: impl FnMut(Range<usize>, bool),
    ) -> Quoting {
        let is_space = |byte: u8| matches!(byte, b' ' | b'\t') && byte != self.delimiter;
        let past_spaces = |at: usize| at + text[at..].iter().take_while(|&&b| is_space(b)).count();
        let mut at = 0;
        loop {
            if !in_quotes && text.get(at).is_some_and(|&byte| byte <= b'"') {
                at = past_spaces(at);
                in_quotes = self.has_quotes && text.get(at) == Some(&b'"');
                at += usize::from(in_quotes);
            }
            let start = at;
            if std::mem::take(&mut in_quotes) {
                let Some((len, is_doubled)) = quoted_len(&text[at..]) else { return Quoting::Open };
                at = past_spaces(start + len + 1);
                if text.get(at).is_some_and(|&byte| byte != self.delimiter) {
                    return Quoting::Broken;
                }
                cell(start..start + len, is_doubled);
            } else {
                at += unquoted_len(&text[at..], self.delimiter);
                let mut end = at;
                while end > start && text[end - 1] <= b' ' && is_space(text[end - 1]) {
                    end -= 1;
                }
                cell(start..end, false);
            }
            if at == text.len() {
                return Quoting::Closed;
            }
            at += 1;
        }
    }
}

/// Gives `cell` each cell of a record that has no quote and no space around a cell, as most have.
/// Says whether it was such a record, and `cell` took them all.
#[inline(always)]
pub(super) fn split_plain<'a>(
    record: &'a str,
    delimiter: u8,
    mut cell: impl FnMut(&'a str) -> bool,
) -> bool {
    let mut rest = record;
    loop {
        let len = unquoted_len(rest.as_bytes(), delimiter);
        let (text, after) = rest.split_at(len);
        let is_plain = |byte: Option<&u8>| byte.is_none_or(|&byte| byte > b'"');
        if !(is_plain(text.as_bytes().first()) && is_plain(text.as_bytes().last()) && cell(text)) {
            return false;
        }
        match after.get(1..) {
            Some(after) => rest = after,
            None => return true,
        }
    }
}

/// Most cells are short, so the first word is searched without a call.
#[inline(always)]
fn unquoted_len(text: &[u8], delimiter: u8) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let Some((word, rest)) = text.split_first_chunk() else {
        return text.iter().position(|&byte| byte == delimiter).unwrap_or(text.len());
    };
    let zeroed = u64::from_le_bytes(*word) ^ (ONES * u64::from(delimiter));
    match zeroed.wrapping_sub(ONES) & !zeroed & (ONES << 7) {
        0 => word.len() + memchr::memchr(delimiter, rest).unwrap_or(rest.len()),
        found => found.trailing_zeros() as usize / 8,
    }
}

/// How far it is to the closing quote, and whether doubled quotes come before it.
#[inline]
fn quoted_len(text: &[u8]) -> Option<(usize, bool)> {
    let mut at = 0;
    loop {
        let is_doubled = at > 0;
        at += unquoted_len(&text[at..], b'"');
        match text[at..] {
            [] => return None,
            [_, b'"', ..] => at += 2,
            _ => return Some((at, is_doubled)),
        }
    }
}

/// The cells of the record that was split last.
#[derive(Clone, Default)]
pub(super) struct Cells {
    /// Ranges of the record, or of `unescaped` where the flag is set.
    spans: Vec<(Range<usize>, bool)>,
    unescaped: String,
}

impl Cells {
    /// Keeps the first `most` cells, and counts the cells up to the last that is not empty.
    #[inline]
    pub(super) fn split(&mut self, record: &str, dialect: Dialect, most: usize) -> Result<usize> {
        let Self { spans, unescaped } = self;
        spans.clear();
        unescaped.clear();
        let (mut count, mut filled) = (0, 0);
        let quoting = dialect.scan(record.as_bytes(), false, |range, is_doubled| {
            count += 1;
            filled = if range.is_empty() { filled } else { count };
            if count <= most {
                let range = if is_doubled { unescape(&record[range], unescaped) } else { range };
                spans.push((range, is_doubled));
            }
        });
        match quoting {
            Quoting::Closed => Ok(filled),
            Quoting::Open => bail!("a quote in cell {} is not closed", count + 1),
            Quoting::Broken => bail!(
                "text follows the closing quote of cell {}; \
                 if quotes are plain text here, set `quotes` to false",
                count + 1
            ),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline(always)]
    pub(super) fn get<'a>(&'a self, record: &'a str, index: usize) -> &'a str {
        let (range, is_unescaped) = &self.spans[index];
        &(if *is_unescaped { &self.unescaped } else { record })[range.clone()]
    }
}

#[inline(never)]
fn unescape(cell: &str, to: &mut String) -> Range<usize> {
    let start = to.len();
    cell.split_inclusive('"').step_by(2).for_each(|part| to.push_str(part));
    start..to.len()
}

//! A run of whole records from one input.

use std::ops::Range;

use anyhow::{Error, Result, anyhow};

use super::bookmark::Extent;
use crate::format::Parsers;

/// How much of a line that is too long its dead letter holds.
const SHOWN_BYTES: usize = 1_024;

#[derive(Default)]
pub(super) struct Block {
    lines: Lines,
    /// Where the next record begins, and the number of its first line.
    offset: usize,
    number: u64,
    /// The records of several lines that are still to come, the last first.
    joins: Vec<Range<usize>>,
    /// `None` for plain lines.
    pub(super) parsers: Option<Parsers>,
    /// What had been read when it was filled. `None` once its memory has been taken.
    pub(super) read: Option<Extent>,
    pub(super) is_last: bool,
}

/// Checking a block at once is far quicker than checking each line.
enum Lines {
    Text(String),
    Unchecked(Vec<u8>),
}

impl Default for Lines {
    fn default() -> Self {
        Self::Unchecked(Vec::new())
    }
}

impl Lines {
    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Unchecked(bytes) => bytes,
        }
    }
}

/// A record that cannot be read.
pub(super) struct Flawed {
    pub(super) line: u64,
    pub(super) cause: Error,
    pub(super) start: Vec<u8>,
}

impl Flawed {
    #[cold]
    pub(super) fn too_long(line: u64, bytes: &[u8], limit: usize) -> Box<Self> {
        let cause = anyhow!("the line is longer than {limit} bytes");
        Box::new(Self { line, cause, start: bytes[..bytes.len().min(SHOWN_BYTES)].to_vec() })
    }

    #[cold]
    fn not_utf8(line: u64, bytes: &[u8], error: std::str::Utf8Error) -> Box<Self> {
        let cause = anyhow!(
            "the line is not UTF-8 ({error}); if the file has another encoding, set `encoding`"
        );
        Box::new(Self { line, cause, start: bytes.to_vec() })
    }
}

/// A record without its line end, and the number of its first line.
pub(super) type Record<'a> = Result<(u64, &'a str), Box<Flawed>>;

impl Block {
    pub(super) fn fill(&mut self, lines: Vec<u8>, first: u64, mut joins: Vec<Range<usize>>) {
        joins.reverse();
        (self.offset, self.number, self.joins) = (0, first, joins);
        self.lines = String::from_utf8(lines)
            .map_or_else(|error| Lines::Unchecked(error.into_bytes()), Lines::Text);
    }

    /// Takes the memory of a block that is spent.
    pub(super) fn take_buffer(&mut self) -> Vec<u8> {
        self.read = None;
        match std::mem::take(&mut self.lines) {
            Lines::Text(text) => text.into_bytes(),
            Lines::Unchecked(bytes) => bytes,
        }
    }

    /// Gives that memory back, with no records in it.
    pub(super) fn keep_buffer(&mut self, buffer: Vec<u8>) {
        (self.offset, self.lines) = (buffer.len(), Lines::Unchecked(buffer));
    }

    pub(super) fn next_number(&self) -> u64 {
        self.number
    }

    /// Passes over the records that begin before `line`.
    pub(super) fn skip_to(&mut self, line: u64) {
        while self.number < line && self.next_record(usize::MAX).is_some() {}
    }

    pub(super) fn is_spent(&self) -> bool {
        self.offset >= self.lines.bytes().len()
    }

    #[inline(always)]
    pub(super) fn next_line(&mut self, limit: usize) -> Option<Record<'_>> {
        let rest @ [_, ..] = self.lines.bytes().get(self.offset..)? else { return None };
        let len = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        Some(self.take(len, 1, limit))
    }

    #[inline(always)]
    pub(super) fn next_record(&mut self, limit: usize) -> Option<Record<'_>> {
        let Some(join) = self.joins.pop_if(|join| join.start == self.offset) else {
            return self.next_line(limit);
        };
        let record = &self.lines.bytes()[join];
        let record = record.strip_suffix(b"\n").unwrap_or(record);
        Some(self.take(record.len(), memchr::memchr_iter(b'\n', record).count() + 1, limit))
    }

    #[inline(always)]
    fn take(&mut self, len: usize, lines: usize, limit: usize) -> Record<'_> {
        let (start, number) = (self.offset, self.number);
        (self.offset, self.number) = (start + len + 1, number + lines as u64);
        let bytes = &self.lines.bytes()[start..start + len];
        let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        match &self.lines {
            _ if bytes.len() > limit => Err(Flawed::too_long(number, bytes, limit)),
            Lines::Text(text) => Ok((number, &text[start..start + bytes.len()])),
            Lines::Unchecked(_) => match std::str::from_utf8(bytes) {
                Ok(text) => Ok((number, text)),
                Err(error) => Err(Flawed::not_utf8(number, bytes, error)),
            },
        }
    }
}

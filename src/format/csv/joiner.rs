//! Finds the records that span lines, because a quoted cell holds a line break.

use std::ops::Range;

use super::cells::{Dialect, Quoting};

/// A quote that is still open after so many lines is taken to be unclosed.
const MOST_LINES: usize = 10_000;

/// Takes an input's lines in order, and holds back those of a record that has not ended.
///
/// A line whose quote is never properly closed stands alone, so that only it is set aside.
pub(crate) struct Joiner {
    dialect: Dialect,
    most_bytes: usize,
    held: Vec<u8>,
    held_lines: usize,
    /// The number of the first of them.
    held_from: u64,
}

impl Joiner {
    pub(crate) fn new(delimiter: u8, most_bytes: usize) -> Self {
        let dialect = Dialect { delimiter, has_quotes: true };
        Self { dialect, most_bytes, held: Vec::new(), held_lines: 0, held_from: 0 }
    }

    /// Puts the held lines before `lines`, takes an unfinished record off their end, and lists the
    /// records of several lines in `joins`. `first` is the number of the first line, and
    /// what that has become is returned.
    pub(crate) fn join(
        &mut self,
        lines: &mut Vec<u8>,
        mut first: u64,
        is_last: bool,
        joins: &mut Vec<Range<usize>>,
    ) -> u64 {
        let (mut at, added) = (self.held.len(), std::mem::take(&mut self.held_lines));
        // The start of the open record, and its lines so far.
        let mut open = (added > 0).then_some((0, added));
        if added > 0 {
            first = self.held_from;
            self.held.append(lines);
            *lines = std::mem::take(&mut self.held);
        }
        // A quote that opens before here would fail as the last did, so it is not followed again.
        let mut hopeless_until = 0;
        loop {
            let Some((start, count)) = open else {
                let Some(quote) = memchr::memchr(b'"', &lines[at..]) else { return first };
                let start = at + memchr::memrchr(b'\n', &lines[at..][..quote]).map_or(0, |n| n + 1);
                let quoting;
                (quoting, at) = self.scan_line(lines, start, false);
                open = (quoting == Quoting::Open && start >= hopeless_until).then_some((start, 1));
                continue;
            };
            let fits = count < MOST_LINES && at - start <= self.most_bytes;
            if at == lines.len() && fits && !is_last {
                self.held = if start == 0 { std::mem::take(lines) } else { lines.split_off(start) };
                self.held_lines = count;
                self.held_from = first + memchr::memchr_iter(b'\n', lines).count() as u64;
                return first;
            }
            match (fits && at < lines.len()).then(|| self.scan_line(lines, at, true)) {
                Some((Quoting::Open, end)) => (open, at) = (Some((start, count + 1)), end),
                Some((Quoting::Closed, end)) => {
                    joins.push(start..end);
                    (open, at) = (None, end);
                }
                _ => (open, hopeless_until, at) = (None, at, line_end(lines, start)),
            }
        }
    }

    /// How the line at `start` ends, and where the next begins.
    fn scan_line(&self, lines: &[u8], start: usize, in_quotes: bool) -> (Quoting, usize) {
        let end = line_end(lines, start);
        let line = lines[start..end].strip_suffix(b"\n").unwrap_or(&lines[start..end]);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        (self.dialect.scan(line, in_quotes, |_, _| {}), end)
    }
}

fn line_end(lines: &[u8], start: usize) -> usize {
    memchr::memchr(b'\n', &lines[start..]).map_or(lines.len(), |len| start + len + 1)
}

//! Cuts an input into blocks of whole lines.

use anyhow::Result;
use xxhash_rust::xxh3::Xxh3;

use super::bookmark::Extent;
use super::decoder::{Decoder, Decoding};
use super::input::{Got, Input};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) enum Cut {
    /// The buffer holds whole lines, of which the first has this number.
    Lines {
        first: u64,
    },
    /// This line is over the limit, and is passed over. The buffer holds its beginning.
    TooLong {
        line: u64,
    },
    /// The rest of this line will never be read. The buffer holds its beginning.
    Unfinished {
        line: u64,
    },
    /// Part of a line has been read.
    Partial,
    /// A live input has nothing now.
    Dry,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) line_bytes: usize,
    pub(super) block_bytes: usize,
    pub(super) head_bytes: usize,
}

/// Reads one file from its start.
pub(super) struct LineReader {
    limits: Limits,
    decoding: Decoding,
    /// `None` until there are enough bytes to show a byte-order mark.
    decoder: Option<Decoder>,
    /// The beginning of a line whose end has not been read.
    partial: Vec<u8>,
    /// Whether the rest of the present line is to be thrown away.
    skipping: bool,
    next_line: u64,
    ended: bool,
    /// If it keeps count: the bytes so far, and their hash.
    read: Option<(Extent, Box<Xxh3>)>,
}

impl LineReader {
    pub(super) fn new(limits: Limits, decoding: Decoding, keeps_count: bool) -> Self {
        let partial = Vec::new();
        Self {
            limits,
            decoding,
            decoder: None,
            partial,
            skipping: false,
            next_line: 1,
            ended: false,
            read: keeps_count.then(Default::default),
        }
    }

    pub(super) fn next_line(&self) -> u64 {
        self.next_line
    }

    pub(super) fn extent(&self) -> Extent {
        let with_hash =
            |(extent, hasher): &(Extent, Box<Xxh3>)| Extent { hash: hasher.digest(), ..*extent };
        self.read.as_ref().map(with_hash).unwrap_or_default()
    }

    /// Reads no more.
    pub(super) fn stop(&mut self) {
        self.ended = true;
    }

    /// Reads once, and replaces the content of `buffer` with what that completes.
    pub(super) fn next(&mut self, input: &mut Input, buffer: &mut Vec<u8>) -> Result<Cut> {
        if self.ended {
            *buffer = std::mem::take(&mut self.partial);
            let line = self.next_line;
            return Ok(if buffer.is_empty() { Cut::End } else { Cut::Unfinished { line } });
        }
        // A short beginning goes in front of the read, so that the block is not copied again.
        let block_bytes = self.limits.block_bytes;
        let carried = if self.partial.len() < block_bytes { self.partial.len() } else { 0 };
        buffer.resize(carried + block_bytes, 0);
        let read = match input.read(&mut buffer[carried..])? {
            Got::Bytes(len) => len,
            Got::Nothing => return Ok(Cut::Dry),
            Got::End => {
                self.stop();
                0
            }
            Got::Cut => {
                self.stop();
                return Ok(Cut::Partial);
            }
        };
        buffer.truncate(carried + read);
        if let Some((extent, hasher)) = &mut self.read {
            hasher.update(&buffer[carried..]);
            (extent.bytes, extent.is_whole) = (extent.bytes + read as u64, self.ended);
        }
        buffer[..carried].copy_from_slice(&self.partial[..carried]);
        self.partial.truncate(self.partial.len() - carried);
        match &mut self.decoder {
            Some(decoder) => decoder.decode(buffer, carried, self.ended),
            None if buffer.len() < 2 && buffer != b"\n" && !self.ended => {}
            None => self.decoder = Some(Decoder::begin(self.decoding, buffer, self.ended)?),
        }
        if self.skipping {
            let Some(end) = memchr::memchr(b'\n', buffer) else { return Ok(Cut::Partial) };
            buffer.drain(..=end);
            self.skipping = false;
        }
        Ok(match memchr::memrchr(b'\n', buffer) {
            Some(last) if !self.ended => self.whole_lines(buffer, last + 1),
            _ if self.ended && self.partial.len() + buffer.len() > 0 => {
                self.whole_lines(buffer, buffer.len())
            }
            _ => self.keep_partial(buffer),
        })
    }

    /// Completes the partial line with the first `len` bytes of `buffer`, and keeps the rest.
    fn whole_lines(&mut self, buffer: &mut Vec<u8>, len: usize) -> Cut {
        let mut lines = std::mem::take(buffer);
        if !self.partial.is_empty() {
            self.partial.extend_from_slice(&lines[..len]);
            *buffer = std::mem::replace(&mut self.partial, lines.split_off(len));
        } else {
            self.partial.extend_from_slice(&lines[len..]);
            lines.truncate(len);
            *buffer = lines;
        }
        let first = self.next_line;
        if first == 1 && buffer.starts_with(UTF8_MARK) {
            buffer.drain(..UTF8_MARK.len());
        }
        self.next_line += memchr::memchr_iter(b'\n', buffer).count() as u64;
        Cut::Lines { first }
    }

    fn keep_partial(&mut self, buffer: &mut Vec<u8>) -> Cut {
        self.partial.extend_from_slice(buffer);
        // The limit does not count a byte-order mark or a carriage return.
        if self.partial.len() <= self.limits.line_bytes.saturating_add(UTF8_MARK.len() + 1) {
            return Cut::Partial;
        }
        *buffer = std::mem::take(&mut self.partial);
        self.skipping = true;
        self.next_line += 1;
        Cut::TooLong { line: self.next_line - 1 }
    }
}

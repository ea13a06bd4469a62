//! Cuts a file or a pipe into blocks of whole lines, without ever waiting for a pipe.

use std::fs::File;
use std::io::{ErrorKind, Read};

use anyhow::{Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

const BLOCK_BYTES: usize = 64 << 10;
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

pub(super) enum Block {
    /// The buffer holds whole lines, of which the first has this number.
    Lines {
        first: u64,
    },
    /// This line is over the limit, and is passed over. The buffer holds its beginning.
    TooLong {
        line: u64,
    },
    /// Part of a line has been read.
    Partial,
    /// A pipe has nothing now.
    Dry,
    End,
}

pub(super) struct LineReader {
    file: File,
    is_regular: bool,
    max_line_bytes: usize,
    /// The beginning of a line whose end has not been read.
    partial: Vec<u8>,
    /// Whether the rest of the present line is to be thrown away.
    skipping: bool,
    next_line: u64,
    /// Whole lines that were read and not emitted, each run with its first number.
    pub(super) handed_back: Vec<(u64, Vec<u8>)>,
    ended: bool,
}

impl LineReader {
    pub(super) fn new(file: File, max_line_bytes: usize) -> Result<Self> {
        let kind = file.metadata()?.file_type();
        if kind.is_dir() {
            bail!("it is a directory");
        }
        Ok(Self {
            file,
            is_regular: kind.is_file(),
            max_line_bytes,
            partial: Vec::new(),
            skipping: false,
            next_line: 1,
            handed_back: Vec::new(),
            ended: false,
        })
    }

    /// Reads once, and replaces the content of `buffer` with what that completes.
    pub(super) fn next_block(&mut self, buffer: &mut Vec<u8>) -> Result<Block> {
        if let Some((first, lines)) = self.handed_back.pop() {
            *buffer = lines;
            return Ok(Block::Lines { first });
        }
        if self.ended {
            return Ok(Block::End);
        }
        if !self.is_regular && !self.is_readable()? {
            return Ok(Block::Dry);
        }
        // A short beginning goes in front of the read, so that the block is not copied again.
        let carried = if self.partial.len() < BLOCK_BYTES { self.partial.len() } else { 0 };
        buffer.resize(carried + BLOCK_BYTES, 0);
        let read = match self.file.read(&mut buffer[carried..]) {
            Err(error)
                if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) =>
            {
                return Ok(Block::Dry);
            }
            result => result?,
        };
        buffer.truncate(carried + read);
        buffer[..carried].copy_from_slice(&self.partial[..carried]);
        self.partial.truncate(self.partial.len() - carried);
        self.ended = read == 0;
        if self.skipping {
            let Some(end) = memchr::memchr(b'\n', buffer) else { return Ok(Block::Partial) };
            buffer.drain(..=end);
            self.skipping = false;
        }
        match memchr::memrchr(b'\n', buffer) {
            Some(last) => self.whole_lines(buffer, last + 1),
            None if self.ended && self.partial.len() + buffer.len() > 0 => {
                self.whole_lines(buffer, buffer.len())
            }
            None => self.keep_partial(buffer),
        }
    }

    /// The number and the beginning of a line that was taken from a pipe, and has not ended.
    pub(super) fn take_unfinished(&mut self) -> Option<(u64, Vec<u8>)> {
        (!self.is_regular && !self.partial.is_empty())
            .then(|| (self.next_line, std::mem::take(&mut self.partial)))
    }

    fn is_readable(&self) -> Result<bool> {
        match poll(&mut [PollFd::new(&self.file, PollFlags::IN)], Some(&Timespec::default())) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    /// Completes the partial line with the first `len` bytes of `buffer`, and keeps the rest.
    fn whole_lines(&mut self, buffer: &mut Vec<u8>, len: usize) -> Result<Block> {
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
        if first == 1 {
            strip_mark(buffer)?;
        }
        self.next_line += memchr::memchr_iter(b'\n', buffer).count() as u64;
        Ok(Block::Lines { first })
    }

    fn keep_partial(&mut self, buffer: &mut Vec<u8>) -> Result<Block> {
        self.partial.extend_from_slice(buffer);
        // The limit does not count a byte-order mark or a carriage return.
        if self.partial.len() <= self.max_line_bytes.saturating_add(UTF8_MARK.len() + 1) {
            return Ok(Block::Partial);
        }
        *buffer = std::mem::take(&mut self.partial);
        self.skipping = true;
        self.next_line += 1;
        Ok(Block::TooLong { line: self.next_line - 1 })
    }
}

fn strip_mark(start: &mut Vec<u8>) -> Result<()> {
    if UTF16_MARKS.iter().any(|mark| start.starts_with(mark)) {
        bail!("it is UTF-16; save it as UTF-8");
    }
    if start.starts_with(UTF8_MARK) {
        start.drain(..UTF8_MARK.len());
    }
    Ok(())
}

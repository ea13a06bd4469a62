use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

use super::line_reader::{Block, LineReader};
use crate::component::{Context, Declaration, Next, Spout, SpoutEmitter};
use crate::tuple::Kind;

/// How much of a line that is too long its dead letter holds.
const SHOWN_BYTES: usize = 1_024;

/// Emits each line of a file or of standard input, reliably, as the text field `line`.
///
/// Lines end in LF or CRLF, and a UTF-8 byte-order mark is ignored. A line that is not UTF-8, or is
/// too long, is set aside with its number. Several tasks share the lines out among them; one task
/// keeps their order. Waiting for a pipe holds up neither a core nor a stop.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("lines");
/// topology.spout("lines", || FileSpout::lines("Cargo.toml"));
/// assert!(topology.run()?.metrics.counts("lines").emitted > 0);
/// # Ok::<(), eyewall::Error>(())
/// ```
pub struct FileSpout {
    /// `None` for standard input.
    path: Option<PathBuf>,
    max_line_bytes: usize,
    reader: Option<Arc<Mutex<LineReader>>>,
    block: Lines,
    /// Where the next line of the block begins, and its number.
    offset: usize,
    number: u64,
}

/// Whole lines. Checking a block at once is far quicker than checking each line.
enum Lines {
    Text(String),
    Unchecked(Vec<u8>),
}

impl Lines {
    #[inline]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Unchecked(bytes) => bytes,
        }
    }
}

impl FileSpout {
    /// The lines of the file at `path`. If it cannot be read, the topology does not start.
    pub fn lines(path: impl Into<PathBuf>) -> Self {
        let mut spout = Self::stdin();
        spout.path = Some(path.into());
        spout
    }

    /// The lines of standard input.
    pub fn stdin() -> Self {
        Self {
            path: None,
            max_line_bytes: 256 << 20,
            reader: None,
            block: Lines::Text(String::new()),
            offset: 0,
            number: 0,
        }
    }

    /// The length past which a line is set aside. The default is 256 MiB.
    #[must_use]
    pub fn max_line_bytes(mut self, bytes: usize) -> Self {
        self.max_line_bytes = bytes;
        self
    }

    fn name(&self) -> String {
        self.path.as_ref().map_or("standard input".to_owned(), |path| path.display().to_string())
    }

    fn open_reader(&self) -> Result<Mutex<LineReader>> {
        let file = match &self.path {
            Some(path) => File::options()
                .read(true)
                .custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32)
                .open(path)?,
            None => std::io::stdin().as_fd().try_clone_to_owned()?.into(),
        };
        LineReader::new(file, self.max_line_bytes).map(Mutex::new)
    }

    /// Emits the next line of the block, and says whether there was one.
    #[inline(always)]
    fn emit_line(&mut self, out: &mut SpoutEmitter) -> bool {
        let (start, number) = (self.offset, self.number);
        let Some(rest @ [_, ..]) = self.block.bytes().get(start..) else { return false };
        let len = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        (self.offset, self.number) = (start + len + 1, number + 1);
        let line = rest[..len].strip_suffix(b"\r").unwrap_or(&rest[..len]);
        let text = match &self.block {
            Lines::Text(text) => Ok(&text[start..start + line.len()]),
            Lines::Unchecked(_) => std::str::from_utf8(line),
        };
        match text {
            _ if line.len() > self.max_line_bytes => self.refuse_long(number, line, out),
            Ok(text) => out.reliable().origin(0, number).emit((text,)),
            Err(error) => out
                .origin(0, number)
                .set_aside(format_args!("the line is not UTF-8: {error}"), line),
        }
        true
    }

    #[cold]
    fn refuse_long(&self, number: u64, line: &[u8], out: &mut SpoutEmitter) {
        let cause = format_args!("the line is longer than {} bytes", self.max_line_bytes);
        out.origin(0, number).set_aside(cause, &line[..line.len().min(SHOWN_BYTES)]);
    }

    #[inline(never)]
    fn read_block(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let mut buffer = match std::mem::replace(&mut self.block, Lines::Text(String::new())) {
            Lines::Text(text) => text.into_bytes(),
            Lines::Unchecked(bytes) => bytes,
        };
        let reader = self.reader.as_ref().context("the spout is not open")?;
        let block = reader
            .try_lock()
            .map_or(Ok(Block::Partial), |mut reader| reader.next_block(&mut buffer));
        self.offset = buffer.len();
        let next = match block.with_context(|| format!("cannot read {}", self.name()))? {
            Block::Lines { first } => {
                (self.offset, self.number) = (0, first);
                self.block = String::from_utf8(buffer)
                    .map_or_else(|error| Lines::Unchecked(error.into_bytes()), Lines::Text);
                return Ok(Next::Ready);
            }
            Block::TooLong { line } => {
                self.refuse_long(line, &buffer, out);
                Next::Ready
            }
            Block::Partial => Next::Ready,
            Block::Dry => Next::Idle,
            Block::End => Next::Done,
        };
        self.block = Lines::Unchecked(buffer);
        Ok(next)
    }
}

/// An instance that is replaced after a panic leaves the rest of its block to the next.
impl Drop for FileSpout {
    fn drop(&mut self) {
        if let (Some(reader), Some(rest @ [_, ..])) =
            (&self.reader, self.block.bytes().get(self.offset..))
        {
            reader.lock().handed_back.push((self.number, rest.to_vec()));
        }
    }
}

impl Spout for FileSpout {
    fn declare(&self, spout: &mut Declaration) {
        spout.outputs([("line", Kind::Text)]);
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        let reader = context
            .shared(|| self.open_reader())
            .with_context(|| format!("cannot read {}", self.name()))?;
        self.reader = Some(reader);
        context.name_partition(0, self.name());
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if self.emit_line(out) { Ok(Next::Ready) } else { self.read_block(out) }
    }

    /// Lines that were taken from a pipe cannot be read again, so they are still emitted.
    fn drain(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if self.emit_line(out) {
            return Ok(Next::Ready);
        }
        if let Some((number, start)) =
            self.reader.as_ref().and_then(|reader| reader.lock().take_unfinished())
        {
            out.origin(0, number).set_aside("the run was drained in the middle of the line", start);
        }
        Ok(Next::Done)
    }
}

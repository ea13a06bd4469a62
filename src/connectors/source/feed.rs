//! One input of a source, from its head to its end, as blocks of whole records.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};

use super::block::{Block, Flawed};
use super::bookmark::{Bookmark, Extent};
use super::decoder::Decoding;
use super::input::{Input, Place};
use super::line_reader::{Cut, Limits, LineReader};
use super::tail::Seen;
use crate::format::{Column, Format, Head, Joiner, Parsers};

/// How long the head of a live input may take to grow before it is studied.
const HEAD_PATIENCE: Duration = Duration::from_millis(100);

/// How every input of one source is read.
#[derive(Clone)]
pub(super) struct Reading {
    pub(super) format: Arc<Format>,
    /// Set by the first head that is studied.
    pub(super) columns: Arc<OnceLock<Vec<Column>>>,
    pub(super) decoding: Decoding,
    pub(super) limits: Limits,
    /// `Some` if files are followed.
    pub(super) seen: Option<Seen>,
    pub(super) may_stay_open: bool,
    pub(super) keeps_bookmarks: bool,
}

pub(super) enum Step {
    /// The block has been filled.
    Filled,
    Flawed(Box<Flawed>),
    /// There is no block yet, but there may be at once.
    Busy,
    Dry,
    End,
}

enum Stage {
    /// `passed` counts the blank lines that were dropped from before `lines`.
    Head {
        lines: Vec<u8>,
        passed: u64,
        due: Option<Instant>,
    },
    Body {
        parsers: Option<Parsers>,
        joiner: Option<Joiner>,
    },
}

pub(super) struct Feed {
    pub(super) place: Place,
    reading: Reading,
    /// `None` before the first read and after the last.
    input: Option<Input>,
    reader: LineReader,
    stage: Stage,
    /// What comes before the next read: what was read ahead, and blocks that were not finished.
    waiting: VecDeque<Result<Block, Box<Flawed>>>,
    /// If so, what has been read cannot be read again.
    pub(super) is_pipe: bool,
    is_stopped: bool,
    has_ended: bool,
    pub(super) bookmark: Bookmark,
    /// What an earlier run has dealt with, until the end of this file.
    passed: Bookmark,
    /// That of the followed file that is being read.
    inode: u64,
}

impl Reading {
    fn line_reader(&self) -> LineReader {
        LineReader::new(self.limits, self.decoding, self.keeps_bookmarks)
    }
}

impl Stage {
    fn first() -> Self {
        Self::Head { lines: Vec::new(), passed: 0, due: None }
    }
}

impl Feed {
    pub(super) fn new(place: Place, reading: Reading) -> Self {
        Self {
            reader: reading.line_reader(),
            place,
            reading,
            input: None,
            stage: Stage::first(),
            waiting: VecDeque::new(),
            is_pipe: false,
            is_stopped: false,
            has_ended: false,
            bookmark: Bookmark::default(),
            passed: Bookmark::default(),
            inode: 0,
        }
    }

    pub(super) fn open(&mut self) -> Result<()> {
        if self.input.is_none() && !self.has_ended {
            let Reading { seen, may_stay_open, .. } = &self.reading;
            self.input = Some(Input::new(&self.place, seen.as_ref(), *may_stay_open)?);
            self.is_pipe = matches!(self.input, Some(Input::Pipe(_)));
            self.inode = self.followed_inode()?;
            self.bookmark.read.inode = self.inode;
        }
        Ok(())
    }

    /// Goes on from `bookmark`. The file is read from its start all the same, which gives the same
    /// columns, encoding and line numbers as before.
    pub(super) fn resume(&mut self, bookmark: Bookmark) -> Result<()> {
        let Place::Path(path) = &self.place else { return Ok(()) };
        if let Some(Input::Followed(tail)) = &mut self.input {
            bookmark.read.find_rotated(path)?.map_or(Ok(()), |file| tail.begin_with(file))?;
        } else {
            bookmark.read.check(path)?;
            if bookmark.next_line == Bookmark::END {
                (self.input, self.has_ended) = (None, true);
            }
        }
        self.passed = bookmark;
        self.inode = self.followed_inode()?;
        // At once, or epochs would commit meanwhile and pass for progress between two rollbacks.
        self.read_ahead(false, |feed| feed.passed.next_line > feed.reader.next_line())?;
        self.bookmark = bookmark;
        Ok(())
    }

    /// Moves the bookmark to where a block of this feed has got.
    pub(super) fn note(&mut self, block: &Block) {
        let Some(read) = block.read else { return };
        let is_over = read.is_whole && block.is_spent() && block.is_last;
        let next_line = if is_over { Bookmark::END } else { block.next_number() };
        if next_line >= self.passed.next_line.max(1) {
            self.bookmark = Bookmark { read, next_line, ..self.bookmark };
        }
    }

    /// Reads no more. What has been read still comes.
    pub(super) fn stop(&mut self) {
        self.is_stopped = true;
        self.reader.stop();
    }

    pub(super) fn hand_back(&mut self, block: Block) {
        self.waiting.push_front(Ok(block));
    }

    /// Reads until the head has been studied, or there is none. That can mean waiting for a pipe.
    pub(super) fn read_head(&mut self) -> Result<()> {
        self.read_ahead(true, |feed| matches!(feed.stage, Stage::Head { .. }))
    }

    /// Keeps what it reads for [`next`](Self::next).
    fn read_ahead(&mut self, waits: bool, goes_on: impl Fn(&Self) -> bool) -> Result<()> {
        let (mut ahead, mut block) = (Vec::new(), Block::default());
        while goes_on(self) {
            match self.next(&mut block)? {
                Step::Filled if block.is_spent() && !block.is_last => {}
                Step::Filled => ahead.push(Ok(std::mem::take(&mut block))),
                Step::Flawed(flawed) => ahead.push(Err(flawed)),
                Step::Busy => {}
                Step::Dry if waits => std::thread::sleep(HEAD_PATIENCE / 10),
                Step::Dry | Step::End => break,
            }
        }
        ahead.into_iter().rev().for_each(|item| self.waiting.push_front(item));
        Ok(())
    }

    fn followed_inode(&self) -> Result<u64> {
        if let Some(Input::Followed(tail)) = &self.input { tail.inode() } else { Ok(0) }
    }

    /// Reads at most once. `block` is one that is spent.
    pub(super) fn next(&mut self, block: &mut Block) -> Result<Step> {
        match self.waiting.pop_front() {
            Some(Ok(waiting)) => {
                *block = waiting;
                Ok(Step::Filled)
            }
            Some(Err(flawed)) if flawed.line <= self.passed.flawed_line => Ok(Step::Busy),
            Some(Err(flawed)) => {
                self.bookmark.flawed_line = flawed.line;
                Ok(Step::Flawed(flawed))
            }
            None if self.has_ended => Ok(Step::End),
            None => self.read(block).with_context(|| format!("cannot read {}", self.place.name())),
        }
    }

    fn read(&mut self, block: &mut Block) -> Result<Step> {
        self.open()?;
        let Some(input) = &mut self.input else { return Ok(Step::End) };
        let is_followed = matches!(input, Input::Followed(_));
        let mut buffer = block.take_buffer();
        let step = match self.reader.next(input, &mut buffer)? {
            Cut::Lines { first } => return self.take(buffer, first, false, block),
            Cut::TooLong { line } => {
                let flawed = Flawed::too_long(line, &buffer, self.reading.limits.line_bytes);
                self.waiting.push_back(Err(flawed));
                // A blank line in its place keeps the numbers of the lines that are held with it.
                let blank = if self.reading.format.is_lines() { "" } else { "\n" };
                return self.take(blank.into(), line, false, block);
            }
            Cut::Unfinished { line } => {
                let what =
                    if self.is_stopped { "the run was drained" } else { "the file was truncated" };
                let cause = anyhow!("{what} in the middle of the line");
                return Ok(Step::Flawed(Box::new(Flawed { line, cause, start: buffer })));
            }
            Cut::End => {
                let step = self.take(Vec::new(), 0, true, block)?;
                if is_followed && !self.is_stopped {
                    self.reader = self.reading.line_reader();
                    self.passed = Bookmark::default();
                    self.bookmark.flawed_line = 0;
                    self.inode = self.followed_inode()?;
                    self.stage = Stage::first();
                } else {
                    (self.input, self.has_ended) = (None, true);
                    // A file with no records fills no block.
                    if !matches!(step, Step::Filled) {
                        (self.bookmark.read, self.bookmark.next_line) =
                            (self.reader.extent(), Bookmark::END);
                    }
                }
                return Ok(step);
            }
            Cut::Partial => Step::Busy,
            Cut::Dry => Step::Dry,
        };
        block.keep_buffer(buffer);
        match &mut self.stage {
            Stage::Head { due, .. } if matches!(step, Step::Dry) => {
                match due.take_if(|due| *due <= Instant::now()) {
                    Some(_) => self.study(false, false, block),
                    None => Ok(step),
                }
            }
            _ => Ok(step),
        }
    }

    /// Takes in whole lines, of which the first has the number `first`.
    fn take(
        &mut self,
        mut lines: Vec<u8>,
        first: u64,
        is_last: bool,
        block: &mut Block,
    ) -> Result<Step> {
        match &mut self.stage {
            Stage::Head { lines: head, due, .. } => {
                head.append(&mut lines);
                due.get_or_insert_with(|| Instant::now() + HEAD_PATIENCE);
                let is_full = head.len() >= self.reading.limits.head_bytes;
                if is_last || is_full || !self.reading.format.needs_head() {
                    return self.study(true, is_last, block);
                }
                Ok(Step::Busy)
            }
            Stage::Body { parsers, joiner } => {
                let mut joins = Vec::new();
                let join =
                    |joiner: &mut Joiner| joiner.join(&mut lines, first, is_last, &mut joins);
                let first = joiner.as_mut().map_or(first, join);
                block.fill(lines, first, joins);
                block.parsers.clone_from(parsers);
                let read = Extent { inode: self.inode, ..self.reader.extent() };
                (block.read, block.is_last) = (Some(read), is_last);
                block.skip_to(self.passed.next_line);
                Ok(Step::Filled)
            }
        }
    }

    fn study(&mut self, is_complete: bool, is_last: bool, block: &mut Block) -> Result<Step> {
        let Stage::Head { lines, passed, .. } = &mut self.stage else { return Ok(Step::Busy) };
        let Reading { format, columns, limits, .. } = &self.reading;
        let (mut parsers, mut joiner, mut skipped) = (None, None, 0);
        if !format.is_lines() {
            let (text, known) = (&String::from_utf8_lossy(lines), columns.get().map(Vec::as_slice));
            if format.needs_head() && text.trim_ascii().is_empty() {
                if is_complete {
                    *passed += memchr::memchr_iter(b'\n', lines).count() as u64;
                    lines.clear();
                }
                return Ok(Step::Busy);
            }
            let Some(plan) = format.study(&Head { text, is_complete, known })? else {
                return Ok(Step::Busy);
            };
            columns.get_or_init(|| plan.columns);
            joiner = plan.quoted.map(|delimiter| Joiner::new(delimiter, limits.line_bytes));
            (parsers, skipped) = (Some(plan.parsers), plan.skipped_lines);
        }
        let (mut lines, first) = (std::mem::take(lines), *passed + skipped as u64 + 1);
        let preface = lines.split_inclusive(|&byte| byte == b'\n').take(skipped).map(<[u8]>::len);
        lines.drain(..preface.sum::<usize>());
        self.stage = Stage::Body { parsers, joiner };
        self.take(lines, first, is_last, block)
    }
}

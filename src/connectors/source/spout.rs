use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashSet;
use anyhow::{Error, Result, bail};
use parking_lot::Mutex;

use super::Source;
use super::block::{Block, Flawed};
use super::builder::Built;
use super::feed::Step;
use super::files::{Bookmarks, Files, Partition};
use super::rota::Rota;
use crate::component::{Context, Declaration, Next, Spout, SpoutEmitter};
use crate::format::{LeftOut, Parser, Parsers, parse, recycle};
use crate::state::{State, States};
use crate::tuple::{FieldSpec, Kind, Timestamp, ValueRef};

/// How often a followed pattern is matched again.
const SEARCH_EVERY: Duration = Duration::from_secs(1);

/// Emits each record of files or of standard input, reliably. [`Source`] makes one for any format.
///
/// Lines end in LF or CRLF, and a byte-order mark is ignored. A record that is not UTF-8, is too
/// long or does not parse is set aside with its file and line. Several tasks share the records out
/// among them; one task keeps their order. With event time, each file is read in order by one
/// task. Waiting for a pipe holds up neither a core nor a stop.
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
    built: Arc<Built>,
    max_line_bytes: usize,
    block: Block,
    /// Where the block is from, and that partition's number.
    current: Option<Partition>,
    number: usize,
    /// With what made it. `None` for plain lines.
    parser: Option<(Box<dyn Parser>, Parsers)>,
    values: Vec<ValueRef<'static>>,
    rota: Rota,
    has_begun: bool,
    /// With the index of this task, once it is open.
    files: Option<(Arc<Mutex<Files>>, usize)>,
    may_grow: bool,
    /// With whether every file has been read to its end.
    bookmarks: State<(Bookmarks, bool)>,
    next_search: Timestamp,
}

impl FileSpout {
    /// The lines of the file at `path`, as the text field `line`. If it cannot be read, the
    /// topology does not start.
    pub fn lines(path: impl Into<PathBuf>) -> Self {
        Self::lines_of(Source::file(path))
    }

    /// The lines of standard input.
    pub fn stdin() -> Self {
        Self::lines_of(Source::stdin())
    }

    /// The length past which a line is set aside. The default is 256 MiB.
    #[must_use]
    pub fn max_line_bytes(mut self, bytes: usize) -> Self {
        Arc::make_mut(&mut self.built).source.max_line_bytes = bytes;
        self.max_line_bytes = bytes;
        self
    }

    /// The fields that it emits.
    pub fn fields(&self) -> &[FieldSpec] {
        &self.built.fields
    }

    fn lines_of(source: Source) -> Self {
        let fields = vec![("line", Kind::Text).into()];
        Self::new(Built { source, fields, columns: None, begun: Arc::default() })
    }

    pub(super) fn new(built: impl Into<Arc<Built>>) -> Self {
        let built = built.into();
        Self {
            max_line_bytes: built.source.max_line_bytes,
            built,
            block: Block::default(),
            current: None,
            number: 0,
            parser: None,
            values: Vec::new(),
            rota: Rota::default(),
            has_begun: false,
            files: None,
            may_grow: false,
            bookmarks: State::default(),
            next_search: Timestamp::MIN,
        }
    }

    fn files(&self) -> &(Arc<Mutex<Files>>, usize) {
        self.files.as_ref().expect("`open` comes first")
    }

    /// Emits the next record of the block, and says whether there was one.
    #[inline(always)]
    fn emit_next(&mut self, out: &mut SpoutEmitter) -> bool {
        if self.parser.is_some() {
            return self.emit_parsed(out);
        }
        match self.block.next_line(self.max_line_bytes) {
            Some(Ok((line, text))) => out.reliable().origin(self.number, line).emit((text,)),
            Some(Err(flawed)) => refuse(*flawed, self.number, out),
            None => return false,
        }
        true
    }

    #[inline(never)]
    fn emit_parsed(&mut self, out: &mut SpoutEmitter) -> bool {
        let Some((parser, _)) = &mut self.parser else { return false };
        match self.block.next_record(self.max_line_bytes) {
            Some(Ok((line, text))) => {
                let mut values = std::mem::take(&mut self.values);
                match parse(&mut **parser, text, &self.built.fields, &mut values) {
                    Ok(()) if values.is_empty() => {}
                    Ok(()) => out.reliable().origin(self.number, line).emit(&values[..]),
                    Err(error) => salvage(&error, &values, text, (self.number, line), out),
                }
                self.values = recycle(values);
            }
            Some(Err(flawed)) => refuse(*flawed, self.number, out),
            None => return false,
        }
        true
    }

    #[inline(never)]
    fn read_block(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if !std::mem::replace(&mut self.has_begun, true) {
            // A checkpoint may have opened a file that is now another task's.
            let own = AHashSet::from_iter(self.rota.iter().map(|partition| partition.number));
            let others = (0..self.files().0.lock().len()).filter(|number| !own.contains(number));
            others.for_each(|number| out.close_partition(number));
            for partition in self.rota.iter() {
                out.open_partition(partition.number);
                out.set_backlog(partition.number, true);
            }
        }
        let follows = self.built.source.follows;
        if let Some(partition) = self.take_current(out) {
            self.rota.put_back(partition, follows, out);
        }
        self.search(out)?;
        while let Some(partition) = self.rota.next(out) {
            if out.is_ahead(partition.number) {
                out.set_backlog(partition.number, true);
                self.rota.rest(partition);
                continue;
            }
            let step = match partition.feed.try_lock() {
                Some(mut feed) => feed.next(&mut self.block)?,
                None => Step::Busy,
            };
            out.set_backlog(partition.number, !matches!(step, Step::Dry));
            match step {
                Step::Dry => self.rota.rest(partition),
                step => return Ok(self.follow_step(step, partition, out)),
            }
        }
        self.bookmarks.1 = self.rota.is_empty();
        Ok(match (self.rota.is_empty(), follows) {
            (true, _) => Next::Done,
            (false, true) => Next::Sleep(self.rota.pause()),
            (false, false) => Next::Idle,
        })
    }

    fn take_current(&mut self, out: &SpoutEmitter) -> Option<Partition> {
        let partition = self.current.take()?;
        if out.context().has_epochs() {
            partition.feed.lock().note(&self.block);
            self.block.read = None;
        }
        Some(partition)
    }

    fn follow_step(&mut self, step: Step, partition: Partition, out: &mut SpoutEmitter) -> Next {
        match step {
            Step::End => {
                out.close_partition(partition.number);
                return Next::Ready;
            }
            Step::Flawed(flawed) => refuse(*flawed, partition.number, out),
            Step::Filled => {
                if let Some(parsers) = &self.block.parsers
                    && !self.parser.as_ref().is_some_and(|(_, maker)| Arc::ptr_eq(maker, parsers))
                {
                    self.parser = Some((parsers(), Arc::clone(parsers)));
                }
            }
            Step::Busy | Step::Dry => {}
        }
        (self.number, self.current) = (partition.number, Some(partition));
        Next::Ready
    }

    fn search(&mut self, out: &mut SpoutEmitter) -> Result<()> {
        let Some((files, _)) =
            self.files.as_ref().filter(|_| self.may_grow && !self.rota.is_empty())
        else {
            return Ok(());
        };
        let now = out.context().now();
        if now >= self.next_search {
            self.next_search = now + SEARCH_EVERY;
            for partition in files.lock().adopt_new(&out.context().clone())? {
                out.open_partition(partition.number);
                self.rota.put_back(partition.clone(), true, out);
            }
        }
        Ok(())
    }
}

/// Sets aside a record that did not parse, or only the part of it that has no field.
#[cold]
fn salvage(
    error: &Error,
    values: &[ValueRef<'_>],
    record: &str,
    (partition, line): (usize, u64),
    out: &mut SpoutEmitter,
) {
    let Some(left_out) = error.downcast_ref::<LeftOut>() else {
        return out.origin(partition, line).set_aside(format_args!("{error:#}"), record);
    };
    out.reliable().origin(partition, line).emit(values);
    out.origin(partition, line).set_aside(left_out, left_out.values.clone());
}

#[cold]
fn refuse(flawed: Flawed, partition: usize, out: &mut SpoutEmitter) {
    out.origin(partition, flawed.line).set_aside(flawed.cause, flawed.start);
}

/// A spout for the same source, which has not been opened.
impl Clone for FileSpout {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.built))
    }
}

/// An instance that is replaced after a panic leaves the rest of its block to the next.
impl Drop for FileSpout {
    fn drop(&mut self) {
        if let Some(partition) = self.current.as_ref().filter(|_| !self.block.is_spent()) {
            partition.feed.lock().hand_back(std::mem::take(&mut self.block));
        }
    }
}

impl Spout for FileSpout {
    fn declare(&self, spout: &mut Declaration) {
        spout.outputs(self.fields().to_vec());
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        let files = context.shared(|| Files::open(&self.built, context).map(Mutex::new))?;
        files.lock().of_task(context.task_index()).for_each(|each| self.rota.add(each.clone()));
        (self.files, self.may_grow) =
            (Some((files, context.task_index())), self.built.source.may_grow());
        Ok(())
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.add("bookmarks", &mut self.bookmarks);
    }

    fn init_state(&mut self, _: u64) -> Result<()> {
        let ((bookmarks, has_ended), (files, _)) = (&*self.bookmarks, self.files());
        let mut names = self.rota.iter().map(|partition| partition.feed.lock().place.name());
        files.lock().resume(bookmarks)?;
        let is_closed = *has_ended && files.lock().len() > 1;
        match names.find(|name| is_closed && !bookmarks.contains_key(name)) {
            Some(name) => bail!(
                "it had read all its files, and now has {name} too; put the list of files back"
            ),
            None => Ok(()),
        }
    }

    fn barrier(&mut self, _: u64, _: &mut SpoutEmitter) -> Result<()> {
        self.current.iter().for_each(|partition| partition.feed.lock().note(&self.block));
        let (files, task) = self.files();
        let bookmark = |partition: &Partition| {
            let feed = partition.feed.lock();
            (feed.place.name(), feed.bookmark)
        };
        let bookmarks = files.lock().of_task(*task).map(bookmark).collect();
        self.bookmarks.0 = bookmarks;
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if self.emit_next(out) { Ok(Next::Ready) } else { self.read_block(out) }
    }

    /// What was taken from a pipe cannot be read again, so it is still emitted. So is the block of
    /// a file that other tasks have read past.
    fn drain(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let is_owed = |each: &Partition| each.owner.is_none() || each.feed.lock().is_pipe;
        if self.current.as_ref().is_some_and(is_owed) && self.emit_next(out) {
            return Ok(Next::Ready);
        }
        let current = self.take_current(out);
        self.block = Block::default();
        let Some(partition) = current.or_else(|| self.rota.any()) else {
            return Ok(Next::Done);
        };
        let mut feed = partition.feed.lock();
        if !feed.is_pipe {
            return Ok(Next::Ready);
        }
        feed.stop();
        let step = feed.next(&mut self.block)?;
        drop(feed);
        Ok(match step {
            Step::End => Next::Ready,
            step => self.follow_step(step, partition, out),
        })
    }
}

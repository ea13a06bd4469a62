//! Writes tuples to standard output or a file.

mod commits;
mod target;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, ensure};

use self::commits::Piece;
use self::target::Target;
use crate::component::{Anchor, Bolt, Context, Declaration, Emitter, Ending};
use crate::format::{Encoder, Output};
use crate::state::{Saved, State, States};
use crate::tuple::{Schema, Tuple};

const BUFFER_BYTES: usize = 64 << 10;
/// With this much waiting for its commit, an epoch ends early.
const EPOCH_BYTES: usize = 8 << 20;
/// How long a line may wait for others. A table's wait longer, so that their columns line up.
const LINGER: Duration = Duration::from_millis(1);
const TABLE_LINGER: Duration = Duration::from_millis(100);

/// A bolt that writes each tuple as a line, to standard output or to a file.
///
/// A tuple is acked once its line is written. The lines of parallel tasks never mix. A write that
/// fails is tried again, and then fails the run with the [`std::io::Error`] in its chain. With
/// epochs, a file gets each epoch's lines when that is committed, and so gets each line once.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("print");
/// topology.spout("names", || IterSpout::new([("Ada",), ("Grace",)])).outputs(["name"]);
/// topology.bolt("print", || Sink::stdout().format(Output::Table)).shuffle("names");
/// topology.run()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
#[must_use]
pub struct Sink {
    options: Options,
    encoder: Encoder,
    target: Option<Arc<Target>>,
    lines: Vec<u8>,
    anchors: Vec<Anchor>,
    /// Whether lines wait for the commit of their epoch.
    commits: bool,
    /// What the lines of a file must have in common, in words.
    form: String,
    last_pieces: State<Vec<Piece>>,
    /// An error from `execute` would only set its tuple aside, so `wake` returns it.
    failure: Option<Error>,
}

#[derive(Clone)]
struct Options {
    /// `None` for standard output.
    path: Option<PathBuf>,
    appends: bool,
    delimiter: char,
}

impl Sink {
    /// JSON lines on standard output.
    pub fn stdout() -> Self {
        let options = Options { path: None, appends: false, delimiter: ',' };
        Self::new(options, Encoder::new(Output::Jsonl))
    }

    /// The file at `path`, which is replaced once the topology has started. It gets CSV if its name
    /// ends in `.csv` or `.tsv`, and otherwise JSON lines.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let mut sink = Self::stdout();
        sink.options.path = Some(path);
        match extension.to_str() {
            Some("csv") => sink.format(Output::Csv),
            Some("tsv") => sink.format(Output::Csv).delimiter('\t'),
            _ => sink,
        }
    }

    /// How to write each tuple.
    pub fn format(mut self, output: Output) -> Self {
        self.encoder.output = output;
        self
    }

    /// Whether to add to a file, and not replace it. CSV must then have the same header.
    pub fn append(mut self, on: bool) -> Self {
        self.options.appends = on;
        self
    }

    /// What is between the cells of CSV: a comma, a semicolon, a tab or a bar.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        (self.options.delimiter, self.encoder.csv.delimiter) = (delimiter, delimiter as u8);
        self
    }

    /// Whether CSV puts a `'` before text that a spreadsheet would run, as it does by default.
    pub fn guard_formulas(mut self, on: bool) -> Self {
        self.encoder.csv.guards_formulas = on;
        self
    }

    fn new(options: Options, encoder: Encoder) -> Self {
        let (lines, anchors, commits, form, last_pieces) = Default::default();
        Self {
            options,
            encoder,
            target: None,
            lines,
            anchors,
            commits,
            form,
            last_pieces,
            failure: None,
        }
    }

    fn target(&self) -> &Target {
        self.target.as_ref().expect("`prepare` comes first")
    }

    fn flush(&mut self, out: &mut Emitter) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        let mut lines = if self.commits { Vec::new() } else { std::mem::take(&mut self.lines) };
        self.target().write(&mut lines, out)?;
        if !self.commits {
            lines.clear();
            self.lines = lines;
        }
        self.anchors.drain(..).for_each(|anchor| anchor.ack(out));
        Ok(())
    }
}

/// A sink with the same options, which has not been prepared.
impl Clone for Sink {
    fn clone(&self) -> Self {
        Self::new(self.options.clone(), self.encoder.clone())
    }
}

impl Bolt for Sink {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.seldom_blocking().commits_in_order().stateless();
    }

    fn fit(&self, inputs: &[&Schema], _: &mut Declaration) -> Result<()> {
        let delimiter = self.options.delimiter;
        ensure!(",;\t|".contains(delimiter), "the delimiter must be `,`, `;`, `|` or a tab");
        for pair in inputs.windows(2).filter(|_| self.encoder.has_header()) {
            let (a, b) = (pair[0], pair[1]);
            ensure!(
                a.names().eq(b.names()),
                "{a} and {b} differ in their fields, so no header fits both"
            );
        }
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        let page = || self.encoder.page(context.inputs().next());
        let header = String::from_utf8_lossy(page().header.trim_ascii_end()).into_owned();
        self.form = format!("{} {header}", self.encoder.output.name()).trim_end().to_owned();
        let is_csv = self.encoder.output == Output::Csv;
        self.target =
            Some(context.shared(|| Target::open(&self.options, page(), is_csv, context))?);
        self.commits = self.target().commits();
        if !self.commits {
            context.repeats_on_rollback();
        }
        // The first wake replaces the file, which must wait until every component has started.
        if self.options.path.is_some() {
            context.waker().wake();
        }
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        if self.commits {
            self.encoder.encode(tuple, &mut self.lines);
            if self.lines.len() >= EPOCH_BYTES {
                out.context().hurry_epoch();
            }
            return Ok(());
        }
        if self.lines.is_empty() {
            let linger = if self.encoder.output == Output::Table { TABLE_LINGER } else { LINGER };
            out.wake_at(out.context().now() + linger);
        }
        self.encoder.encode(tuple, &mut self.lines);
        self.anchors.extend(out.hold_if_tracked());
        if self.lines.len() >= BUFFER_BYTES && self.failure.is_none() {
            self.failure = self.flush(out).err();
        }
        Ok(())
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        self.flush(out)
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.flush(out)?;
        if self.commits { Ok(()) } else { self.target().finish(out) }
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        if let Some(path) = &self.options.path {
            // Not its folder, so that a job can be moved.
            states.depends_on(format_args!(
                "the file {}",
                path.file_name().unwrap_or_default().display()
            ));
            states.depends_on(&self.form).add("lines", &mut self.last_pieces);
        }
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        if self.options.path.is_some() {
            let pieces: Vec<Piece> = saved.take("lines")?;
            self.last_pieces.extend(pieces.into_iter().filter(|_| saved.owns(0.into())));
        }
        Ok(())
    }

    fn init_state(&mut self, _: u64) -> Result<()> {
        self.target().restore(&self.last_pieces)
    }

    fn barrier(&mut self, epoch: u64, out: &mut Emitter) -> Result<()> {
        self.flush(out)?;
        if self.commits {
            let lines = std::mem::take(&mut self.lines);
            *self.last_pieces = vec![self.target().place(epoch, lines)?];
        }
        Ok(())
    }

    fn commit(&mut self, epoch: u64) -> Result<()> {
        self.target().commit(epoch)
    }

    fn cleanup(&mut self) {
        self.target.iter().for_each(|target| target.release());
    }
}

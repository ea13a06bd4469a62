use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use parking_lot::Mutex;

use super::decoder::Decoding;
use super::feed::{Feed, Reading};
use super::input::Place;
use super::line_reader::Limits;
use super::{FileSpout, Records};
use crate::format::{Column, Format};
use crate::tuple::{FieldSpec, Origin};

const BLOCK_BYTES: usize = 64 << 10;
const HEAD_BYTES: usize = 256 << 10;

/// Files or standard input, in a [`Format`]. [`spout`](Self::spout) makes a spout of it.
///
/// ```
/// use eyewall::prelude::*;
///
/// let calls = Source::file("examples/data/calls.csv").format(Format::csv()).spout()?;
/// let mut topology = Topology::new("calls");
/// topology.spout("calls", move || calls.clone());
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Source {
    /// Each with whether it is a pattern. None at all stands for standard input.
    paths: Vec<(PathBuf, bool)>,
    format: Format,
    pub(super) follows: bool,
    pub(super) max_line_bytes: usize,
    /// How often each file is read. Only a sample is read more than once.
    pub(crate) passes: usize,
    #[cfg(feature = "formats")]
    encoding: Option<String>,
}

/// A source whose fields are known. The clones of a spout share it.
#[derive(Clone)]
pub(super) struct Built {
    pub(super) source: Source,
    pub(super) fields: Vec<FieldSpec>,
    pub(super) columns: Option<Vec<Column>>,
    /// A pipe whose head had to be read to learn the fields. The first run takes it.
    pub(super) begun: Arc<Mutex<Option<Feed>>>,
}

impl Source {
    /// Standard input.
    pub fn stdin() -> Self {
        Self {
            paths: Vec::new(),
            format: Format::lines(),
            follows: false,
            max_line_bytes: 256 << 20,
            passes: 1,
            #[cfg(feature = "formats")]
            encoding: None,
        }
    }

    /// One file, or a named pipe.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { paths: vec![(path.into(), false)], ..Self::stdin() }
    }

    /// The files that match `pattern`, such as `logs/**/*.csv`, in the order of their names. If a
    /// file has that very name, it is the only match.
    #[cfg(feature = "formats")]
    pub fn glob(pattern: impl Into<PathBuf>) -> Self {
        Self { paths: vec![(pattern.into(), true)], ..Self::stdin() }
    }

    /// Adds the files that match `pattern`. A file is read once, however often it is named.
    #[cfg(feature = "formats")]
    pub fn and(mut self, pattern: impl Into<PathBuf>) -> Self {
        self.paths.push((pattern.into(), true));
        self
    }

    /// How to read it. The default is lines.
    pub fn format(mut self, format: impl Into<Format>) -> Self {
        self.format = format.into();
        self
    }

    /// Whether to wait for more at the end of a file, through rotation and truncation, and to take
    /// up new files that match.
    pub fn follow(mut self, on: bool) -> Self {
        self.follows = on;
        self
    }

    /// The length past which a record is set aside. The default is 256 MiB.
    pub fn max_line_bytes(mut self, bytes: usize) -> Self {
        self.max_line_bytes = bytes;
        self
    }

    /// The encoding of a file without a byte-order mark, such as `windows-1252`. The default is
    /// UTF-8.
    #[cfg(feature = "formats")]
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.encoding = Some(label.into());
        self
    }

    /// Makes the spout. Give each task a clone of it.
    ///
    /// This studies the head of the first file. A pipe is read only if nothing else can tell the
    /// fields, and then this waits for its first record.
    ///
    /// # Errors
    /// If an option is wrong, a file cannot be read, or its head does not suit the format.
    pub fn spout(self) -> Result<FileSpout> {
        self.build(HEAD_BYTES).map(FileSpout::new)
    }

    /// Reads it all into memory, as for a lookup table.
    ///
    /// # Errors
    /// As for [`spout`](Self::spout), and at the first bad record, with its file and line.
    pub fn records(self) -> Result<Records> {
        ensure!(!self.follows, "a table cannot be read from a file that is followed");
        Records::read(&self.build(16 * HEAD_BYTES)?)
    }

    fn build(self, head_bytes: usize) -> Result<Built> {
        let (given, places) = (self.format.fields()?, self.places()?);
        let mut reading = self.reading(1, None)?;
        (reading.seen, reading.limits.head_bytes) = (None, head_bytes);
        let mut begun = None;
        for place in &places {
            let cannot = || format!("cannot read {}", place.name());
            let is_file = place.metadata().with_context(cannot)?.is_file();
            let is_repeatable = is_file && *place != Place::Stdin;
            let is_settled = reading.columns.get().is_some() || !self.format.needs_head();
            if is_settled || given.is_some() && !is_repeatable || begun.is_some() {
                continue;
            }
            let mut feed = Feed::new(place.clone(), reading.clone());
            feed.read_head()?;
            begun = (!is_repeatable).then_some(feed);
        }
        let columns = reading.columns.get().cloned();
        let inferred = columns.as_ref().filter(|columns| !columns.is_empty());
        let Some(fields) = inferred.map(|all| all.iter().map(Column::field).collect()).or(given)
        else {
            bail!("{} is empty, so its fields are not known; give `columns`", places[0].name());
        };
        Ok(Built { source: self, fields, columns, begun: Arc::new(Mutex::new(begun)) })
    }

    /// How to read when so many `files` may be under way at once.
    pub(super) fn reading(&self, files: usize, columns: Option<Vec<Column>>) -> Result<Reading> {
        const MOST_OPEN: usize = 64;
        let share = |bytes: usize| (bytes * MOST_OPEN / files).clamp(4 << 10, bytes);
        let decoding = Decoding {
            #[cfg(feature = "formats")]
            encoding: self.encoding.as_deref().map(encoding).transpose()?.flatten(),
            takes_bare_cr: !self.format.is_lines(),
        };
        Ok(Reading {
            format: Arc::new(self.format.clone()),
            columns: Arc::new(columns.map(Into::into).unwrap_or_default()),
            decoding,
            limits: Limits {
                line_bytes: self.max_line_bytes,
                block_bytes: share(BLOCK_BYTES),
                head_bytes: share(HEAD_BYTES),
            },
            seen: self.follows.then(Arc::default),
            may_stay_open: files <= MOST_OPEN,
            keeps_bookmarks: false,
        })
    }

    /// Whether anything that it names is no plain file, so that what is read from it is gone.
    #[cfg(feature = "manifest")]
    pub(crate) fn has_pipe(&self) -> bool {
        let is_special = |place: &Place| place.metadata().is_ok_and(|file| !file.is_file());
        self.places().unwrap_or_default().iter().any(is_special)
    }

    /// Whether more files may come to match.
    pub(super) fn may_grow(&self) -> bool {
        self.follows && self.paths.iter().any(|(path, is_pattern)| *is_pattern && !path.exists())
    }

    /// At least one.
    pub(super) fn places(&self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for (path, is_pattern) in &self.paths {
            match is_pattern {
                #[cfg(feature = "formats")]
                true if !path.exists() => {
                    places.extend(matches(path)?.into_iter().map(Place::Path))
                }
                _ => places.push(Place::Path(path.clone())),
            }
        }
        let mut seen = ahash::AHashSet::new();
        let identity = |file| crate::connectors::claims::Identity::of(&file);
        places.retain(|place| place.metadata().map_or(true, |file| seen.insert(identity(file))));
        let (count, most) = (places.len(), Origin::PARTITIONS);
        ensure!(count <= most, "{count} files match, and one source can read {most}");
        Ok(if self.paths.is_empty() { vec![Place::Stdin] } else { places })
    }
}

/// `None` for UTF-8, whose bad lines are set aside and not mended.
#[cfg(feature = "formats")]
fn encoding(label: &str) -> Result<Option<&'static encoding_rs::Encoding>> {
    let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
        .with_context(|| format!("`{label}` is not an encoding, as `windows-1252` is"))?;
    Ok((encoding != encoding_rs::UTF_8).then_some(encoding))
}

#[cfg(feature = "formats")]
pub(crate) fn matches(pattern: &std::path::Path) -> Result<Vec<PathBuf>> {
    let pattern = pattern.to_string_lossy();
    if glob::Pattern::escape(&pattern) == pattern {
        return Ok(vec![PathBuf::from(&*pattern)]);
    }
    let found = glob::glob(&pattern).with_context(|| format!("`{pattern}` is not a pattern"))?;
    let mut paths = found.collect::<Result<Vec<_>, _>>()?;
    // As in a shell, a wildcard leaves out hidden files, such as an editor's.
    let is_hidden = |name: &str| name.rsplit('/').next().is_some_and(|last| last.starts_with('.'));
    paths.retain(|path| is_hidden(&pattern) || !is_hidden(&path.to_string_lossy()));
    paths.retain(|path| !path.is_dir());
    ensure!(!paths.is_empty(), "no file matches `{pattern}`");
    Ok(paths)
}

impl Built {
    pub(super) fn feed(&self, place: Place, reading: &Reading) -> Feed {
        let begun = self.begun.lock().take_if(|feed| feed.place == place);
        begun.unwrap_or_else(|| Feed::new(place, reading.clone()))
    }
}

//! A document in which every value knows where it was written.

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where something stands in a file. Lines and columns count from 1, and 0 is the whole file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) file: Arc<Path>,
    pub(super) line: usize,
    pub(super) column: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) place: Place,
    pub(super) content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Null,
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Vec<Entry>),
    /// A value whose fault has been reported, so that reading it reports no other.
    Broken,
}

/// Text that has no type until its place asks for one.
#[derive(Clone, Debug, Default)]
pub(super) struct Scalar {
    pub(super) text: String,
    /// Whether it is text even where any type would do.
    pub(super) is_quoted: bool,
    /// Whether it begins with text from the command line, so that as a path it starts there too.
    pub(super) is_given: bool,
    /// The parts that came from parameters.
    pub(super) inserts: Vec<Range<usize>>,
    /// The paths that it has been read as.
    pub(super) paths: RefCell<Vec<NamedPath>>,
}

/// A path or a pattern that an option names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NamedPath {
    /// From the working directory.
    pub(crate) path: PathBuf,
    /// Whether it was written as a relative one.
    pub(crate) is_relative: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) key: String,
    /// That of the key.
    pub(super) place: Place,
    pub(super) value: Node,
}

impl Place {
    pub(super) fn whole(file: &Path) -> Self {
        Self { file: file.into(), line: 0, column: 0 }
    }

    /// The file's folder, which is empty for the working directory.
    pub(super) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }
}

impl Node {
    pub(super) fn entries(&self) -> &[Entry] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub(super) fn id(&self) -> Option<&str> {
        self.get("id")?.text().filter(|id| id.len() <= super::limits::NAME_BYTES)
    }

    /// The items of a list. Any other value stands for a list of one, and null for none.
    pub(super) fn items(&self) -> &[Node] {
        match &self.content {
            Content::Null => &[],
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(scalar) => Some(&scalar.text),
            _ => None,
        }
    }

    /// What the value is relative to as a path. It is empty for the working directory.
    pub(super) fn base(&self) -> &Path {
        match &self.content {
            Content::Scalar(scalar) if !scalar.is_given && scalar.text != "-" => {
                self.place.folder()
            }
            _ => Path::new(""),
        }
    }

    pub(super) fn path(&self) -> Option<PathBuf> {
        self.text().filter(|text| !text.is_empty()).map(|text| self.base().join(text))
    }

    /// Notes that the value has been read as `path`.
    pub(super) fn note_path(&self, path: &Path) {
        if let Content::Scalar(scalar) = &self.content {
            let is_relative = Path::new(&scalar.text).is_relative();
            scalar.paths.borrow_mut().push(NamedPath { path: path.to_owned(), is_relative });
        }
    }

    /// The value in a few words, for a message.
    pub(super) fn describe(&self) -> String {
        match &self.content {
            Content::Null | Content::Broken => "nothing".to_owned(),
            Content::Scalar(scalar) if scalar.text.is_empty() => "empty text".to_owned(),
            Content::Scalar(scalar) => format!("`{:.60}`", scalar.text),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a map".to_owned(),
        }
    }
}

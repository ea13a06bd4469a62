//! Reads the small files of `sys` and `proc`, and notes those that it cannot.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Serialize;

/// Enough for the table of interrupts of a thousand cores.
const LONGEST_FILE: u64 = 64 << 20;

/// Something that could not be found out, so that there is no advice on it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Gap {
    pub(crate) what: &'static str,
    pub(crate) why: String,
}

/// Paths are written as they are on the machine, and looked for under a root.
pub(super) struct Files<'r> {
    root: &'r Path,
    pub(super) gaps: Vec<Gap>,
}

impl<'r> Files<'r> {
    pub(super) fn under(root: &'r Path) -> Self {
        Self { root, gaps: Vec::new() }
    }

    fn locate(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        let path = self.locate(path);
        // Opening a pipe would wait for ever.
        if !fs::metadata(&path)?.is_file() {
            return Err(io::Error::other("not a file"));
        }
        let mut bytes = Vec::new();
        fs::File::open(path)?.take(LONGEST_FILE).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
    }

    /// A file that only some machines have.
    pub(super) fn text(&self, path: impl AsRef<Path>) -> Option<String> {
        self.read(path.as_ref()).ok()
    }

    pub(super) fn value<T: FromStr>(&self, path: impl AsRef<Path>) -> Option<T> {
        self.text(path)?.parse().ok()
    }

    /// A file without which `what` is unknown.
    pub(super) fn need<T>(
        &mut self,
        what: &'static str,
        path: impl AsRef<Path>,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let cause = match self.read(path.as_ref()).map(|text| parse(&text)) {
            Ok(Some(parsed)) => return Some(parsed),
            Ok(None) => "is not in a known form".to_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => "does not exist".to_owned(),
            Err(error) => format!("cannot be read: {error}"),
        };
        self.miss(what, format!("{} {cause}", path.as_ref().display()));
        None
    }

    /// Only the first cause is kept for each thing.
    pub(super) fn miss(&mut self, what: &'static str, why: String) {
        if self.gaps.iter().all(|gap| gap.what != what) {
            self.gaps.push(Gap { what, why });
        }
    }

    /// The entries of `folder` whose names are `prefix` and a number, in order.
    pub(super) fn numbered(&self, folder: &str, prefix: &str) -> Vec<String> {
        let entries = fs::read_dir(self.locate(folder.as_ref())).into_iter().flatten().flatten();
        let number =
            |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok();
        let numbers = std::collections::BTreeSet::<u32>::from_iter(entries.filter_map(number));
        numbers.into_iter().map(|number| format!("{folder}/{prefix}{number}")).collect()
    }
}

/// What follows `name` on the first line that begins with it, as in `SwapTotal:  0 kB`.
pub(super) fn field<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let is_gap = |letter: char| letter.is_whitespace() || letter == ':';
    let rest = text
        .lines()
        .find_map(|line| line.strip_prefix(name).filter(|rest| rest.starts_with(is_gap)));
    Some(rest?.trim_matches(is_gap))
}

/// The number that a [`field`] begins with.
pub(super) fn number(text: &str, name: &str) -> Option<u64> {
    field(text, name)?.split_whitespace().next()?.parse().ok()
}

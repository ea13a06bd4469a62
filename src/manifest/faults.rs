use std::fmt;
use std::path::PathBuf;

use super::limits;
use super::tree::Place;

/// One thing that is wrong with a topology file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileFault {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1, or 0 for the file as a whole.
    pub line: usize,
    /// The column, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for FileFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if self.line > 0 {
            write!(f, ":{}:{}", self.line, self.column)?;
        }
        write!(f, ": {}", self.message)
    }
}

/// Every fault of a topology file, in the order of their lines. It prints one on each line.
#[derive(Clone, Default)]
pub struct Faults(Vec<FileFault>);

impl Faults {
    /// Each fault.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &FileFault> {
        self.0.iter()
    }

    pub(super) fn one(place: &Place, message: impl Into<String>) -> Self {
        let mut faults = Self::default();
        faults.add(place, message);
        faults
    }

    pub(super) fn add(&mut self, place: &Place, message: impl Into<String>) {
        let Place { file, line, column } = place.clone();
        let fault = FileFault { file: file.to_path_buf(), line, column, message: message.into() };
        if !self.is_full() && !self.0.contains(&fault) {
            let is_before = |known: &FileFault| {
                (&known.file, known.line, known.column) <= (&fault.file, line, column)
            };
            self.0.insert(self.0.partition_point(is_before), fault);
        }
    }

    pub(super) fn absorb(&mut self, others: Self) {
        for FileFault { file, line, column, message } in others.0 {
            self.add(&Place { file: file.into(), line, column }, message);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.0.len() == limits::FAULTS
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|fault| writeln!(f, "{fault}"))?;
        match self.0.len() {
            1 => f.write_str("1 fault"),
            count if self.is_full() => write!(f, "{count} faults, and there may be more"),
            count => write!(f, "{count} faults"),
        }
    }
}

impl fmt::Debug for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Faults {}

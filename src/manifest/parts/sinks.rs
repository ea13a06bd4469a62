use std::path::Path;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Made, Site, operator};
use crate::format::Output;
use crate::manifest::optionally::Optionally;
use crate::manifest::units::{Separator, Written};
use crate::manifest::values::{Choice, FilePath};
use crate::{Bolt, Sink};

/// Writes each tuple as a line.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Writing {
    /// The default is `jsonl`, or `csv` for a file whose name ends in `.csv` or `.tsv`.
    format: Option<Choice<Output>>,
    /// What is between the cells of CSV.
    delimiter: Option<Written<Separator>>,
    /// Whether CSV puts a `'` before text that a spreadsheet would run, as it does by default.
    guard_formulas: Option<bool>,
}

/// Writes each tuple as a line of a file.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Target {
    /// The file, or `-` for standard output.
    pub(super) path: FilePath,
    /// Add to the file, and do not replace it.
    #[serde(default)]
    append: bool,
}

impl Writing {
    pub(super) fn apply(self, sink: Sink) -> Sink {
        sink.with(self.format, |sink, output| sink.format(output.0))
            .with(self.delimiter, |sink, between| sink.delimiter(between.0.0))
            .with(self.guard_formulas, Sink::guard_formulas)
    }
}

pub(super) fn stdout(writing: Writing) -> Result<Sink> {
    Ok(writing.apply(Sink::stdout()))
}

pub(super) fn file(target: Target, writing: Writing, _: Site<'_>) -> Made<dyn Bolt> {
    let FilePath(path) = target.path;
    if path == Path::new("-") {
        return operator(stdout(writing)?);
    }
    let folder = Path::new(".").join(&path).with_file_name("");
    ensure!(!path.is_dir(), "its `path`, {}, is a folder", path.display());
    ensure!(folder.is_dir(), "the folder of its `path`, {}, does not exist", path.display());
    operator(writing.apply(Sink::file(path).append(target.append)))
}

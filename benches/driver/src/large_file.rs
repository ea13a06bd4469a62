//! The input of `word_count_file`: every pass of the word count's input, written out.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use workloads::word_count::{self, Input};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/inputs");

/// The file that holds `input`, written now unless an earlier run left it.
pub fn provide(input: &Input) -> Result<PathBuf> {
    let digest = word_count::digest(input.reference_counts());
    let path = Path::new(FOLDER).join(format!("words-{digest}.txt"));
    if !path.exists() {
        write(input, &path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

fn write(input: &Input, path: &Path) -> io::Result<()> {
    fs::create_dir_all(FOLDER)?;
    // An interrupted run must not leave a short file under the final name.
    let partial = path.with_extension("partial");
    let mut writer = BufWriter::new(File::create(&partial)?);
    for line in input.lines(0, 1) {
        writeln!(writer, "{line}")?;
    }
    // Otherwise the kernel would write the pages back during the first timed runs.
    writer.into_inner()?.sync_all()?;
    fs::rename(partial, path)
}

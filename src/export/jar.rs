//! Writes the jar.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use tempfile::NamedTempFile;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::job::{JOB, Job, PROGRAM, packed_path};

/// Only its owner can read it, since a topology file or a parameter may hold a secret.
pub(super) fn write(path: &Path, job: &Job, files: &[PathBuf]) -> Result<()> {
    let draft = NamedTempFile::new_in(path.with_file_name("."))?;
    let mut jar = ZipWriter::new(BufWriter::new(draft.as_file()));
    let options = SimpleFileOptions::default().compression_level(Some(1));
    jar.start_file("META-INF/MANIFEST.MF", options)?;
    jar.write_all(b"Manifest-Version: 1.0\r\n\r\n")?;
    jar.add_directory("resources", options)?;
    jar.start_file(format!("resources/{JOB}"), options)?;
    serde_json::to_writer_pretty(&mut jar, job)?;

    let mut add = |source: &Path, place: &Path| {
        let mut file = File::open(source)?;
        let is_large = file.metadata()?.len() > u64::from(u32::MAX / 2);
        let place = place.to_str().context("its name is not UTF-8")?;
        jar.start_file(format!("resources/{place}"), options.large_file(is_large))?;
        anyhow::Ok(io::copy(&mut file, &mut jar)?)
    };
    // This is the running program, with its own parts, even if its file has been replaced.
    add(Path::new("/proc/self/exe"), Path::new(PROGRAM)).context("cannot pack this program")?;
    for file in files {
        add(file, &packed_path(file)?)
            .with_context(|| format!("cannot pack {}", file.display()))?;
    }
    jar.finish()?.flush()?;
    draft.persist(path)?;
    Ok(())
}

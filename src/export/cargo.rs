//! Which files travel with a topology.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::job::packed_path;
use crate::manifest::Listed;

pub(super) struct Cargo {
    pub(super) topology_file: PathBuf,
    /// Files and folders.
    wanted: Vec<PathBuf>,
    pub(super) left_in_place: BTreeSet<PathBuf>,
}

/// What a path or a pattern names.
pub(super) fn matches(path: &Path) -> Vec<PathBuf> {
    if path.exists() {
        return vec![path.to_owned()];
    }
    crate::connectors::matches(path).into_iter().flatten().filter(|path| path.exists()).collect()
}

impl Cargo {
    pub(super) fn of(file: &Path, inventory: &[Listed]) -> Self {
        let (mut wanted, mut left_in_place) = (vec![file.to_owned()], BTreeSet::new());
        for listed in inventory {
            for named in listed.paths().into_iter().filter(|named| named.path != Path::new("-")) {
                if named.is_relative {
                    wanted.extend(matches(&named.path));
                } else {
                    left_in_place.insert(named.path);
                }
            }
            // The child's default folder is the topology file's, which may hold anything.
            if listed.part() == "shell" && listed.option("dir").is_none() {
                let words = listed.command().filter(|word| Path::new(word).is_relative());
                let paths = words.map(|word| file.with_file_name(word));
                wanted.extend(paths.filter(|path| path.is_file()));
            }
        }
        Self { topology_file: file.to_owned(), wanted, left_in_place }
    }

    /// Each file once. `outputs` are left out, since a folder may hold those of an earlier export.
    pub(super) fn files(&self, included: &[PathBuf], outputs: &[&Path]) -> Result<Vec<PathBuf>> {
        let outputs = Vec::from_iter(outputs.iter().filter_map(|path| identity(path)));
        ensure!(
            identity(&self.topology_file).is_none_or(|file| !outputs.contains(&file)),
            "the export would replace {}; choose another `--out`",
            self.topology_file.display()
        );
        let mut found = Vec::new();
        for path in self.wanted.iter().chain(included) {
            gather(path, &mut found).with_context(|| format!("cannot pack {}", path.display()))?;
        }
        found.retain(|path| identity(path).is_none_or(|file| !outputs.contains(&file)));
        let by_place = found.into_iter().map(|path| Ok((packed_path(&path)?, path)));
        Ok(by_place.collect::<Result<BTreeMap<_, _>>>()?.into_values().collect())
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Links are followed. A loop of them ends in the system's error.
fn gather(path: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return path.read_dir()?.try_for_each(|entry| gather(&entry?.path(), found));
    }
    ensure!(metadata.is_file(), "{} is not a regular file", path.display());
    found.push(path.to_owned());
    Ok(())
}

//! What a task needs to load the topology as it was loaded for the export.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use crate::Topology;
use crate::manifest::{Loader, Parts};

/// These are in the jar's `resources`, where Storm starts each task.
pub(super) const PROGRAM: &str = "eyewall";
pub(super) const JOB: &str = "job.json";
const FILES: &str = "files";

/// Its paths are [packed](packed_path) ones.
#[derive(Deserialize, Serialize)]
pub(super) struct Job {
    working_directory: PathBuf,
    topology_file: PathBuf,
    parameters: Vec<(String, String)>,
    /// Storm unpacks a jar without its modes.
    executables: Vec<PathBuf>,
}

/// Where a file is in `resources`. Its whole path is kept, so that relative ones still find it.
pub(super) fn packed_path(file: &Path) -> Result<PathBuf> {
    let mut plain = PathBuf::new();
    for step in path::absolute(file)?.components() {
        match step {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => drop(plain.pop()),
            _ => {}
        }
    }
    Ok(Path::new(FILES).join(plain))
}

impl Job {
    pub(super) fn new(
        topology_file: &Path,
        parameters: &[(String, String)],
        files: &[PathBuf],
    ) -> Result<Self> {
        let executables = files.iter().filter(|file| is_executable(file));
        Ok(Self {
            working_directory: packed_path(Path::new("."))?,
            topology_file: packed_path(topology_file)?,
            parameters: parameters.to_vec(),
            executables: executables.map(|file| packed_path(file)).collect::<Result<_>>()?,
        })
    }

    /// Loads the topology from an unpacked jar, and moves into its working directory.
    pub(super) fn load(parts: &Parts) -> Result<Topology> {
        let text = fs::read(JOB).with_context(|| format!("cannot read {JOB}"))?;
        let job: Self = serde_json::from_slice(&text)?;
        for file in job.executables.iter().filter(|file| !is_executable(file)) {
            fs::set_permissions(file, Permissions::from_mode(0o755))?;
        }
        let file = path::absolute(&job.topology_file)?;
        fs::create_dir_all(&job.working_directory)?;
        std::env::set_current_dir(&job.working_directory)?;
        let parameters = job.parameters.into_iter();
        let loader = parameters.fold(Loader::new(parts), |to, (name, value)| to.set(name, value));
        Ok(loader.load(file)?)
    }
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

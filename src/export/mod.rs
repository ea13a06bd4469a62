//! Runs a topology file on Apache Storm.
//!
//! [`Bundle`] is a jar and a Flux file. Under Storm each task is a child process, which loads the
//! same topology file and [hosts](host) one component of it.

mod cargo;
mod flux;
mod jar;
mod job;
mod obstacles;
mod streams;
mod task;
mod values;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

pub(crate) use task::host;

use self::cargo::Cargo;
use self::job::Job;
use crate::manifest::Checked;
use crate::topology::Plan;
use crate::{Fault, Invalid};

pub(crate) const JAR: &str = "topology.jar";
pub(crate) const FLUX: &str = "flux.yaml";

/// A topology that Storm can run.
pub(crate) struct Bundle {
    flux: String,
    cargo: Cargo,
}

impl Bundle {
    /// `checked` is what `file` holds.
    ///
    /// # Errors
    /// Everything that cannot carry over.
    pub(crate) fn new(checked: Checked, file: &Path) -> Result<Self, Invalid> {
        let Checked { topology, inventory, unknown } = checked;
        let name = topology.name().to_owned();
        let refuse = |faults| Invalid { topology: name.clone(), faults };
        let Some(inventory) = inventory else {
            let message = "it is written for Storm, which runs it as it is".to_owned();
            return Err(refuse(vec![Fault { component: None, message }]));
        };
        let plan = unknown.is_empty().then(|| Plan::new(topology)).transpose()?;
        match (obstacles::find(plan.as_ref(), &inventory, &unknown), plan) {
            (faults, Some(plan)) if faults.is_empty() => {
                Ok(Self { flux: flux::describe(&plan), cargo: Cargo::of(file, &inventory) })
            }
            (faults, _) => Err(refuse(faults)),
        }
    }

    /// The absolute paths that the topology names. They are not packed.
    pub(crate) fn left_in_place(&self) -> &BTreeSet<PathBuf> {
        &self.cargo.left_in_place
    }

    /// Writes [`JAR`] and [`FLUX`] into `folder`, and lists the files that were packed.
    pub(crate) fn write(
        &self,
        folder: &Path,
        parameters: &[(String, String)],
        included: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let (jar, flux) = (folder.join(JAR), folder.join(FLUX));
        let files = self.cargo.files(included, &[&jar, &flux])?;
        let job = Job::new(&self.cargo.topology_file, parameters, &files)?;
        let write = || {
            fs::create_dir_all(folder)?;
            jar::write(&jar, &job, &files)?;
            anyhow::Ok(fs::write(&flux, &self.flux)?)
        };
        write().with_context(|| format!("cannot export to {}", folder.display()))?;
        Ok(files)
    }
}

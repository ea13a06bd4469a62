//! Topology files: a topology of built-in parts, and of your own, written in YAML.
//!
//! ```
//! use eyewall::manifest::{Loader, Parts};
//!
//! let parts = Parts::new();
//! let topology = Loader::new(&parts).set("lag", "2m").load("examples/access_log.yaml")?;
//! topology.check()?;
//! # Ok::<(), eyewall::Error>(())
//! ```
//!
//! `docs/topology-files.md` describes the format.

// A file is read in three steps: `yaml` makes a tree in which each value has its place,
// `parameters` fills it in, and `build` makes the topology. Each adds to one list of faults.

mod build;
mod component;
mod edges;
mod faults;
mod flux;
mod inventory;
mod limits;
mod locate;
mod optionally;
mod parameters;
mod parts;
mod profile;
mod read;
#[cfg(feature = "cli")]
mod rehearsal;
mod schema;
mod settings;
mod streamparse;
mod tree;
mod units;
mod values;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use faults::{Faults, FileFault};
pub use flux::Storm;
pub use parts::Parts;
pub use profile::Profile;
pub use units::{duration, parse_duration};
pub use values::FilePath;

pub(crate) use inventory::Listed;
#[cfg(feature = "cli")]
pub(crate) use rehearsal::{Casting, Effect, Rehearsal, Staging};
#[cfg(feature = "cli")]
pub(crate) use units::parse_amount;

use crate::Topology;

/// Reads topology files.
pub struct Loader<'p> {
    parts: &'p Parts,
    given: BTreeMap<String, String>,
    storm: Storm,
    profiles: Vec<PathBuf>,
}

/// A topology file without faults.
#[non_exhaustive]
pub struct Checked {
    /// The components whose fields only a pipe could tell. What reads them is checked by a run.
    pub unknown: Vec<String>,
    /// It cannot run, if any component is unknown.
    pub(crate) topology: Topology,
    /// `None` for a Flux file or a streamparse project.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) inventory: Option<Vec<Listed>>,
}

impl<'p> Loader<'p> {
    /// A loader of files that use these parts.
    pub fn new(parts: &'p Parts) -> Self {
        Self { parts, given: BTreeMap::new(), storm: Storm::default(), profiles: Vec::new() }
    }

    /// Gives a parameter its value, as `--set` does.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.given.insert(name.into(), value.into());
        self
    }

    /// Sets the options that only a Flux file or a streamparse project has.
    pub fn storm(self, storm: Storm) -> Self {
        Self { storm, ..self }
    }

    /// Lays a [`Profile`] over the file, and over any earlier profile, as `--profile` does.
    pub fn profile(mut self, name_or_file: impl Into<PathBuf>) -> Self {
        self.profiles.push(name_or_file.into());
        self
    }

    /// Makes the topology, ready to run. It reads the head of each input, which for a pipe may
    /// mean waiting.
    ///
    /// # Errors
    /// Every fault of the file, and of the topology that it describes.
    pub fn load(&self, file: impl AsRef<Path>) -> Result<Topology, Faults> {
        self.read(file.as_ref(), true).map(|checked| checked.topology)
    }

    /// Finds the same faults as [`load`](Self::load), but takes nothing from a pipe.
    ///
    /// # Errors
    /// Every fault.
    pub fn check(&self, file: impl AsRef<Path>) -> Result<Checked, Faults> {
        self.read(file.as_ref(), false)
    }

    fn read(&self, file: &Path, may_take_input: bool) -> Result<Checked, Faults> {
        // They come first, so that a fault in one is found before any input is taken.
        let profiles = self.profiles()?;
        let mut checked = self.read_topology(file, may_take_input)?;
        Profile::apply_all(&profiles, &mut checked.topology)?;
        Ok(checked)
    }

    fn profiles(&self) -> Result<Vec<Profile>, Faults> {
        self.profiles.iter().map(Profile::load).collect()
    }

    fn read_topology(&self, file: &Path, may_take_input: bool) -> Result<Checked, Faults> {
        if file.is_dir() {
            return streamparse::load(self, file);
        }
        let (text, mut faults) = (yaml::text(file)?, Faults::default());
        let root = yaml::parse(&text, file, &mut faults);
        if flux::is_flux(root.as_ref().ok(), &text) {
            return flux::load(self, file, &text);
        }
        let mut root = root?;
        self.storm.refuse(None, file, &mut faults);
        parameters::apply(&mut root, &self.given, &mut faults);
        let site = parts::Site { folder: root.place.folder(), may_take_input };
        match build::build(&root, self.parts, site, &mut faults) {
            Some((mut topology, unknown)) if faults.is_empty() => {
                topology.made_from([file]);
                Ok(Checked { unknown, topology, inventory: Some(inventory::of(&root, self.parts)) })
            }
            _ => Err(faults),
        }
    }
}

//! Storm's Flux files. `docs/flux.md` says what carries over.

// `filter` fills the text in, `document` merges the includes, `object` reads the Java objects that
// the file describes, and `build` makes the topology of them.

mod build;
mod classes;
mod config;
mod document;
mod event_time;
mod filter;
mod join;
mod member;
mod node;
mod object;
mod quoting;
mod shell;
mod streams;

use std::path::{Path, PathBuf};

pub(super) use self::build::build;
pub(super) use self::document::Document;
use self::filter::Filter;
use super::tree::{Node, Place};
use super::{Checked, Faults, Loader};

/// The options that only a Flux file or a streamparse project has.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[non_exhaustive]
pub struct Storm {
    /// Fill each placeholder from this properties file
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = FLUX))]
    pub filter: Option<PathBuf>,
    /// Fill each `${ENV-NAME}` from the environment
    #[cfg_attr(feature = "cli", arg(long, help_heading = FLUX))]
    pub env_filter: bool,
    /// Run the children here, and not in `resources` beside the file
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR", help_heading = FLUX))]
    pub resources: Option<PathBuf>,
    /// The topology, if the project has several
    #[cfg_attr(feature = "cli", arg(long, short, help_heading = STREAMPARSE))]
    pub name: Option<String>,
    /// The environment in config.json, if it has several
    #[cfg_attr(feature = "cli", arg(long, short, value_name = "NAME", help_heading = STREAMPARSE))]
    pub environment: Option<String>,
}

const FLUX: &str = "Flux files";
pub(super) const STREAMPARSE: &str = "Streamparse projects";

impl Storm {
    /// Reports each option that is given, but is not for this `kind` of input.
    pub(super) fn refuse(&self, kind: Option<&str>, file: &Path, faults: &mut Faults) {
        let options = [
            ("filter", self.filter.is_some(), FLUX),
            ("env-filter", self.env_filter, FLUX),
            ("resources", self.resources.is_some(), FLUX),
            ("name", self.name.is_some(), STREAMPARSE),
            ("environment", self.environment.is_some(), STREAMPARSE),
        ];
        for (option, is_given, owner) in options {
            if is_given && kind != Some(owner) {
                faults.add(&Place::whole(file), format!("only {owner} take `--{option}`"));
            }
        }
    }
}

/// Until it is filled in, a Flux file need not be YAML, and then it has no `root`.
pub(super) fn is_flux(root: Option<&Node>, text: &str) -> bool {
    let Some(root) = root else { return text.contains("className:") };
    let mut components = ["spouts", "bolts"].into_iter().filter_map(|key| root.get(key));
    ["includes", "components", "topologySource"].iter().any(|key| root.get(key).is_some())
        || components.any(|list| list.items().iter().any(|item| item.get("className").is_some()))
}

pub(super) fn load(loader: &Loader<'_>, file: &Path, text: &str) -> Result<Checked, Faults> {
    let (whole, mut faults) = (Place::whole(file), Faults::default());
    loader.storm.refuse(Some(FLUX), file, &mut faults);
    let mut filter = Filter::new(&loader.storm, &loader.given)?;
    let Some(document) = Document::read(file, text, &mut filter, &mut faults) else {
        return Err(faults);
    };
    let files = filter.finish(&whole, &mut faults);

    let folder = Path::new(".").join(whole.folder());
    let beside = Some(folder.join("resources")).filter(|resources| resources.is_dir());
    let resources = loader.storm.resources.clone().or(beside).unwrap_or(folder);
    if !resources.is_dir() {
        faults.add(&whole, format!("`--resources {}` is not a folder", resources.display()));
    }
    let mut checked = build(&document, &resources, loader.parts, faults)?;
    checked.topology.made_from(files);
    Ok(checked)
}

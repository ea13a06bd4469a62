//! `eyewall export`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueHint};

use super::{Described, Exit, Stop, assignment, harmless, log, print};
use crate::export::{self, Bundle, FLUX, JAR};
use crate::manifest::{Parts, Storm};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write a jar and a Flux file, with which Apache Storm runs the topology
    Storm(Options),
    /// Be one task of an exported topology. Storm starts this.
    #[command(hide = true)]
    Task,
}

#[derive(Args)]
pub(super) struct Options {
    /// The topology file
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Give one of the file's parameters a value, which goes into the jar
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Also pack this file or folder, such as a module that a script imports
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    /// The folder to write to
    #[arg(long, short, value_name = "DIR", default_value = "storm")]
    out: PathBuf,
}

impl Command {
    pub(super) fn run(self, parts: &Parts) -> Result<Exit, Stop> {
        match self {
            Self::Storm(options) => to_storm(options, parts),
            Self::Task => {
                log::start(false, false);
                export::host(parts)?;
                Ok(Exit::Handled)
            }
        }
    }
}

fn to_storm(Options { file, set, include, out }: Options, parts: &Parts) -> Result<Exit, Stop> {
    let described = Described { file, set, profile: Vec::new(), storm: Storm::default() };
    let checked = described.loader(parts).check(&described.file)?;
    let bundle = Bundle::new(checked, &described.file)
        .map_err(|obstacles| Stop::error(Exit::BadCall, format_args!("for Storm, {obstacles}")))?;
    let files = bundle.write(&out, &described.set, &include)?;

    let mut text = format!("Wrote {} and {}.\n", out.join(JAR).display(), out.join(FLUX).display());
    let packed = (files.iter().map(|file| file.display().to_string()))
        .chain(described.set.iter().map(|(name, _)| format!("the value of --set {name}")));
    let left = bundle.left_in_place().iter().map(|path| path.display().to_string());
    let lists = [
        (
            "The jar holds this program and the following, with any secrets in them",
            packed.collect(),
        ),
        (
            "These are not packed, and every worker needs them or their folders",
            Vec::from_iter(left),
        ),
    ];
    for (heading, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
        let _ = writeln!(text, "{heading}:\n  {}", items.join("\n  "));
    }
    print(&harmless(&text))
}

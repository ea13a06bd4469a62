use std::path::Path;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sources::Pace;
use super::{Made, NoMore, Site, operator};
use crate::manifest::optionally::Optionally;
use crate::manifest::units::{Bytes, Time, Written};
use crate::manifest::values::{FilePath, Many, Ordered, Short};
use crate::multilang::{Program, ShellBolt, ShellSpout};
use crate::{Bolt, Spout};

/// Runs a program that speaks Storm's multilang protocol. Declare its `outputs`.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Options {
    /// The program and its arguments. No shell reads them.
    #[schemars(with = "Many<Short<String>>")]
    command: Many<String>,
    /// The working directory. The default is the topology file's folder.
    dir: Option<FilePath>,
    /// Variables to add to the environment.
    #[serde(default)]
    #[schemars(with = "Ordered<Short<String>>")]
    env: Ordered<String>,
    /// How long the child may owe an answer before it counts as hung. The default is 30 s.
    timeout: Option<Time>,
    /// The size of the largest message. The default is 16 MiB.
    max_message_bytes: Option<Written<Bytes>>,
}

impl Options {
    fn program(self, site: Site<'_>) -> Result<Program> {
        let dir = self.dir.map_or_else(|| Path::new(".").join(site.folder), |dir| dir.0);
        ensure!(dir.is_dir(), "its `dir`, {}, is not a folder", dir.display());
        match &self.command.0[..] {
            [] => bail!("its `command` is empty"),
            [line] if line.contains(' ') && !dir.join(line).exists() => {
                let words = Vec::from_iter(line.split_whitespace()).join(", ");
                bail!("no shell reads `{line}`; write it as a list, as in [{words}]")
            }
            _ => {}
        }
        Ok((self.env.0.into_iter())
            .fold(Program::new(self.command.0), |program, (name, value)| program.env(name, value))
            .dir(dir)
            .with(self.timeout, |program, timeout| program.timeout(timeout.0))
            .with(self.max_message_bytes, |program, most| program.max_message_bytes(most.0.0)))
    }
}

pub(super) fn spout(options: Options, pace: Pace, site: Site<'_>) -> Made<dyn Spout> {
    let program = options.program(site)?;
    pace.spout(move || ShellSpout::new(program.clone()))
}

pub(super) fn bolt(options: Options, _: NoMore, site: Site<'_>) -> Made<dyn Bolt> {
    operator(ShellBolt::new(options.program(site)?))
}

//! `eyewall submit`.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf, absolute};

use clap::ValueHint;

use super::servers::Servers;
use super::tables::{cores, listed};
use super::{Described, Exit, Stop, harmless, print, print_json, say};
use crate::control::{Request, State, Submission, Submitted};
use crate::manifest::Parts;
use crate::monitor::Status;

#[derive(clap::Args)]
#[command(mut_arg("file", |file| {
    file.index(1).help("A topology file, a Flux file, a streamparse project, or a program built on Eyewall")
}))]
pub(super) struct Options {
    #[command(flatten)]
    described: Described,
    /// Its name here. By default it is the topology's, or the program's
    #[arg(long = "as", value_name = "NAME")]
    alias: Option<String>,
    /// Give it this many cores, in place of an even share
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    cores: usize,
    /// Keep its checkpoints in this folder, in place of the supervisor's
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, group = "keeping")]
    state: Option<PathBuf>,
    /// Keep no checkpoints, so that each restart begins afresh
    #[arg(long, group = "keeping")]
    no_state: bool,
    /// Remove the checkpoints that a kill has left under this name
    #[arg(long, group = "keeping")]
    fresh: bool,
    /// Write every record that is set aside to this file, as JSON lines or CSV by its name
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    set_aside: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// A program's arguments
    #[arg(last = true, index = 2, value_name = "ARGUMENTS")]
    arguments: Vec<String>,
}

/// What the worker is to run, and why it keeps no checkpoints if that was not asked for.
struct Plan {
    name: String,
    program: PathBuf,
    arguments: Vec<String>,
    state: State,
    obstacle: Option<String>,
}

/// A topology file may have its executable bit set, as on a share from Windows.
fn is_program(path: &Path) -> bool {
    let mut head = [0; 4];
    let read = std::fs::File::open(path)
        .and_then(|mut file| file.read_exact(&mut head).and(file.metadata()));
    let is_script =
        head.starts_with(b"#!") && read.is_ok_and(|about| about.permissions().mode() & 0o111 != 0);
    is_script || head == *b"\x7fELF"
}

fn bad_call(message: &str) -> Stop {
    Stop::error(Exit::BadCall, message)
}

impl Options {
    fn of_program(&self) -> Result<Plan, Stop> {
        let file = &self.described.file;
        let has_file_options = self.described.arguments().len() > 2 || self.set_aside.is_some();
        if has_file_options || self.no_state || self.fresh {
            return Err(bad_call(
                "that option is for topology files; a program's own go after `--`",
            ));
        }
        Ok(Plan {
            name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            program: absolute(file).map_err(anyhow::Error::from)?,
            arguments: self.arguments.clone(),
            state: State::Own,
            obstacle: None,
        })
    }

    fn of_file(&self, parts: &Parts) -> Result<Plan, Stop> {
        if !self.arguments.is_empty() {
            return Err(bad_call(
                "only a program takes arguments; a file takes `--set NAME=VALUE`",
            ));
        }
        let checked = self.described.loader(parts).check(&self.described.file)?;
        if let Some(spout) =
            checked.inventory.iter().flatten().find(|one| one.reads_standard_input())
        {
            return Err(bad_call(&format!(
                "`{}` reads standard input, and a worker has none; give it a file or a named pipe",
                spout.id
            )));
        }
        let mut topology = checked.topology;
        let obstacle = match checked.unknown.first() {
            Some(id) => Some(format!("`{id}` reads a pipe")),
            None => topology.state("").check().err().map(|invalid| invalid.faults[0].to_string()),
        };
        let state = match (&obstacle, &self.state) {
            (Some(obstacle), Some(_)) => return Err(bad_call(obstacle)),
            (None, _) if !self.no_state => State::Kept { is_fresh: self.fresh },
            _ => State::Own,
        };
        let set_aside = self.set_aside.iter().map(|file| format!("--set-aside={}", file.display()));
        Ok(Plan {
            name: topology.name().to_owned(),
            // This program, since it may have parts of its own.
            program: std::env::current_exe().map_err(anyhow::Error::from)?,
            arguments: ["run".to_owned()]
                .into_iter()
                .chain(set_aside)
                .chain(self.described.arguments())
                .collect(),
            state,
            obstacle: obstacle.filter(|_| !self.no_state),
        })
    }
}

pub(super) fn submit(options: &Options, parts: &Parts) -> Result<Exit, Stop> {
    let file = &options.described.file;
    let is_pipe = |file: &PathBuf| file.exists() && !file.is_file() && !file.is_dir();
    if is_pipe(file) || options.described.profile.iter().any(is_pipe) {
        return Err(bad_call(
            "a worker reads its topology and profiles again at each start, so none can be a pipe",
        ));
    }
    let plan = if is_program(file) { options.of_program() } else { options.of_file(parts) }?;
    let folder = options.state.as_ref().map(absolute).transpose().map_err(anyhow::Error::from)?;
    let variables = std::env::vars_os();
    let submission = Submission {
        name: options.alias.clone().unwrap_or(plan.name),
        program: plan.program,
        arguments: plan.arguments,
        directory: std::env::current_dir().map_err(anyhow::Error::from)?,
        environment: variables
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect(),
        state: folder.map_or(plan.state, State::At),
        cores: options.cores,
    };
    let Submitted { summary, epoch } =
        Servers::new()?.supervisor()?.ask(Request::Submit(submission))?;

    let name = &summary.name;
    match summary.status {
        Status::Finished => {}
        Status::Starting => say(&format!(
            "warning: `{name}` has not started a topology yet; see `eyewall logs {name}`"
        )),
        _ if summary.has_state || options.no_state => {}
        _ => say(&format!(
            "warning: `{name}` keeps no checkpoints, so a new worker would begin afresh; {}",
            plan.obstacle.as_deref().unwrap_or("`--state DIR` gives it a folder")
        )),
    }
    if options.json {
        let mut answer = listed(&summary);
        answer["resumedEpoch"] = epoch.filter(|&epoch| epoch > 0).into();
        return print_json(&answer);
    }
    let place = summary.pid.filter(|_| !summary.cores.is_empty());
    let place = place.map(|pid| format!(", as process {pid} on core(s) {}", cores(&summary.cores)));
    let origin = match epoch.filter(|_| summary.has_state) {
        Some(0) => "; it starts afresh".to_owned(),
        Some(epoch) => format!("; it resumes from epoch {epoch}"),
        None => String::new(),
    };
    print(&harmless(&format!(
        "`{name}` is {}{}{origin}\n",
        summary.status,
        place.unwrap_or_default()
    )))
}

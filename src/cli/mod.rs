//! The `eyewall` command, for a program with parts of its own.
//!
//! ```no_run
//! use eyewall::manifest::Parts;
//! use eyewall::operators::Filter;
//!
//! fn main() -> std::process::ExitCode {
//!     eyewall::cli::main(&Parts::new().bolt("failures", |(): &()| Filter::new("status >= 500")))
//! }
//! ```
//!
//! Unlike the rest of the library, this prints, handles signals and installs a `tracing` subscriber.

mod bench;
mod doctor;
mod export;
mod graph;
mod log;
mod manage;
mod new;
mod run;
mod serve;
mod servers;
mod show;
mod submit;
mod summary;
mod tables;
mod top;
mod tune;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Subcommand, ValueHint};
/// The allocator of the `eyewall` binary, for your own to set as its `#[global_allocator]`.
pub use mimalloc::MiMalloc as Allocator;

use crate::control::{Home, Reason, Refusal};
use crate::manifest::{Faults, Loader, Parts, Storm};

const EXIT_CODES: &str = "Exit codes: 0 all was handled, 1 failure, 2 a bad call or topology, \
                          3 finished with records set aside.";

/// Runs and operates stream topologies.
#[derive(clap::Parser)]
#[command(version, after_help = EXIT_CODES)]
struct Call {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a topology until its input ends, or until it is stopped
    #[command(after_help = EXIT_CODES)]
    Run(run::Options),
    /// Report every fault of a topology, without running it
    Check(Described),
    /// Draw a topology
    Graph {
        #[command(flatten)]
        described: Described,
        /// The language to draw it in
        #[arg(long, value_enum, default_value_t)]
        format: graph::Language,
    },
    /// Make a folder with a topology that works, to start from
    New(new::Options),
    /// Run the supervisor, which keeps submitted topologies running and serves the UI
    Serve(serve::Options),
    /// Give the supervisor a topology to run
    Submit(submit::Options),
    #[command(hide = true)]
    Jar {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        _arguments: Vec<String>,
    },
    #[command(flatten)]
    Show(show::Command),
    /// Watch the topologies in the terminal
    Top(top::Options),
    #[command(flatten)]
    Manage(manage::Command),
    /// Pack a topology for another engine
    #[command(subcommand)]
    Export(export::Command),
    /// Run an experiment on the engine
    #[command(subcommand)]
    Bench(bench::Command),
    /// Examine this machine, and say what to change for low latency
    Doctor(doctor::Options),
    /// Search for better settings on a sample, and write them as a profile
    Tune(tune::Options),
    /// Print the token that the UI asks for
    Token,
    /// Print the JSON Schema of topology files, for an editor
    Schema,
    /// Print a shell's completions for this command
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
struct Described {
    /// The topology file, a Flux file, or the folder of a streamparse project
    #[arg(value_hint = ValueHint::AnyPath)]
    file: PathBuf,
    /// Give one of the file's parameters a value
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Override its settings for speed: low-latency, throughput, shared-machine, low-power or a file
    #[arg(long, value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    profile: Vec<PathBuf>,
    #[command(flatten)]
    storm: Storm,
}

#[derive(Clone, Copy)]
enum Exit {
    Handled = 0,
    Failed = 1,
    BadCall = 2,
    SetAside = 3,
}

/// Why a command ends early, and how.
struct Stop(Exit, String);

impl Stop {
    fn error(exit: Exit, cause: impl std::fmt::Display) -> Self {
        Self(exit, format!("error: {cause:#}"))
    }
}

impl From<Faults> for Stop {
    fn from(faults: Faults) -> Self {
        Self(Exit::BadCall, faults.to_string())
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::error(Exit::Failed, error)
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        let is_bad = matches!(refusal.reason, Reason::Unknown | Reason::Invalid);
        Self::error(if is_bad { Exit::BadCall } else { Exit::Failed }, refusal)
    }
}

/// Does what the process's arguments say, with topology files that may use `parts`.
pub fn main(parts: &Parts) -> ExitCode {
    let matches = command().get_matches();
    let call = Call::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = call.command.run(parts).unwrap_or_else(|Stop(exit, message)| {
        say(&message);
        exit
    });
    ExitCode::from(exit as u8)
}

/// The arguments, under the name that the program was called by.
fn command() -> clap::Command {
    let called = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&called).file_name().unwrap_or("eyewall".as_ref());
    Call::command().bin_name(name.to_string_lossy())
}

impl Command {
    fn run(self, parts: &Parts) -> Result<Exit, Stop> {
        match self {
            Self::Run(options) => run::run(&options, parts),
            Self::Check(described) => {
                let checked = described.loader(parts).check(&described.file)?;
                for id in checked.unknown {
                    say(&format!("`{id}` reads a pipe, so only a run can check its fields"));
                }
                print(&format!("{}: no faults\n", described.file.display()))
            }
            Self::Graph { described, format } => {
                let checked = described.loader(parts).check(&described.file)?;
                print(&graph::draw(&checked.topology, format))
            }
            Self::New(options) => print(&new::create(&options)?),
            Self::Serve(options) => serve::serve(&options),
            Self::Submit(options) => submit::submit(&options, parts),
            Self::Jar { .. } => Err(Stop::error(
                Exit::BadCall,
                "Eyewall runs no jars; `eyewall submit` takes a topology file, a Flux file, a \
                 streamparse project or a program built on Eyewall",
            )),
            Self::Show(command) => command.run(),
            Self::Top(options) => top::top(&options),
            Self::Manage(command) => command.run(),
            Self::Export(command) => command.run(parts),
            Self::Bench(command) => command.run(),
            Self::Doctor(options) => doctor::run(&options),
            Self::Tune(options) => tune::run(&options, parts),
            Self::Token => print(&(Home::open(None)?.token()? + "\n")),
            Self::Schema => print(&parts.schema()),
            Self::Completions { shell } => {
                let (mut command, mut script) = (command(), Vec::new());
                let name = command.get_bin_name().unwrap_or_default().to_owned();
                clap_complete::generate(shell, &mut command, name, &mut script);
                print(&String::from_utf8_lossy(&script))
            }
        }
    }
}

impl Described {
    fn loader<'p>(&self, parts: &'p Parts) -> Loader<'p> {
        let loader = Loader::new(parts).storm(self.storm.clone());
        let loader = self.profile.iter().fold(loader, Loader::profile);
        self.set.iter().fold(loader, |loader, (name, value)| loader.set(name, value))
    }

    /// The arguments that say the same, to a process in the same folder.
    fn arguments(&self) -> Vec<String> {
        let Storm { filter, env_filter, resources, name, environment } = &self.storm;
        let shown = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let options = [
            ("filter", shown(filter)),
            ("resources", shown(resources)),
            ("name", name.clone()),
            ("environment", environment.clone()),
        ];
        (options.into_iter().filter_map(|(option, value)| Some(format!("--{option}={}", value?))))
            .chain(env_filter.then(|| "--env-filter".to_owned()))
            .chain(self.set.iter().map(|(name, value)| format!("--set={name}={value}")))
            .chain(self.profile.iter().map(|profile| format!("--profile={}", profile.display())))
            .chain(["--".to_owned(), self.file.display().to_string()])
            .collect()
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// Writes a result. A reader that has gone away wants no more, which is no failure.
fn print(text: &str) -> Result<Exit, Stop> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Stop::error(Exit::Failed, error))
        }
        _ => Ok(Exit::Handled),
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<Exit, Stop> {
    print(&(serde_json::to_string(value).map_err(anyhow::Error::from)? + "\n"))
}

/// Names and messages quote the input, which must not steer the terminal.
fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() && !"\n\t".contains(letter) {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// Writes to standard error.
fn say(message: &str) {
    let line = harmless(message) + "\n";
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(line.as_bytes());
}

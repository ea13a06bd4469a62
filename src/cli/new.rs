//! `eyewall new`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::ValueHint;

use super::{Exit, Stop};

#[derive(clap::Args)]
pub(super) struct Options {
    /// The folder to put it in, which is made if need be
    #[arg(value_hint = ValueHint::DirPath)]
    folder: PathBuf,
    /// What its bolts are written in
    #[arg(long, value_enum, default_value_t)]
    language: Language,
    /// For Rust: the folder of Eyewall's source [default: the one that this was built from]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    library: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Language {
    /// Built-in parts only
    #[default]
    Yaml,
    /// A program with a bolt of its own, and this whole command
    Rust,
    /// A bolt on pystorm
    Python,
}

/// Writes the starter, and returns what to do next.
pub(super) fn create(options: &Options) -> Result<String, Stop> {
    let folder = &options.folder;
    let (mut files, next): (Vec<(&str, String)>, _) = match options.language {
        Language::Yaml => (
            vec![("topology.yaml", include_str!("starters/built_in.yaml").into())],
            "eyewall run topology.yaml",
        ),
        Language::Rust => (
            vec![
                ("topology.yaml", include_str!("starters/rust.yaml").into()),
                ("Cargo.toml", cargo_toml(folder, &library(options)?)),
                ("src/main.rs", include_str!("starters/main.rs").into()),
            ],
            "cargo run --release -- run topology.yaml",
        ),
        Language::Python => (
            vec![
                ("topology.yaml", include_str!("starters/python.yaml").into()),
                ("flag.py", include_str!("starters/flag.py").into()),
                (
                    "requirements.txt",
                    include_str!("../../examples/multilang/requirements.txt").into(),
                ),
            ],
            "pip install -r requirements.txt\n  eyewall run topology.yaml",
        ),
    };
    files.push(("orders.csv", include_str!("starters/orders.csv").into()));

    let mut paths = files.iter().map(|(name, _)| folder.join(name));
    if let Some(taken) = paths.find(|path| path.symlink_metadata().is_ok()) {
        let message = format!("{} exists already, so nothing was written", taken.display());
        return Err(Stop::error(Exit::BadCall, message));
    }
    for (name, text) in &files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| File::create_new(&path)?.write_all(text.as_bytes()))
            .map_err(|e| {
                Stop::error(Exit::Failed, format!("cannot write {}: {e}", path.display()))
            })?;
    }
    Ok(format!("Made {}. In that folder, run:\n  {next}\n", folder.display()))
}

fn library(options: &Options) -> Result<PathBuf, Stop> {
    let source = options.library.as_deref().unwrap_or(env!("CARGO_MANIFEST_DIR").as_ref());
    source.canonicalize().ok().filter(|found| found.join("Cargo.toml").is_file()).ok_or_else(|| {
        let shown = source.display();
        Stop::error(
            Exit::BadCall,
            format!("{shown} has no Cargo.toml; give a clone with --library"),
        )
    })
}

/// The package is named after its folder.
fn cargo_toml(folder: &Path, library: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let name = name.trim_start_matches(|letter: char| !letter.is_ascii_alphabetic());
    let is_reserved = ["", "build", "deps", "examples", "eyewall", "incremental"].contains(&name);
    include_str!("starters/package.toml")
        .replace("NAME", if is_reserved { "topology" } else { name })
        // A string of JSON is one of TOML.
        .replace("\"CLONE\"", &serde_json::Value::from(library.to_string_lossy()).to_string())
}

//! Builds a Rust side.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;

/// Builds `target` for release and returns its executable. `selector` is `--bin` or `--example`.
pub fn build(package: &Path, selector: &str, target: &str) -> Result<PathBuf> {
    let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--release", selector, target])
        .arg("--message-format=json-render-diagnostics")
        .arg("--manifest-path")
        .arg(package.join("Cargo.toml"))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cannot build {target}");

    // Cargo's configuration can move the target folder, so take the path that it reports.
    Message::parse_stream(output.stdout.as_slice())
        .find_map(|message| match message {
            Ok(Message::CompilerArtifact(artifact)) if artifact.target.name == target => {
                artifact.executable
            }
            _ => None,
        })
        .map(PathBuf::from)
        .with_context(|| format!("cargo built no executable named {target}"))
}

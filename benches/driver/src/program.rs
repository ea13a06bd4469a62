//! The programs that take part, and how each is built and called.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;

pub const SUBJECT: Program = Program::binary("eyewall", "benches/subject", "subject");
pub const BARE: Program = Program { name: "bare client", ..SUBJECT };
pub const TIMELY: Program = Program::binary("timely", "benches/peers/timely", "timely-peer");
pub const RENOIR: Program = Program::binary("renoir", "benches/peers/renoir", "renoir-peer");
pub const RING: Program = Program::binary("ring", "benches/peers/ring", "ring-peer");
pub const EXAMPLE_TRACKED: Program = Program::example("word_count", &[]);
pub const EXAMPLE_UNTRACKED: Program = Program::example("word_count", &["--untracked"]);

/// A Cargo target in this repository.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Program {
    /// What the results call it.
    pub name: &'static str,
    pub kind: Kind,
    /// The package's folder, from the root of the repository.
    package: &'static str,
    target: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A binary that takes [`workloads::Args`].
    Binary,
    /// One of Eyewall's examples, which takes these flags and then a file.
    Example { flags: &'static [&'static str] },
}

impl Program {
    const fn binary(name: &'static str, package: &'static str, target: &'static str) -> Self {
        Self { name, kind: Kind::Binary, package, target }
    }

    const fn example(target: &'static str, flags: &'static [&'static str]) -> Self {
        Self { name: SUBJECT.name, kind: Kind::Example { flags }, package: ".", target }
    }

    /// Builds the program for release and returns its executable.
    pub fn build(self) -> Result<PathBuf> {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let selector = match self.kind {
            Kind::Binary => "--bin",
            Kind::Example { .. } => "--example",
        };
        let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .args(["build", "--release", selector, self.target])
            .arg("--message-format=json-render-diagnostics")
            .arg("--manifest-path")
            .arg(repository.join(self.package).join("Cargo.toml"))
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo")?;
        ensure!(output.status.success(), "cannot build {}", self.target);

        // Cargo's configuration can move the target folder, so take the path that it reports.
        Message::parse_stream(output.stdout.as_slice())
            .find_map(|message| match message {
                Ok(Message::CompilerArtifact(artifact)) if artifact.target.name == self.target => {
                    artifact.executable
                }
                _ => None,
            })
            .map(PathBuf::from)
            .with_context(|| format!("cargo built no executable named {}", self.target))
    }
}

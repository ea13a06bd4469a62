//! The programs that take part, and how each is built and called.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::{cargo, maven};

pub const SUBJECT: Program = Program::binary("eyewall", "benches/subject", "subject");
pub const BARE: Program = Program { name: "bare client", ..SUBJECT };
pub const TIMELY: Program = Program::binary("timely", "benches/peers/timely", "timely-peer");
pub const RENOIR: Program = Program::binary("renoir", "benches/peers/renoir", "renoir-peer");
pub const RING: Program = Program::binary("ring", "benches/peers/ring", "ring-peer");
pub const STORM: Program = Program::jvm("storm");
pub const FLINK: Program = Program::jvm("flink");
pub const JET: Program = Program::jvm("jet");
pub const EXAMPLE_TRACKED: Program = Program::example("word_count", &[]);
pub const EXAMPLE_UNTRACKED: Program = Program::example("word_count", &["--untracked"]);

/// A Cargo target or a Maven module in this repository.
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
    /// A JVM that takes a binary's arguments, and runs once for each line of its input.
    Jvm,
}

impl Program {
    const fn binary(name: &'static str, package: &'static str, target: &'static str) -> Self {
        Self { name, kind: Kind::Binary, package, target }
    }

    const fn example(target: &'static str, flags: &'static [&'static str]) -> Self {
        Self { name: SUBJECT.name, kind: Kind::Example { flags }, package: ".", target }
    }

    const fn jvm(module: &'static str) -> Self {
        Self { name: module, kind: Kind::Jvm, package: "benches/peers/jvm", target: module }
    }

    /// Whether it is another project's engine, which a machine may be unable to get.
    pub fn is_peer(self) -> bool {
        Path::new(self.package).starts_with("benches/peers")
    }

    /// Builds the program for release and returns the words of the command that starts it.
    pub fn build(self) -> Result<Vec<OsString>> {
        let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(self.package);
        let executable = |selector| Ok(vec![cargo::build(&package, selector, self.target)?.into()]);
        match self.kind {
            Kind::Binary => executable("--bin"),
            Kind::Example { .. } => executable("--example"),
            Kind::Jvm => maven::build(&package, self.target),
        }
    }
}

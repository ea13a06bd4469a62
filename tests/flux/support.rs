use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The `PATH`, with the virtual environment first.
static PATH: LazyLock<OsString> = LazyLock::new(|| {
    assert!(Command::new(repository("tests/multilang/setup")).status().unwrap().success());
    let venv = repository("target/multilang/venv/bin");
    [venv.into(), std::env::var_os("PATH").unwrap()].join(":".as_ref())
});

/// A working directory, with `child.py` in `resources`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("resources/child.py", include_str!("resources/child.py"));
        folder
    }

    /// One with `text` as its `flux.yaml`.
    pub fn with(text: &str) -> Self {
        let folder = Self::new();
        folder.write("flux.yaml", text);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, with the long names of classes for the short ones.
    pub fn write(&self, name: &str, text: &str) {
        let classes = [
            ("<spout>", "org.apache.storm.flux.wrappers.spouts.FluxShellSpout"),
            ("<bolt>", "org.apache.storm.flux.wrappers.bolts.FluxShellBolt"),
            ("<join>", "org.apache.storm.bolt.JoinBolt"),
            ("<window>", "org.apache.storm.topology.base.BaseWindowedBolt"),
            ("<child>", "python3, child.py"),
        ];
        let text =
            classes.iter().fold(text.to_owned(), |text, (short, long)| text.replace(short, long));
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&self.0).env("PATH", &*PATH);
        command.env("SEEN", self.path("seen")).env("PYTHONDONTWRITEBYTECODE", "1");
        command
    }

    pub fn eyewall(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_eyewall"), arguments)
    }

    /// The output of a call that must exit with `code`.
    pub fn exits(&self, code: i32, arguments: &str) -> String {
        exits(code, &mut self.eyewall(arguments))
    }

    /// Takes what the children have noted, sorted and without quotes or spaces.
    pub fn seen(&self) -> Vec<String> {
        let text = fs::read_to_string(self.path("seen")).unwrap();
        fs::remove_file(self.path("seen")).unwrap();
        let mut lines = Vec::from_iter(
            text.lines().map(|line| line[1..line.len() - 1].replace(['"', ' '], "")),
        );
        lines.sort();
        lines
    }

    pub fn run(&self) -> Vec<String> {
        self.exits(0, "run flux.yaml");
        self.seen()
    }
}

#[track_caller]
pub fn exits(code: i32, command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

/// The faults are just these: each a place, and a part of its message.
#[track_caller]
pub fn assert_faults(text: &str, expected: &[(&str, &str)]) {
    assert_eq!(text.lines().count(), expected.len() + 1, "{text}");
    for (line, (place, part)) in text.lines().zip(expected) {
        assert!(
            line.starts_with(&format!("{place}:")) && line.contains(part),
            "{place} {part}:\n{text}"
        );
    }
}

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const EYEWALL: &str = env!("CARGO_BIN_EXE_eyewall");

pub fn repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A working directory.
pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// One that holds `job.yaml`.
    pub fn job(yaml: &str) -> Self {
        Self::new().with("job.yaml", yaml)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(&self.0).env("PYTHONDONTWRITEBYTECODE", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn eyewall(&self, args: &[&str]) -> Outcome {
        finish(&mut self.command(EYEWALL, args), "")
    }

    pub fn run(&self, options: &[&str]) -> Outcome {
        self.eyewall(&[&["run", "job.yaml"], options].concat())
    }

    /// What `check` finds in `job.yaml`, without the file's name.
    pub fn faults(&self) -> Vec<String> {
        let outcome = self.eyewall(&["check", "job.yaml"]);
        assert_eq!(outcome.code, 2, "{outcome:?}");
        outcome
            .err
            .lines()
            .filter_map(|line| line.strip_prefix("job.yaml:"))
            .map(Into::into)
            .collect()
    }
}

pub fn finish(command: &mut Command, input: &str) -> Outcome {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    Outcome { code: output.status.code().unwrap(), out, err }
}

impl Outcome {
    /// The lines of a run that succeeded.
    #[track_caller]
    pub fn lines(&self) -> Vec<&str> {
        assert_eq!(self.code, 0, "{}", self.err);
        self.out.lines().collect()
    }

    #[track_caller]
    pub fn sorted(&self) -> Vec<&str> {
        let mut lines = self.lines();
        lines.sort_unstable();
        lines
    }

    #[track_caller]
    pub fn assert(&self, code: i32, message: &str) {
        assert!(self.code == code && self.err.contains(message), "{self:#?}");
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each fault must be on its line and hold its words, and there must be no other.
#[track_caller]
pub fn assert_faults(found: &[String], expected: &[(usize, &str)]) {
    let fits = |(fault, (line, words)): (&String, &(usize, &str))| {
        fault.starts_with(&format!("{line}:")) && fault.contains(words)
    };
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(fits), "{found:#?}");
}

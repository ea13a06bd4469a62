//! The child's side of multilang.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::multilang::END;

pub(super) struct Input(BufReader<File>);

pub(super) struct Output(BufWriter<File>);

/// The task's place in Storm's topology.
#[derive(Deserialize)]
pub(super) struct Handshake {
    #[serde(rename = "taskid")]
    pub(super) task: u32,
    #[serde(rename = "task->component")]
    pub(super) components: BTreeMap<i64, String>,
}

#[derive(Serialize)]
#[serde(tag = "command", rename_all = "lowercase")]
pub(super) enum Say {
    Emit(Emit),
    Ack {
        id: String,
    },
    Fail {
        id: String,
    },
    Log {
        msg: String,
    },
    /// Storm logs it, and shows it in its UI.
    Error {
        msg: String,
    },
    Sync,
}

#[derive(Serialize)]
pub(super) struct Emit {
    stream: String,
    tuple: Vec<Json>,
    need_task_ids: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) anchors: Vec<String>,
}

impl Emit {
    pub(super) fn untracked(stream: &str, tuple: Vec<Json>) -> Self {
        Self { stream: stream.to_owned(), tuple, need_task_ids: false, id: None, anchors: vec![] }
    }
}

/// Takes standard input and output for the protocol alone. What a component prints then goes to
/// standard error, which Storm logs.
pub(super) fn connect() -> Result<(Input, Output)> {
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((Input(BufReader::new(input)), Output(BufWriter::new(output))))
}

/// Takes each line that is printed, until it is dropped. Storm reads a bolt's standard error only
/// between two writes to it, so one that pushes back and prints would wait for ever.
pub(super) struct Diversion {
    standard_error: OwnedFd,
}

impl Diversion {
    pub(super) fn start(take: impl Fn(String) + Send + 'static) -> Result<Self> {
        let own = Self { standard_error: io::stderr().as_fd().try_clone_to_owned()? };
        let (reader, writer) = io::pipe()?;
        std::thread::spawn(move || {
            let lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.for_each(|line| take(String::from_utf8_lossy(&line).into_owned()));
        });
        rustix::stdio::dup2_stdout(&writer)?;
        rustix::stdio::dup2_stderr(&writer)?;
        Ok(own)
    }
}

impl Drop for Diversion {
    fn drop(&mut self) {
        // There is nowhere to report a failure.
        let _ = rustix::stdio::dup2_stderr(&self.standard_error);
    }
}

pub(super) fn shake_hands(input: &mut Input, output: &mut Output) -> Result<Handshake> {
    #[derive(Deserialize)]
    struct First {
        #[serde(rename = "pidDir")]
        pid_dir: PathBuf,
        context: Handshake,
    }

    let first: First = input.read()?.context("there was no handshake; only Storm runs this")?;
    let pid = std::process::id();
    File::create(first.pid_dir.join(pid.to_string())).context("cannot write to `pidDir`")?;
    output.write(&json!({"pid": pid}))?;
    output.flush()?;
    Ok(first.context)
}

impl Input {
    /// `None` once Storm has gone.
    pub(super) fn read<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut text = Vec::new();
        while self.0.read_until(b'\n', &mut text)? > 0 {
            if let Some(json) = text.strip_suffix(END) {
                return serde_json::from_slice(json).context("cannot read Storm's message");
            }
        }
        Ok(None)
    }
}

impl Output {
    pub(super) fn write(&mut self, message: &impl Serialize) -> Result<()> {
        // Storm's parser drops a bare DEL.
        let json = serde_json::to_string(message)?.replace('\x7f', "\\u007f");
        self.0.write_all(json.as_bytes())?;
        Ok(self.0.write_all(END)?)
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

//! A child process that cannot outlive the engine, and neither can its own children.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::Program;
use crate::Context;

/// Leads the child's process group, and kills it when its own input closes, as that does however
/// the engine ends. A parent-death signal would reach only the child itself.
const GUARD: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf -- "$1"; kill -KILL 0"#;

/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

const LAST_LINES_KEPT: usize = 10;
const LONGEST_STDERR_LINE: u64 = 4 << 10;

pub(super) struct Process {
    child: Child,
    group: Group,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    /// Hangs up when standard error has been read to its end.
    drained: mpsc::Receiver<()>,
}

struct Group {
    guard: Child,
    pid_dir: TempDir,
}

impl Process {
    pub(super) fn spawn(
        program: &Program,
        context: &Context,
    ) -> Result<(Self, ChildStdin, ChildStdout)> {
        let (name, arguments) = program.argv.split_first().context("the command is empty")?;
        let mut command = Command::new(name);
        if let Some(dir) = &program.dir {
            ensure!(dir.is_dir(), "there is no directory `{}` to run {program} in", dir.display());
            command.current_dir(dir);
        }
        let group = Group::new().context("could not start `/bin/sh` to watch over a child")?;
        let mut child = command
            .args(arguments)
            .envs(program.env.iter().cloned())
            .process_group(group.guard.id() as i32)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("could not run the program `{}`", name.display()))?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            unreachable!("all are piped")
        };

        let (done, drained) = mpsc::channel();
        let process = Self { child, group, last_lines: Arc::default(), drained };
        let (last_lines, task) = (Arc::clone(&process.last_lines), context.to_string());
        std::thread::Builder::new().name("child-stderr".to_owned()).spawn(move || {
            log_lines(stderr, &task, &last_lines);
            drop(done);
        })?;
        Ok((process, stdin, stdout))
    }

    /// Where the protocol has the child leave a file named for its process id.
    pub(super) fn pid_dir(&self) -> &Path {
        self.group.pid_dir.path()
    }

    pub(super) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Sends SIGTERM, as Storm does, and gives the child a moment to act on it.
    pub(super) fn terminate(&mut self) {
        self.group.signal(Signal::TERM);
        let began = Instant::now();
        while self.exit_status().is_none() && began.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Kills the group, and returns the last lines of its standard error.
    pub(super) fn kill(&mut self) -> String {
        self.group.signal(Signal::KILL);
        // These fail only if the child is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
        // A daemon that has left the group could keep the pipe open for ever.
        let _ = self.drained.recv_timeout(GRACE / 10);
        Vec::from(std::mem::take(&mut *self.last_lines.lock())).join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Group {
    fn new() -> Result<Self> {
        let pid_dir = TempDir::with_prefix("eyewall-pids-")?;
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD, "eyewall-guard"])
            .arg(pid_dir.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { guard, pid_dir })
    }

    /// The guard is reaped only in `drop`, so its id cannot have passed to another process.
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.guard), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.guard.wait();
    }
}

fn log_lines(stderr: ChildStderr, task: &str, last_lines: &Mutex<VecDeque<String>>) {
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    while let Ok(1..) = stderr.by_ref().take(LONGEST_STDERR_LINE).read_until(b'\n', &mut line) {
        let text = String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
        line.clear();
        tracing::warn!("{task} wrote to standard error: {text}");
        let mut last_lines = last_lines.lock();
        if last_lines.len() == LAST_LINES_KEPT {
            last_lines.pop_front();
        }
        last_lines.push_back(text);
    }
}

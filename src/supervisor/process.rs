//! A worker process, which cannot outlive the supervisor for long, and neither can its children.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context as _, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::log::Log;
use crate::control::{Posting, Submission};

/// Leads the worker's process group. Its input closes however the supervisor ends, and it then
/// gives the worker 30 s to drain. If the supervisor has asked for that, it says so in a second line.
/// A script may end at the signal, so it also waits for the process in the claim, `$1`. A program
/// that it has to kill may have had more to do, so that one's outcome, `$2`, goes.
const GUARD: &str = r#"trap '' HUP INT TERM; read -r worker; read -r _ || kill -TERM 0; read -r _
read -r run <"$1"; n=0
lives() { read -r stat <"/proc/$1/stat" && [ "$stat" = "${stat#*) Z }" ]; }
while lives "$worker" || lives "${run:-0}"; do
    [ $((n += 1)) -le 300 ] || { rm -f "$2"; break; }
    sleep 0.1
done; kill -KILL 0"#;

/// The right to run a topology's worker. The worker inherits it, so a supervisor that starts
/// while its forerunner's worker still drains must wait.
pub(super) struct Licence(File);

impl Licence {
    pub(super) fn take(posting: &Posting) -> Result<Option<Self>> {
        // Not for reading, so that a worker that reads its standard input fails.
        let file = File::options().create(true).append(true).open(posting.lock_file())?;
        // A script may have given the process that runs the topology another input.
        let is_free = try_lock(&file)?
            && File::open(posting.claim_file()).map_or(Ok(true), |claim| try_lock(&claim))?;
        Ok(is_free.then_some(Self(file)))
    }
}

fn try_lock(file: &File) -> Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

struct Group(Child);

pub(super) struct Process {
    child: Child,
    group: Group,
}

impl Group {
    /// The guard is reaped only in `drop`, so its id cannot have passed to another process.
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.0), signal);
    }

    fn tell_guard(&mut self, line: &str) {
        // Without its guard, a worker merely outlives a supervisor that is killed.
        drop(self.0.stdin.as_mut().map(|input| writeln!(input, "{line}")));
    }
}

impl Process {
    pub(super) fn spawn(posting: &Posting, what: &Submission, licence: Licence) -> Result<Self> {
        for left in [posting.claim_file(), posting.outcome_file()] {
            let _ = std::fs::remove_file(left);
        }
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD, "eyewall-guard"])
            .args([posting.claim_file(), posting.outcome_file()])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let mut group = Group(guard.context("cannot start `/bin/sh` to watch over a worker")?);
        let (program, directory) = (what.program.display(), what.directory.display());
        let child = Command::new(&what.program)
            .args(&what.arguments)
            .current_dir(&what.directory)
            .env_clear()
            .envs(&what.environment)
            .env(Posting::VARIABLE, &posting.0)
            .process_group(group.0.id() as i32)
            .stdin(licence.0)
            .stdout(Log::of(posting, true).append()?)
            .stderr(Log::of(posting, false).append()?)
            .spawn()
            .with_context(|| format!("cannot run {program} in {directory}"))?;
        group.tell_guard(&child.id().to_string());
        Ok(Self { child, group })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Once only, since a program may take a second SIGTERM to mean at once.
    pub(super) fn ask_to_drain(&mut self) {
        self.group.tell_guard("asked");
        self.group.signal(Signal::TERM);
    }

    pub(super) fn kill(&mut self) {
        self.group.signal(Signal::KILL);
        // It may have left the group.
        let _ = self.child.kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.0.wait();
    }
}

//! The file or pipe that the tasks of a sink share.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use parking_lot::{Mutex, MutexGuard};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Options;
use super::commits::{Commits, Piece};
use crate::component::{Context, Emitter};
use crate::connectors::claims::{Use, claim};
use crate::format::Page;

/// The pauses before a failed write is tried again.
const RETRIES: [Duration; 3] =
    [Duration::from_millis(10), Duration::from_millis(100), Duration::from_millis(500)];
/// How often a task that waits for a slow reader shows that it is alive.
const HEARTBEAT: Duration = Duration::from_millis(20);
/// A pipe that has room takes this much without blocking.
const PIPE_BYTES: usize = 4_096;

/// Taken in turn by every sink on standard output.
static STDOUT: Mutex<()> = Mutex::new(());

pub(super) struct Target {
    name: String,
    file: File,
    is_stdout: bool,
    is_regular: bool,
    state: Mutex<State>,
}

struct State {
    page: Page,
    must_truncate: bool,
    /// For a regular file, in a run with epochs.
    commits: Option<Commits>,
    /// The tasks that have not been restored, not finished, and not cleaned up.
    tasks_unrestored: usize,
    tasks_left: usize,
    tasks_open: usize,
}

impl Target {
    /// Leaves the content of a file as it is.
    pub(super) fn open(
        options: &Options,
        mut page: Page,
        is_csv: bool,
        context: &Context,
    ) -> Result<Self> {
        let path = options.path.as_deref();
        let name = path.map_or("standard output".to_owned(), |path| path.display().to_string());
        // What an earlier run wrote is not read from a broker again.
        let appends = options.appends || context.is_behind_broker();
        let mut commits = None;
        let mut open = || {
            let file = match path {
                Some(path) => File::options().create(true).append(true).open(path)?,
                None => io::stdout().as_fd().try_clone_to_owned()?.into(),
            };
            let metadata = file.metadata()?;
            ensure!(claim(context, &metadata, Use::Write), "it is also an input of this topology");
            if let Some(path) = path.filter(|_| metadata.is_file()) {
                let is_shared = appends && !context.has_epochs();
                let lock = if is_shared { file.try_lock_shared() } else { file.try_lock() };
                let is_taken = matches!(lock, Err(TryLockError::WouldBlock));
                ensure!(!is_taken, "another sink is writing to it");
                if appends && metadata.len() > 0 {
                    resume(path, metadata.len(), &mut page.header, is_csv)?;
                }
                commits = context.has_epochs().then(|| Commits::new(path)).transpose()?;
            }
            Ok((file, metadata.is_file()))
        };
        let (file, is_regular) = open().with_context(|| format!("cannot write to {name}"))?;
        let must_truncate = path.is_some() && is_regular && !appends;
        let tasks = context.task_count();
        let state = State {
            page,
            must_truncate,
            commits,
            tasks_unrestored: tasks,
            tasks_left: tasks,
            tasks_open: tasks,
        };
        Ok(Self { name, file, is_stdout: path.is_none(), is_regular, state: Mutex::new(state) })
    }

    /// Writes all of `lines` with nothing between them.
    pub(super) fn write(&self, lines: &mut Vec<u8>, out: &mut Emitter) -> Result<()> {
        let mut write = || {
            let mut state = lock(&self.state, out)?;
            if state.must_truncate {
                self.file.set_len(0)?;
                state.must_truncate = false;
            }
            if lines.is_empty() {
                return Ok(());
            }
            self.send(&mut state, lines, out)
        };
        write().with_context(|| format!("cannot write to {}", self.name))
    }

    pub(super) fn commits(&self) -> bool {
        self.state.lock().commits.is_some()
    }

    /// Takes one task's pieces from a checkpoint. With the last task's, it checks the file.
    pub(super) fn restore(&self, pieces: &[Piece]) -> Result<()> {
        let State { commits, tasks_unrestored, page, must_truncate, .. } = &mut *self.state.lock();
        let Some(commits) = commits else { return Ok(()) };
        commits.restore(pieces);
        *tasks_unrestored -= 1;
        let cannot = || format!("cannot go on with {}", self.name);
        if *tasks_unrestored == 0 && commits.resume().with_context(cannot)? {
            page.header.clear();
            *must_truncate = false;
        }
        Ok(())
    }

    pub(super) fn place(&self, epoch: u64, mut lines: Vec<u8>) -> Result<Piece> {
        let State { commits, page, .. } = &mut *self.state.lock();
        page.lay_out(&mut lines);
        commits.as_mut().expect("it commits").place(epoch, lines)
    }

    pub(super) fn commit(&self, epoch: u64) -> Result<()> {
        let commits = &mut self.state.lock().commits;
        let written = commits.as_mut().map_or(Ok(()), |commits| commits.commit(epoch, &self.file));
        written.with_context(|| format!("cannot write to {}", self.name))
    }

    /// The last task writes the header if no row has.
    pub(super) fn finish(&self, out: &mut Emitter) -> Result<()> {
        let mut state = lock(&self.state, out)?;
        state.tasks_left -= 1;
        if state.tasks_left > 0 {
            return Ok(());
        }
        let sent = self.send(&mut state, &mut Vec::new(), out);
        sent.with_context(|| format!("cannot write to {}", self.name))
    }

    /// Lets another run have the file, even while a handle to this one is kept.
    pub(super) fn release(&self) {
        let mut state = self.state.lock();
        state.tasks_open -= 1;
        if state.tasks_open == 0 && !self.is_stdout {
            let _ = self.file.unlock();
        }
    }

    fn send(&self, state: &mut State, lines: &mut Vec<u8>, out: &mut Emitter) -> Result<()> {
        state.page.lay_out(lines);
        let _turn = self.is_stdout.then(|| lock(&STDOUT, out)).transpose()?;
        // This keeps a `println!` out of the middle of a line.
        let _prints = self.is_stdout.then(|| io::stdout().lock());
        let (mut rest, mut pauses) = (&lines[..], RETRIES.iter());
        while !rest.is_empty() {
            match self.write_some(rest) {
                Ok(0) => bail!(io::Error::from(ErrorKind::WriteZero)),
                Ok(len) => (rest, pauses) = (&rest[len..], RETRIES.iter()),
                Err(error) => match (error.kind(), pauses.clone().next()) {
                    (ErrorKind::WouldBlock | ErrorKind::Interrupted, _) => keep_waiting(out)?,
                    (ErrorKind::BrokenPipe, _) | (_, None) => return Err(error.into()),
                    (_, Some(&pause)) => {
                        pauses.next();
                        std::thread::sleep(pause);
                        keep_waiting(out)?;
                    }
                },
            }
        }
        Ok(())
    }

    /// Never blocks for long, so that a slow reader causes no timeout and does not hold up a kill.
    fn write_some(&self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_regular {
            return (&self.file).write(bytes);
        }
        let patience = Timespec { tv_sec: 0, tv_nsec: HEARTBEAT.subsec_nanos().into() };
        if poll(&mut [PollFd::new(&self.file, PollFlags::OUT)], Some(&patience))? == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        // Ending on a line keeps lines whole beside logs that go to the same place.
        let most = &bytes[..bytes.len().min(PIPE_BYTES)];
        (&self.file).write(memchr::memrchr(b'\n', most).map_or(most, |end| &most[..=end]))
    }
}

fn lock<'a, T>(mutex: &'a Mutex<T>, out: &mut Emitter) -> Result<MutexGuard<'a, T>> {
    loop {
        match mutex.try_lock_for(HEARTBEAT) {
            Some(guard) => return Ok(guard),
            None => keep_waiting(out)?,
        }
    }
}

fn keep_waiting(out: &mut Emitter) -> Result<()> {
    ensure!(!out.context().is_killed(), "the run was halted");
    out.reset_timeout();
    Ok(())
}

/// Replaces `header` with what must come first in a file that already has `len` bytes.
fn resume(path: &Path, len: u64, header: &mut Vec<u8>, is_csv: bool) -> Result<()> {
    let file = File::open(path)?;
    if is_csv {
        let names = header.trim_ascii_end();
        let mut start = vec![0; len.min(header.len() as u64 + 4) as usize];
        file.read_exact_at(&mut start, 0)?;
        let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
        let is_same = matches!(start.strip_prefix(names), Some([] | [b'\r' | b'\n', ..]));
        ensure!(is_same, "its header is not `{}`", String::from_utf8_lossy(names));
        header.clear();
    }
    let mut last = [0];
    file.read_exact_at(&mut last, len - 1)?;
    header.splice(..0, (last != *b"\n").then_some(b'\n'));
    Ok(())
}

//! A child's standard input and output, which its task reads and writes without ever blocking.
//!
//! No data crosses threads. A helper thread only wakes the task when a pipe is ready, and only if
//! the task has asked. While none is asked for, the child's writes wake nobody, and so cost it less.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{ChildStdin, ChildStdout};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::{Errno, ioctl_fionbio};

/// The size that is asked for each pipe, and the most that one read takes.
pub(super) const PIPE_BYTES: usize = 256 << 10;

const READY: EventData = EventData::new_u64(0);
const STOP: EventData = EventData::new_u64(1);

pub(super) struct Pipes {
    /// `None` once either side has closed it.
    stdin: Option<ChildStdin>,
    stdout: ChildStdout,
    has_ended: bool,
    /// What is to be written, from `written` on.
    pub(super) outgoing: Vec<u8>,
    written: usize,
    incoming: Box<[u8]>,
    watch: Arc<Watch>,
}

struct Watch {
    epoll: OwnedFd,
    stop: OwnedFd,
}

impl Pipes {
    pub(super) fn new(stdin: ChildStdin, stdout: ChildStdout, waker: Waker) -> io::Result<Self> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let stop = eventfd(0, EventfdFlags::CLOEXEC)?;
        epoll::add(&epoll, &stop, STOP, EventFlags::IN)?;
        for pipe in [stdin.as_fd(), stdout.as_fd()] {
            ioctl_fionbio(pipe, true)?;
            // A user's pipes have a quota. Past it they stay small, and are only slower.
            let _ = rustix::pipe::fcntl_setpipe_size(pipe, PIPE_BYTES);
            epoll::add(&epoll, pipe, READY, EventFlags::ONESHOT)?;
        }
        let watch = Arc::new(Watch { epoll, stop });
        let shared = Arc::clone(&watch);
        std::thread::Builder::new()
            .name("child-pipes".to_owned())
            .spawn(move || shared.run(&waker))?;
        let incoming = vec![0; PIPE_BYTES].into();
        let (stdin, outgoing) = (Some(stdin), Vec::new());
        Ok(Self { stdin, stdout, has_ended: false, outgoing, written: 0, incoming, watch })
    }

    /// What the child has written since the last read, and where to put the replies.
    pub(super) fn read(&mut self) -> (&[u8], &mut Vec<u8>) {
        let read = self.stdout.read(&mut self.incoming);
        self.has_ended = read.as_ref().map_or_else(is_final, |&bytes| bytes == 0);
        (&self.incoming[..read.unwrap_or(0)], &mut self.outgoing)
    }

    /// Whether the child has closed its output, and all of it has been read.
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Writes as much as the pipe takes.
    pub(super) fn write(&mut self) {
        if let Some(stdin) = self.stdin.as_mut().filter(|_| self.written < self.outgoing.len()) {
            match stdin.write(&self.outgoing[self.written..]) {
                Ok(bytes) => self.written += bytes,
                // The child's exit, or its silence, will tell what has happened.
                Err(error) if is_final(&error) => self.close_input(),
                Err(_) => {}
            }
        }
        if self.stdin.is_none() {
            self.written = self.outgoing.len();
        }
        if self.written >= self.unwritten() {
            self.outgoing.drain(..std::mem::take(&mut self.written));
        }
    }

    pub(super) fn unwritten(&self) -> usize {
        self.outgoing.len() - self.written
    }

    pub(super) fn close_input(&mut self) {
        self.stdin = None;
    }

    /// Has the task woken once, when there is something to read, or room for what is unwritten.
    pub(super) fn watch(&self) -> io::Result<()> {
        let epoll = &self.watch.epoll;
        epoll::modify(epoll, &self.stdout, READY, EventFlags::IN | EventFlags::ONESHOT)?;
        if let Some(stdin) = self.stdin.as_ref().filter(|_| self.unwritten() > 0) {
            epoll::modify(epoll, stdin, READY, EventFlags::OUT | EventFlags::ONESHOT)?;
        }
        Ok(())
    }

    /// Blocks until [`watch`](Self::watch) would wake the task, or for `most`.
    pub(super) fn wait(&self, most: Duration) {
        let readable = (!self.has_ended).then(|| PollFd::new(&self.stdout, PollFlags::IN));
        let stdin = self.stdin.as_ref().filter(|_| self.unwritten() > 0);
        let writable = stdin.map(|stdin| PollFd::new(stdin, PollFlags::OUT));
        let mut pipes = Vec::from_iter(readable.into_iter().chain(writable));
        // An interruption is only an early return.
        let _ = poll(&mut pipes, Timespec::try_from(most).ok().as_ref());
    }
}

impl Drop for Pipes {
    fn drop(&mut self) {
        // One write cannot overflow the counter, and nothing else makes it fail.
        let _ = rustix::io::write(&self.watch.stop, &1_u64.to_ne_bytes());
    }
}

impl Watch {
    fn run(&self, waker: &Waker) {
        let mut events = [epoll::Event { flags: EventFlags::empty(), data: READY }];
        loop {
            match epoll::wait(&self.epoll, &mut events, None) {
                Ok(_) if { events[0].data } == READY => waker.wake_by_ref(),
                Err(Errno::INTR) => {}
                _ => return,
            }
        }
    }
}

fn is_final(error: &io::Error) -> bool {
    !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

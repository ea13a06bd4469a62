//! A service over a Unix socket that only its owner can open: one line of JSON each way.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use rustix::net::sockopt::socket_peercred;
use rustix::net::{
    AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType, connect, shutdown,
    socket_with,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Reason, Reply, Request, Service};

const MOST_REQUEST_BYTES: u64 = 8 << 20;
const PATIENCE: Duration = Duration::from_secs(10);
/// How long the answers that are under way get, when the listener is dropped.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

/// On a saturated core, this leaves about nine tenths to the topology.
const NICENESS: i32 = 10;

/// Lowers the priority of this thread, and of those that it starts.
pub(crate) fn give_way() {
    let _ = rustix::process::nice(NICENESS);
}

/// Calls `open` with a name for `path` that fits a socket's address, which has only 108 bytes.
fn by_short_name<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(path.parent().unwrap_or(path))?;
    let name = path.file_name().unwrap_or_default();
    open(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}

fn receive<T: DeserializeOwned>(stream: &UnixStream, most: u64, within: Duration) -> io::Result<T> {
    let mut line = Vec::new();
    stream.set_read_timeout(Some(within))?;
    BufReader::new(stream.take(most)).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

/// Answers until it is dropped.
pub(crate) struct Listener {
    path: PathBuf,
    socket: Arc<UnixListener>,
}

impl Listener {
    /// The folder of `path` is private, and a socket that is there is a dead process's.
    pub(crate) fn start(path: PathBuf, service: Arc<dyn Service>) -> Result<Self> {
        Self::listen(path, service, || ())
    }

    /// The same, but it gives way to the run's threads. A supervisor's workers would inherit that.
    pub(crate) fn beside_run(path: PathBuf, service: Arc<dyn Service>) -> Result<Self> {
        Self::listen(path, service, give_way)
    }

    fn listen(path: PathBuf, service: Arc<dyn Service>, prepare: fn()) -> Result<Self> {
        let _ = fs::remove_file(&path);
        let socket = by_short_name(&path, |path| UnixListener::bind(path))
            .and_then(|socket| {
                fs::set_permissions(&path, Permissions::from_mode(0o600)).map(|()| socket)
            })
            .with_context(|| format!("cannot listen at {}", path.display()))?;
        let listener = Self { path, socket: Arc::new(socket) };
        let socket = Arc::clone(&listener.socket);
        let thread = thread::Builder::new().name("eyewall-socket".to_owned());
        let serve = move || {
            prepare();
            accept(&socket, &service)
        };
        thread.spawn(serve).context("cannot start a thread")?;
        Ok(listener)
    }
}

fn accept(socket: &Arc<UnixListener>, service: &Arc<dyn Service>) {
    loop {
        let stream = match socket.accept() {
            Ok((stream, _)) => stream,
            Err(error) if error.kind() == ErrorKind::InvalidInput => return,
            Err(_) => {
                // Out of descriptors, most likely, which passes.
                thread::sleep(Duration::from_millis(100));
                continue;
            }
        };
        let (service, under_way) = (Arc::clone(service), Arc::clone(socket));
        // A caller that gets no answer says so itself.
        drop(thread::Builder::new().spawn(move || {
            drop(converse(&stream, &*service));
            drop(under_way);
        }));
    }
}

fn converse(stream: &UnixStream, service: &dyn Service) -> io::Result<()> {
    if socket_peercred(stream)?.uid != rustix::process::geteuid() {
        return Ok(());
    }
    let reply = receive(stream, MOST_REQUEST_BYTES, PATIENCE)
        .map_err(|error| Reason::Invalid.because(format!("the request cannot be read: {error}")))
        .and_then(|request| service.answer(request));
    stream.set_write_timeout(Some(PATIENCE))?;
    send(stream, &reply)
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // This ends `accept`.
        let _ = shutdown(&*self.socket, Shutdown::Both);
        let began = Instant::now();
        while Arc::strong_count(&self.socket) > 1 && began.elapsed() < LAST_ANSWERS {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// The service that listens at a path.
pub(crate) struct Remote {
    path: PathBuf,
    patience: Duration,
}

impl Remote {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self { path, patience: PATIENCE }
    }

    pub(crate) fn within(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Whether the socket is there, and its process has gone.
    pub(super) fn is_stale(&self) -> bool {
        self.connect().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
    }

    fn connect(&self) -> io::Result<UnixStream> {
        let socket =
            socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        let stream = UnixStream::from(socket);
        // This also bounds the wait for a place in the backlog, which a frozen process lets fill.
        stream.set_write_timeout(Some(self.patience))?;
        by_short_name(&self.path, |path| Ok(connect(&stream, &SocketAddrUnix::new(path)?)?))?;
        Ok(stream)
    }
}

impl Service for Remote {
    fn answer(&self, request: Request) -> Reply {
        let exchange = || {
            let stream = self.connect()?;
            send(&stream, &request)?;
            receive(&stream, u64::MAX, self.patience.saturating_add(request.duration()))
        };
        exchange().unwrap_or_else(|error: io::Error| {
            Err(match error.kind() {
                ErrorKind::WouldBlock => Reason::TimedOut.because("its process does not answer"),
                ErrorKind::InvalidData => Reason::Invalid.because(error),
                _ => Reason::Unavailable.because("its process is not running"),
            })
        })
    }
}

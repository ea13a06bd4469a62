//! The threads that read TCP.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use socket2::{SockRef, TcpKeepalive};

use super::framing::{Chunk, Framing, MOST_FRAME_BYTES, Part};
use crate::connectors::address::resolve;
use crate::net::intake::Supply;
use crate::net::outage::{GLANCE, Outage, TIME_TO_CONNECT};

const MOST_CONNECTIONS: usize = 1_024;
const READ_BYTES: usize = 64 << 10;
/// A peer that has vanished is noticed about a minute after this.
const SILENCE: Duration = Duration::from_secs(30);

pub(super) fn connect(address: &str) -> Result<TcpStream> {
    let tries =
        resolve(address)?.into_iter().map(|to| TcpStream::connect_timeout(&to, TIME_TO_CONNECT));
    let mut failure = None;
    for attempt in tries {
        match attempt {
            Ok(stream) => return Ok(tuned(stream)?),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.context("it has no address")?)
        .with_context(|| format!("cannot connect to {address}"))
}

fn tuned(stream: TcpStream) -> std::io::Result<TcpStream> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(5 * GLANCE))?;
    stream.set_write_timeout(Some(GLANCE))?;
    let keepalive = TcpKeepalive::new().with_time(SILENCE).with_interval(Duration::from_secs(7));
    SockRef::from(&stream).set_tcp_keepalive(&keepalive)?;
    Ok(stream)
}

/// Waits a moment for `socket` to have something, and says whether it has.
pub(super) fn has_input(socket: &impl AsFd, patience: Duration) -> bool {
    let patience = Timespec::try_from(patience).ok();
    poll(&mut [PollFd::new(socket, PollFlags::IN)], patience.as_ref()).is_ok_and(|ready| ready > 0)
}

/// Returns when the connection or the spout has ended.
fn read(
    stream: &TcpStream,
    peer: SocketAddr,
    framing: Framing,
    supply: &Supply<Chunk>,
) -> Result<()> {
    let offer = |bytes: Vec<u8>, flaw| {
        if !bytes.is_empty() {
            supply
                .offer(Chunk { parts: vec![Part { end: bytes.len(), peer, flaw }], bytes }, || ());
        }
    };
    let mut buffer = Vec::new();
    while supply.is_open() {
        buffer.reserve(READ_BYTES);
        match rustix::io::read(stream, spare_capacity(&mut buffer)) {
            Ok(0) => {
                offer(buffer, None);
                return Ok(());
            }
            Ok(_) => {}
            Err(Errno::AGAIN | Errno::INTR) => continue,
            Err(error) => {
                offer(buffer, Some("its connection broke in the middle of it"));
                return Err(error.into());
            }
        }
        let whole = framing.whole(&buffer);
        if whole > 0 {
            let rest = buffer.split_off(whole);
            offer(std::mem::replace(&mut buffer, rest), None);
        }
        if buffer.len() > MOST_FRAME_BYTES + size_of::<u32>() {
            buffer.truncate(1_024);
            offer(buffer, Some("it is longer than 1 MiB, so its connection was closed"));
            anyhow::bail!("a frame was longer than 1 MiB");
        }
    }
    offer(buffer, Some("the spout was stopped in the middle of it"));
    Ok(())
}

pub(super) fn accept(listener: &TcpListener, framing: Framing, supply: &Supply<Chunk>) {
    let open = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        while supply.is_open() {
            let has_room = open.load(Ordering::Relaxed) < MOST_CONNECTIONS;
            if has_room && !has_input(listener, 5 * GLANCE) {
                continue;
            }
            let Some(Ok((stream, peer))) = has_room.then(|| listener.accept()) else {
                std::thread::sleep(GLANCE);
                continue;
            };
            let open = &open;
            let serve = move || {
                if let Err(error) = tuned(stream)
                    .map_err(Into::into)
                    .and_then(|stream| read(&stream, peer, framing, supply))
                {
                    supply.context.report_error(format_args!(
                        "the connection from {peer} has ended: {error:#}"
                    ));
                }
                open.fetch_sub(1, Ordering::Relaxed);
            };
            open.fetch_add(1, Ordering::Relaxed);
            if std::thread::Builder::new()
                .name("eyewall-intake".to_owned())
                .spawn_scoped(scope, serve)
                .is_err()
            {
                open.fetch_sub(1, Ordering::Relaxed);
            }
        }
    });
}

pub(super) fn follow(first: TcpStream, address: &str, framing: Framing, supply: &Supply<Chunk>) {
    let (mut stream, mut outage) = (Ok(first), Outage::default());
    loop {
        let ended = stream.and_then(|stream| {
            // A server that accepts and closes at once is no better than none.
            while supply.is_open() && !has_input(&stream, 5 * GLANCE) {}
            if stream.peek(&mut [0]).is_ok_and(|bytes| bytes > 0) {
                outage.end(&supply.context);
            }
            read(&stream, stream.peer_addr()?, framing, supply).with_context(|| address.to_owned())
        });
        let cause =
            ended.err().unwrap_or_else(|| anyhow::anyhow!("{address} has closed the connection"));
        if !supply.is_open() || !outage.wait(&supply.context, cause, || supply.is_open()) {
            return;
        }
        stream = connect(address);
    }
}

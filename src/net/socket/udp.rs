//! The thread that reads UDP.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use anyhow::Result;
use socket2::{Domain, Socket, Type};

use super::framing::{Chunk, Part};
use super::tcp::has_input;
use crate::Counter;
use crate::net::intake::Supply;
use crate::net::outage::GLANCE;

/// The kernel gives no more than `net.core.rmem_max`.
const RECEIVE_BUFFER_BYTES: usize = 16 << 20;
const CHUNK_BYTES: usize = 64 << 10;
const DATAGRAMS_IN_A_CHUNK: usize = 256;
const COUNT_DROPS_EVERY: Duration = Duration::from_millis(500);

/// Joins the group, if `address` is one.
pub(super) fn bind(address: SocketAddr, interface: Ipv4Addr) -> std::io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_reuse_address(address.ip().is_multicast())?;
    socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    match address {
        SocketAddr::V4(group) if group.ip().is_multicast() => {
            socket.join_multicast_v4(group.ip(), &interface)?
        }
        SocketAddr::V6(group) if group.ip().is_multicast() => {
            socket.join_multicast_v6(group.ip(), group.scope_id())?
        }
        _ => {}
    }
    Ok(socket.into())
}

/// The datagrams that the kernel has had no room for. The last column of its table has them.
fn dropped(socket: &UdpSocket) -> Option<u64> {
    let inode = rustix::fs::fstat(socket).ok()?.st_ino.to_string();
    let is_v6 = matches!(socket.local_addr().ok()?.ip(), IpAddr::V6(_));
    let table =
        std::fs::read_to_string(if is_v6 { "/proc/net/udp6" } else { "/proc/net/udp" }).ok()?;
    let row = table.lines().find(|row| row.split_whitespace().nth(9) == Some(&inode))?;
    row.split_whitespace().next_back()?.parse().ok()
}

pub(super) fn read(socket: &UdpSocket, mut drops: Counter, supply: &Supply<Chunk>) -> Result<()> {
    let (mut known, mut counted_at) = (0, None::<Instant>);
    let mut count_drops = |is_last: bool| {
        if is_last || counted_at.is_none_or(|at| at.elapsed() >= COUNT_DROPS_EVERY) {
            let now = dropped(socket).unwrap_or(known);
            if known == 0 && now > 0 {
                supply.context.report_error(
                    "the kernel drops datagrams, as they come faster than they are handled",
                );
            }
            drops.add(now.saturating_sub(std::mem::replace(&mut known, now)));
            counted_at = Some(Instant::now());
        }
    };
    let (mut datagram, mut left_to_take) = (vec![0; 1 << 16], RECEIVE_BUFFER_BYTES / 512);
    loop {
        let (mut chunk, is_open) = (Chunk::default(), supply.is_open());
        while chunk.bytes.len() < CHUNK_BYTES && chunk.parts.len() < DATAGRAMS_IN_A_CHUNK {
            match socket.recv_from(&mut datagram) {
                Ok((length, peer)) => {
                    chunk.bytes.extend_from_slice(&datagram[..length]);
                    chunk.parts.push(Part { end: chunk.bytes.len(), peer, flaw: None });
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    break;
                }
                Err(error) => return Err(error.into()),
            }
        }
        // A drain takes what the kernel holds, but must end while a sender goes on.
        left_to_take = left_to_take.saturating_sub(if is_open { 0 } else { chunk.parts.len() });
        let is_dry = chunk.parts.is_empty();
        if !is_dry {
            supply.offer(chunk, || count_drops(false));
        }
        let is_last = !is_open && (is_dry || left_to_take == 0);
        count_drops(is_last);
        if is_last {
            return Ok(());
        }
        if is_dry {
            has_input(socket, 5 * GLANCE);
        }
    }
}

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use socket2::SockRef;

use super::framing::Framing;
use super::tcp;
use crate::connectors::address::resolve;
use crate::net::body::{Body, body_options};
use crate::net::courier::{Batch, Courier, Fates, Own, Round, courier_bolt};
use crate::{Context, Counter, Emitter, Schema, Tuple};

const MOST_DATAGRAM_BYTES: usize = 65_507;

/// A bolt that sends each tuple as a frame, at most once.
///
/// Over TCP a slow reader holds the topology back, and so does one that is away. What was on its way
/// when a connection broke is lost; the counter `lost` has the part of it that this side knows of.
#[derive(Clone)]
#[must_use]
pub struct SocketSink {
    round: Round<Sender>,
}

#[derive(Clone)]
struct Sender {
    address: String,
    is_udp: bool,
    framing: Framing,
    interface: Ipv4Addr,
    ttl: u32,
    body: Body,
    socket: Own<(Socket, Counter)>,
}

enum Socket {
    Tcp(TcpStream),
    Udp(UdpSocket, SocketAddr),
}

impl SocketSink {
    /// Over a TCP connection to `address`, one for each task.
    pub fn tcp(address: impl Into<String>, framing: Framing) -> Self {
        Self::new(address.into(), false, framing)
    }

    /// Each in a datagram of its own to `address`, which may be a multicast group.
    pub fn udp(address: impl Into<String>, framing: Framing) -> Self {
        Self::new(address.into(), true, framing)
    }

    fn new(address: String, is_udp: bool, framing: Framing) -> Self {
        let (interface, body) = (Ipv4Addr::UNSPECIFIED, Body::new(None));
        Self {
            round: Round::new(Sender {
                address,
                is_udp,
                framing,
                interface,
                ttl: 1,
                body,
                socket: Own(None),
            }),
        }
    }

    /// The address of the interface by which to send to an IPv4 group. By default the system chooses.
    pub fn interface(mut self, interface: Ipv4Addr) -> Self {
        self.round.courier.interface = interface;
        self
    }

    /// How many routers multicast may pass, and one more. The default of 1 keeps it on its network.
    pub fn ttl(mut self, hops: u8) -> Self {
        self.round.courier.ttl = hops.into();
        self
    }

    body_options!(round.courier.body);
}

courier_bolt!(SocketSink);

impl Sender {
    fn datagrams(&self) -> Result<Socket> {
        let to = resolve(&self.address)?[0];
        let socket = match to {
            _ if to.ip().is_loopback() => UdpSocket::bind((to.ip(), 0))?,
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?,
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?,
        };
        if to.is_ipv4() {
            socket.set_multicast_ttl_v4(self.ttl)?;
            SockRef::from(&socket)
                .set_multicast_if_v4(&self.interface)
                .context("`interface` is no address here")?;
        } else {
            SockRef::from(&socket).set_multicast_hops_v6(self.ttl)?;
        }
        Ok(Socket::Udp(socket, to))
    }
}

/// Writes from `written` on, for as long as that takes.
fn write(
    mut stream: &TcpStream,
    bytes: &[u8],
    written: &mut usize,
    out: &mut Emitter,
) -> Result<()> {
    // A write to a peer that has closed would succeed, and be lost. What a peer says is ignored.
    if tcp::has_input(stream, Duration::ZERO) {
        ensure!(stream.read(&mut [0; 16 << 10])? > 0, "it has closed the connection");
    }
    while *written < bytes.len() {
        match stream.write(&bytes[*written..]) {
            Ok(more) => *written += more,
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                ensure!(!out.context().is_killed(), "the run was killed");
                out.reset_timeout();
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

impl Courier for Sender {
    const CONFIRMS: bool = false;
    const MOST_MESSAGES: usize = usize::MAX;

    fn fit(&mut self, inputs: &[&Schema]) -> Result<()> {
        self.framing.check(self.is_udp)?;
        self.body.fit(inputs)
    }

    fn connect(&mut self, context: &Context) -> Result<()> {
        self.socket = Own(None);
        let socket =
            if self.is_udp { self.datagrams()? } else { Socket::Tcp(tcp::connect(&self.address)?) };
        self.socket = Own(Some((socket, context.counter("lost"))));
        Ok(())
    }

    #[inline]
    fn pack(&mut self, tuple: Tuple<'_>, input: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let start = bytes.len();
        self.framing.write(bytes, |bytes| self.body.write(tuple, input, bytes))?;
        ensure!(
            !self.is_udp || bytes.len() - start <= MOST_DATAGRAM_BYTES,
            "it is too large for a datagram"
        );
        Ok(())
    }

    fn deliver(&mut self, batch: &Batch, fates: &mut Fates, out: &mut Emitter) -> Result<()> {
        let sent = match self.socket.get() {
            (Socket::Udp(socket, to), _) => batch.messages().try_for_each(|message| {
                socket.send_to(message, *to)?;
                fates.stored(1);
                Ok(())
            }),
            (Socket::Tcp(stream), lost) => {
                let mut written = 0;
                let sent = write(stream, &batch.bytes, &mut written, out);
                // A frame that has begun to go is never sent again.
                let begun = batch.starts.partition_point(|&start| start < written);
                fates.stored(begun);
                lost.add(if sent.is_err() { begun as u64 } else { 0 });
                sent
            }
        };
        sent.with_context(|| format!("cannot send to {}", self.address))
    }
}

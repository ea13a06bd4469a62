use std::net::Ipv4Addr;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::messages::Outgoing;
use super::{Both, Pace, Reader};
use crate::manifest::optionally::Optionally;
use crate::manifest::parts::{Made, Site, operator};
use crate::manifest::values::{Choice, Short};
use crate::net::socket::{Framing, SocketSink, SocketSpout};
use crate::{Bolt, Spout};

#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Frames {
    /// Where each frame ends. The default is `lines`.
    frames: Option<Choice<Framing>>,
    /// The size of every frame, in place of `frames`.
    frame_bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Numbers {
    /// The field in which to count the gaps in each sender's numbers.
    sequence: Option<String>,
    /// The same for a binary number with its high byte first: its offset in a frame, and its width.
    sequence_at: Option<[usize; 2]>,
}

/// Reads TCP.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct TcpIn {
    /// Take connections at this `HOST:PORT`, or port on loopback.
    #[schemars(with = "Option<Short<String>>")]
    listen: Option<String>,
    /// Connect to this address instead.
    #[schemars(with = "Option<Short<String>>")]
    connect: Option<String>,
}

/// Reads UDP.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct UdpIn {
    /// A `HOST:PORT`, a port on loopback, or a multicast group with its port.
    #[schemars(with = "Short<String>")]
    listen: String,
    /// The address of the interface on which to join the group.
    interface: Option<Ipv4Addr>,
}

/// Sends each tuple over TCP.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct TcpOut {
    /// A `HOST:PORT`, or a port on loopback.
    #[schemars(with = "Short<String>")]
    connect: String,
}

/// Sends each tuple as a datagram.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct UdpOut {
    /// A `HOST:PORT`, a port on loopback, or a multicast group with its port.
    #[schemars(with = "Short<String>")]
    to: String,
    /// The address of the interface by which to send to the group.
    interface: Option<Ipv4Addr>,
    /// How far multicast goes. The default of 1 keeps it on its network.
    ttl: Option<u8>,
}

impl Frames {
    fn framing(self) -> Result<Framing> {
        Ok(match (self.frames, self.frame_bytes) {
            (Some(_), Some(_)) => bail!("give `frames` or `frame_bytes`, and not both"),
            (_, Some(bytes)) => Framing::Fixed(bytes),
            (given, None) => given.map(|given| given.0).unwrap_or_default(),
        })
    }
}

type Socket<O> = Reader<Both<O, Both<Frames, Numbers>>>;

fn reader<O>(
    Both(Both(own, Both(frames, numbers)), Both(incoming, parsing)): Socket<O>,
    pace: Pace,
    open: fn(O, Framing) -> Result<SocketSpout>,
) -> Made<dyn Spout> {
    let spout = open(own, frames.framing()?)?
        .with(numbers.sequence, SocketSpout::sequence)
        .with(numbers.sequence_at, |spout, [offset, width]| spout.sequence_at(offset, width));
    let spout = incoming.apply(spout, parsing, SocketSpout::format, SocketSpout::metadata)?;
    pace.spout(move || spout.clone())
}

pub(super) fn tcp_spout(options: Socket<TcpIn>, pace: Pace, _: Site<'_>) -> Made<dyn Spout> {
    reader(options, pace, |own, framing| match (own.listen, own.connect) {
        (Some(address), None) => Ok(SocketSpout::listen(address, framing)),
        (None, Some(address)) => Ok(SocketSpout::connect(address, framing)),
        _ => bail!("it needs either `listen` or `connect`"),
    })
}

pub(super) fn udp_spout(options: Socket<UdpIn>, pace: Pace, _: Site<'_>) -> Made<dyn Spout> {
    reader(options, pace, |own, framing| {
        Ok(SocketSpout::udp(own.listen, framing).with(own.interface, SocketSpout::interface))
    })
}

pub(super) fn tcp_sink(
    Both(own, frames): Both<TcpOut, Frames>,
    outgoing: Outgoing,
    _: Site<'_>,
) -> Made<dyn Bolt> {
    operator(outgoing.apply(
        SocketSink::tcp(own.connect, frames.framing()?),
        SocketSink::format,
        SocketSink::value,
    )?)
}

pub(super) fn udp_sink(
    Both(own, frames): Both<UdpOut, Frames>,
    outgoing: Outgoing,
    _: Site<'_>,
) -> Made<dyn Bolt> {
    let sink = SocketSink::udp(own.to, frames.framing()?)
        .with(own.interface, SocketSink::interface)
        .with(own.ttl, SocketSink::ttl);
    operator(outgoing.apply(sink, SocketSink::format, SocketSink::value)?)
}

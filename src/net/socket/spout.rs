use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use anyhow::{Context as _, Result, ensure};

use super::framing::{Chunk, Framing};
use super::sequence::{Numbering, Sequence};
use super::{tcp, udp};
use crate::connectors::address::resolve;
use crate::net::courier::Own;
use crate::net::intake::Intake;
use crate::net::reading::{Reading, reading_options, text_or_bytes};
use crate::{Context, Declaration, Next, Spout, SpoutEmitter, ValueRef};

/// Emits each frame that comes on a socket: a line as the text `line`, and any other as the bytes
/// `frame`. It has one task.
///
/// A slow topology holds a TCP sender back. Of UDP the kernel drops what it has no room for, which
/// the counter `kernel_drops` shows.
#[derive(Clone)]
#[must_use]
pub struct SocketSpout {
    role: Role,
    address: String,
    framing: Framing,
    interface: Ipv4Addr,
    numbering: Option<Numbering>,
    reading: Reading,
    live: Own<Live>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Listens,
    Connects,
    Udp,
}

struct Live {
    intake: Intake<Chunk>,
    chunk: Chunk,
    /// The part in hand, and the place of its next frame in the chunk.
    part: usize,
    at: usize,
    frames: u64,
    sequence: Option<Sequence>,
    /// The last one, with its text.
    peer: Option<(SocketAddr, String)>,
}

impl SocketSpout {
    /// Takes up to 1,024 TCP connections at `address`.
    pub fn listen(address: impl Into<String>, framing: Framing) -> Self {
        Self::new(Role::Listens, address.into(), framing)
    }

    /// Reads a TCP connection to `address`, and connects again when that ends.
    pub fn connect(address: impl Into<String>, framing: Framing) -> Self {
        Self::new(Role::Connects, address.into(), framing)
    }

    /// Takes the datagrams for `address`, which it joins if that is a multicast group.
    pub fn udp(address: impl Into<String>, framing: Framing) -> Self {
        Self::new(Role::Udp, address.into(), framing)
    }

    fn new(role: Role, address: String, framing: Framing) -> Self {
        let reading = Reading::of_frames(&["peer"], framing == Framing::Lines);
        Self {
            role,
            address,
            framing,
            interface: Ipv4Addr::UNSPECIFIED,
            numbering: None,
            reading,
            live: Own(None),
        }
    }

    /// The address of the interface on which to join an IPv4 group. By default the system chooses.
    pub fn interface(self, interface: Ipv4Addr) -> Self {
        Self { interface, ..self }
    }

    /// Counts, as `gaps` and `out_of_order`, how each sender's numbers in this field fail to rise by one.
    pub fn sequence(self, field: impl Into<String>) -> Self {
        Self { numbering: Some(Numbering::Field(field.into())), ..self }
    }

    /// As [`sequence`](Self::sequence), for a number in `width` bytes of each frame, the high one first.
    pub fn sequence_at(self, offset: usize, width: usize) -> Self {
        Self { numbering: Some(Numbering::Bytes { offset, width }), ..self }
    }

    reading_options!("`peer`");

    fn start(&self, context: &Context) -> Result<Intake<Chunk>> {
        let (address, framing) = (self.address.clone(), self.framing);
        let cannot_listen = || format!("cannot listen at {address}");
        match self.role {
            Role::Listens => {
                let listener =
                    TcpListener::bind(resolve(&address)?[0]).with_context(cannot_listen)?;
                listener.set_nonblocking(true)?;
                Intake::start(context, move |supply| {
                    tcp::accept(&listener, framing, supply);
                    Ok(())
                })
            }
            Role::Connects => {
                let stream = tcp::connect(&address)?;
                Intake::start(context, move |supply| {
                    tcp::follow(stream, &address, framing, supply);
                    Ok(())
                })
            }
            Role::Udp => {
                let socket =
                    udp::bind(resolve(&address)?[0], self.interface).with_context(cannot_listen)?;
                let drops = context.counter("kernel_drops");
                Intake::start(context, move |supply| udp::read(&socket, drops, supply))
            }
        }
    }
}

impl Spout for SocketSpout {
    fn declare(&self, spout: &mut Declaration) {
        spout.outputs(self.reading.fields()).stateless();
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        ensure!(context.task_count() == 1, "a socket is read by one task");
        self.framing.check(self.role == Role::Udp)?;
        context.await_helpers();
        context.name_partition(0, &self.address);
        let sequence = self
            .numbering
            .clone()
            .map(|numbering| Sequence::new(numbering, context))
            .transpose()?;
        let (intake, chunk) = (self.start(context)?, Chunk::default());
        self.live =
            Own(Some(Live { intake, chunk, part: 0, at: 0, frames: 0, sequence, peer: None }));
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Live { intake, chunk, part, at, frames, sequence, peer } = self.live.get();
        let Some(current) = chunk.parts.get(*part) else {
            let Some(next) = intake.take()? else { return Ok(Next::Wait) };
            (*chunk, *part, *at) = (next, 0, 0);
            return Ok(Next::Ready);
        };
        let rest = &chunk.bytes[*at..current.end];
        let whole = self
            .framing
            .first(rest)
            .or((self.framing == Framing::Lines).then_some((0..rest.len(), rest.len())));
        let (content, length) = whole.filter(|_| current.flaw.is_none()).unzip();
        *at += length.unwrap_or(rest.len());
        *part += usize::from(*at == current.end);
        if rest.is_empty() {
            return Ok(Next::Ready);
        }
        *frames += 1;
        let emit = out.origin(0, *frames);
        let Some(frame) = content.map(|content| &rest[content]) else {
            emit.set_aside(current.flaw.unwrap_or("it is cut short"), text_or_bytes(Some(rest)));
            return Ok(Next::Ready);
        };
        peer.take_if(|(known, _)| *known != current.peer);
        let (_, name) = &*peer.get_or_insert_with(|| (current.peer, current.peer.to_string()));
        let count = |values: &[ValueRef<'_>]| {
            _ = sequence.as_mut().and_then(|own| own.note(current.peer, frame, values))
        };
        self.reading.emit(Some(frame), |_| ValueRef::Text(name), count, emit);
        Ok(Next::Ready)
    }

    /// What has been read cannot be read again.
    fn drain(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Live { intake, chunk, part, .. } = self.live.get();
        intake.stop();
        if *part == chunk.parts.len() && intake.is_spent() {
            Ok(Next::Done)
        } else {
            self.next_tuple(out)
        }
    }
}

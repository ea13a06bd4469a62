//! The far end is a thread that does as little as it can. Sockets confirm nothing, so a sink is not tracked.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::thread;

use eyewall::net::socket::{Framing, SocketSink, SocketSpout};
use eyewall::prelude::*;
use workloads::connectors::MESSAGE;

use super::{Job, Timed, batches, check, time_bolt, time_spout, timed};

const ANY_PORT: &str = "127.0.0.1:0";
const BUFFER_BYTES: usize = 64 << 10;
const LINE_BYTES: usize = MESSAGE.len() + 1;

fn time_sink(job: &Job, sink: SocketSink) -> Result<Duration> {
    time_bolt(job, |topology| {
        _ = topology.tracking(false).operator("out", sink.value("value")).from("in")
    })
}

pub(super) fn read_tcp(job: &Job) -> Timed {
    let (listener, count) = (TcpListener::bind(ANY_PORT)?, job.count);
    let address = listener.local_addr()?;
    let feed = move || {
        let (mut stream, lines) = (listener.accept()?.0, format!("{MESSAGE}\n").repeat(1_024));
        batches(count, 1_024)
            .try_for_each(|size| stream.write_all(&lines.as_bytes()[..size as usize * LINE_BYTES]))
    };
    if !job.is_bare {
        return time_spout(job, SocketSpout::connect(address.to_string(), Framing::Lines), || {
            drop(thread::spawn(feed))
        });
    }
    thread::spawn(feed);
    let (mut reader, mut line) =
        (BufReader::with_capacity(BUFFER_BYTES, TcpStream::connect(address)?), String::new());
    let read_one = |_| {
        line.clear();
        reader.read_line(&mut line)?;
        check(line.trim_end_matches('\n').as_bytes())
    };
    Ok((timed(|| (0..count).try_for_each(read_one))?, count))
}

pub(super) fn write_tcp(job: &Job) -> Timed {
    let listener = TcpListener::bind(ANY_PORT)?;
    let address = listener.local_addr()?;
    let reader = thread::spawn(move || {
        io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, listener.accept()?.0), &mut io::sink())
    });
    let elapsed = if job.is_bare {
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, TcpStream::connect(address)?);
        timed(|| {
            (0..job.count).try_for_each(|_| {
                writer.write_all(MESSAGE.as_bytes()).and_then(|()| writer.write_all(b"\n"))
            })?;
            Ok(writer.flush()?)
        })
    } else {
        time_sink(job, SocketSink::tcp(address.to_string(), Framing::Lines))
    }?;
    Ok((elapsed, reader.join().expect("it does not panic")? / LINE_BYTES as u64))
}

/// The sender goes on until the process ends, so what the kernel drops only takes time.
pub(super) fn read_udp(job: &Job) -> Timed {
    let (socket, sender) = (UdpSocket::bind(ANY_PORT)?, UdpSocket::bind(ANY_PORT)?);
    let address = socket.local_addr()?;
    let feed = move || {
        drop(thread::spawn(move || while sender.send_to(MESSAGE.as_bytes(), address).is_ok() {}))
    };
    if !job.is_bare {
        drop(socket);
        let (elapsed, read) =
            time_spout(job, SocketSpout::udp(address.to_string(), Framing::Datagram), feed)?;
        return Ok((elapsed, read.min(job.count)));
    }
    feed();
    let mut datagram = [0; 1 << 16];
    let read_one = |_| {
        socket
            .recv_from(&mut datagram)
            .map_err(Into::into)
            .and_then(|(length, _)| check(&datagram[..length]))
    };
    Ok((timed(|| (0..job.count).try_for_each(read_one))?, job.count))
}

/// Nothing reads them.
pub(super) fn write_udp(job: &Job) -> Timed {
    let (receiver, socket) = (UdpSocket::bind(ANY_PORT)?, UdpSocket::bind(ANY_PORT)?);
    let (address, mut first) = (receiver.local_addr()?, [0; MESSAGE.len()]);
    let elapsed = if job.is_bare {
        socket.connect(address)?;
        timed(|| Ok((0..job.count).try_for_each(|_| socket.send(MESSAGE.as_bytes()).map(drop))?))
    } else {
        time_sink(job, SocketSink::udp(address.to_string(), Framing::Datagram))
    }?;
    receiver.recv(&mut first)?;
    check(&first).map(|()| (elapsed, job.count))
}

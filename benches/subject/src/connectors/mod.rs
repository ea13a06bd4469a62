//! Each connector, and beside it the same work on its client library alone.
//!
//! A source is timed from its first message to its last, so that joining a group counts for neither side.

mod kafka;
mod rabbitmq;
mod redis;
mod sockets;

use std::time::Instant;

use eyewall::Running;
use eyewall::prelude::*;
use workloads::connectors::{MESSAGE, count};
use workloads::{Args, Digest, Report, Workload, cores};

struct Job {
    server: String,
    /// Of a topic, key or queue that no other run has used.
    name: String,
    count: u64,
    is_bare: bool,
}

/// The time that it took, and the messages that arrived.
type Timed = Result<(Duration, u64)>;

pub fn run(args: &Args) -> Result<Report> {
    let (name, count) = (format!("bench-{}", std::process::id()), count(args.workload, args.scale));
    let job = Job { server: args.server.clone(), name, count, is_bare: args.bare };
    let (elapsed, arrived) = match args.workload {
        Workload::KafkaIn => kafka::read(&job),
        Workload::KafkaOut => kafka::write(&job),
        Workload::KafkaCopy => kafka::copy(&job),
        Workload::RedisIn => redis::read(&job),
        Workload::RedisOut => redis::write(&job),
        Workload::RedisLookup => redis::look_up(&job),
        Workload::RabbitmqIn => rabbitmq::read(&job),
        Workload::RabbitmqOut => rabbitmq::write(&job),
        Workload::TcpIn => sockets::read_tcp(&job),
        Workload::TcpOut => sockets::write_tcp(&job),
        Workload::UdpIn => sockets::read_udp(&job),
        Workload::UdpOut => sockets::write_udp(&job),
        other => bail!("{other} is no connector's"),
    }?;
    Ok(Report::throughput(count, elapsed, Digest::of([arrived])))
}

fn check(payload: &[u8]) -> Result<()> {
    ensure!(payload == MESSAGE.as_bytes(), "a message has changed");
    Ok(())
}

fn check_tuple(tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
    match tuple.get(tuple.len() - 1)? {
        ValueRef::Bytes(bytes) => check(bytes),
        ValueRef::Text(text) => check(text.as_bytes()),
        other => bail!("{other} is no message"),
    }
}

fn topology(job: &Job) -> Topology {
    let mut topology = Topology::new(&job.name);
    topology.cores(cores::ids());
    topology
}

/// When `component` had executed so many tuples.
fn reached(running: &Running, component: &str, count: u64) -> Instant {
    while running.metrics().counts(component).executed < count
        && !running.wait_for(Duration::from_millis(2))
    {}
    Instant::now()
}

/// `feed` is called once the spout is open.
fn time_spout(job: &Job, spout: impl Spout + Clone, feed: impl FnOnce()) -> Timed {
    let mut topology = topology(job);
    topology.spout("in", move || spout.clone());
    topology.bolt_fn("check", check_tuple).shuffle("in");
    let running = topology.start()?;
    feed();
    let (began, ended) = (reached(&running, "check", 1), reached(&running, "check", job.count));
    running.drain();
    Ok((ended - began, running.wait()?.metrics.counts("check").executed))
}

struct Messages(u64);

impl Spout for Messages {
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Some(left) = self.0.checked_sub(1) else { return Ok(Next::Done) };
        self.0 = left;
        out.reliable().emit((MESSAGE,));
        Ok(Next::Ready)
    }
}

/// `add` adds what reads the field `value` of the spout `in`.
fn time_bolt(job: &Job, add: impl FnOnce(&mut Topology)) -> Result<Duration> {
    let (mut topology, count) = (topology(job), job.count);
    topology.spout("in", move || Messages(count)).outputs(["value"]);
    add(&mut topology);
    let running = topology.start()?;
    timed(|| running.wait().map(drop).map_err(Into::into))
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let began = Instant::now();
    work().map(|()| began.elapsed())
}

/// The sizes of the batches that make up `count`.
fn batches(count: u64, size: u64) -> impl Iterator<Item = u64> {
    (0..count).step_by(size as usize).map(move |start| size.min(count - start))
}

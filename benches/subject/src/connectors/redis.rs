use std::time::Instant;

use eyewall::net::redis::{RedisLookup, RedisSink, RedisStreamSpout};
use eyewall::prelude::*;
use redis::{Cmd, Connection, FromRedisValue, cmd};
use workloads::connectors::MESSAGE;

use super::{Job, Timed, batches, check, check_tuple, time_bolt, time_spout, timed};

const PIPELINE: u64 = 4_096;

type Entries = Vec<(String, Vec<(String, (Vec<u8>, Vec<u8>))>)>;

fn connect(job: &Job) -> Result<Connection> {
    let mut redis = redis::Client::open(job.server.as_str())?.get_connection()?;
    cmd("FLUSHALL").exec(&mut redis)?;
    Ok(redis)
}

/// Sends what `command` makes so many times, in pipelines.
fn repeat<T: FromRedisValue>(
    redis: &mut Connection,
    count: u64,
    command: impl Fn() -> Cmd,
    check: impl Fn(T) -> Result<()>,
) -> Result<Duration> {
    timed(|| {
        batches(count, PIPELINE).try_for_each(|size| {
            let mut pipeline = redis::Pipeline::with_capacity(size as usize);
            (0..size).for_each(|_| _ = pipeline.add_command(command()));
            pipeline.query::<Vec<T>>(redis)?.into_iter().try_for_each(&check)
        })
    })
}

pub(super) fn read(job: &Job) -> Timed {
    let (mut redis, name) = (connect(job)?, job.name.as_str());
    repeat(
        &mut redis,
        job.count,
        || cmd("XADD").arg(&[name, "*", "m", MESSAGE]).take(),
        |_: String| Ok(()),
    )?;
    if !job.is_bare {
        return time_spout(job, RedisStreamSpout::new(&job.server, name).field("m"), || ());
    }
    cmd("XGROUP").arg(&["CREATE", name, "all", "0"]).exec(&mut redis)?;
    let (mut acked, mut began, mut elapsed) = (0, None, Duration::ZERO);
    while acked < job.count {
        let words = ["GROUP", "all", "one", "COUNT", "1024", "STREAMS", name, ">"];
        let (streams, mut ack): (Entries, _) =
            (cmd("XREADGROUP").arg(&words).query(&mut redis)?, cmd("XACK"));
        let began = began.get_or_insert_with(Instant::now);
        ack.arg(name).arg("all");
        for (id, (_, payload)) in &streams[0].1 {
            check(payload)?;
            ack.arg(id);
        }
        elapsed = began.elapsed();
        acked += ack.query::<u64>(&mut redis)?;
    }
    Ok((elapsed, acked))
}

pub(super) fn write(job: &Job) -> Timed {
    let (mut redis, name) = (connect(job)?, job.name.as_str());
    let elapsed = if job.is_bare {
        repeat(
            &mut redis,
            job.count,
            || cmd("RPUSH").arg(name).arg(MESSAGE).take(),
            |_: u64| Ok(()),
        )
    } else {
        let sink = RedisSink::new(&job.server, ["RPUSH", name, "{value}"]);
        time_bolt(job, |topology| _ = topology.operator("out", sink).from("in"))
    }?;
    Ok((elapsed, cmd("LLEN").arg(name).query(&mut redis)?))
}

pub(super) fn look_up(job: &Job) -> Timed {
    let mut redis = connect(job)?;
    cmd("SET").arg(MESSAGE).arg(MESSAGE).exec(&mut redis)?;
    let elapsed = if job.is_bare {
        repeat(
            &mut redis,
            job.count,
            || cmd("GET").arg(MESSAGE).take(),
            |found: Vec<u8>| check(&found),
        )
    } else {
        time_bolt(job, |topology| {
            topology
                .operator("get", RedisLookup::new(&job.server, ["GET", "{value}"], ["found"]))
                .from("in");
            topology.bolt_fn("check", check_tuple).shuffle("get");
        })
    }?;
    Ok((elapsed, job.count))
}

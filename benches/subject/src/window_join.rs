use std::ops::Range;
use std::time::Instant;

use eyewall::prelude::*;
use eyewall::tuple::Object;
use workloads::window_join::{Checksum, Input, Row, Side, WINDOW_MS, row};
use workloads::{Report, cores};

struct Rows {
    side: Side,
    source: usize,
    indexes: Range<u64>,
}

impl Spout for Rows {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.source = context.task_index();
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Some(index) = self.indexes.next() else { return Ok(Next::Done) };
        let Row { key, value, time_ms } = row(self.side, self.source, index);
        out.emit((time_ms, key, value));
        Ok(Next::Ready)
    }
}

#[derive(Default)]
struct Fold(Checksum);

impl Bolt for Fold {
    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        let (key, left, right) = tuple.unpack()?;
        self.0.add(key, left, right);
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        out.emit((Object::new(self.0),));
        Ok(())
    }
}

pub fn run(scale: f64) -> Result<Report> {
    let input = Input::new(scale);
    let mut topology = Topology::new("window-join");
    topology.cores(cores::ids());
    for (id, side) in [("left", Side::Left), ("right", Side::Right)] {
        topology
            .spout(id, move || Rows { side, source: 0, indexes: input.indexes() })
            .outputs(["time", "key", "value"])
            .event_time("time", Duration::ZERO)
            .parallelism(cores::WORKERS);
    }
    let join =
        JoinBolt::new(Window::tumbling(Duration::from_millis(WINDOW_MS as u64)), "left", ["key"])
            .join("right", ["key"], "left")
            .select("left:key, left:value, right:value");
    topology.operator("join", join).parallelism(cores::WORKERS);
    topology
        .bolt("fold", Fold::default)
        .outputs(["checksum"])
        .parallelism(cores::WORKERS)
        .load_aware("join");
    topology.outlet("checksums").global("fold");

    let started = Instant::now();
    let running = topology.start()?;
    let mut outlet = running.outlet("checksums")?;
    running.wait()?;
    let elapsed = started.elapsed();
    let mut parts = Vec::new();
    while let Some(part) = outlet.try_recv() {
        parts.push(*part.object::<Checksum>(0)?);
    }
    Ok(input.report(elapsed, parts))
}

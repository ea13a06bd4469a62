use std::ops::Range;
use std::time::Instant;

use eyewall::prelude::*;
use eyewall::tuple::Object;
use workloads::keyed_sum::{Input, Record, Sums, record};
use workloads::{Report, cores};

struct Records {
    input: Input,
    indexes: Range<u64>,
}

impl Spout for Records {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.indexes = self.input.indexes(context.task_index(), context.task_count());
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Some(Record { key, price, size }) = self.indexes.next().map(record) else {
            return Ok(Next::Done);
        };
        out.emit((key, price, size));
        Ok(Next::Ready)
    }
}

#[derive(Default)]
struct Sum(Sums);

impl Bolt for Sum {
    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        let (key, price, size) = tuple.unpack()?;
        self.0.add(Record { key, price, size });
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        out.emit((Object::new(std::mem::take(&mut self.0)),));
        Ok(())
    }
}

pub fn run(scale: f64) -> Result<Report> {
    let input = Input::new(scale);
    let mut topology = Topology::new("keyed-sum");
    topology.cores(cores::ids());
    topology
        .spout("records", move || Records { input, indexes: 0..0 })
        .outputs(["key", "price", "size"])
        .parallelism(cores::WORKERS);
    topology
        .bolt("sum", Sum::default)
        .outputs(["sums"])
        .parallelism(cores::WORKERS)
        .fields("records", ["key"]);
    topology.outlet("totals").global("sum");

    let started = Instant::now();
    let running = topology.start()?;
    let mut outlet = running.outlet("totals")?;
    running.wait()?;
    let elapsed = started.elapsed();
    let mut sums = Vec::new();
    while let Some(total) = outlet.try_recv() {
        sums.push(total.object::<Sums>(0)?.clone());
    }
    Ok(input.report(elapsed, sums))
}

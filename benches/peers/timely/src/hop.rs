//! The hop: one worker sends each record as a batch of its own, and the other spins on `step`.

use timely::worker::Worker;
use workloads::latency::{Load, Probe};
use workloads::{Report, hop};

use crate::dataflow::{self, Input};

const SENDER: usize = 0;
const RECEIVER: usize = 1;

pub fn run(scale: f64) -> Report {
    let load = hop::load(scale);
    let recorders = dataflow::execute(
        move |worker, input| feed(load, worker, input),
        |_| RECEIVER,
        move || load.recorder(),
        |recorder, probe| recorder.record(*probe),
    );
    recorders[RECEIVER].report()
}

fn feed(load: Load, worker: &mut Worker, input: &mut Input<Probe>) {
    if worker.index() != SENDER {
        return;
    }
    let mut pacer = load.pacer();
    let mut batch = Vec::with_capacity(1);
    while let Some(probe) = pacer.wait() {
        batch.push(probe);
        input.send_batch(&mut batch);
        // The record has left, so the next buffer and the bookkeeping cost it nothing.
        batch.clear();
        batch.reserve(1);
        worker.step();
    }
}

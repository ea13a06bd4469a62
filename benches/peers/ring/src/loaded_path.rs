//! Four rings in a chain, with one thread stepping the three stages between them.
//!
//! Slots are not padded to a cache line: at this rate, packed ones measure slightly faster.

use std::thread;

use workloads::latency::Probe;
use workloads::loaded_path::{self, normalise, price, score};
use workloads::{Report, cores};

use crate::ring::{self, Receiver, Sender};

pub fn run(scale: f64) -> Report {
    let load = loaded_path::load(scale);
    let (mut requests, mut to_normalise) = ring::new();
    let (mut normalised, mut to_price) = ring::new();
    let (mut priced, mut to_score) = ring::new();
    let (mut scored, mut results) = ring::new();

    let stages = thread::spawn(move || {
        cores::pin(1);
        while step(&mut to_normalise, normalise, &mut normalised) {
            step(&mut to_price, price, &mut priced);
            step(&mut to_score, score, &mut scored);
        }
    });

    cores::pin(0);
    let (mut pacer, mut recorder) = (load.pacer(), load.recorder());
    // One push for each drain keeps the results ring from filling while the host is in `send`.
    while !recorder.is_done() {
        if let Some(probe) = pacer.poll() {
            requests.send(probe);
        }
        results.drain(|probe| recorder.record(probe));
    }
    drop(requests);
    stages.join().expect("the stages' thread panicked");
    recorder.report()
}

/// Passes every waiting probe through `stage`. Returns false once `input` has ended.
#[inline]
fn step(
    input: &mut Receiver<Probe>,
    stage: impl Fn(i64) -> i64,
    output: &mut Sender<Probe>,
) -> bool {
    input.drain(|probe| {
        let value = stage(probe.value);
        output.send(Probe { value, ..probe });
    })
}

//! One ring between two spinning threads.

use std::thread;

use workloads::latency::Probe;
use workloads::{Report, cores, hop};

use crate::ring;

/// A cache line of its own, so that writing one slot never disturbs the reading of another.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Padded(Probe);

pub fn run(scale: f64) -> Report {
    let load = hop::load(scale);
    let (mut sender, mut receiver) = ring::new();

    let recording = thread::spawn(move || {
        cores::pin(1);
        let mut recorder = load.recorder();
        while receiver.drain(|Padded(probe)| recorder.record(probe)) {}
        recorder.report()
    });

    cores::pin(0);
    let mut pacer = load.pacer();
    while let Some(probe) = pacer.wait() {
        sender.send(Padded(probe));
    }
    drop(sender);
    recording.join().expect("the recording thread panicked")
}

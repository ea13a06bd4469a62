//! The window join: both sides wait in vectors, and are hash-joined when their window closes.

use std::time::Instant;

use workloads::Report;
use workloads::window_join::{Checksum, Input, Row, Side, WINDOW_MS, row};

use crate::hash_join::{HashJoin, Record};
use crate::{Engine, Timed, WindowedJob};

pub fn run<E: Engine>(scale: f64) -> Report {
    let input = Input::new(scale);
    let start = Instant::now();
    let checksums = E::run_windows(input);
    input.report(start.elapsed(), checksums)
}

impl WindowedJob<2> for Input {
    const WINDOW_MS: i64 = WINDOW_MS;

    type Record = Record;
    type Window = [Vec<Record>; 2];
    type Scratch = HashJoin;
    type Output = Checksum;

    fn source(self, worker: usize) -> impl Iterator<Item = Timed<Record>> + Send + 'static {
        // The sides keep the same pace, so taking turns keeps them in order of time.
        (0..2 * self.indexes().end).map(move |turn| {
            let side = if turn % 2 == 0 { Side::Left } else { Side::Right };
            let Row { key, value, time_ms } = row(side, worker, turn / 2);
            Timed { time_ms, stream: side as usize, record: (key, value) }
        })
    }

    #[inline]
    fn route(&(key, _): &Record) -> u64 {
        key as u64
    }

    #[inline]
    fn add(sides: &mut Self::Window, stream: usize, records: &[Record]) {
        sides[stream].extend_from_slice(records);
    }

    fn close([lefts, rights]: &mut Self::Window, _: i64, table: &mut HashJoin) -> Vec<Checksum> {
        let mut checksum = Checksum::default();
        table.join(lefts, rights, |key, left, right| checksum.add(key, left, right));
        lefts.clear();
        rights.clear();
        vec![checksum]
    }
}

//! The keyed sum.

use std::time::Instant;

use workloads::Report;
use workloads::cores::WORKERS;
use workloads::keyed_sum::{Input, Record, Sums, record};

use crate::{Engine, KeyedJob};

pub fn run<E: Engine>(scale: f64) -> Report {
    let input = Input::new(scale);
    let start = Instant::now();
    let sums = E::run(input);
    input.report(start.elapsed(), sums)
}

impl KeyedJob for Input {
    type Record = Record;
    type State = Sums;

    fn source(self, worker: usize) -> impl Iterator<Item = Record> + Send + 'static {
        self.indexes(worker, WORKERS).map(record)
    }

    #[inline]
    fn route(record: &Record) -> u64 {
        // The keys are uniform already, so hashing them would be wasted work.
        record.key as u64
    }

    #[inline]
    fn fold(sums: &mut Sums, record: &Record) {
        sums.add(*record);
    }
}

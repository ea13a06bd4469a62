//! The throughput workloads as the peers run them. Each is a [`KeyedJob`] or a [`WindowedJob`], so
//! a peer supplies only an [`Engine`]: the fastest way it has to move records across a keyed
//! exchange, and to learn that a window is over.

mod ad_windows;
mod hash_join;
mod keyed_sum;
mod mapped_text;
mod window_join;
mod windowed;
mod word_count;

use ahash::RandomState;
use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use workloads::{Args, Workload};

pub use windowed::{OpenWindows, Timed, WindowedJob};

/// Fixed seeds, because every source must route a key the same way.
const FIXED_HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);

/// Sources, a keyed exchange and a fold on each worker.
pub trait KeyedJob: Copy + Send + Sync + 'static {
    /// The engines ask for Serde, but neither serialises within one process.
    type Record: Clone + Send + Sync + Serialize + DeserializeOwned + 'static;
    type State: Default + Send + 'static;

    /// The records that start on `worker`.
    fn source(self, worker: usize) -> impl Iterator<Item = Self::Record> + Send + 'static;

    /// A number that is the same for equal keys, with evenly spread low bits.
    fn route(record: &Self::Record) -> u64;

    /// By reference: moving an inline string out of its batch stalls the load that hashes it.
    fn fold(state: &mut Self::State, record: &Self::Record);
}

pub trait Engine {
    /// Starts the workers, runs `job` to its end and returns each worker's state.
    fn run<Job: KeyedJob>(job: Job) -> Vec<Job::State>;

    /// Starts the workers, runs `job` to its end and returns the results of every window.
    fn run_windows<const STREAMS: usize, Job: WindowedJob<STREAMS>>(job: Job) -> Vec<Job::Output>;
}

/// Runs the workload that `args` names on `E` and prints the result.
pub fn run<E: Engine>(args: &Args) -> Result<()> {
    match args.workload {
        Workload::WordCount => word_count::in_memory::<E>(&args.text, args.scale)?.print(),
        Workload::WordCountFile => print!("{}", word_count::from_file::<E>(&args.text)?),
        Workload::KeyedSum => keyed_sum::run::<E>(args.scale).print(),
        Workload::AdWindows => ad_windows::run::<E>(args.scale).print(),
        Workload::WindowJoin => window_join::run::<E>(args.scale).print(),
        other => bail!("this peer does not run {other}"),
    }
    Ok(())
}

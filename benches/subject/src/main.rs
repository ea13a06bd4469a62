//! The workloads on Eyewall, written as the manual shows.

mod ad_windows;
mod connectors;
mod footprint;
mod keyed_sum;
mod latency;
mod manifest;
mod multilang;
mod watcher;
mod window_join;
mod word_count;

use eyewall::prelude::*;
use word_count::WordCount;
use workloads::{Args, Workload};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let args = Args::from_command_line();
    let report = match args.workload {
        Workload::WordCount => WordCount::NARROW.run(&args),
        Workload::WordCountWide => WordCount::WIDE.run(&args),
        Workload::WordCountAcked => WordCount { tracked: true, ..WordCount::NARROW }.run(&args),
        Workload::WordCountUnmetered => {
            WordCount { metered: false, ..WordCount::NARROW }.run(&args)
        }
        Workload::WordCountWatched => WordCount { watched: true, ..WordCount::NARROW }.run(&args),
        Workload::KeyedSum => keyed_sum::run(args.scale),
        Workload::Manifest => manifest::run(manifest::from_file, args.scale),
        Workload::ManifestInRust => manifest::run(manifest::in_rust, args.scale),
        Workload::Multilang => multilang::in_topology(&args),
        Workload::MultilangAlone => multilang::alone(&args),
        Workload::AdWindows => ad_windows::run(args.scale, None),
        Workload::Checkpointed => {
            // Not in the usual temporary folder, which may be in memory.
            let folder = tempfile::tempdir_in(env!("CARGO_MANIFEST_DIR"))?;
            ad_windows::run(args.scale, Some(folder.path()))
        }
        Workload::WindowJoin => window_join::run(args.scale),
        Workload::Hop => latency::hop(args.scale),
        Workload::LoadedPath => latency::loaded_path(args.scale),
        Workload::TickJitter => latency::tick_jitter(args.scale),
        Workload::Idle => footprint::idle(args.scale),
        Workload::Memory => footprint::memory(&args),
        Workload::StartUp => footprint::start_up(&args),
        Workload::WordCountFile => bail!("the word_count example runs this workload"),
        _ => connectors::run(&args),
    }?;
    report.print();
    Ok(())
}

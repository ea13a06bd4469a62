//! The latency workloads on bare `disruptor` rings: the floor for any engine built on rings.

mod hop;
mod loaded_path;
mod ring;

use anyhow::{Result, bail};
use workloads::{Args, Workload};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let args = Args::from_command_line();
    match args.workload {
        Workload::Hop => hop::run(args.scale).print(),
        Workload::LoadedPath => loaded_path::run(args.scale).print(),
        other => bail!("the ring peer does not run {other}"),
    }
    Ok(())
}

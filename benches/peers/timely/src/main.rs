//! The workloads on Timely Dataflow.

mod dataflow;
mod engine;
mod hop;
mod windows;

use anyhow::Result;
use workloads::{Args, Workload};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let args = Args::from_command_line();
    match args.workload {
        Workload::Hop => hop::run(args.scale).print(),
        _ => throughput::run::<engine::Timely>(&args)?,
    }
    Ok(())
}

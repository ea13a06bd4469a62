//! The throughput workloads on Renoir.

mod engine;
mod windows;

use workloads::Args;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    throughput::run::<engine::Renoir>(&Args::from_command_line())
}

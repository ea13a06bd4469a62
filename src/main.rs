//! The `eyewall` command.

#[global_allocator]
static ALLOCATOR: eyewall::cli::Allocator = eyewall::cli::Allocator;

fn main() -> std::process::ExitCode {
    eyewall::cli::main(&eyewall::manifest::Parts::new())
}

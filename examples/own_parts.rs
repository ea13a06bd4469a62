//! The whole `eyewall` command, with a spout and a bolt of this program's own for files to name.
//!
//! ```text
//! cargo run --release --example own_parts -- run examples/own_parts.yaml --set to=100
//! ```

use eyewall::manifest::Parts;
use eyewall::prelude::*;
use serde::Deserialize;

#[global_allocator]
static ALLOCATOR: eyewall::cli::Allocator = eyewall::cli::Allocator;

#[derive(Deserialize)]
struct Range {
    from: u32,
    to: u32,
}

/// Sends on the tuples whose `field` is a prime.
#[derive(Clone, Deserialize)]
struct Primes {
    field: String,
}

impl Bolt for Primes {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.reads([self.field.as_str()]).outputs(["prime"]);
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let n: u32 = tuple.get(self.field.as_str())?;
        if n > 1 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor)) {
            out.emit((n,));
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    let parts = Parts::new()
        .spout("range", |range: &Range| IterSpout::new((range.from..=range.to).map(|n| (n,))))
        .bolt("primes", Primes::clone);
    eyewall::cli::main(&parts)
}

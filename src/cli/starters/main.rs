//! The `eyewall` command, with a bolt of its own that topology files can name.

use eyewall::manifest::Parts;
use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: eyewall::cli::Allocator = eyewall::cli::Allocator;

/// Says of each order whether it is large. Its fields are its options in the file.
#[derive(Clone, serde::Deserialize)]
struct Flag {
    above: f64,
}

impl Bolt for Flag {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.reads(["store", "total"]).outputs(["store", "total", "large"]);
    }

    fn execute(&mut self, order: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let (store, total): (&str, f64) = (order.get("store")?, order.get("total")?);
        out.emit((store, total, total > self.above));
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    eyewall::cli::main(&Parts::new().bolt("flag", Flag::clone))
}

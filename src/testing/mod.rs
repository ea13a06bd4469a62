//! A test kit: run one bolt or a whole topology on one thread, with a simulated clock.
//!
//! ```
//! use eyewall::prelude::*;
//! use eyewall::testing::Simulation;
//!
//! /// Reports at each tick how many tuples it has seen.
//! #[derive(Default)]
//! struct Tally(u64);
//!
//! impl Bolt for Tally {
//!     fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
//!         self.0 += 1;
//!         Ok(())
//!     }
//!
//!     fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
//!         out.emit((self.0,));
//!         Ok(())
//!     }
//! }
//!
//! let mut test = Simulation::of_bolt(["word"], Tally::default, |bolt| {
//!     bolt.outputs(["seen"]).tick_every(Duration::from_secs(60))
//! })?;
//! test.feed("input", ("storm",))?;
//! test.advance(Duration::from_secs(120)); // takes no time
//! assert_eq!(test.take("default"), [values![1], values![1]]);
//! # Ok::<(), eyewall::Error>(())
//! ```

mod scheduler;
mod simulation;

pub use simulation::Simulation;

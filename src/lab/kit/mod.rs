//! What the experiments share: offered load, the spread of runs, plots and the page that holds them.

mod axis;
pub(crate) mod cpu;
mod paced;
mod page;
mod plot;
mod spread;

pub(crate) use axis::Axis;
pub(crate) use paced::{Delays, Paced, Stopwatch};
pub(crate) use page::Page;
pub(crate) use plot::{Plot, Series};
pub use spread::Spread;

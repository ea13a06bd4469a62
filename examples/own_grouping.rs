//! A grouping of your own, compared with the built-in ones on the same keys.
//!
//! ```sh
//! cargo run --release --example own_grouping
//! ```

use eyewall::lab::groupings::{Comparison, Keys};
use eyewall::prelude::*;

/// The least used of four neighbouring tasks, of which the key chooses the first.
#[derive(Clone, Default)]
struct FourChoices {
    sent: Vec<u64>,
}

impl CustomGrouping for FourChoices {
    fn choose(
        &mut self,
        tuple: Tuple<'_>,
        tasks: &[TaskId],
        chosen: &mut Vec<TaskId>,
    ) -> Result<()> {
        self.sent.resize(tasks.len(), 0);
        let first = tuple.get::<usize>("key")?;
        let choices = (first..first + 4).map(|choice| choice % tasks.len());
        let task = choices.min_by_key(|&task| self.sent[task]).unwrap_or_default();
        self.sent[task] += 1;
        chosen.push(tasks[task]);
        Ok(())
    }
}

fn main() -> Result<()> {
    let results = Comparison { keys: vec![Keys::Zipf(1.5)], ..Comparison::default() }
        .with("four_choices", FourChoices::default())
        .run()?;
    println!("{results}");
    Ok(())
}

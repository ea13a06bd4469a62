use anyhow::{Result, ensure};

use super::keys::Keys;
use super::reorder::{Arrival, Reorder, need_event_time};
use crate::{
    Bolt, Context, Declaration, Emitter, Ending, Saved, Schema, State, States, Timestamp, Tuple,
};

/// A bolt that sends its tuples on in the order of event time: equal times by origin, and then by
/// their values. So its output is the same in every run, whatever the parallelism before it.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("sorted");
/// topology.inlet("feed").outputs(["time", "price"]).event_time("time", Duration::from_secs(1));
/// topology.operator("in_order", InTimeOrder::new()).from("feed");
/// topology.check()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct InTimeOrder {
    key: Vec<String>,
    keys: Keys,
    waiting: State<Reorder>,
}

impl InTimeOrder {
    /// Orders the whole stream, in one task.
    pub fn new() -> Self {
        Self::default()
    }

    /// Orders only the tuples of each key, so that several tasks can share the work.
    #[must_use]
    pub fn by(self, key: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { key: key.into_iter().map(Into::into).collect(), ..self }
    }
}

impl Bolt for InTimeOrder {
    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        need_event_time(inputs, "")?;
        for input in inputs {
            ensure!(
                input.names().eq(inputs[0].names()),
                "{input} and {} have different fields",
                inputs[0]
            );
            bolt.keyed_by(input, &self.key);
        }
        bolt.outputs(Schema::merged_fields(inputs)).follows_watermarks().needs_origins();
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.keys = Keys::new(context.inputs().map(|input| (input, &self.key[..])))?;
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.waiting.push(tuple, 0, true, out)
    }

    fn watermark(&mut self, watermark: Timestamp, out: &mut Emitter) -> Result<()> {
        self.waiting.release(
            watermark,
            out,
            |Arrival { tuple, time, anchor, .. }, out| match anchor.take() {
                None => out.at(time).origin(tuple.origin()).emit(tuple),
                Some(anchor) => {
                    out.anchored([&anchor]).emit(tuple);
                    anchor.ack(out);
                }
            },
        );
        Ok(())
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.holds_tuples().add("waiting", &mut self.waiting);
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        self.waiting.adopt(&saved.take("waiting")?, &self.keys, saved);
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.watermark(Timestamp::MAX, out)
    }
}

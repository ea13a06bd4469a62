use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Handle;
use crate::component::Samples;
use crate::topology::StreamId;
use crate::tuple::{OwnedTuple, suggestion};

/// Catches a sample of a stream. [`Handle::tap`] opens one.
#[must_use = "dropping it closes the tap"]
pub struct Tap(Arc<Samples>);

impl Tap {
    /// Closes the tap, and returns what it has caught, from each task in turn.
    pub fn close(self) -> Vec<OwnedTuple> {
        self.0.take()
    }
}

impl Handle {
    /// Copies the next `most` tuples of a stream, whether or not a bolt reads it. Nothing waits for
    /// a tap, and once it is full the stream is as fast as before. It is also full at 16 MiB.
    ///
    /// # Errors
    /// If there is no such stream.
    pub fn tap(&self, stream: impl Into<StreamId>, most: usize) -> Result<Tap> {
        let id: StreamId = stream.into();
        let (component, stream) = (id.component(), id.stream());
        let tasks = self.any_context().tasks_of(component)?;
        let contexts = tasks.iter().map(|task| &self.run.probes[task.0 as usize - 1].context);
        let entry = self.run.probes[tasks[0].0 as usize - 1].context.entry();
        let streams = entry.outputs.iter().map(|schema| schema.stream());
        ensure!(
            streams.clone().any(|known| known == stream),
            "`{component}` has no stream `{stream}`{}",
            suggestion(stream, streams)
        );
        let samples = Arc::new(Samples::new(stream, most, tasks.len()));
        let mut taps = entry.taps.lock();
        taps.retain(|tap| tap.strong_count() > 0);
        taps.push(Arc::downgrade(&samples));
        drop(taps);
        contexts.for_each(|task| task.pulse.announce_tap());
        Ok(Tap(samples))
    }
}

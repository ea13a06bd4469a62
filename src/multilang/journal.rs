//! Passes a child's logs, errors and metrics on to the engine's.

use std::collections::HashMap;

use super::message::Message;
use crate::{Context, Counter};

/// How many names a task's metrics may have.
const MOST_COUNTERS: usize = 1_000;

pub(super) struct Journal {
    context: Context,
    counters: HashMap<String, Counter>,
    /// Whether the child's input has been closed, which adapters take for an error.
    pub(super) is_closing: bool,
}

impl Journal {
    pub(super) fn new(context: &Context) -> Self {
        Self { context: context.clone(), counters: HashMap::new(), is_closing: false }
    }

    pub(super) fn log(&self, message: &Message<'_>) {
        let (topology, task) = (self.context.topology(), &self.context);
        match message.level {
            _ if self.is_closing && message.text().contains("Storm process went away") => {}
            Some(0) => tracing::trace!(topology, "{task}: {}", message.text()),
            Some(1) => tracing::debug!(topology, "{task}: {}", message.text()),
            Some(3) => tracing::warn!(topology, "{task}: {}", message.text()),
            Some(4) => tracing::error!(topology, "{task}: {}", message.text()),
            _ => tracing::info!(topology, "{task}: {}", message.text()),
        }
    }

    pub(super) fn error(&mut self, text: &str) {
        let (topology, task) = (self.context.topology(), &self.context);
        if self.is_closing {
            tracing::debug!(topology, "{task} reported at the end of its input: {text}");
        } else {
            task.report_error(text);
            self.count("errors", 1);
        }
    }

    /// A whole number adds to a counter. Any other metric is logged.
    pub(super) fn metric(&mut self, message: &Message<'_>) {
        let name = message.name.as_ref().map_or("", |name| &name.0);
        let params = message.params.map_or("null", |params| params.get());
        let has_room = self.counters.len() < MOST_COUNTERS || self.counters.contains_key(name);
        match params.parse() {
            Ok(more) if has_room && name.len() <= 256 => self.count(name, more),
            _ => {
                let (topology, task) = (self.context.topology(), &self.context);
                tracing::info!(topology, "{task} reported the metric `{name}`: {params}");
            }
        }
    }

    pub(super) fn stray(&mut self, line: &[u8]) {
        let (topology, task) = (self.context.topology(), &self.context);
        tracing::warn!(topology, "{task} printed: {:.4096}", String::from_utf8_lossy(line));
        self.count("stray_lines", 1);
    }

    fn count(&mut self, name: &str, more: u64) {
        match self.counters.get_mut(name) {
            Some(counter) => counter.add(more),
            None => {
                let counter = self.context.counter(name);
                self.counters.entry(name.to_owned()).or_insert(counter).add(more);
            }
        }
    }
}

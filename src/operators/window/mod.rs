//! Windows: which tuples belong together, and when they are complete.
//!
//! A window is cut into panes, so that each tuple is in just one. What a pane holds, and what a
//! firing does with it, is up to the [`Contents`]: aggregates, or tuples for a bolt or a join.

mod aggregation;
mod contents;
mod counted;
mod grid;
mod heirs;
mod panes;
mod sessions;
mod slider;
mod summaries;
mod windowed;
mod windower;

use std::time::Duration;

use anyhow::{Result, ensure};

pub use aggregation::Aggregation;
pub use windowed::{TupleWindow, Windowed, WindowedBolt};

pub(super) use contents::{Contents, Firing, Slab, Slot};
pub(super) use windower::{Windower, follow_time};

use super::aggregate::Aggregate;
use super::keys::Keys;
use super::reorder::need_event_time;
use crate::{Declaration, Emitter, Schema};

/// The length or the slide of a [`Window`]. Write it as a number of tuples or a `Duration`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// A number of tuples, of one key if the window has one.
    Count(u64),
    /// A stretch of time.
    Duration(Duration),
}

impl From<u64> for Span {
    fn from(tuples: u64) -> Self {
        Self::Count(tuples)
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self::Duration(duration)
    }
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Sliding { length: Span, slide: Span },
    Session { gap: Duration },
}

/// Which tuples belong together. Make a bolt of it with [`aggregate`](Self::aggregate) or
/// [`apply`](Self::apply), or give it to a [`JoinBolt`](super::JoinBolt).
///
/// ```
/// use eyewall::aggregate::{count, sum};
/// use eyewall::prelude::*;
///
/// let per_status = Window::tumbling(Duration::from_secs(10))
///     .by(["status"])
///     .aggregate("hits", count())
///     .aggregate("bytes", sum("bytes"));
///
/// let mut topology = Topology::new("traffic");
/// topology.inlet("log").outputs(["time", "status", "bytes"]).event_time("time", Duration::ZERO);
/// topology.operator("per_status", per_status).parallelism(4).from("log");
/// topology.check()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Window {
    form: Form,
    pub(super) key: Vec<String>,
    processing_time: bool,
    offset: Duration,
    includes_end: bool,
}

impl Window {
    /// Windows that follow each other without overlap.
    pub fn tumbling(length: impl Into<Span>) -> Self {
        let length = length.into();
        Self::sliding(length, length)
    }

    /// A window of the last `length` after every `slide`.
    pub fn sliding(length: impl Into<Span>, slide: impl Into<Span>) -> Self {
        Self::new(Form::Sliding { length: length.into(), slide: slide.into() })
    }

    /// Windows that last until there has been no tuple for `gap`.
    pub fn session(gap: Duration) -> Self {
        Self::new(Form::Session { gap })
    }

    fn new(form: Form) -> Self {
        Self {
            form,
            key: Vec::new(),
            processing_time: false,
            offset: Duration::ZERO,
            includes_end: false,
        }
    }

    /// Gives each value of these fields windows of its own. A name with dots descends into maps.
    pub fn by(self, key: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { key: key.into_iter().map(Into::into).collect(), ..self }
    }

    /// Goes by the clock and the order of arrival, and not by event time.
    pub fn processing_time(self) -> Self {
        Self { processing_time: true, ..self }
    }

    /// Windows end this long after the multiples of their slide, as days do west of Greenwich.
    pub fn offset(self, offset: Duration) -> Self {
        Self { offset, ..self }
    }

    /// Storm's edge rule: a window has the tuples at its end, and not those at its start. It
    /// is for windows that slide by a duration.
    pub fn includes_end(self) -> Self {
        Self { includes_end: true, ..self }
    }

    /// A bolt that emits one row for each window and key, with this aggregate and any more.
    pub fn aggregate(self, name: &str, aggregate: impl Aggregate) -> Aggregation {
        Aggregation::new(self).aggregate(name, aggregate)
    }

    /// A bolt that shows `bolt` the tuples of each window.
    pub fn apply<B: WindowedBolt>(self, bolt: B) -> Windowed<B> {
        Windowed::new(self, bolt)
    }

    /// As [`apply`](Self::apply), with a closure for [`execute`](WindowedBolt::execute).
    pub fn apply_fn<F>(self, execute: F) -> Windowed<F>
    where
        F: FnMut(&TupleWindow<'_>, &mut Emitter) -> Result<()> + Clone + Send + 'static,
    {
        self.apply(execute)
    }

    /// As a checkpoint knows it, so the words must not change.
    fn terms(&self) -> String {
        let span = |span| match span {
            Span::Count(tuples) => format!("{tuples} tuples"),
            Span::Duration(time) => format!("{} s", time.as_secs_f64()),
        };
        let form = match self.form {
            Form::Sliding { length, slide } => format!("{} every {}", span(length), span(slide)),
            Form::Session { gap } => format!("sessions with a gap of {}", span(gap.into())),
        };
        let offset = format!(" offset by {}", span(self.offset.into()));
        let options = [
            (!self.offset.is_zero(), &*offset),
            (self.includes_end, " with their ends"),
            (self.processing_time, " on processing time"),
        ];
        let options = String::from_iter(options.iter().filter(|is| is.0).map(|option| option.1));
        format!("windows of {form}{options}")
    }

    fn keys(&self, inputs: &[&Schema]) -> Result<Keys> {
        Keys::new(inputs.iter().map(|&input| (input, &self.key[..])))
    }

    fn slides_by_time(&self) -> bool {
        matches!(self.form, Form::Sliding { slide: Span::Duration(_), .. })
    }

    fn only_counts(&self) -> bool {
        matches!(self.form, Form::Sliding { length: Span::Count(_), slide: Span::Count(_) })
    }

    /// Whether a tuple's windows depend on its time alone.
    pub(super) fn is_fixed(&self) -> bool {
        matches!(self.form, Form::Sliding { length: Span::Duration(_), slide: Span::Duration(_) })
    }

    pub(super) fn is_session(&self) -> bool {
        matches!(self.form, Form::Session { .. })
    }

    /// On processing time, the short windows in which the first half of this one gathers tuples. No
    /// watermark says when all its tasks have reported, so the second half goes by its own clock.
    fn feeder(&self) -> Option<Self> {
        let shortest = match self.form {
            Form::Sliding { length: Span::Duration(length), slide: Span::Duration(slide) } => {
                length.min(slide)
            }
            Form::Session { gap } => gap,
            Form::Sliding { .. } => return None,
        };
        let length = (shortest / 10).clamp(Duration::from_nanos(1), Duration::from_millis(100));
        self.processing_time.then(|| Self::tumbling(length).by(&self.key).processing_time())
    }

    /// A window that only counts needs no time, and follows event time if there is any.
    fn is_timed(&self, inputs: &[&Schema]) -> bool {
        !self.processing_time
            && (!self.only_counts() || inputs.iter().all(|input| input.has_event_time()))
    }

    /// Checks the window, and declares what it needs of time.
    pub(super) fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        const LONGEST: Duration = Duration::from_secs(100 * 366 * 86_400);
        let spans = match self.form {
            Form::Sliding { length, slide } => [length, slide],
            Form::Session { gap } => [gap.into(); 2],
        };
        let is_sound = |span: &Span| match *span {
            Span::Count(tuples) => (1..=1 << 62).contains(&tuples),
            Span::Duration(duration) => !duration.is_zero() && duration <= LONGEST,
        };
        ensure!(
            spans.iter().all(is_sound),
            "a window's length, slide and gap must be above zero, and at most 100 years"
        );
        ensure!(
            self.slides_by_time() || self.offset.is_zero(),
            "`offset` is for a window that slides by a duration"
        );
        if !self.is_timed(inputs) {
            bolt.ends_event_time().holds_for = match spans {
                [Span::Duration(length), Span::Duration(slide)] if self.is_fixed() => {
                    length.max(slide)
                }
                _ => Duration::MAX,
            };
            return Ok(());
        }
        need_event_time(inputs, ", or `processing_time` on the window")?;
        bolt.follows_watermarks();
        if !(self.is_fixed() || self.is_session()) {
            bolt.needs_origins();
        }
        Ok(())
    }
}

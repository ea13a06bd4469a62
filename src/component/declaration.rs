use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use crate::tuple::{DEFAULT_STREAM, FieldPath, FieldSpec, Schema};

/// What a component says about itself, in [`Bolt::declare`](crate::Bolt::declare) or
/// [`Spout::declare`](crate::Spout::declare). Declaring a stream again replaces it.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub(crate) streams: Vec<StreamSpec>,
    pub(crate) reads: Vec<FieldSpec>,
    pub(crate) blocks: bool,
    pub(crate) blocks_seldom: bool,
    pub(crate) sources: Vec<String>,
    /// By component and stream.
    keys: Vec<(String, String, Vec<String>)>,
    pub(crate) event_time: Option<(String, Duration)>,
    pub(crate) follows_watermarks: bool,
    pub(crate) needs_origins: bool,
    pub(crate) ends_event_time: bool,
    /// How long a window by the clock or by count may hold a tuple. `Duration::MAX` for no limit.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) holds_for: Duration,
    pub(crate) has_state: bool,
    /// The fields of its keyed state, if it has any.
    pub(crate) state_key: Option<Vec<String>>,
    pub(crate) is_stateless: bool,
    pub(crate) needs_epochs: bool,
    pub(crate) commits_in_order: bool,
    pub(crate) repeats_batches: bool,
    pub(crate) consumes: bool,
    /// Whether its default stream holds the encoded states of a window's first half.
    pub(crate) emits_partials: bool,
    pub(crate) merges_partials: bool,
    /// For its readers, which find it in the schemas of its streams.
    pub(crate) note: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone, Debug)]
pub(crate) struct StreamSpec {
    pub(crate) name: String,
    pub(crate) fields: Vec<FieldSpec>,
    pub(crate) direct: bool,
}

impl Declaration {
    /// The fields of the default stream, as `["word"]` or `[("word", Kind::Text)]`.
    pub fn outputs(&mut self, fields: impl IntoIterator<Item: Into<FieldSpec>>) -> &mut Self {
        self.stream(DEFAULT_STREAM, fields)
    }

    /// A named stream.
    pub fn stream(
        &mut self,
        name: &str,
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
    ) -> &mut Self {
        self.add_stream(name, fields, false)
    }

    /// A stream on which each emit names the task that gets the tuple.
    pub fn direct_stream(
        &mut self,
        name: &str,
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
    ) -> &mut Self {
        self.add_stream(name, fields, true)
    }

    /// Fields that every input of this bolt must have. Names are checked at build, and so are types
    /// where both sides declare them.
    pub fn reads(&mut self, fields: impl IntoIterator<Item: Into<FieldSpec>>) -> &mut Self {
        self.reads.extend(fields.into_iter().map(Into::into));
        self
    }

    /// The component sleeps or waits for I/O, so each of its executors gets a thread of its own.
    /// That is unpinned, unless the component asks for cores.
    pub fn blocking(&mut self) -> &mut Self {
        self.blocks = true;
        self
    }

    /// As [`blocking`](Self::blocking), for a bolt that buffers and so waits in few of its calls. It
    /// is called in runs, which is faster. What it has emitted and acked goes out after each run,
    /// or at [`reset_timeout`](crate::Emitter::reset_timeout).
    pub fn seldom_blocking(&mut self) -> &mut Self {
        self.blocks_seldom = true;
        self.blocking()
    }

    /// In `declare`: the bolt reads the default stream of `component`, unless the topology's
    /// builder subscribes it to a stream of that component.
    pub fn subscribes_to(&mut self, component: &str) -> &mut Self {
        if !self.sources.iter().any(|known| known == component) {
            self.sources.push(component.to_owned());
        }
        self
    }

    /// In [`fit`](crate::Bolt::fit): the tuples of `input` with equal values in `key` must reach
    /// the same task, and with no field, all of them must. [`from`](crate::Declarer::from) then
    /// chooses the grouping, and one that would split a key is refused.
    pub fn keyed_by(
        &mut self,
        input: &Schema,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> &mut Self {
        let key = key.into_iter().map(Into::into).collect();
        self.keys.push((input.component().to_owned(), input.stream().to_owned(), key));
        self
    }

    /// For a spout: `field` holds each tuple's event time, as a timestamp or as whole milliseconds
    /// since 1970. A tuple that is more than `lag` older than the newest of its partition is
    /// [`LATE`](crate::LATE).
    pub fn event_time(&mut self, field: &str, lag: Duration) -> &mut Self {
        self.event_time = Some((field.to_owned(), lag));
        self
    }

    /// The bolt waits for event time to pass, so it gets calls of
    /// [`watermark`](crate::Bolt::watermark), and a [`LATE`](crate::LATE) stream.
    pub fn follows_watermarks(&mut self) -> &mut Self {
        self.follows_watermarks = true;
        self
    }

    /// The bolt orders tuples of equal time by their [`origin`](crate::Tuple::origin), so the
    /// spouts upstream number those that have none.
    pub fn needs_origins(&mut self) -> &mut Self {
        self.needs_origins = true;
        self
    }

    /// What the bolt emits has no event time, even if its input has.
    pub fn ends_event_time(&mut self) -> &mut Self {
        self.ends_event_time = true;
        self
    }

    /// The component keeps nothing from one epoch to the next, so it needs no
    /// [handles](crate::Bolt::state). One with no fields need not say so.
    pub fn stateless(&mut self) -> &mut Self {
        self.is_stateless = true;
        self
    }

    /// In `declare`: the topology runs in epochs, in memory if it has no state folder.
    pub fn needs_epochs(&mut self) -> &mut Self {
        self.needs_epochs = true;
        self
    }

    /// The bolt's [`barrier`](crate::Bolt::barrier) is not called before it has been told of the
    /// commit of the epoch before.
    pub fn commits_in_order(&mut self) -> &mut Self {
        self.commits_in_order = true;
        self
    }

    /// For a spout: an epoch that is replayed has the same tuples. Trident calls that transactional.
    pub fn repeats_batches(&mut self) -> &mut Self {
        self.repeats_batches = true;
        self
    }

    /// For a spout: its source forgets what it acks, as a broker does. So that nothing is lost,
    ///
    /// - a dead letter that no bolt reads, here or downstream, fails the run, and is not acked;
    /// - a [reliable](crate::SpoutEmitter::reliable) tuple that has had its last replay gets `ack`
    ///   once its dead letter has been handled, and not `fail`;
    /// - state downstream needs a state folder, or
    ///   [`accept_lost_state`](crate::Topology::accept_lost_state);
    /// - a file sink downstream adds to its file, and does not replace it.
    pub fn consumes(&mut self) -> &mut Self {
        self.consumes = true;
        self
    }

    /// Whether it holds results of earlier tuples that only a checkpoint would keep.
    pub(crate) fn accumulates(&self) -> bool {
        self.has_state && !self.is_stateless
    }

    /// Whether the component can find a tuple late.
    pub(crate) fn judges_time(&self) -> bool {
        self.event_time.is_some() || self.follows_watermarks
    }

    pub(crate) fn key_of(&self, input: &Schema) -> Option<&[String]> {
        let mut keys = self.keys.iter();
        let found = keys.rfind(|key| key.0 == input.component() && key.1 == input.stream());
        let is_in_input =
            |key: &&[String]| key.iter().all(|name| FieldPath::new(input, name).is_ok());
        found.map(|key| &key.2[..]).or(self.state_key.as_deref().filter(is_in_input))
    }

    fn add_stream(
        &mut self,
        name: &str,
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
        direct: bool,
    ) -> &mut Self {
        self.streams.retain(|stream| stream.name != name);
        let fields = fields.into_iter().map(Into::into).collect();
        self.streams.push(StreamSpec { name: name.to_owned(), fields, direct });
        self
    }
}

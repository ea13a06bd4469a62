//! Storm's `JoinBolt`, with the window of its `BaseWindowedBolt`.

use std::time::Duration;

use super::classes::JOIN_BOLT;
use super::config::Config;
use super::node::all;
use super::object::{Argument, Call, Object};
use crate::DEFAULT_STREAM;
use crate::manifest::Faults;
use crate::manifest::optionally::Optionally;
use crate::manifest::tree::Place;
use crate::operators::{JoinBolt, JoinKind, JoinSource, Span, Window};

const CONSTRUCTORS: [&str; 2] = ["new(source, key)", "new(SOURCE or STREAM, source, key)"];
const METHODS: [&str; 11] = [
    "join(source, key, prior)",
    "leftJoin(source, key, prior)",
    "select(fields)",
    "withOutputStream(name)",
    "withTumblingWindow(length)",
    "withWindow(length)",
    "withWindow(length, slide)",
    "withTimestampField(name)",
    "withLag(duration)",
    "withWatermarkInterval(duration)",
    "withLateTupleStream(name)",
];

pub(super) struct Join {
    pub(super) bolt: JoinBolt,
    /// Whether its window counts tuples, which only a single task can do.
    pub(super) counts: bool,
    /// Its output stream, and that stream's first field.
    pub(super) output: (String, String),
    pub(super) timing: Option<Timing>,
}

/// What `withTimestampField` and its companions ask for.
#[derive(Clone)]
pub(super) struct Timing {
    pub(super) field: String,
    pub(super) place: Place,
    pub(super) lag: Duration,
    pub(super) late_stream: Option<String>,
}

/// The calls so far.
#[derive(Default)]
struct Draft<'c> {
    by_stream: bool,
    first: [&'c str; 2],
    joins: Vec<(JoinKind, [&'c str; 3])>,
    select: Option<&'c str>,
    stream: Option<&'c str>,
    window: Option<(Span, Span)>,
    time: Option<(&'c str, &'c Place)>,
    lag: Option<Duration>,
    late_stream: Option<&'c str>,
}

impl Join {
    pub(super) fn read(
        object: &Object<'_>,
        config: &Config<'_>,
        faults: &mut Faults,
    ) -> Option<Self> {
        let mut draft = Draft::default();
        let made = draft.construct(&object.maker, faults);
        all(object.methods.iter().map(|call| draft.call(call, faults))).and(made)?;
        draft.finish(object.place, config, faults)
    }
}

fn duration(argument: &Argument, faults: &mut Faults) -> Option<Duration> {
    let Span::Duration(duration) = argument.span(faults)? else {
        faults.add(argument.place(), "expected a `Duration`, not a `Count`");
        return None;
    };
    Some(duration)
}

/// The length or the slide, as the keys of the configuration give it.
fn configured(part: &str, config: &Config<'_>, faults: &mut Faults) -> Option<Span> {
    let mut int = |unit| {
        config.int(&format!("topology.bolts.window.{part}.{unit}"), 1, faults).map(u64::from)
    };
    int("count")
        .map(Span::Count)
        .or_else(|| int("duration.ms").map(|ms| Duration::from_millis(ms).into()))
}

impl<'c> Draft<'c> {
    fn construct(&mut self, call: &'c Call, faults: &mut Faults) -> Option<()> {
        let (source, key) = match (call.name.as_str(), &call.arguments[..]) {
            ("new", [source, key]) => (source, key),
            ("new", [selector, source, key]) => {
                self.by_stream = selector.choice(&[("SOURCE", false), ("STREAM", true)], faults)?;
                (source, key)
            }
            _ => return call.refuse(JOIN_BOLT, &CONSTRUCTORS, faults),
        };
        self.first = [source.name(faults)?, key.name(faults)?];
        Some(())
    }

    fn call(&mut self, call: &'c Call, faults: &mut Faults) -> Option<()> {
        match (call.name.as_str(), &call.arguments[..]) {
            (name @ ("join" | "leftJoin"), [source, key, prior]) => {
                let kind = if name == "join" { JoinKind::Inner } else { JoinKind::Left };
                self.joins
                    .push((kind, [source.name(faults)?, key.name(faults)?, prior.name(faults)?]));
            }
            ("select", [fields]) => self.select = Some(fields.plain(faults)?.string(faults)?),
            ("withOutputStream", [name]) => self.stream = Some(name.name(faults)?),
            ("withTumblingWindow", [length]) => {
                self.window = Some(length.span(faults).map(|span| (span, span))?)
            }
            ("withWindow", [length]) => self.window = Some((length.span(faults)?, Span::Count(1))),
            ("withWindow", [length, slide]) => {
                self.window = Some(length.span(faults).zip(slide.span(faults))?)
            }
            ("withTimestampField", [name]) => self.time = Some((name.name(faults)?, name.place())),
            ("withLag", [lag]) => self.lag = Some(duration(lag, faults)?),
            // Watermarks travel with the tuples, so there is no timer to set.
            ("withWatermarkInterval", [interval]) => drop(duration(interval, faults)?),
            ("withLateTupleStream", [name]) => self.late_stream = Some(name.name(faults)?),
            _ => return call.refuse(JOIN_BOLT, &METHODS, faults),
        }
        Some(())
    }

    fn timing(&self, place: &Place, config: &Config<'_>, faults: &mut Faults) -> Option<Timing> {
        let Some((field, place)) = self.time else {
            if self.lag.is_some() || self.late_stream.is_some() {
                faults.add(place, "`withLag` and `withLateTupleStream` need `withTimestampField`");
            }
            return None;
        };
        let lag = config.int("topology.bolts.tuple.timestamp.max.lag.ms", 0, faults);
        let late_stream =
            config.get("topology.bolts.late.tuple.stream").and_then(|name| name.name(faults));
        Some(Timing {
            field: field.to_owned(),
            place: place.clone(),
            lag: self.lag.unwrap_or(Duration::from_millis(lag.unwrap_or(0).into())),
            late_stream: self.late_stream.or(late_stream).map(str::to_owned),
        })
    }

    fn finish(self, place: &Place, config: &Config<'_>, faults: &mut Faults) -> Option<Join> {
        let window = self.window.or_else(|| {
            let slide = configured("sliding.interval", config, faults);
            Some((configured("length", config, faults)?, slide.unwrap_or(Span::Count(1))))
        });
        if window.is_none() {
            faults.add(place, "a `JoinBolt` needs `withTumblingWindow` or `withWindow`");
        }
        if self.select.is_none() {
            faults.add(place, "a `JoinBolt` needs `select`");
        }
        let timing = self.timing(place, config, faults);
        let ((length, slide), select) = window.zip(self.select)?;
        let window = Window::sliding(length, slide)
            .includes_end()
            .when(timing.is_none(), Window::processing_time);
        let source =
            |name: &str| if self.by_stream { JoinSource::stream(name) } else { name.into() };
        let stream = self.stream.unwrap_or(DEFAULT_STREAM);
        let mut bolt = JoinBolt::new(window, source(self.first[0]), [self.first[1]]);
        for &(kind, [name, key, prior]) in &self.joins {
            bolt = bolt.join_as(kind, source(name), [key], prior);
        }
        Some(Join {
            bolt: bolt.select(select).output_stream(stream),
            counts: !matches!((length, slide), (Span::Duration(_), Span::Duration(_))),
            output: (stream.to_owned(), select.split(',').next()?.trim().to_owned()),
            timing,
        })
    }
}

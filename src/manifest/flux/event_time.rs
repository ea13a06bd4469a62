//! Storm reads event time at the window, and Eyewall at the spout. This moves it upstream.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::join::Timing;
use super::member::{Body, Member};
use super::streams::{Stream, insert, upstream};
use crate::manifest::Faults;
use crate::operators::JoinBolt;
use crate::{
    Bolt, Context, Declaration, Emitter, Ending, Field, LATE, Schema, States, Timestamp, Tuple,
};

/// Gives the time field and the lag of each spout that needs them, by id. A stream of late tuples
/// is replaced by those of all the components that judge them.
pub(super) fn assign<'n>(
    members: &[Member<'n>],
    streams: &mut Vec<Stream<'_>>,
    cut_off: &mut HashSet<&'n str>,
    faults: &mut Faults,
) -> HashMap<String, (String, Duration)> {
    let mut times = HashMap::<String, (String, Duration)>::new();
    for join in members {
        let Some(Timing { field, place, lag, late_stream }) = join.timing() else { continue };
        let sources = upstream(join.id, streams);
        let mut judges = vec![join.id];
        for source in members.iter().filter(|member| sources.contains(member.id)) {
            let id = source.id;
            let message = match &source.body {
                Some(Body::Join(_)) => {
                    format!(
                        "`{field}` cannot be event time after the join `{id}`; join all the sources in one `JoinBolt`"
                    )
                }
                Some(Body::Shell(shell)) if source.is_spout => {
                    if shell.streams.values().any(|fields| fields.contains(field)) {
                        let time = times.entry(id.to_owned()).or_insert((field.clone(), *lag));
                        if time.0 == *field {
                            time.1 = time.1.max(*lag);
                            judges.push(id);
                            continue;
                        }
                        format!(
                            "another join takes `{}` as the event time of `{id}`, and a spout has only one",
                            time.0
                        )
                    } else {
                        format!(
                            "event time begins at the spouts, so `{id}` must emit `{field}` too"
                        )
                    }
                }
                Some(_) if !cut_off.contains(id) => continue,
                _ => {
                    cut_off.insert(join.id);
                    continue;
                }
            };
            faults.add(place, message);
            cut_off.insert(join.id);
        }
        let is_late = |stream: &mut Stream<'_>| {
            stream.from == join.id && Some(stream.name) == late_stream.as_deref()
        };
        for late in Vec::from_iter(streams.extract_if(.., is_late)) {
            for judge in &judges {
                let stream = Stream { from: (*judge).to_owned(), name: LATE, ..late.clone() };
                insert(streams, stream);
            }
        }
    }
    times
}

/// A join after a bolt, which might have changed the time field that the spout emitted.
#[derive(Clone)]
pub(super) struct TimeChecked {
    pub(super) join: JoinBolt,
    pub(super) field: Field<i64>,
}

impl Bolt for TimeChecked {
    fn declare(&self, bolt: &mut Declaration) {
        self.join.declare(bolt);
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        self.join.fit(inputs, bolt.reads([self.field.spec()]))
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.join.prepare(context)
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        ensure!(
            tuple.time() == Some(Timestamp::from_millis(tuple.get(&self.field)?)),
            "its `{}` is not the one that its spout emitted; `{}` must pass that on, in an anchored tuple",
            self.field.spec().name,
            tuple.source_component(),
        );
        self.join.execute(tuple, out)
    }

    fn watermark(&mut self, time: Timestamp, out: &mut Emitter) -> Result<()> {
        self.join.watermark(time, out)
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        self.join.wake(out)
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        self.join.state(states);
    }

    fn finish(&mut self, ending: Ending, out: &mut Emitter) -> Result<()> {
        self.join.finish(ending, out)
    }
}

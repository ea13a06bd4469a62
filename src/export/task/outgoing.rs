//! The stand-in for all that is downstream: it turns the hosted task's tuples into Storm's emits.

use anyhow::Result;

use super::protocol::{Emit, Say};
use crate::export::streams::{BEGIN, END, MARKS, StormStream};
use crate::topology::Plan;
use crate::tuple::RootId;
use crate::{Bolt, Context, Emitter, Ending, Tuple};

/// How a spout's host, or a bolt's, gets messages to Storm.
pub(super) trait Courier: Send + 'static {
    fn say(&mut self, message: Say);

    /// Sends the tuple in hand, which is in the trees of `roots`.
    fn emit(&mut self, emit: Emit, roots: &[RootId], out: &mut Emitter);

    fn prepare(&mut self, _: &Context) {}

    fn wake(&mut self, _: &mut Emitter) {}
}

pub(super) struct Outgoing<C> {
    courier: C,
    streams: Vec<StormStream>,
    has_begun: bool,
}

impl<C: Courier> Outgoing<C> {
    /// Also gives the streams that it must read: those with readers, and the dead letters. Behind a
    /// broker those stay unread, so that one stops the task and its message is not acked.
    pub(super) fn new(plan: &Plan, component: usize, courier: C) -> (Self, Vec<usize>) {
        let streams = StormStream::all_of(plan, component);
        let dead_letters = plan.components[component].outputs.len() - 1;
        let logged = plan.consumer_behind(component).is_none().then_some(dead_letters);
        let mut read = Vec::from_iter(streams.iter().map(|it| it.index).chain(logged));
        read.dedup();
        (Self { courier, streams, has_begun: false }, read)
    }

    fn mark(&mut self, mark: &str) {
        if !self.streams.is_empty() {
            self.courier.say(Say::Emit(Emit::untracked(MARKS, vec![mark.into()])));
        }
    }

    /// It waits for the first tuple, as other workers may not be listening at the start.
    fn begin(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.mark(BEGIN);
        }
    }
}

impl<C: Courier> Bolt for Outgoing<C> {
    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.courier.prepare(context);
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let roots = out.outbox.dispatch.lineage.roots.clone();
        let is_tracked = roots.id != RootId::NONE;
        let Some(stream) = self.streams.get(out.input()) else {
            let msg = format!("set aside {:.1000}", format!("{:?}", tuple.to_map()));
            self.courier.say(Say::Error { msg });
            return Ok(());
        };
        match stream.row(tuple, is_tracked) {
            Ok(row) => {
                self.begin();
                let emit = Emit::untracked(tuple.source_stream(), row);
                self.courier.emit(emit, if is_tracked { roots.ids() } else { &[] }, out);
            }
            Err(error) => {
                let msg = format!("cannot send a tuple of {}: {error}", tuple.schema());
                out.fail(&msg);
                self.courier.say(Say::Error { msg });
            }
        }
        Ok(())
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        self.courier.wake(out);
        Ok(())
    }

    fn finish(&mut self, _: Ending, _: &mut Emitter) -> Result<()> {
        self.begin();
        self.mark(END);
        Ok(())
    }
}

//! What a bolt's child is sent, and what the engine keeps of each tuple meanwhile.

use std::fmt::Display;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use crate::multilang::handshake::seconds;
use crate::multilang::json::Json;
use crate::multilang::message;
use crate::{Anchor, Context, Emitter, OwnedTuple, Tuple};

pub(super) const HEARTBEAT: &[u8] =
    b"{\"id\":\"-1\",\"comp\":null,\"stream\":\"__heartbeat\",\"task\":-1,\"tuple\":[]}\nend\n";

#[derive(Serialize)]
struct Input<'a, T> {
    #[serde(serialize_with = "as_text")]
    id: u64,
    comp: &'a str,
    stream: &'a str,
    task: i64,
    tuple: T,
}

fn as_text<S: serde::Serializer>(id: &u64, json: S) -> Result<S::Ok, S::Error> {
    json.collect_str(id)
}

pub(super) fn write_tuple(
    text: &mut Vec<u8>,
    id: u64,
    tuple: Tuple<'_>,
    most: usize,
) -> Result<()> {
    let (comp, stream) = (tuple.source_component(), tuple.source_stream());
    let input = Input { id, comp, stream, task: tuple.source_task().0.into(), tuple: Json(tuple) };
    message::write(text, &input).context("it cannot be sent to the child")?;
    let fits = text.len() - message::END.len() <= most;
    ensure!(fits, "its message has more than {most} bytes, which is `max_message_bytes`");
    Ok(())
}

pub(super) fn write_tick(text: &mut Vec<u8>, id: u64, context: &Context) -> Result<()> {
    let tuple = [context.tick_period().map(seconds)];
    Ok(message::write(text, &Input { id, comp: "__system", stream: "__tick", task: -1, tuple })?)
}

/// A tuple that the child has yet to settle.
pub(super) struct Pending {
    pub(super) anchor: Anchor,
    /// If no spout can replay it: its values, for the dead letter that a failure would make.
    copy: Option<OwnedTuple>,
    /// About what the copy takes.
    pub(super) bytes: usize,
}

impl Pending {
    pub(super) fn hold(tuple: Tuple<'_>, bytes: usize, out: &mut Emitter) -> Self {
        let anchor = out.hold();
        let can_be_replayed = anchor.is_tracked() || out.context().has_epochs();
        let copy = (!can_be_replayed).then(|| tuple.to_owned());
        Self { anchor, bytes: if copy.is_some() { bytes } else { 0 }, copy }
    }

    pub(super) fn fail(self, cause: impl Display, out: &mut Emitter) {
        let Some(copy) = self.copy else { return self.anchor.fail(cause, out) };
        out.context().meters.rejected.add(1);
        out.set_aside_kept(cause, copy.as_tuple());
        self.anchor.ack(out);
    }
}

//! The first message to a child: its settings, and its place in the topology.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::json::Json;
use crate::{Context, DEAD_LETTERS, Grouping};

pub(super) fn handshake(context: &Context, pid_dir: &Path) -> Result<Value> {
    let pid_dir = pid_dir.to_str().context("the temporary directory's name is not UTF-8")?;
    Ok(json!({"conf": conf(context)?, "pidDir": pid_dir, "context": place(context)}))
}

fn conf(context: &Context) -> Result<Value> {
    let mut conf = json!({
        "topology.name": context.topology(),
        "topology.message.timeout.secs": context.message_timeout().map(seconds),
        "topology.tick.tuple.freq.secs": context.tick_period().map(seconds),
    });
    for (name, value) in context.settings() {
        conf[name] = serde_json::to_value(Json(value.as_ref()))
            .with_context(|| format!("the setting `{name}` cannot be given to a child"))?;
    }
    Ok(conf)
}

/// An integer where it can be, as Storm's are.
pub(super) fn seconds(time: Duration) -> Value {
    if time.subsec_nanos() == 0 { time.as_secs().into() } else { time.as_secs_f64().into() }
}

fn place(context: &Context) -> Value {
    let id = context.component();
    let outputs = || context.outputs().filter(|schema| schema.stream() != DEAD_LETTERS);
    let mut place = json!({
        "taskid": context.task().0,
        "componentid": id,
        "streams": Value::from_iter(outputs().map(|schema| schema.stream())),
        "task->component": {},
        "stream->outputfields": {},
        "stream->target->grouping": {},
        "source->stream->grouping": {},
        "source->stream->fields": {},
    });
    for (component, tasks) in context.components() {
        for task in tasks {
            place["task->component"][task.0.to_string()] = component.into();
        }
    }
    for schema in outputs() {
        place["stream->outputfields"][schema.stream()] = schema.names().collect();
    }
    for (schema, reader, grouping) in context.subscriptions() {
        let (source, stream) = (schema.component(), schema.stream());
        if source == id && stream != DEAD_LETTERS {
            place["stream->target->grouping"][stream][reader] = describe(grouping);
        }
        if reader == id {
            place["source->stream->grouping"][source][stream] = describe(grouping);
            place["source->stream->fields"][source][stream] = schema.names().collect();
        }
    }
    place
}

fn describe(grouping: &Grouping) -> Value {
    let name = match grouping {
        Grouping::Fields(key) => return json!({"type": "FIELDS", "fields": key}),
        Grouping::Global => return json!({"type": "FIELDS", "fields": []}),
        Grouping::Shuffle | Grouping::LoadAware => "SHUFFLE",
        Grouping::LocalOrShuffle => "LOCAL_OR_SHUFFLE",
        Grouping::All => "ALL",
        Grouping::None => "NONE",
        Grouping::Direct => "DIRECT",
        _ => "CUSTOM_SERIALIZED",
    };
    json!({"type": name})
}

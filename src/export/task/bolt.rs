//! Hosts a bolt: one thread reads Storm's tuples, and another writes to Storm.

use std::collections::{HashMap, HashSet};
use std::mem::ManuallyDrop;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::Value as Json;

use super::feeder::{Arrival, Books, Chute};
use super::outgoing::Outgoing;
use super::protocol::{Diversion, Input, Output, Say};
use super::roster::Roster;
use super::{conclude, stand_ins};
use crate::export::streams::{BEGIN, MARKS};
use crate::export::values::decode;
use crate::topology::Plan;
use crate::{Running, TaskId};

const MOST_WAITING: usize = 1_024;
/// Storm's heartbeats wait behind the tuples of a bolt that pushes back, so it is answered unasked.
const SIGN_OF_LIFE: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Delivery {
    id: String,
    comp: Option<String>,
    stream: String,
    task: i64,
    tuple: Vec<Json>,
}

struct Reader {
    books: Books,
    tasks: HashMap<i64, TaskId>,
    /// Of the tasks that have not ended.
    chutes: HashMap<TaskId, Chute>,
    /// How many fields each input has, by component and stream.
    widths: HashMap<String, HashMap<String, usize>>,
    begun: HashSet<TaskId>,
    told: HashSet<String>,
}

pub(super) fn host(mut plan: Plan, roster: Roster, input: Input, output: Output) -> Result<()> {
    let (messages, queue) = mpsc::sync_channel(MOST_WAITING);
    let (books, mut widths) = (Books::new(messages), HashMap::<_, HashMap<_, _>>::new());
    let (outgoing, streams) = Outgoing::new(&plan, roster.component, books.clone());
    stand_ins::isolate(&mut plan, &roster);
    let inputs = plan.components[roster.component].inputs.iter();
    for (source, stream) in Vec::from_iter(inputs.map(|edge| (edge.source, edge.stream))) {
        let schema = &plan.components[source].outputs[stream].0;
        let of_source = widths.entry(schema.component().to_owned()).or_default();
        of_source.insert(schema.stream().to_owned(), schema.fields().len());
        let books = books.clone();
        stand_ins::feed(&mut plan, source, move || books.feeder());
    }
    stand_ins::read(&mut plan, roster.component, streams, outgoing);
    // It is the spout's task that tells of replays.
    plan.accepts_replays = true;

    let (ended, first_end) = mpsc::channel();
    let writer_ended = ended.clone();
    thread::spawn(move || writer_ended.send(write(&queue, output)));
    let printer = books.clone();
    let _diversion = Diversion::start(move |msg| printer.tell(Say::Log { msg }))?;
    let running = Running::of_plan(plan)?;
    let (chutes, (begun, told)) = (books.take_chutes(), Default::default());
    let reader = Reader { books: books.clone(), tasks: roster.tasks, chutes, widths, begun, told };
    let reader_ended = ended.clone();
    thread::spawn(move || {
        // To drop it would end the bolt's input, and have it emit partial results as whole ones.
        let mut reader = ManuallyDrop::new(reader);
        reader_ended.send(reader.read(input))
    });
    thread::spawn(move || match conclude(running) {
        Ok(last_word) => books.tell(last_word),
        Err(error) => drop(ended.send(Err(error))),
    });
    first_end.recv()?
}

fn write(queue: &Receiver<Say>, mut output: Output) -> Result<()> {
    loop {
        let first = match queue.recv_timeout(SIGN_OF_LIFE) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) => Say::Sync,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
        [first].into_iter().chain(queue.try_iter()).try_for_each(|it| output.write(&it))?;
        output.flush()?;
    }
}

impl Reader {
    fn read(&mut self, mut input: Input) -> Result<()> {
        while let Some(delivery) = input.read()? {
            self.take(delivery)?;
        }
        Ok(())
    }

    fn take(&mut self, Delivery { id, comp, stream, task, tuple }: Delivery) -> Result<()> {
        let Some((&task, source)) = self.tasks.get(&task).zip(comp) else {
            // The engine makes the bolt's ticks, so any of Storm's are only acked.
            self.books.tell(if stream == "__heartbeat" { Say::Sync } else { Say::Ack { id } });
            return Ok(());
        };
        let is_mark = stream == MARKS;
        let begins = is_mark && tuple == [BEGIN];
        if self.begun.insert(task) != begins {
            let who = if begins { format!("a task of `{source}`") } else { "this task".to_owned() };
            self.tell_once(format!("{who} has restarted, so results may be partial or repeated"));
        }
        if is_mark {
            if !begins {
                self.chutes.remove(&task);
            }
            self.books.tell(Say::Ack { id });
            return Ok(());
        }
        let Some(chute) = self.chutes.get(&task) else {
            self.tell_once(format!("tuples came from `{source}` after its end, and are failed"));
            self.books.tell(Say::Fail { id });
            return Ok(());
        };
        let width = self.widths.get(&source).and_then(|streams| streams.get(&stream));
        let (values, added) = (width.and_then(|&width| tuple.split_at_checked(width)))
            .with_context(|| format!("the topology file has no such tuples of `{source}`"))?;
        let values = values.iter().map(decode).collect::<Result<_>>()?;
        if added.first() == Some(&Json::Bool(true)) {
            chute.send(Arrival { id: Some(id), stream, values });
        } else {
            chute.send(Arrival { id: None, stream, values });
            self.books.tell(Say::Ack { id });
        }
        Ok(())
    }

    fn tell_once(&mut self, msg: String) {
        if self.told.insert(msg.clone()) {
            self.books.tell(Say::Error { msg });
        }
    }
}

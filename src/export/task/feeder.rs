//! The stand-in for a task upstream. Each of Storm's tracked tuples is the root of a tree here.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::task::Waker;

use anyhow::Result;
use parking_lot::Mutex;

use super::outgoing::Courier;
use super::protocol::{Emit, Say};
use crate::tuple::RootId;
use crate::{Context, Emitter, Next, Spout, SpoutEmitter, TaskId, Value};

const MOST_WAITING: usize = 256;

pub(super) struct Arrival {
    /// Storm's, if the tuple is tracked.
    pub(super) id: Option<String>,
    pub(super) stream: String,
    pub(super) values: Vec<Value>,
}

/// The way to one feeder. Dropping it ends that feeder's input.
pub(super) struct Chute {
    arrivals: Option<SyncSender<Arrival>>,
    waker: Waker,
}

/// The tuples that Storm waits to hear of. To name one after its outcome would kill the worker, so
/// messages are queued under this lock.
struct Unsettled {
    /// Storm's ids, by the numbers that the feeders gave.
    ids: HashMap<u64, String>,
    /// The number that each root last had.
    numbers: HashMap<u64, u64>,
    planted: u64,
}

/// What the stand-ins of a bolt share.
#[derive(Clone)]
pub(super) struct Books {
    unsettled: Arc<Mutex<Unsettled>>,
    chutes: Arc<Mutex<HashMap<TaskId, Chute>>>,
    messages: SyncSender<Say>,
}

pub(super) struct Feeder {
    books: Books,
    arrivals: Option<Receiver<Arrival>>,
}

impl Chute {
    /// Waits for room. If the feeder is gone, the run has failed and the process is ending.
    pub(super) fn send(&self, arrival: Arrival) {
        self.arrivals.iter().zip([arrival]).for_each(|(to, arrival)| drop(to.send(arrival)));
        self.waker.wake_by_ref();
    }
}

impl Drop for Chute {
    fn drop(&mut self) {
        self.arrivals = None;
        self.waker.wake_by_ref();
    }
}

impl Books {
    pub(super) fn new(messages: SyncSender<Say>) -> Self {
        let unsettled = Unsettled { ids: HashMap::new(), numbers: HashMap::new(), planted: 0 };
        Self { unsettled: Arc::new(Mutex::new(unsettled)), chutes: Arc::default(), messages }
    }

    pub(super) fn feeder(&self) -> Feeder {
        Feeder { books: self.clone(), arrivals: None }
    }

    /// By the task that each stands in for, once the run has started.
    pub(super) fn take_chutes(&self) -> HashMap<TaskId, Chute> {
        std::mem::take(&mut self.chutes.lock())
    }

    /// If the writer is gone, the process is ending.
    pub(super) fn tell(&self, message: Say) {
        let _ = self.messages.send(message);
    }

    fn plant(&self, root: RootId, id: String) -> u64 {
        let Unsettled { ids, numbers, planted } = &mut *self.unsettled.lock();
        *planted += 1;
        ids.insert(*planted, id);
        numbers.insert(root.0, *planted);
        *planted
    }

    fn settle(&self, number: u64, outcome: fn(String) -> Say) {
        let mut unsettled = self.unsettled.lock();
        unsettled.ids.remove(&number).into_iter().for_each(|id| self.tell(outcome(id)));
    }
}

impl Courier for Books {
    fn say(&mut self, message: Say) {
        self.tell(message);
    }

    fn emit(&mut self, mut emit: Emit, roots: &[RootId], _: &mut Emitter) {
        let unsettled = self.unsettled.lock();
        let id_of = |root: &RootId| unsettled.ids.get(unsettled.numbers.get(&root.0)?).cloned();
        emit.anchors = roots.iter().filter_map(id_of).collect();
        self.tell(Say::Emit(emit));
    }
}

impl Spout for Feeder {
    fn open(&mut self, context: &Context) -> Result<()> {
        let (sender, receiver) = mpsc::sync_channel(MOST_WAITING);
        self.arrivals = Some(receiver);
        let chute = Chute { arrivals: Some(sender), waker: context.waker() };
        self.books.chutes.lock().insert(context.task(), chute);
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        match self.arrivals.as_ref().expect("`open` comes first").try_recv() {
            Ok(Arrival { id: Some(id), stream, values }) => {
                let root = RootId::new(out.context().task().0, out.trees.next_slot());
                out.id(self.books.plant(root, id)).stream(&stream).emit(values);
            }
            Ok(Arrival { id: None, stream, values }) => out.stream(&stream).emit(values),
            Err(TryRecvError::Empty) => return Ok(Next::Wait),
            Err(TryRecvError::Disconnected) => return Ok(Next::Done),
        }
        Ok(Next::Ready)
    }

    fn ack(&mut self, number: u64) {
        self.books.settle(number, |id| Say::Ack { id });
    }

    fn fail(&mut self, number: u64) {
        self.books.settle(number, |id| Say::Fail { id });
    }
}

//! The calls of one run that have no answer yet.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::task::Waker;

use ahash::AHashMap;
use parking_lot::Mutex;

use super::{Call, CallError};
use crate::tuple::suggestion;
use crate::{Context, TaskId, Value};

pub(super) type Answer = Result<Value, CallError>;

#[derive(Default)]
pub(crate) struct Switchboard(Mutex<Lines>);

#[derive(Default)]
struct Lines {
    functions: BTreeMap<String, Function>,
    /// By id: the arguments, and where the answer goes.
    open: AHashMap<u64, (Value, SyncSender<Answer>)>,
    last_id: u64,
}

#[derive(Default)]
struct Function {
    /// The calls that no spout has taken.
    waiting: VecDeque<u64>,
    spouts: BTreeMap<TaskId, Waker>,
}

impl Switchboard {
    pub(crate) fn of(context: &Context) -> Arc<Self> {
        context.shared_in_run(|| Ok(Self::default())).expect("making it cannot fail")
    }

    pub(super) fn serve(&self, function: &str, spout: &Context) {
        let functions = &mut self.0.lock().functions;
        functions
            .entry(function.to_owned())
            .or_default()
            .spouts
            .insert(spout.task(), spout.waker());
    }

    #[cfg(feature = "web")]
    pub(crate) fn functions(&self) -> Vec<String> {
        self.0.lock().functions.keys().cloned().collect()
    }

    pub(super) fn begin(
        &self,
        name: &str,
        args: Value,
    ) -> Result<(u64, Receiver<Answer>), CallError> {
        let Lines { functions, open, last_id } = &mut *self.0.lock();
        let Some(function) = functions.get_mut(name) else {
            let name = format!("{name:.60}");
            let hint = suggestion(&name, functions.keys().map(String::as_str));
            return Err(CallError::Unknown(format!("`{name}`{hint}")));
        };
        // Calls that were given up wait too, until a spout passes over them.
        if open.len().max(function.waiting.len()) >= Call::MOST_OPEN {
            return Err(CallError::Busy);
        }
        let (sender, receiver) = sync_channel(1);
        *last_id += 1;
        open.insert(*last_id, (args, sender));
        function.waiting.push_back(*last_id);
        function.spouts.values().for_each(Waker::wake_by_ref);
        Ok((*last_id, receiver))
    }

    /// The next call of `function`, with its arguments.
    pub(super) fn take(&self, function: &str) -> Option<(u64, Value)> {
        let Lines { functions, open, .. } = &mut *self.0.lock();
        let waiting = &mut functions.get_mut(function)?.waiting;
        std::iter::from_fn(|| waiting.pop_front())
            .find_map(|id| Some((id, open.get(&id)?.0.clone())))
    }

    /// Has a call taken again, unless it has been answered.
    pub(super) fn put_back(&self, function: &str, id: u64) {
        let Lines { functions, open, .. } = &mut *self.0.lock();
        if let Some(function) = functions.get_mut(function).filter(|_| open.contains_key(&id)) {
            function.waiting.push_back(id);
        }
    }

    /// Only the first answer to a call counts.
    pub(crate) fn answer(&self, id: u64, answer: Answer) {
        let call = self.0.lock().open.remove(&id);
        // Its caller may just have gone.
        let _ = call.map(|(_, caller)| caller.send(answer));
    }
}

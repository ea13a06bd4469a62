//! Hosts a spout. Each tracked tuple is held until Storm has acked or failed it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use serde::Deserialize;

use super::outgoing::{Courier, Outgoing};
use super::protocol::{Emit, Input, Output, Say};
use super::roster::Roster;
use super::{conclude, stand_ins};
use crate::topology::Plan;
use crate::tuple::RootId;
use crate::{Anchor, Context, Emitter, Running};

/// With this many messages waiting, the spout is held back. It is also the most for one `next`.
const MOST_WAITING: usize = 256;
/// How long a `next` waits for a tuple, so that an idle spout costs few round trips.
const LINGER: Duration = Duration::from_millis(5);

#[derive(Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
enum Order {
    Next,
    Ack { id: String },
    Fail { id: String },
    Activate,
    Deactivate,
}

/// A spout speaks only when it is asked, so its messages wait here.
#[derive(Default)]
struct Desk {
    trays: Mutex<Trays>,
    has_messages: Condvar,
}

#[derive(Default)]
struct Trays {
    messages: VecDeque<Say>,
    /// Each id with whether it was acked.
    outcomes: Vec<(String, bool)>,
    waker: Option<Waker>,
}

struct Holder {
    desk: Arc<Desk>,
    anchors: HashMap<String, Anchor>,
    emitted: u64,
}

impl Courier for Holder {
    fn say(&mut self, message: Say) {
        self.desk.trays.lock().messages.push_back(message);
        self.desk.has_messages.notify_one();
    }

    fn emit(&mut self, mut emit: Emit, roots: &[RootId], out: &mut Emitter) {
        if !roots.is_empty() {
            self.emitted += 1;
            let id = emit.id.insert(self.emitted.to_string());
            self.anchors.insert(id.clone(), out.hold());
        }
        self.say(Say::Emit(emit));
        if self.desk.trays.lock().messages.len() >= MOST_WAITING {
            out.pause_input();
        }
    }

    fn prepare(&mut self, context: &Context) {
        self.desk.trays.lock().waker = Some(context.waker());
    }

    fn wake(&mut self, out: &mut Emitter) {
        let outcomes = std::mem::take(&mut self.desk.trays.lock().outcomes);
        for (id, is_acked) in outcomes {
            match self.anchors.remove(&id) {
                Some(anchor) if is_acked => anchor.ack(out),
                Some(anchor) => anchor.fail("it failed or timed out on Storm", out),
                None => {}
            }
        }
    }
}

impl Desk {
    fn settle(&self, id: String, is_acked: bool) {
        let mut trays = self.trays.lock();
        trays.outcomes.push((id, is_acked));
        trays.waker.iter().for_each(Waker::wake_by_ref);
    }

    fn take_messages(&self) -> Vec<Say> {
        let mut trays = self.trays.lock();
        if trays.messages.is_empty() {
            self.has_messages.wait_for(&mut trays, LINGER);
        }
        let count = trays.messages.len().min(MOST_WAITING);
        let messages = trays.messages.drain(..count).collect();
        trays.waker.iter().filter(|_| count > 0).for_each(Waker::wake_by_ref);
        messages
    }
}

pub(super) fn host(
    mut plan: Plan,
    roster: &Roster,
    mut input: Input,
    mut output: Output,
) -> Result<()> {
    let desk = Arc::new(Desk::default());
    let holder = Holder { desk: Arc::clone(&desk), anchors: HashMap::new(), emitted: 0 };
    let (outgoing, streams) = Outgoing::new(&plan, roster.component, holder);
    stand_ins::isolate(&mut plan, roster);
    stand_ins::read(&mut plan, roster.component, streams, outgoing);
    plan.starts_inactive = true;
    let mut must_tell_of_failure = !plan.accepts_replays;
    let running = Running::of_plan(plan)?;
    let (handle, mut running) = (running.handle(), Some(running));

    while let Some(order) = input.read()? {
        if let Some(ended) = running.take_if(|running| running.is_finished()) {
            let last_word = conclude(ended)?;
            desk.trays.lock().messages.push_back(last_word);
        }
        match order {
            Order::Next => desk.take_messages().iter().try_for_each(|it| output.write(it))?,
            Order::Ack { id } => desk.settle(id, true),
            Order::Fail { id } => {
                if std::mem::take(&mut must_tell_of_failure) {
                    let msg = "a tuple failed or timed out, so bolts may see duplicates".to_owned();
                    output.write(&Say::Error { msg })?;
                }
                desk.settle(id, false);
            }
            Order::Activate => handle.activate(),
            Order::Deactivate => handle.deactivate(),
        }
        output.write(&Say::Sync)?;
        output.flush()?;
    }
    Ok(())
}

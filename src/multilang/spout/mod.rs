mod roots;

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Program;
use super::child::Heard;
use super::json::Fields;
use super::message::{self, Command, Message};
use super::supervisor::{Death, Supervisor};
use crate::{Context, Next, Spout, SpoutEmit, SpoutEmitter};
use roots::{Order, Roots};

/// The bounds on the pause after a `next` that brought nothing. It doubles each time.
const IDLE: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(32));

/// How many acks and fails may wait for a child that is in the middle of a command.
const MOST_OUTCOMES: usize = 1_000_000;

/// A spout whose work is done by a child process. Declare its streams on the topology's builder.
///
/// The input ends when the child exits with status 0. A child replays its own failed tuples. Those
/// of one that has exited, or was restarted, are replayed by the engine.
pub struct ShellSpout {
    program: Program,
    live: Option<Live>,
}

impl ShellSpout {
    /// A spout that runs `program`.
    pub fn new(program: Program) -> Self {
        Self { program, live: None }
    }

    fn live(&mut self) -> &mut Live {
        self.live.as_mut().expect("`open` comes first")
    }
}

impl Spout for ShellSpout {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.live = Some(Live {
            supervisor: Supervisor::start(&self.program, context)?,
            context: context.clone(),
            roots: Roots::default(),
            orders: VecDeque::new(),
            unanswered: VecDeque::new(),
            is_active: false,
            has_ended: false,
            has_emitted: false,
            idle: Duration::ZERO,
            draining_beats: 0,
        });
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        self.live().serve(out)
    }

    fn drain(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        self.live().serve(out)
    }

    fn ack(&mut self, id: u64) {
        self.live().conclude(Order::Ack(id as usize));
    }

    fn fail(&mut self, id: u64) {
        self.live().conclude(Order::Fail(id as usize));
    }

    fn activate(&mut self) {
        let live = self.live();
        live.is_active = true;
        live.orders.push_back(Order::Activate);
        live.context.waker().wake();
    }

    /// No other call may come until `activate`, so this order cannot wait for its turn.
    fn deactivate(&mut self) {
        let live = self.live();
        live.is_active = false;
        let orders = live.orders.len();
        live.orders.retain(|order| *order != Order::Activate);
        if live.orders.len() == orders && live.supervisor.ready_child().is_some() {
            live.send(Order::Deactivate);
        }
    }

    fn close(&mut self) {
        self.live().close();
    }
}

struct Live {
    supervisor: Supervisor,
    context: Context,
    roots: Roots,
    /// Each waits until the child has answered the one before.
    orders: VecDeque<Order>,
    unanswered: VecDeque<Order>,
    is_active: bool,
    has_ended: bool,
    /// Whether the child has emitted since the last `next`.
    has_emitted: bool,
    idle: Duration,
    draining_beats: u32,
}

impl Live {
    fn conclude(&mut self, order: Order) {
        let (Order::Ack(slot) | Order::Fail(slot)) = order else { return };
        let Some(root) = self.roots.slots.get(slot) else { return };
        if root.generation != self.roots.generation {
            return self.roots.abandon(order);
        }
        if order == Order::Ack(slot) {
            self.roots.forget_emit(slot);
        }
        self.orders.push_back(order);
    }

    /// Takes the child's answer, and gives it the next order. If it is not active, it is draining.
    fn serve(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        self.supervisor.restart_if_due()?;
        let was_asked = self.unanswered.contains(&Order::Next);
        let is_beat = self.supervisor.take_beat();
        self.draining_beats += u32::from(is_beat && !self.is_active);
        if let Err(death) = self.listen(is_beat, out) {
            self.mourn(&death)?;
        }
        self.replay_orphans(out)?;
        let most = MOST_OUTCOMES;
        ensure!(self.orders.len() <= most, "its child emitted over {most} ids for one command");

        let is_idle = self.unanswered.is_empty() && self.orders.is_empty();
        let is_drained = is_idle || self.draining_beats > self.supervisor.patience();
        if self.has_ended || !self.is_active && is_drained {
            return Ok(Next::Done);
        }
        if self.unanswered.is_empty() && self.supervisor.ready_child().is_some() {
            if was_asked && std::mem::take(&mut self.has_emitted) {
                self.idle = Duration::ZERO;
            } else if was_asked && is_idle {
                self.idle = (self.idle * 2).clamp(IDLE.0, IDLE.1);
                return Ok(Next::Sleep(self.idle));
            }
            let order = self.orders.pop_front().unwrap_or(Order::Next);
            self.send(order);
        } else {
            self.supervisor.write();
        }
        self.supervisor.watch()?;
        Ok(Next::Sleep(self.supervisor.longest_sleep()))
    }

    fn listen(&mut self, is_beat: bool, out: &mut SpoutEmitter) -> Result<usize, Death> {
        self.supervisor.listen(is_beat, |Heard { message, text, replies, .. }| {
            match message.command {
                Some(Command::Emit) => {
                    self.has_emitted = true;
                    let fields = Fields::of(message)?;
                    let slot = message.id.map(|id| self.roots.add(id.get(), text));
                    let send = |out: &mut SpoutEmitter| match slot {
                        Some(slot) => aim(message, out).id(slot as u64).emit(&fields.row()[..]),
                        None => aim(message, out).emit(&fields.row()[..]),
                    };
                    if message.wants_task_ids() {
                        message::write_task_ids(replies, out.receivers_of(send))?;
                    } else {
                        send(out);
                    }
                }
                Some(Command::Sync) => {
                    if let Some(Order::Ack(slot) | Order::Fail(slot)) = self.unanswered.pop_front()
                    {
                        self.roots.remove(slot);
                    }
                }
                _ => {}
            }
            Ok(())
        })
    }

    fn mourn(&mut self, death: &Death) -> Result<()> {
        self.roots.generation += 1;
        let lost = self.unanswered.drain(..).chain(self.orders.drain(..));
        lost.for_each(|order| self.roots.abandon(order));
        self.has_ended = death.is_clean;
        if !self.has_ended {
            self.orders.extend(self.is_active.then_some(Order::Activate));
            self.supervisor.plan_restart(death)?;
        }
        Ok(())
    }

    fn replay_orphans(&mut self, out: &mut SpoutEmitter) -> Result<()> {
        for slot in std::mem::take(&mut self.roots.orphans) {
            if let Some(message) = Message::parse(&self.roots.slots[slot].emit) {
                aim(&message, out).reliable().emit(&Fields::of(&message)?.row()[..]);
            }
            self.roots.remove(slot);
        }
        Ok(())
    }

    fn send(&mut self, order: Order) {
        let Some(child) = self.supervisor.ready_child() else { return };
        let (command, slot) = match order {
            Order::Activate => ("activate", None),
            Order::Deactivate => ("deactivate", None),
            Order::Next => ("next", None),
            Order::Ack(slot) => ("ack", Some(slot)),
            Order::Fail(slot) => ("fail", Some(slot)),
        };
        let id = slot.map_or(&b"\"\""[..], |slot| &self.roots.slots[slot].id);
        for part in [br#"{"command":""#, command.as_bytes(), br#"","id":"#, id, b"}", message::END]
        {
            child.pipes.outgoing.extend_from_slice(part);
        }
        child.pipes.write();
        self.unanswered.push_back(order);
    }

    /// Gives the child the outcomes that came after its last call, and stops it.
    fn close(&mut self) {
        let is_free = self.draining_beats <= self.supervisor.patience();
        while is_free && !self.context.is_killed() && self.supervisor.ready_child().is_some() {
            if self.unanswered.is_empty() {
                let Some(order) = self.orders.pop_front() else { break };
                self.send(order);
            }
            let answer = self.supervisor.wait_and_listen(|Heard { message, replies, .. }| {
                match message.command {
                    Some(Command::Sync) => drop(self.unanswered.pop_front()),
                    Some(Command::Emit) => {
                        tracing::warn!("{} has ended, and drops its child's emit", self.context);
                        if message.wants_task_ids() {
                            message::write_task_ids(replies, [])?;
                        }
                    }
                    _ => {}
                }
                Ok(())
            });
            if let Some(death) = answer.err().filter(|death| !death.is_clean) {
                tracing::error!("{} {}", self.context, death.cause);
            }
        }
        self.supervisor.stop();
    }
}

fn aim<'e>(message: &Message<'_>, out: &'e mut SpoutEmitter) -> SpoutEmit<'e> {
    let emit = out.stream(message.stream());
    match message.direct_task() {
        Some(task) => emit.direct(task),
        None => emit,
    }
}

//! A shell bolt's dealings with its child, from the start to the end of the input.

use std::task::Waker;
use std::time::Duration;

use anyhow::Result;

use super::backlog::Backlog;
use super::input::{self, Pending};
use super::nap::Nap;
use crate::multilang::Program;
use crate::multilang::child::Heard;
use crate::multilang::json::Fields;
use crate::multilang::message::{self, Command, Message};
use crate::multilang::supervisor::Supervisor;
use crate::tuple::Map;
use crate::{Context, Emitter, Tuple};

/// How many ticks a child that holds tuples gets in a row, at the end of the input.
const HURRIED_TICKS: u32 = 10;

/// How long a child whose input is closed may go on without an emit.
const LINGER: Duration = Duration::from_secs(5);

/// Stands in for a `message_timeout` of `None`, where a wait must end.
const MESSAGE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Running,
    /// The input has ended, and the child has tuples to settle.
    Settling {
        hurried_ticks: u32,
    },
    /// The child has yet to read its last tick, at which it may emit what it has counted.
    LastTick,
    /// The child's input is closed, and it may still emit. The times are in beats.
    Closing {
        since: u32,
        last_emit: u32,
    },
    Over,
}

pub(super) struct Live {
    pub(super) supervisor: Supervisor,
    context: Context,
    backlog: Backlog,
    waker: Waker,
    stage: Stage,
    beats: u32,
    last_tick: u64,
    nap: Nap,
}

impl Live {
    pub(super) fn start(program: &Program, context: &Context) -> Result<Self> {
        let (supervisor, waker) = (Supervisor::start(program, context)?, context.waker());
        waker.wake_by_ref();
        let (backlog, stage, nap) = (Backlog::default(), Stage::Running, Nap::new());
        let context = context.clone();
        Ok(Self { supervisor, context, backlog, waker, stage, beats: 0, last_tick: 0, nap })
    }

    pub(super) fn take(&mut self, tuple: Tuple<'_>, most: usize, out: &mut Emitter) -> Result<()> {
        let (id, mut text) = self.backlog.begin();
        input::write_tuple(&mut text, id, tuple, most)?;
        // `serve` comes after this run of tuples, and writes them all at once.
        if !self.backlog.has_unsent() {
            self.waker.wake_by_ref();
        }
        let pending = Pending::hold(tuple, text.len(), out);
        self.backlog.push(text, Some(pending));
        self.push_back(out);
        Ok(())
    }

    fn push_back(&self, out: &mut Emitter) {
        out.set_working(self.backlog.unread() + self.backlog.held() > 0);
        if self.backlog.is_full() {
            out.pause_input();
        }
    }

    /// Ticks do not queue up behind a child that is slow.
    pub(super) fn tick(&mut self, context: &Context) -> Result<()> {
        if matches!(self.stage, Stage::Running | Stage::Settling { .. })
            && self.backlog.has_read(self.last_tick)
        {
            self.push_tick(context)?;
            self.waker.wake_by_ref();
        }
        Ok(())
    }

    pub(super) fn wind_down(&mut self, out: &mut Emitter) -> Result<()> {
        self.stage = Stage::Settling { hurried_ticks: 0 };
        self.serve(out)
    }

    pub(super) fn is_ending(&self) -> bool {
        !matches!(self.stage, Stage::Running | Stage::Over)
    }

    fn is_over(&self) -> bool {
        self.stage == Stage::Over
    }

    /// Reads from the child, writes to it, and arranges the next call.
    pub(super) fn serve(&mut self, out: &mut Emitter) -> Result<()> {
        self.supervisor.restart_if_due()?;
        let is_beat = self.supervisor.take_beat();
        let (bytes, child_waits) = self.listen(is_beat, out)?;
        if is_beat {
            self.beat(out);
        }
        self.move_towards_end(out.context())?;
        if self.is_over() {
            return Ok(());
        }
        if let Some(child) = self.supervisor.ready_child() {
            let outgoing = &mut child.pipes.outgoing;
            self.backlog.send(outgoing);
            if is_beat {
                self.backlog.send_heartbeat(outgoing);
            } else if self.stage != Stage::Running {
                self.backlog.ask_what_is_read(outgoing);
            }
        }
        self.supervisor.write();
        self.push_back(out);

        let now = out.context().now();
        self.context.meters.child_busy.set_running(self.backlog.is_child_at_work(), || now);
        if child_waits {
            self.nap = Nap::new();
        } else if let Some(until) = self.nap.plan(now, bytes, &self.backlog) {
            out.wake_at(until);
            return Ok(());
        }
        out.wake_at(now + self.supervisor.longest_sleep());
        self.supervisor.watch()
    }

    /// Returns the number of bytes read, and whether the child has asked for task ids.
    fn listen(&mut self, is_beat: bool, out: &mut Emitter) -> Result<(usize, bool)> {
        let (backlog, mut child_waits, mut has_emitted) = (&mut self.backlog, false, false);
        let heard = self.supervisor.listen(is_beat, |heard| {
            let Heard { message, error, follows_error, replies, .. } = heard;
            match message.command {
                Some(Command::Emit) if message.wants_task_ids() => {
                    (child_waits, has_emitted) = (true, true);
                    let mut emitted = Ok(());
                    let tasks = out.receivers_of(|out| emitted = emit(message, backlog, out));
                    message::write_task_ids(replies, tasks)?;
                    emitted?;
                }
                Some(Command::Emit) => {
                    has_emitted = true;
                    emit(message, backlog, out)?;
                }
                // pystorm sends one after each error. If this was an answer, the next will stand in.
                Some(Command::Sync) if follows_error => {}
                Some(Command::Sync) => backlog.note_sync(),
                _ => settle(message, error, backlog, out),
            }
            Ok(())
        });
        match (heard, &mut self.stage) {
            (Ok(bytes), stage) => {
                if let (Stage::Closing { last_emit, .. }, true) = (stage, has_emitted) {
                    *last_emit = self.beats;
                }
                return Ok((bytes, child_waits));
            }
            (Err(death), Stage::Closing { .. }) if death.exit_code.is_some() => {
                self.stage = Stage::Over;
                if !death.is_usual_at_end() {
                    let cause = death.cause;
                    out.set_aside(
                        format_args!("at the end of its input it {cause}"),
                        Map::default(),
                    );
                }
            }
            (Err(death), Stage::Closing { .. }) => return Err(death.cause),
            (Err(death), _) => {
                self.backlog.fail_read(&death.cause, out);
                self.supervisor.plan_restart(&death)?;
            }
        }
        Ok((0, false))
    }

    /// Gives up on the tuples that the child has forgotten, and keeps the others replayable.
    fn beat(&mut self, out: &mut Emitter) {
        self.beats += 1;
        let (timeout, tick) = (out.context().message_timeout(), out.context().tick_period());
        let finite = timeout.unwrap_or(MESSAGE_TIMEOUT);
        let expires = timeout.is_some() || self.stage != Stage::Running;
        let longest = finite.saturating_add(tick.unwrap_or_default().saturating_mul(3));
        let most_beats = if expires { self.supervisor.beats_in(longest) } else { u32::MAX };
        for Pending { anchor, .. } in self.backlog.beat(most_beats) {
            // Where nothing is tracked, Storm lets a child leave its acks out.
            if anchor.is_tracked() {
                anchor.fail(format_args!("its child has not acked it in {longest:?}"), out);
            } else {
                anchor.ack(out);
            }
        }
        if self.beats.is_multiple_of(self.supervisor.beats_in(finite / 4)) {
            self.backlog.renew(expires, out);
        }
    }

    fn move_towards_end(&mut self, context: &Context) -> Result<()> {
        let has_ticks = context.tick_period().is_some();
        let is_settled = self.backlog.held() == 0;
        let is_quiet = self.is_quiet();
        match self.stage {
            _ if self.backlog.unread() > 0 => {}
            Stage::Settling { .. } if has_ticks && is_settled => {
                self.stage = Stage::LastTick;
                self.push_tick(context)?;
            }
            Stage::Settling { hurried_ticks } if has_ticks && hurried_ticks < HURRIED_TICKS => {
                self.stage = Stage::Settling { hurried_ticks: hurried_ticks + 1 };
                self.push_tick(context)?;
            }
            Stage::Settling { .. } | Stage::LastTick if is_settled && is_quiet => {
                self.stage = Stage::Closing { since: self.beats, last_emit: self.beats };
                self.supervisor.close_input();
            }
            Stage::Closing { since, last_emit }
                if self.beats - last_emit >= self.supervisor.beats_in(LINGER)
                    || self.beats - since >= self.supervisor.patience() =>
            {
                tracing::warn!("the child of {context} has not exited at the end of its input");
                self.stage = Stage::Over;
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the child has done with all that it was sent, and is owed no task ids. Its answer to
    /// the last heartbeat shows that, and its ack of the last tuple does not.
    fn is_quiet(&mut self) -> bool {
        self.backlog.is_answered()
            && self.supervisor.ready_child().is_some_and(|child| child.pipes.unwritten() == 0)
    }

    fn push_tick(&mut self, context: &Context) -> Result<()> {
        let (id, mut text) = self.backlog.begin();
        input::write_tick(&mut text, id, context)?;
        self.backlog.push(text, None);
        self.last_tick = id;
        Ok(())
    }
}

/// The meters outlive a task that is killed or rolled back.
impl Drop for Live {
    fn drop(&mut self) {
        self.context.meters.child_busy.set_running(false, || self.context.now());
    }
}

fn emit(message: &Message<'_>, backlog: &mut Backlog, out: &mut Emitter) -> Result<()> {
    let ids = message.anchors.as_ref().map_or(&[][..], |ids| &ids.0);
    ids.iter().for_each(|&id| backlog.note_read(id));
    let fields = Fields::of(message)?;
    let emit =
        out.anchored(ids.iter().filter_map(|&id| backlog.anchor(id))).stream(message.stream());
    match message.direct_task() {
        Some(task) => emit.direct(task).emit(&fields.row()[..]),
        None => emit.emit(&fields.row()[..]),
    }
    Ok(())
}

/// Takes an ack or a fail. That of a tick, or of a tuple that has had one, changes nothing.
fn settle(message: &Message<'_>, error: Option<&str>, backlog: &mut Backlog, out: &mut Emitter) {
    let has_failed = message.command == Some(Command::Fail);
    let id = message.id.and_then(message::tuple_id);
    match id.and_then(|id| backlog.settle(id, has_failed)) {
        Some(pending) if has_failed => {
            pending.fail(format_args!("{:.2000}", error.unwrap_or("its child failed it")), out);
        }
        Some(pending) => pending.anchor.ack(out),
        None => {}
    }
}

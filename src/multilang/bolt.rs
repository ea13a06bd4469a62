use std::task::Waker;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use smallvec::SmallVec;

use super::Program;
use super::backlog::Backlog;
use super::child::Heard;
use super::handshake::seconds;
use super::json::{Fields, Json};
use super::message::{self, Command, Message};
use super::pipes::PIPE_BYTES;
use super::supervisor::Supervisor;
use crate::{Bolt, Context, Emitter, Tick, Timestamp, Tuple};

/// While a child has this many tuples to go on with, its output is left to gather for a nap.
const WORTH_A_NAP: usize = 64;
const NAP: Duration = Duration::from_millis(2);

/// How many ticks a child that holds tuples gets in a row, at the end of the input.
const HURRIED_TICKS: u32 = 10;

/// How long a child whose input is closed may go on without an emit.
const LINGER: Duration = Duration::from_secs(5);

/// Stands in for a `message_timeout` of `None`, where a wait must end.
const MESSAGE_TIMEOUT: Duration = Duration::from_secs(30);

/// A bolt whose work is done by a child process. Declare its streams on the topology's builder.
///
/// The child anchors, acks and fails its tuples itself. If it dies or hangs, those that it had read
/// are failed, and the others go to the next child.
pub struct ShellBolt {
    program: Program,
    live: Option<Live>,
}

impl ShellBolt {
    /// A bolt that runs `program`.
    pub fn new(program: Program) -> Self {
        Self { program, live: None }
    }

    fn live(&mut self) -> &mut Live {
        self.live.as_mut().expect("`prepare` comes first")
    }
}

/// A copy has the same program, and no child yet.
impl Clone for ShellBolt {
    fn clone(&self) -> Self {
        Self::new(self.program.clone())
    }
}

impl Bolt for ShellBolt {
    fn prepare(&mut self, context: &Context) -> Result<()> {
        let live = self.live.insert(Live {
            supervisor: Supervisor::start(&self.program, context)?,
            backlog: Backlog::default(),
            waker: context.waker(),
            stage: Stage::Running,
            beats: 0,
            last_tick: 0,
            nap_until: Timestamp::MIN,
        });
        live.waker.wake_by_ref();
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let most = self.program.max_message_bytes;
        let Live { backlog, waker, .. } = self.live();
        let (id, mut text) = backlog.begin();
        let (comp, stream) = (tuple.source_component(), tuple.source_stream());
        let input =
            Input { id, comp, stream, task: tuple.source_task().0.into(), tuple: Json(tuple) };
        message::write(&mut text, &input).context("it cannot be sent to the child")?;
        let fits = text.len() - message::END.len() <= most;
        ensure!(fits, "its message has more than {most} bytes, which is `max_message_bytes`");
        // `wake` comes after this run of tuples, and writes them all at once.
        if !backlog.has_unsent() {
            waker.wake_by_ref();
        }
        backlog.push(text, Some(out.hold()));
        if backlog.is_full() {
            out.pause_input();
        }
        Ok(())
    }

    fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
        let live = self.live();
        if matches!(live.stage, Stage::Running | Stage::Settling { .. })
            && live.backlog.has_read(live.last_tick)
        {
            live.push_tick(out.context())?;
            live.waker.wake_by_ref();
        }
        Ok(())
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        self.live().serve(out)
    }

    fn wind_down(&mut self, out: &mut Emitter) -> Result<()> {
        let live = self.live();
        live.stage = Stage::Settling { hurried_ticks: 0 };
        live.serve(out)
    }

    fn is_busy(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.stage != Stage::Over)
    }

    fn cleanup(&mut self) {
        self.live().supervisor.stop();
    }
}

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

struct Live {
    supervisor: Supervisor,
    backlog: Backlog,
    waker: Waker,
    stage: Stage,
    beats: u32,
    last_tick: u64,
    nap_until: Timestamp,
}

impl Live {
    /// Reads from the child, writes to it, and arranges the next call.
    fn serve(&mut self, out: &mut Emitter) -> Result<()> {
        self.supervisor.restart_if_due()?;
        let is_beat = self.supervisor.take_beat();
        let (bytes, child_waits) = self.listen(is_beat, out)?;
        if is_beat {
            self.beat(out);
        }
        self.move_towards_end(out.context())?;
        if self.stage == Stage::Over {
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
        if self.backlog.is_full() {
            out.pause_input();
        }

        let now = out.context().now();
        if child_waits || self.backlog.unread() < WORTH_A_NAP || bytes >= PIPE_BYTES / 2 {
            self.nap_until = now;
        } else if bytes > 0 && self.nap_until <= now {
            self.nap_until = now + NAP;
        }
        if self.nap_until > now {
            out.wake_at(self.nap_until);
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
                    message::write(replies, &SmallVec::<[_; 8]>::from_iter(tasks.map(|it| it.0)))?;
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
            (Err(death), Stage::Closing { .. }) if death.has_exited => self.stage = Stage::Over,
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
        for anchor in self.backlog.beat(most_beats) {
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
        let stage = self.stage;
        match stage {
            _ if self.backlog.unread() > 0 => {}
            Stage::Settling { .. } if has_ticks && is_settled => {
                self.stage = Stage::LastTick;
                self.push_tick(context)?;
            }
            Stage::Settling { hurried_ticks } if has_ticks && hurried_ticks < HURRIED_TICKS => {
                self.stage = Stage::Settling { hurried_ticks: hurried_ticks + 1 };
                self.push_tick(context)?;
            }
            Stage::Settling { .. } | Stage::LastTick if is_settled && self.is_quiet() => {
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
        let tuple = [context.tick_period().map(seconds)];
        message::write(
            &mut text,
            &Input { id, comp: "__system", stream: "__tick", task: -1, tuple },
        )?;
        self.backlog.push(text, None);
        self.last_tick = id;
        Ok(())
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
        Some(anchor) if has_failed => {
            anchor.fail(format_args!("{:.2000}", error.unwrap_or("its child failed it")), out);
        }
        Some(anchor) => anchor.ack(out),
        None => {}
    }
}

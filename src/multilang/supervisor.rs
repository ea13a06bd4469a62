//! Keeps a task supplied with a child: starts one, notices its death or silence, and starts another.
//!
//! Time is counted in beats, which pass only while the task is being called. So a child is not
//! blamed for the time that its task was held back, or the machine was asleep.

use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, ensure};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::Program;
use super::child::{Child, Heard};
use super::journal::Journal;
use super::message::Message;
use crate::Context;

const LONGEST_BEAT: Duration = Duration::from_secs(1);

/// How often to look for the exit of a child that has closed its output.
const EXIT_POLL: Duration = Duration::from_millis(2);

/// Why a child is no more.
pub(super) struct Death {
    /// In words that follow the task's name.
    pub(super) cause: Error,
    /// `None` if it was killed, by the engine or by another.
    pub(super) exit_code: Option<i32>,
    /// Whether it exited by choice, and with success.
    pub(super) is_clean: bool,
}

impl Death {
    /// Whether that is how an adapter takes the end of its input: `pystorm` exits with 2, and
    /// others report an EOF.
    pub(super) fn is_usual_at_end(&self) -> bool {
        matches!(self.exit_code, Some(0 | 2)) || self.cause.to_string().contains("EOF")
    }
}

pub(super) struct Supervisor {
    program: Program,
    context: Context,
    journal: Journal,
    /// Those of the thread that started the topology.
    cores: CpuSet,
    child: Option<Child>,
    /// Messages that came with the answer to the first handshake, when there was no emitter.
    early: Vec<Vec<u8>>,
    restart_at: Option<Instant>,
    pub(super) beat: Duration,
    next_beat: Instant,
}

impl Supervisor {
    /// Starts the first child, and waits for its answer to the handshake.
    pub(super) fn start(program: &Program, context: &Context) -> Result<Self> {
        ensure!(program.timeout >= Duration::from_millis(4), "`timeout` must be at least 4 ms");
        let shortest = program.timeout.min(context.message_timeout().unwrap_or(Duration::MAX));
        let beat = (shortest / 4).min(LONGEST_BEAT);
        let mut this = Self {
            program: program.clone(),
            context: context.clone(),
            journal: Journal::new(context),
            cores: sched_getaffinity(None)?,
            child: Some(Child::spawn(program, context)?),
            early: Vec::new(),
            restart_at: None,
            beat,
            next_beat: Instant::now() + beat,
        };
        let mut early = Vec::new();
        while this.ready_child().is_none() {
            let keep = |heard: Heard<'_, '_>| {
                ensure!(early.len() < 1 << 16, "sends commands, and no answer to the handshake");
                early.push(heard.text.to_vec());
                Ok(())
            };
            this.wait_and_listen(keep).map_err(|death| anyhow!("it {}", death.cause))?;
        }
        this.early = early;
        Ok(this)
    }

    pub(super) fn ready_child(&mut self) -> Option<&mut Child> {
        self.child.as_mut().filter(|child| child.is_ready)
    }

    /// The number of beats that cover `time`.
    pub(super) fn beats_in(&self, time: Duration) -> u32 {
        time.div_duration_f64(self.beat).ceil() as u32
    }

    /// The same for the program's timeout.
    pub(super) fn patience(&self) -> u32 {
        self.beats_in(self.program.timeout)
    }

    /// Whether a beat has passed since the last one.
    pub(super) fn take_beat(&mut self) -> bool {
        let now = Instant::now();
        let is_due = now >= self.next_beat;
        if is_due {
            self.next_beat = now + self.beat;
        }
        is_due
    }

    /// Reads what the child has written, and returns the number of bytes. An error from `hear` is
    /// the child's fault, and ends it.
    pub(super) fn listen(
        &mut self,
        is_beat: bool,
        mut hear: impl FnMut(Heard<'_, '_>) -> Result<()>,
    ) -> Result<usize, Death> {
        let patience = self.patience();
        let Some(child) = &mut self.child else { return Ok(0) };
        let (mut exit_code, mut is_clean) = (None, false);
        let mut listen = || {
            for text in std::mem::take(&mut self.early) {
                let (message, replies) = (Message::parse(&text), &mut child.pipes.outgoing);
                let message = &message.expect("it was read before");
                hear(Heard { message, text: &text, error: None, follows_error: false, replies })?;
            }
            child.silent_beats += u32::from(is_beat && !self.journal.is_closing);
            let bytes = child.read(&mut self.journal, &mut hear)?;
            // The child's own children may keep its output open after its exit.
            if (is_beat || child.pipes.has_ended())
                && let Some(status) = child.process.exit_status()
            {
                child.read(&mut self.journal, &mut hear)?;
                (exit_code, is_clean) = (status.code(), child.chose_to_exit(status));
                return Err(anyhow!("ended with {status}"));
            }
            let timeout = self.program.timeout;
            ensure!(child.silent_beats <= patience, "has sent no message for {timeout:?}");
            Ok(bytes)
        };
        listen().map_err(|fault| Death { cause: self.bury(&fault), exit_code, is_clean })
    }

    /// As [`listen`](Self::listen), after a wait. It is for the start and the end of a task.
    pub(super) fn wait_and_listen(
        &mut self,
        hear: impl FnMut(Heard<'_, '_>) -> Result<()>,
    ) -> Result<usize, Death> {
        let most = self.longest_sleep();
        if let Some(child) = &mut self.child {
            child.pipes.write();
            child.pipes.wait(most);
        }
        let is_beat = self.take_beat();
        self.listen(is_beat, hear)
    }

    /// Kills the child, and tells all that is known of why.
    fn bury(&mut self, fault: &Error) -> Error {
        let mut cause = format!("lost its child {}, which {fault:#}", self.program);
        if let Some(mut child) = self.child.take() {
            if !child.is_ready {
                cause += ", and never answered the handshake";
            }
            let words = child.error.take().unwrap_or_else(|| child.process.kill());
            if !words.is_empty() {
                cause += &format!(" (its last words: {:.2000})", words.trim_end());
            }
        }
        anyhow!(cause)
    }

    /// Sets the time of the next child.
    ///
    /// # Errors
    /// If there have been too many.
    pub(super) fn plan_restart(&mut self, death: &Death) -> Result<()> {
        self.restart_at = Some(Instant::now() + self.context.note_restart(&death.cause)?);
        Ok(())
    }

    /// Starts the next child if it is time to.
    pub(super) fn restart_if_due(&mut self) -> Result<()> {
        if self.restart_at.take_if(|due| *due <= Instant::now()).is_none() {
            return Ok(());
        }
        // The task's own thread is pinned, and the child would inherit its one core.
        let spawn = || {
            sched_setaffinity(None, &self.cores)?;
            Child::spawn(&self.program, &self.context)
        };
        let spawned = std::thread::scope(|scope| scope.spawn(spawn).join());
        self.child = Some(spawned.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        Ok(())
    }

    pub(super) fn write(&mut self) {
        if let Some(child) = &mut self.child {
            child.pipes.write();
        }
    }

    /// Has the task woken when there is more to read or write.
    pub(super) fn watch(&self) -> Result<()> {
        let child = self.child.as_ref().filter(|child| !child.pipes.has_ended());
        Ok(child.map_or(Ok(()), |child| child.pipes.watch())?)
    }

    /// How soon the task must look again, even if it is not woken.
    pub(super) fn longest_sleep(&self) -> Duration {
        if self.child.as_ref().is_some_and(|child| child.pipes.has_ended()) {
            return EXIT_POLL;
        }
        self.restart_at.unwrap_or(self.next_beat).saturating_duration_since(Instant::now())
    }

    /// Tells the child that nothing more will come.
    pub(super) fn close_input(&mut self) {
        self.journal.is_closing = true;
        if let Some(child) = &mut self.child {
            child.pipes.close_input();
        }
    }

    /// Ends the child for good.
    pub(super) fn stop(&mut self) {
        self.restart_at = None;
        if let Some(mut child) = self.child.take() {
            child.process.terminate();
        }
    }
}

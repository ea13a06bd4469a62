//! One life of a child process: the messages that spouts and bolts have in common, and its end.

use std::process::ExitStatus;

use anyhow::{Result, ensure};

use super::Program;
use super::frames::{Frames, Piece};
use super::handshake::handshake;
use super::journal::Journal;
use super::message::{self, Command, Message};
use super::pipes::Pipes;
use super::process::Process;
use crate::Context;

/// How much may wait for a child that does not read, beyond one message.
const MOST_UNWRITTEN: usize = 64 << 20;

/// An emit, an ack, a fail or a sync.
pub(super) struct Heard<'a, 'm> {
    pub(super) message: &'m Message<'a>,
    pub(super) text: &'a [u8],
    /// The error that the child has reported since its last emit, ack or fail.
    pub(super) error: Option<&'m str>,
    /// Whether that came right before this.
    pub(super) follows_error: bool,
    pub(super) replies: &'m mut Vec<u8>,
}

pub(super) struct Child {
    pub(super) pipes: Pipes,
    pub(super) process: Process,
    frames: Frames,
    most_unwritten: usize,
    /// Whether it has answered the handshake. Until then it is sent nothing else.
    pub(super) is_ready: bool,
    pub(super) silent_beats: u32,
    /// As in [`Heard`].
    pub(super) error: Option<String>,
    last_command: Option<Command>,
}

impl Child {
    pub(super) fn spawn(program: &Program, context: &Context) -> Result<Self> {
        let (process, stdin, stdout) = Process::spawn(program, context)?;
        let mut pipes = Pipes::new(stdin, stdout, context.waker())?;
        message::write(&mut pipes.outgoing, &handshake(context, process.pid_dir())?)?;
        pipes.write();
        Ok(Self {
            pipes,
            process,
            frames: Frames::new(program.max_message_bytes),
            most_unwritten: program.max_message_bytes.saturating_add(MOST_UNWRITTEN),
            is_ready: false,
            silent_beats: 0,
            error: None,
            last_command: None,
        })
    }

    /// Reads once, and returns the number of bytes.
    ///
    /// # Errors
    /// If the child has broken the protocol.
    pub(super) fn read(
        &mut self,
        journal: &mut Journal,
        hear: &mut impl FnMut(Heard<'_, '_>) -> Result<()>,
    ) -> Result<usize> {
        ensure!(self.pipes.unwritten() <= self.most_unwritten, "does not read its task ids");
        let (bytes, replies) = self.pipes.read();
        self.frames.feed(bytes, |piece| {
            let (message, text) = match piece {
                Piece::Message(message, text) => (message, text),
                Piece::Stray(line) => {
                    journal.stray(line);
                    return Ok(());
                }
            };
            self.silent_beats = 0;
            let before = std::mem::replace(&mut self.last_command, message.command);
            match message.command {
                None => self.is_ready = true,
                Some(Command::Log) => journal.log(message),
                Some(Command::Metrics) => journal.metric(message),
                Some(Command::Error) => journal.error(self.error.insert(message.text())),
                Some(command) => {
                    let (error, follows_error) =
                        (self.error.as_deref(), before == Some(Command::Error));
                    hear(Heard { message, text, error, follows_error, replies })?;
                    // pystorm follows an error with a sync, and then with the fail that it caused.
                    self.error.take_if(|_| !(command == Command::Sync && follows_error));
                }
            }
            Ok(())
        })?;
        Ok(bytes.len())
    }

    /// Whether an exit with `status` was the child's own choice. Storm's Ruby adapter reports an
    /// exception, and then exits with 0.
    pub(super) fn chose_to_exit(&self, status: ExitStatus) -> bool {
        status.success() && self.is_ready && self.last_command != Some(Command::Error)
    }
}

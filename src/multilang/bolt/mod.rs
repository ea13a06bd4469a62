mod backlog;
mod input;
mod live;
mod nap;

use anyhow::Result;

use super::Program;
use crate::{Bolt, Context, Emitter, Tick, Tuple};
use live::Live;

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
        self.live = Some(Live::start(&self.program, context)?);
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let most_bytes = self.program.max_message_bytes;
        self.live().take(tuple, most_bytes, out)
    }

    fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
        self.live().tick(out.context())
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        self.live().serve(out)
    }

    fn wind_down(&mut self, out: &mut Emitter) -> Result<()> {
        self.live().wind_down(out)
    }

    fn is_busy(&self) -> bool {
        self.live.as_ref().is_some_and(Live::is_ending)
    }

    fn cleanup(&mut self) {
        self.live().supervisor.stop();
    }
}

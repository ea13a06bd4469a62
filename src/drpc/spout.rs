use std::sync::Arc;

use anyhow::Result;

use super::{CallError, Switchboard};
use crate::tuple::FieldSpec;
use crate::{Context, Declaration, Kind, Next, Spout, SpoutEmitter};

/// The stream that says, by its origin, that a call has no more tuples.
pub(crate) const ENDS: &str = "ends";

/// Emits `args` and `return-info` for each call of a function. Pass the second on, unchanged, to
/// [`ReturnResults`](super::ReturnResults).
///
/// If a tuple that was made from a call fails or is set aside, the caller gets the error. After a
/// rollback, calls that have no answer are emitted again. The spout ends when the run is drained.
#[derive(Clone)]
pub struct DrpcSpout {
    function: String,
    is_for_trident: bool,
    retries: bool,
    switchboard: Arc<Switchboard>,
}

impl DrpcSpout {
    /// Serves the function with this name.
    pub fn new(function: impl Into<String>) -> Self {
        let (is_for_trident, retries, switchboard) = Default::default();
        Self { function: function.into(), is_for_trident, retries, switchboard }
    }

    /// It emits `args` alone, and then on [`ENDS`].
    pub(crate) fn for_trident(function: &str) -> Self {
        Self { is_for_trident: true, ..Self::new(function) }
    }
}

impl Spout for DrpcSpout {
    fn declare(&self, spout: &mut Declaration) {
        spout.stateless();
        if self.is_for_trident {
            spout.outputs(["args"]).stream(ENDS, [""; 0]);
        } else {
            spout.outputs([FieldSpec::from("args"), ("return-info", Kind::Int).into()]);
        }
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        self.switchboard = Switchboard::of(context);
        self.switchboard.serve(&self.function, context);
        let switchboard = Arc::clone(&self.switchboard);
        context.claim_set_aside(move |origin, cause| {
            switchboard.answer(origin.position(), Err(CallError::Failed(cause.to_owned())));
        });
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Some((id, args)) = self.switchboard.take(&self.function) else { return Ok(Next::Wait) };
        if self.is_for_trident {
            out.id(id).origin(0, id).emit((args,));
            out.stream(ENDS).origin(0, id).emit(());
        } else {
            out.id(id).origin(0, id).emit((args, id));
        }
        Ok(Next::Ready)
    }

    fn rollback(&mut self) {
        self.retries = true;
    }

    fn fail(&mut self, id: u64) {
        if self.retries {
            self.switchboard.put_back(&self.function, id);
        } else {
            self.switchboard
                .answer(id, Err(CallError::Failed("one of its tuples failed".to_owned())));
        }
    }
}

//! The caller's side.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::Switchboard;
use super::switchboard::Answer;
use crate::{Handle, Value};

/// How often a caller that waits looks whether the run has ended.
const GLANCE: Duration = Duration::from_millis(20);

/// Why a call has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// No spout serves that function.
    #[error("there is no function {0}")]
    Unknown(String),
    /// A tuple of the call failed or was set aside, for this reason.
    #[error("the call failed: {0}")]
    Failed(String),
    /// No answer came in time.
    #[error("the call timed out")]
    TimedOut,
    /// [`Call::MOST_OPEN`] calls are under way.
    #[error("too many calls are under way")]
    Busy,
    /// The topology ended before it answered.
    #[error("the topology has stopped")]
    Stopped,
}

/// A call that is under way. Dropping it gives the call up.
#[must_use = "dropping a call gives it up"]
pub struct Call {
    id: u64,
    answer: Receiver<Answer>,
    switchboard: Arc<Switchboard>,
    run: Handle,
}

impl Handle {
    /// Calls a function of the topology, and waits for its result. See [`drpc`](crate::drpc).
    ///
    /// # Errors
    /// See [`CallError`].
    pub fn call(
        &self,
        function: &str,
        args: impl Into<Value>,
        timeout: Duration,
    ) -> Result<Value, CallError> {
        self.begin_call(function, args)?.wait(timeout)
    }

    /// Begins a call, so that many can be under way at once.
    ///
    /// # Errors
    /// If there is no such function, or too many calls are under way.
    pub fn begin_call(&self, function: &str, args: impl Into<Value>) -> Result<Call, CallError> {
        let switchboard = Switchboard::of(self.any_context());
        let (id, answer) = switchboard.begin(function, args.into())?;
        Ok(Call { id, answer, switchboard, run: self.clone() })
    }
}

impl Call {
    /// How many calls one run can have under way.
    pub const MOST_OPEN: usize = 1 << 16;

    /// Waits for the result.
    ///
    /// # Errors
    /// See [`CallError`].
    pub fn wait(mut self, timeout: Duration) -> Result<Value, CallError> {
        let began = Instant::now();
        loop {
            let left = timeout.saturating_sub(began.elapsed());
            let answer = self.answer.recv_timeout(left.min(GLANCE)).ok();
            if let Some(answer) = answer.or_else(|| self.try_result()) {
                return answer;
            }
            if left.is_zero() {
                return Err(CallError::TimedOut);
            }
        }
    }

    /// The result if it has come, as for a host that steps the topology itself. It is given once.
    pub fn try_result(&mut self) -> Option<Result<Value, CallError>> {
        let has_ended = self.run.is_finished();
        self.answer.try_recv().ok().or(has_ended.then_some(Err(CallError::Stopped)))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.switchboard.answer(self.id, Err(CallError::TimedOut));
    }
}

//! Waiting for a server that has gone away.

use std::fmt::Display;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::format::secrets::mask;
use crate::{Backoff, Context, Emitter};

/// How long a server may take to accept a connection.
pub(super) const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
pub(super) const BACKOFF: Backoff =
    Backoff { limit: u32::MAX, first: Duration::from_millis(50), longest: Duration::from_secs(5) };
/// How often a thread that waits looks whether it still should.
pub(super) const GLANCE: Duration = Duration::from_millis(20);

/// An error that trying again will not mend.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Fatal(pub(super) String);

/// The failures in a row of one connection.
#[derive(Default)]
pub(super) struct Outage(u32);

impl Outage {
    /// Reports `error` and sleeps before the next try, for as long as `is_wanted`. Returns that.
    pub(super) fn wait(
        &mut self,
        context: &Context,
        error: impl Display,
        mut is_wanted: impl FnMut() -> bool,
    ) -> bool {
        // Jitter keeps many clients from coming back at once.
        let longest = BACKOFF.delay(self.0).unwrap_or(BACKOFF.longest);
        let (began, delay) = (Instant::now(), longest.mul_f64(0.5 + fastrand::f64() / 2.0));
        self.0 = self.0.saturating_add(1);
        if self.0.is_power_of_two() {
            context.report_error(mask(&format!("{error:#}; it keeps trying")));
        }
        while !context.is_killed() && is_wanted() {
            let Some(left) = delay.checked_sub(began.elapsed()) else { return true };
            std::thread::sleep(left.min(GLANCE));
        }
        false
    }

    pub(super) fn end(&mut self, context: &Context) {
        if std::mem::take(&mut self.0) > 0 {
            tracing::info!(topology = context.topology(), "{context} has its server again");
        }
    }
}

/// Tries until it works, however long the server is away, and keeps a bolt's tuples from timing out
/// meanwhile. Gives nothing if the run is killed.
pub(super) fn persist<T>(
    out: &mut Emitter,
    mut attempt: impl FnMut(&mut Emitter) -> Result<T>,
) -> Result<Option<T>> {
    let mut outage = Outage::default();
    loop {
        let error = match attempt(out) {
            Ok(done) => {
                outage.end(out.context());
                return Ok(Some(done));
            }
            Err(error) if error.is::<Fatal>() => return Err(error),
            Err(error) => error,
        };
        let is_wanted = outage.wait(&out.context().clone(), error, || {
            out.reset_timeout();
            true
        });
        if !is_wanted {
            return Ok(None);
        }
    }
}

/// An error that names the server, and none of its secrets.
pub(super) fn naming(server: impl Display, cause: impl Display) -> anyhow::Error {
    // In running text a URL ends at a space, but here that may be part of its password.
    let server = server.to_string();
    let server =
        if server.contains("://") { server.replace(char::is_whitespace, "%20") } else { server };
    anyhow::anyhow!("{}: {}", mask(&server), mask(&format!("{cause:#}")))
}

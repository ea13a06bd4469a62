//! A user's component, guarded against its panics and made anew after one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

use crate::component::Context;
use crate::topology::Factory;
use crate::tuple::Timestamp;

/// Runs `call`, and turns a panic into an error with its message.
#[inline]
pub(crate) fn guard<T>(call: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        anyhow!("panicked: {}", text.unwrap_or("no message"))
    })
}

pub(in crate::runtime) struct Instance<C: ?Sized> {
    /// `None` between a panic and the restart, and after the end.
    pub(super) live: Option<Box<C>>,
    factory: Option<Factory<C>>,
    pub(super) restart_at: Timestamp,
}

impl<C: ?Sized> Instance<C> {
    /// With no `first` instance, `start` makes one. With no factory, a panic fails the run.
    pub(in crate::runtime) fn new(first: Option<Box<C>>, factory: Option<Factory<C>>) -> Self {
        Self { live: first, factory, restart_at: Timestamp::MIN }
    }

    /// Makes an instance if there is none, and opens it. One that fails to open is dropped.
    pub(super) fn start(&mut self, open: impl FnOnce(&mut C) -> Result<()>) -> Result<()> {
        guard(|| {
            let made = self.live.take().or_else(|| Some(self.factory.as_ref()?.lock()()));
            let mut component = made.expect("a task has an instance or a factory");
            open(&mut component)?;
            self.live = Some(component);
            Ok(())
        })?
    }

    /// Drops the instance that panicked, and sets the time of the restart.
    ///
    /// # Errors
    /// If it may not be restarted.
    pub(super) fn crashed(&mut self, panic: anyhow::Error, context: &Context) -> Result<()> {
        // The first panic is the one to report, should the drop panic as well.
        // One that cannot be made again is kept, to hear the outcomes of its roots.
        let _ = guard(|| drop(self.live.take_if(|_| self.factory.is_some())));
        if self.factory.is_none() {
            return Err(panic);
        }
        self.restart_at = context.now() + context.note_restart(panic)?;
        Ok(())
    }

    pub(super) fn take_if_irreplaceable(&mut self) -> Option<Box<C>> {
        self.live.take_if(|_| self.factory.is_none())
    }

    /// Makes the last call, if there is an instance, and drops it.
    pub(super) fn end(&mut self, close: impl FnOnce(&mut C)) -> Result<()> {
        guard(|| self.live.take().map_or((), |mut component| close(&mut component)))
    }
}

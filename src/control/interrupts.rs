//! SIGINT and SIGTERM, which drain a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use anyhow::{Context as _, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::{self, Signals};

use crate::Handle;

/// From when this is made, a signal waits for the run, and no longer ends the process.
pub(crate) struct Interrupts {
    signals: Signals,
    heard: Interrupted,
}

/// Listens until it is dropped.
#[derive(Default)]
pub(crate) struct Interrupted {
    /// Set in the handler itself, so that it is known before any drain that the signal causes.
    once: Arc<AtomicBool>,
    twice: Arc<AtomicBool>,
    listener: Option<(iterator::Handle, JoinHandle<()>)>,
}

impl Interrupts {
    pub(crate) fn catch() -> Result<Self> {
        let heard = Interrupted::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&heard.once))?;
        }
        Ok(Self { signals: Signals::new([SIGINT, SIGTERM])?, heard })
    }

    /// At the first signal, logs `notice` and drains `run`.
    pub(crate) fn drain(self, run: Handle, notice: &'static str) -> Result<Interrupted> {
        let Self { mut signals, mut heard } = self;
        let (twice, closer) = (Arc::clone(&heard.twice), signals.handle());
        let listen = move || {
            if signals.forever().next().is_some() {
                tracing::info!("{notice}");
                run.drain();
                twice.store(signals.forever().next().is_some(), Ordering::Relaxed);
            }
        };
        let thread = std::thread::Builder::new().name("eyewall-signal".to_owned());
        heard.listener = Some((closer, thread.spawn(listen).context("cannot start a thread")?));
        Ok(heard)
    }
}

impl Interrupted {
    pub(super) fn at_all(&self) -> bool {
        self.once.load(Ordering::Relaxed)
    }

    pub(crate) fn twice(&self) -> bool {
        self.twice.load(Ordering::Relaxed)
    }
}

impl Drop for Interrupted {
    fn drop(&mut self) {
        if let Some((closer, thread)) = self.listener.take() {
            closer.close();
            drop(thread.join());
        }
    }
}

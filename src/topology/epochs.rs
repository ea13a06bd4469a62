//! Whether a topology runs in epochs, and where its checkpoints go.

use std::path::PathBuf;
use std::time::Duration;

use super::{Body, Topology};

#[derive(Clone, Default)]
pub(crate) struct Epochs {
    pub(crate) folder: Option<PathBuf>,
    pub(super) every: Option<Duration>,
}

impl Epochs {
    pub(crate) fn period(&self) -> Duration {
        let usual = Duration::from_millis(if self.folder.is_some() { 1_000 } else { 100 });
        self.every.unwrap_or(usual)
    }
}

impl Topology {
    /// Keeps checkpoints in `folder`, and resumes from the one that is there. Each record then takes
    /// effect exactly once, whatever happens to the process. `docs/state.md` has the rules.
    #[cfg(feature = "state")]
    pub fn state(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        self.epochs.folder = Some(folder.into());
        self
    }

    /// How long an epoch lasts at most. The default is 1 s with a state folder, and otherwise
    /// 100 ms. It does not turn epochs on.
    pub fn epoch_every(&mut self, period: Duration) -> &mut Self {
        self.epochs.every = Some(period);
        self
    }

    /// The spouts that are `id` or feed it, each with whether it can replay an epoch, and whether
    /// that then has the same tuples.
    pub(crate) fn spouts_behind(&self, id: &str) -> Vec<(&str, bool, bool)> {
        let (mut wanted, mut spouts, mut next) = (vec![id.to_owned()], Vec::new(), 0);
        while let Some(id) = wanted.get(next).cloned() {
            for spec in self.components.iter().filter(|spec| spec.id == id) {
                let replays = spec.declaration.has_state || matches!(spec.body, Body::Inlet);
                spouts.extend(spec.body.is_source().then_some((
                    &*spec.id,
                    replays,
                    spec.declaration.repeats_batches,
                )));
                for source in spec.subscriptions().into_iter().map(|wanted| wanted.from.component) {
                    wanted.extend(Some(source).filter(|source| !wanted.contains(source)));
                }
            }
            next += 1;
        }
        spouts
    }

    pub(super) fn has_epochs(&self) -> bool {
        self.epochs.folder.is_some()
            || self.components.iter().any(|spec| spec.declaration.needs_epochs)
    }
}

//! Finds each component's state in the store, and checks that the topology is one that fits it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use crate::state::{Snapshot, Store, Stored};
use crate::topology::{Plan, Planned};

/// The store, with words for it in errors.
pub(in crate::runtime) struct Checkpoints {
    store: Store,
    name: String,
}

/// What one start of a topology's tasks resumes from.
#[derive(Default)]
pub(in crate::runtime) struct Recovery(BTreeMap<String, Arc<[Stored]>>);

impl Checkpoints {
    pub(in crate::runtime) fn open(plan: &Plan) -> Result<Self> {
        #[cfg(feature = "state")]
        if let Some(folder) = &plan.epochs.folder {
            let name = format!("the state in {}", folder.display());
            let store = crate::runtime::task::guard(|| Store::open(folder, &plan.name));
            let store = store.context("it is damaged").flatten();
            return Ok(Self { store: store.with_context(|| format!("cannot use {name}"))?, name });
        }
        Ok(Self { store: Store::in_memory(&plan.name), name: "the last epoch".to_owned() })
    }

    pub(in crate::runtime) fn epoch(&self) -> u64 {
        self.store.epoch()
    }

    pub(in crate::runtime) fn recover(&self, plan: &Plan) -> Result<Recovery> {
        let recover = || {
            let stored = self.store.load()?.into_iter().map(|(id, tasks)| (id, tasks.into()));
            let recovery = Recovery(stored.collect());
            if self.epoch() > 0 && plan.epochs.folder.is_some() {
                recovery.check(plan)?;
            }
            anyhow::Ok(recovery)
        };
        recover().with_context(|| format!("cannot use {}", self.name))
    }

    pub(super) fn commit(
        &mut self,
        epoch: u64,
        components: impl Iterator<Item = (String, Vec<Option<Snapshot>>)>,
    ) -> Result<()> {
        self.store.commit(epoch, components).with_context(|| format!("cannot write {}", self.name))
    }
}

impl Recovery {
    pub(in crate::runtime) fn of(&self, component: &str) -> Arc<[Stored]> {
        self.0.get(component).cloned().unwrap_or_default()
    }

    /// Whether every task had reached the end of its input.
    pub(in crate::runtime) fn is_sealed(&self, plan: &Plan) -> bool {
        plan.saving().all(|planned| self.has_ended(planned))
    }

    fn has_ended(&self, planned: &Planned) -> bool {
        self.0.get(&planned.id).is_some_and(|tasks| tasks.iter().all(|task| task.about.has_ended))
    }

    /// Components without state may come and go.
    fn check(&self, plan: &Plan) -> Result<()> {
        for (id, tasks) in &self.0 {
            ensure!(
                tasks.iter().all(|task| task.handles.is_empty())
                    || plan.saving().any(|planned| planned.id == *id),
                "it has state for `{id}`, which this topology lacks"
            );
        }
        for new in plan.saving().filter(|planned| !self.0.contains_key(&planned.id)) {
            let id = &new.id;
            ensure!(!new.declaration.has_state, "it has no state for `{id}`, which is new");
        }
        for live in plan.saving().filter(|planned| planned.is_source && !self.has_ended(planned)) {
            let mut reached = plan.components.iter().zip(&live.reaches).filter(|other| *other.1);
            if let Some((ended, _)) = reached.find(|(other, _)| self.has_ended(other)) {
                bail!("`{}` has finished, so it can take nothing from `{}`", ended.id, live.id);
            }
        }
        Ok(())
    }
}

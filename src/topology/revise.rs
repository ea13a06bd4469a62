//! Changes to components that have been declared already, as a profile makes them.

use std::sync::Arc;

use parking_lot::Mutex;

use super::declarer::Spec;
use super::settings::Change;
use super::{Configure, Placement, Settings, Topology};

/// Settings for several components, which hold even for one that has its own. They leave a
/// `max_pending` of 1 alone, since that is asked for to get strict order.
pub(crate) struct Several<'t>(Vec<&'t mut Vec<Change>>);

/// One declared component, whose settings and place can be changed and also taken back.
pub(crate) struct Revision<'t>(&'t mut Spec);

impl Topology {
    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> + Clone {
        self.components.iter().map(|spec| spec.id.as_str())
    }

    pub(crate) fn everywhere(&mut self) -> Several<'_> {
        let own = self.components.iter_mut().map(|spec| &mut spec.changes);
        Several(own.chain([&mut self.changes]).collect())
    }

    /// The components that say that they block.
    pub(crate) fn wherever_blocking(&mut self) -> Several<'_> {
        let blocking = self.components.iter_mut().filter(|spec| spec.declaration.blocks);
        Several(blocking.map(|spec| &mut spec.changes).collect())
    }

    pub(crate) fn revise(&mut self, id: &str) -> Option<Revision<'_>> {
        self.components.iter_mut().find(|spec| spec.id == id).map(Revision)
    }

    /// Takes back all that was said about waits, batches, rings, pending roots and cores.
    pub(crate) fn reset_tuning(&mut self) {
        let usual = Settings::from_changes(std::iter::empty());
        self.everywhere().change(move |settings| {
            settings.waits.clone_from(&usual.waits);
            settings.batch_bytes = usual.batch_bytes;
            settings.ring_slots = usual.ring_slots;
            settings.max_pending = usual.max_pending;
            settings.max_lead = usual.max_lead;
        });
        (self.machine.cores, self.machine.pinning) = (None, true);
        self.components.iter_mut().for_each(|spec| spec.placement = Placement::default());
    }
}

impl Configure for Several<'_> {
    fn change(mut self, change: impl Fn(&mut Settings) + Send + 'static) -> Self {
        let change = Arc::new(Mutex::new(change));
        for changes in &mut self.0 {
            let change = Arc::clone(&change);
            changes.push(Box::new(move |settings| {
                let is_strict = settings.max_pending == 1;
                change.lock()(settings);
                if is_strict {
                    settings.max_pending = 1;
                }
            }));
        }
        self
    }
}

impl Revision<'_> {
    pub(crate) fn parallelism(self, executors: usize) -> Self {
        self.0.executors = executors;
        self
    }

    pub(crate) fn on_cores(self, cores: Vec<usize>) -> Self {
        self.0.placement.cores = Some(cores);
        self
    }

    pub(crate) fn own_core(self, on: bool) -> Self {
        self.0.placement.exclusive = on;
        self
    }

    pub(crate) fn blocking(self, on: bool) -> Self {
        self.0.declaration.blocks = on;
        self
    }
}

impl Configure for Revision<'_> {
    fn change(self, change: impl Fn(&mut Settings) + Send + 'static) -> Self {
        self.0.changes.push(Box::new(change));
        self
    }
}

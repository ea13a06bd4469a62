//! Finds this user's topologies: the supervisor's, and those of runs that serve a UI.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::control::{Home, Listing, Order, Reason, Refusal, Remote, Request, Service};
use crate::monitor::Summary;

pub(super) struct Servers(Home);

pub(super) struct Found {
    pub(super) summary: Summary,
    service: Arc<dyn Service>,
    pub(super) is_submitted: bool,
}

impl Found {
    pub(super) fn order<T: DeserializeOwned>(&self, order: Order) -> Result<T, Refusal> {
        self.service.order(&self.summary.id, order)
    }
}

impl Servers {
    pub(super) fn new() -> Result<Self, Refusal> {
        Ok(Self(Home::open(None)?))
    }

    fn absence(&self) -> Refusal {
        Reason::Unavailable.because(format!(
            "no supervisor is running in {}; start one with `eyewall serve`",
            self.0.path().display()
        ))
    }

    pub(super) fn supervisor(&self) -> Result<Arc<dyn Service>, Refusal> {
        let service: Arc<dyn Service> = Arc::new(Remote::at(self.0.supervisor_socket()));
        match service.answer(Request::List) {
            Err(Refusal { reason: Reason::Unavailable, .. }) => Err(self.absence()),
            answer => answer.map(|_| service),
        }
    }

    pub(super) fn all(&self) -> Result<Vec<Found>, Refusal> {
        let (mut all, mut is_any_up) = (Vec::<Found>::new(), false);
        for socket in [self.0.supervisor_socket()].into_iter().chain(self.0.run_sockets()?) {
            let service: Arc<dyn Service> = Arc::new(Remote::at(socket));
            let Ok(listing) = service.ask::<Listing>(Request::List) else { continue };
            is_any_up = true;
            // A submitted program may serve a UI of its own.
            let is_worker =
                |pid| all.iter().any(|found| found.summary.pid == pid && found.is_submitted);
            let fresh = listing.topologies.into_iter().filter(|summary| !is_worker(summary.pid));
            let is_submitted = listing.is_supervisor;
            let found = Vec::from_iter(fresh.map(|summary| Found {
                summary,
                service: Arc::clone(&service),
                is_submitted,
            }));
            all.extend(found);
        }
        if !is_any_up {
            let Refusal { reason, message } = self.absence();
            return Err(reason.because(format!("{message}, or use `eyewall run --ui`")));
        }
        Ok(all)
    }

    /// By its name, its id, or the id of its process.
    pub(super) fn find(&self, wanted: &str) -> Result<Found, Refusal> {
        let is_wanted = |Found { summary, .. }: &Found| {
            summary.name == wanted
                || summary.id == wanted
                || summary.pid.is_some_and(|pid| pid.to_string() == wanted)
        };
        let (mut chosen, others): (Vec<_>, Vec<_>) = self.all()?.into_iter().partition(is_wanted);
        if chosen.len() > 1 {
            let message = format!(
                "several topologies are `{wanted}`; give the pid that `eyewall list` shows"
            );
            return Err(Reason::Invalid.because(message));
        }
        let names = others.iter().map(|found| found.summary.name.as_str());
        chosen.pop().ok_or_else(|| Refusal::no_topology(wanted, names))
    }
}

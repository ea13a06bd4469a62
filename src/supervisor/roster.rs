//! The submitted topologies, in the order in which they came, and the cores that they share.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::allot::{Claim, allot};
use super::job::{Job, Phase};
use crate::control::Refusal;

const TIME_TO_MOVE: Duration = Duration::from_secs(2);

pub(super) struct Roster {
    pub(super) usable: Vec<usize>,
    /// Taken before any job's own lock.
    pub(super) jobs: Mutex<Vec<Arc<Job>>>,
}

impl Roster {
    pub(super) fn all(&self) -> Vec<Arc<Job>> {
        self.jobs.lock().clone()
    }

    pub(super) fn find(&self, wanted: &str) -> Result<Arc<Job>, Refusal> {
        let jobs = self.jobs.lock();
        let by_id = jobs.iter().find(|job| job.id == wanted);
        (by_id.or_else(|| jobs.iter().find(|job| job.name == wanted)).cloned())
            .ok_or_else(|| Refusal::no_topology(wanted, jobs.iter().map(|job| job.name.as_str())))
    }

    pub(super) fn remove(&self, job: &Arc<Job>) {
        self.jobs.lock().retain(|other| !Arc::ptr_eq(other, job));
        self.share_cores();
    }

    pub(super) fn await_moves(&self) {
        for job in self.all() {
            drop(job.wait_until(TIME_TO_MOVE, |standing| {
                standing.phase != Phase::Running
                    || standing.stop.is_some()
                    || standing.cores == standing.allotted
            }));
        }
    }

    /// Each job's tender then moves its worker.
    pub(super) fn share_cores(&self) {
        let jobs = self.jobs.lock();
        let claim = |job: &Arc<Job>| {
            let standing = job.standing.lock();
            let asked = standing.record.submission.cores;
            Claim { needs: standing.needs(), asked, held: standing.allotted.clone() }
        };
        let claims = Vec::from_iter(jobs.iter().map(claim));
        for (job, cores) in jobs.iter().zip(allot(&self.usable, &claims)) {
            job.update(|standing| standing.allotted = cores);
        }
    }
}

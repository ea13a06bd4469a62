//! Which topology a request is for, and what the supervisor does with it on the way.

use std::thread;

use anyhow::Context as _;

use super::job::{Job, Phase};
use super::log::Log;
use super::service::Supervisor;
use crate::control::{Listing, Order, Reason, Rebalance, Reply, Request, Service, reply};
use crate::monitor::Summary;
use crate::tuple::suggestion;

impl Supervisor {
    /// The workers are asked together, so that slow ones do not add up.
    fn summaries(&self) -> Vec<Summary> {
        let jobs = self.roster.all();
        thread::scope(|scope| {
            let ask =
                |job| thread::Builder::new().spawn_scoped(scope, move || Job::fresh_summary(job));
            let asked = Vec::from_iter(jobs.iter().map(|job| (job, ask(&**job))));
            let heard = asked.into_iter().map(|(job, asked)| {
                asked
                    .ok()
                    .and_then(|thread| thread.join().ok())
                    .unwrap_or_else(|| job.summary(None))
            });
            heard.collect()
        })
    }

    fn activate(&self, job: &Job, is_on: bool) -> Reply {
        let _telling = job.telling.lock();
        match { job.standing.lock().phase.clone() } {
            Phase::Running => drop(job.tell(Order::Activate(is_on))?),
            Phase::Finished(_) => return Err(job.not_running()),
            Phase::Starting | Phase::Down { .. } => {}
        }
        reply(job.amend(|record| record.is_active = Some(is_on))?)
    }

    fn rebalance(&self, job: &Job, change: Rebalance) -> Reply {
        let before = job.standing.lock().record.submission.cores;
        let cores = change.cores.unwrap_or(before);
        let give = |cores: usize| {
            job.update(|standing| standing.record.submission.cores = cores);
            self.roster.share_cores();
            self.roster.await_moves();
        };
        if cores != before {
            self.check_cores(cores)?;
            give(cores);
        }
        let order = Order::Rebalance(Rebalance { cores: None, ..change.clone() });
        job.tell(order).inspect_err(|_| give(before))?;
        reply(job.amend(|record| record.executors.extend(change.executors))?)
    }

    fn obey(&self, wanted: &str, order: Order) -> Reply {
        order.check()?;
        let job = self.roster.find(wanted);
        if let Order::Log { is_output, from, lines } = order {
            // Those of a topology that has been killed can be read too.
            let posting =
                job.as_ref().map(|job| job.posting.clone()).or_else(|_| self.posting(wanted));
            let log = posting.ok().map(|posting| Log::of(&posting, is_output)).filter(Log::exists);
            let Some(log) = log else {
                return Err(job.map_or_else(|refusal| refusal, |job| job.not_running()));
            };
            return reply(log.read(from, lines).context("cannot read the log")?);
        }
        let job = job?;
        match order {
            Order::Look { window } => reply(job.look(window)),
            Order::Mishaps => reply(job.mishaps()),
            Order::Series { .. } => job.glance(order).map_or_else(|| reply([(); 0]), Ok),
            Order::Activate(is_on) => self.activate(&job, is_on),
            Order::Rebalance(change) => self.rebalance(&job, change),
            Order::Kill { wait } => self.kill(&job, wait),
            _ => job.tell(order),
        }
    }

    fn call(&self, function: &str, request: &Request) -> Reply {
        let (mut known, mut down) = (Vec::new(), None);
        for job in self.roster.all() {
            let (phase, functions) = {
                let standing = job.standing.lock();
                (standing.phase.clone(), standing.record.functions.clone())
            };
            match phase {
                Phase::Finished(_) => {}
                _ if !functions.iter().any(|own| own == function) => known.extend(functions),
                Phase::Running => return job.worker.answer(request.clone()),
                Phase::Starting | Phase::Down { .. } => down = Some(job),
            }
        }
        // A caller should try again if the function is that of a worker that is restarting.
        Err(down.map(|job| job.not_running()).unwrap_or_else(|| {
            let function = format!("{function:.60}");
            let hint = suggestion(&function, known.iter().map(String::as_str));
            Reason::Unknown
                .because(format!("no running topology has the function `{function}`{hint}"))
        }))
    }
}

impl Service for Supervisor {
    fn answer(&self, request: Request) -> Reply {
        match request {
            Request::List => reply(Listing {
                is_supervisor: true,
                uptime: self.started.elapsed().as_secs_f64(),
                cores: self.roster.usable.clone(),
                topologies: self.summaries(),
            }),
            Request::Submit(submission) => self.submit(submission),
            Request::Call { ref function, .. } => self.call(function, &request),
            Request::To(wanted, order) => self.obey(&wanted, order),
        }
    }
}

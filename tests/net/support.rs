use std::collections::BTreeSet;
use std::fs::File;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, Weak};

use rustix::process::Signal;

pub use crate::desk::{Desk, EYEWALL, assert_says, eventually, repository, until};
use crate::desk::{Outcome, signal};
use crate::servers::Server;

/// The one server of its kind that the tests in hand share. None of them may kill it.
pub fn shared(kind: &'static str) -> Arc<Server> {
    static SERVERS: [Mutex<Weak<Server>>; 2] = [const { Mutex::new(Weak::new()) }; 2];
    let mut known =
        SERVERS[["kafka", "rabbitmq"].iter().position(|own| *own == kind).unwrap()].lock().unwrap();
    let server = known.upgrade().unwrap_or_else(|| Arc::new(Server::start(kind)));
    *known = Arc::downgrade(&server);
    server
}

/// A running `eyewall`. Dropping it kills it.
pub struct Job {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Job {
    pub fn start(desk: &Desk, line: &str) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = desk.command(EYEWALL, line);
        command.stdout(Stdio::null()).stderr::<File>(log.reopen().unwrap());
        Self { child: command.spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Fails at once, with its log, if it ends meanwhile.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut() -> bool) {
        until(what, || {
            assert!(self.child.try_wait().unwrap().is_none(), "{}", self.log());
            holds()
        });
    }

    #[track_caller]
    pub fn drain(mut self) -> Outcome {
        signal(self.child.id().into(), Signal::TERM);
        let status = eventually("its end", || self.child.try_wait().unwrap());
        assert!(!self.log().contains("hunter2"), "{}", self.log());
        Outcome { code: status.code().unwrap(), out: String::new(), err: self.log() }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}

/// Runs a file with this spout, or else with this bolt, and expects an error that shows no password.
#[track_caller]
pub fn assert_refused(spout: Option<&str>, bolt: Option<&str>, words: &str) {
    let (spout, bolt) =
        (spout.unwrap_or("file: {path: job.yaml, format: lines}"), bolt.unwrap_or("stdout: jsonl"));
    let yaml = format!("spouts: [{{id: in, {spout}}}]\nbolts: [{{id: out, from: in, {bolt}}}]");
    let outcome = Desk::new().with("job.yaml", &yaml).eyewall("run job.yaml");
    assert!(
        outcome.code != 0 && outcome.err.contains(words) && !outcome.err.contains("hunter"),
        "{outcome:#?}"
    );
}

/// Adds a bolt to the file that writes the dead letters of these components to `dead.jsonl`.
pub fn keeping_dead_letters(desk: Desk, components: &str) -> Desk {
    let from = components.replace(',', ".dead_letters,");
    let bolts = format!("bolts: [{{id: dead, from: [{from}.dead_letters], file: dead.jsonl}}, ");
    let yaml = desk.read("job.yaml").replace("bolts: [", &bolts);
    desk.with("job.yaml", &yaml)
}

pub fn numbers(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}

pub fn distinct(values: &[String]) -> usize {
    BTreeSet::from_iter(values).len()
}

pub fn sorted(mut values: Vec<String>) -> Vec<String> {
    values.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    values
}

#[track_caller]
pub fn assert_each_once(values: Vec<String>, count: usize) {
    assert_eq!((values.len(), distinct(&values)), (count, count));
    assert!(sorted(values) == numbers(0..count));
}

#[track_caller]
pub fn assert_none_lost(values: Vec<String>, count: usize) {
    eprintln!("{} of {count} came twice", values.len() - count);
    assert_each_once(BTreeSet::from_iter(values).into_iter().collect(), count);
}

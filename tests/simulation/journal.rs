//! What the components saw, kept apart from the engine's own accounts.

use eyewall::TaskId;

/// A logical time. Every entry has its own.
pub type Moment = u64;

/// How a tuple was emitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// By a bolt, or by a source that does not track it.
    Plain,
    /// With an id.
    Root,
    /// With an id, and replayed by the engine.
    ReliableRoot,
    /// Offered to an inlet that did not take it.
    Refused,
}

/// One emit. Its index in the journal is the tuple's `id` field.
#[derive(Debug, PartialEq)]
pub struct Sent {
    pub node: usize,
    /// `None` for a push into an inlet.
    pub task: Option<TaskId>,
    pub stream: &'static str,
    pub key: u64,
    pub role: Role,
    /// Indices of the executions of this tuple.
    pub executions: Vec<usize>,
    pub outcomes: Vec<Outcome>,
}

/// One call of `execute`.
#[derive(Debug, PartialEq)]
pub struct Execution {
    pub tuple: usize,
    pub node: usize,
    pub task: TaskId,
    pub source: TaskId,
    /// The tuples that were anchored to it.
    pub children: Vec<usize>,
    /// When it was acked or set aside. `None` if it failed, or was never settled.
    pub handled: Option<Moment>,
}

/// One `ack`, `fail` or completion.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub acked: bool,
    pub task: Option<TaskId>,
    pub at: Moment,
}

#[derive(Debug, Default, PartialEq)]
pub struct Journal {
    pub sent: Vec<Sent>,
    pub executions: Vec<Execution>,
    pub errors: u64,
    pub dead_letters: u64,
    /// The task of each panic.
    pub panics: Vec<TaskId>,
    pub finished: Vec<TaskId>,
    clock: Moment,
}

impl Journal {
    pub fn now(&mut self) -> Moment {
        self.clock += 1;
        self.clock
    }

    /// Notes an emit, and returns the tuple's id.
    pub fn send(
        &mut self,
        (node, task): (usize, Option<TaskId>),
        stream: &'static str,
        key: u64,
        role: Role,
    ) -> u64 {
        let (executions, outcomes) = (Vec::new(), Vec::new());
        self.sent.push(Sent { node, task, stream, key, role, executions, outcomes });
        self.sent.len() as u64 - 1
    }

    /// Notes a call of `execute`, and returns its index.
    pub fn execute(&mut self, tuple: usize, node: usize, task: TaskId, source: TaskId) -> usize {
        let index = self.executions.len();
        let children = Vec::new();
        self.executions.push(Execution { tuple, node, task, source, children, handled: None });
        self.sent[tuple].executions.push(index);
        index
    }

    pub fn handled(&mut self, execution: usize) {
        self.executions[execution].handled = Some(self.now());
    }

    pub fn outcome(&mut self, id: u64, acked: bool, task: Option<TaskId>) {
        let at = self.now();
        self.sent[id as usize].outcomes.push(Outcome { acked, task, at });
    }
}

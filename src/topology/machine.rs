//! What a topology asks of the machine: cores, memory and priority.

use anyhow::Result;

use super::Topology;

/// The topology's wishes about the machine. A stepper has no threads, and ignores them.
#[derive(Clone)]
pub(crate) struct Machine {
    pub(crate) cores: Option<Vec<usize>>,
    pub(crate) pinning: bool,
    pub(crate) avoids_siblings: bool,
    pub(crate) node: Option<usize>,
    pub(crate) locks_memory: bool,
    /// `None` leaves them to the system and the allocator.
    pub(crate) huge_pages: Option<bool>,
    pub(crate) priority: Option<u8>,
    pub(crate) accepts_refusals: bool,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            cores: None,
            pinning: true,
            avoids_siblings: false,
            node: None,
            locks_memory: false,
            huge_pages: None,
            priority: None,
            accepts_refusals: false,
        }
    }
}

impl Machine {
    /// The rules that these wishes break.
    pub(super) fn problems(&self) -> impl Iterator<Item = &'static str> + use<> {
        [
            (self.cores.as_ref().is_some_and(Vec::is_empty), "`cores` names no core"),
            (
                self.priority.is_some_and(|priority| !(1..=99).contains(&priority)),
                "`realtime_priority` must be from 1 to 99",
            ),
        ]
        .into_iter()
        .filter_map(|(broken, rule)| broken.then_some(rule))
    }

    /// The system's answer to `setting`. A refusal that is accepted is logged, and gives `None`.
    pub(crate) fn granted<T>(&self, setting: &str, answer: Result<T>) -> Result<Option<T>> {
        match answer {
            Ok(granted) => Ok(Some(granted)),
            Err(refusal) if self.accepts_refusals => {
                tracing::warn!(
                    "`{setting}` is refused, so the run goes on without it: {refusal:#}"
                );
                Ok(None)
            }
            Err(refusal) => Err(refusal.context(format!("`{setting}` is refused"))),
        }
    }
}

impl Topology {
    /// The cores to place executors on, by the system's numbers. They may be isolated ones. By
    /// default they are those that the thread that starts the topology may use.
    pub fn cores(&mut self, cores: impl IntoIterator<Item = usize>) -> &mut Self {
        self.machine.cores = Some(cores.into_iter().collect());
        self
    }

    /// Whether threads are pinned to their cores, as they are by default. Cores that are asked for
    /// by number, or as a component's own, are pinned either way.
    pub fn pinning(&mut self, on: bool) -> &mut Self {
        self.machine.pinning = on;
        self
    }

    /// Uses only one hardware thread of each physical core, so that no two executors compete for a
    /// core's units and caches. By default the second threads are used, but last.
    pub fn avoid_siblings(&mut self, on: bool) -> &mut Self {
        self.machine.avoids_siblings = on;
        self
    }

    /// Keeps the threads on one NUMA node, and so the memory that they are the first to touch. By
    /// default the nodes are filled one after another.
    pub fn numa_node(&mut self, node: impl Into<Option<usize>>) -> &mut Self {
        self.machine.node = node.into();
        self
    }

    /// Locks each page of the whole process in memory from its first use until the run ends, so
    /// that none is swapped out or dropped. It needs `CAP_IPC_LOCK`, or no `RLIMIT_MEMLOCK`.
    pub fn lock_memory(&mut self, on: bool) -> &mut Self {
        self.machine.locks_memory = on;
        self
    }

    /// With `true`, asks for transparent huge pages for the heap of the whole process. With
    /// `false`, the process gets no more of them until the run ends. By default it is left to the
    /// system and the allocator.
    pub fn huge_pages(&mut self, on: impl Into<Option<bool>>) -> &mut Self {
        self.machine.huge_pages = on.into();
        self
    }

    /// Runs the pinned threads at this real-time priority, from 1 to 99, so that no ordinary thread
    /// preempts them. One core is always kept free of them. It needs `CAP_SYS_NICE`, or an
    /// `RLIMIT_RTPRIO` as high.
    pub fn realtime_priority(&mut self, priority: impl Into<Option<u8>>) -> &mut Self {
        self.machine.priority = priority.into();
        self
    }

    /// If the system refuses [`avoid_siblings`](Self::avoid_siblings),
    /// [`numa_node`](Self::numa_node), [`lock_memory`](Self::lock_memory),
    /// [`huge_pages`](Self::huge_pages) or [`realtime_priority`](Self::realtime_priority), the run
    /// goes on without it, and logs why. By default the topology then does not start.
    pub fn accept_refusals(&mut self, on: bool) -> &mut Self {
        self.machine.accepts_refusals = on;
        self
    }
}

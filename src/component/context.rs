use std::any::{Any, TypeId, type_name};
use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;

use super::directory::Shared;
use super::{Directory, Entry};
use crate::grouping::Grouping;
use crate::link::{Door, Pulse};
use crate::metrics::{Counter, Lag, Meters};
use crate::tuple::{FromValue, Origin, Schema, TaskId, Timestamp, Value, ValueRef, suggestion};

/// Restarts longer ago than this do not count against the limit.
const RESTART_MEMORY: Duration = Duration::from_secs(60);

/// A task's view of its topology: who it is, who its peers are, and its settings.
///
/// `prepare` and `open` receive it, and an emitter's `context()` returns it. Clones are cheap.
#[derive(Clone)]
pub struct Context {
    pub(crate) directory: Arc<Directory>,
    pub(crate) pulse: Arc<Pulse>,
    pub(crate) meters: Arc<Meters>,
    component: usize,
    index: usize,
    has_waker: Arc<AtomicBool>,
    restarts: Arc<Mutex<VecDeque<Timestamp>>>,
}

impl Context {
    pub(crate) fn new(
        directory: &Arc<Directory>,
        component: usize,
        index: usize,
        pulse: Pulse,
    ) -> Self {
        let entry = &directory.components[component];
        Self {
            directory: Arc::clone(directory),
            pulse: Arc::new(pulse),
            meters: Arc::new(Meters::new(entry.inputs.len(), entry.outputs.len())),
            component,
            index,
            has_waker: Arc::default(),
            restarts: Arc::default(),
        }
    }

    /// The same task's context for a host's thread, with a pulse and meters of its own.
    pub(crate) fn for_host(&self) -> Self {
        Self::new(&self.directory, self.component, self.index, Pulse::new(Door::for_host()))
    }

    pub(crate) fn entry(&self) -> &Entry {
        &self.directory.components[self.component]
    }

    /// The topology's name.
    pub fn topology(&self) -> &str {
        &self.directory.name
    }

    /// The files that the topology was [made from](crate::Topology::made_from).
    pub fn made_from(&self) -> &[PathBuf] {
        &self.directory.made_from
    }

    /// This component's id.
    pub fn component(&self) -> &str {
        &self.entry().id
    }

    /// This task's id.
    pub fn task(&self) -> TaskId {
        self.entry().tasks[self.index]
    }

    /// This task's place among those of its component, from zero.
    pub fn task_index(&self) -> usize {
        self.index
    }

    /// How many tasks this component has.
    pub fn task_count(&self) -> usize {
        self.entry().tasks.len()
    }

    /// The tasks of `component`, in rising order.
    ///
    /// # Errors
    /// If there is no such component.
    pub fn tasks_of(&self, component: &str) -> Result<&[TaskId]> {
        let components = &self.directory.components;
        let entry = components.iter().find(|entry| entry.id == component).ok_or_else(|| {
            let ids = components.iter().map(|entry| entry.id.as_str());
            anyhow!("there is no component `{component}`{}", suggestion(component, ids))
        })?;
        Ok(&entry.tasks)
    }

    /// The component that `task` belongs to.
    pub fn component_of(&self, task: TaskId) -> Option<&str> {
        let mut components = self.directory.components.iter();
        components.find(|entry| entry.tasks.contains(&task)).map(|entry| entry.id.as_str())
    }

    /// Every component of the topology, with its tasks.
    pub fn components(&self) -> impl Iterator<Item = (&str, &[TaskId])> {
        self.directory.components.iter().map(|entry| (entry.id.as_str(), &*entry.tasks))
    }

    /// Every subscription of the topology: the stream, the component that reads it, and how.
    pub fn subscriptions(&self) -> impl Iterator<Item = (&Schema, &str, &Grouping)> {
        self.directory.components.iter().flat_map(|entry| {
            let inputs = entry.inputs.iter().zip(&entry.groupings);
            inputs.map(|(stream, grouping)| (&**stream, entry.id.as_str(), grouping))
        })
    }

    /// The streams that this component reads.
    pub fn inputs(&self) -> impl Iterator<Item = &Schema> {
        self.entry().inputs.iter().map(|schema| &**schema)
    }

    /// The streams that this component can emit on, the dead letters among them.
    pub fn outputs(&self) -> impl Iterator<Item = &Schema> {
        self.entry().outputs.iter().map(|schema| &**schema)
    }

    /// Whether a stream of this component has event time. A spout's tasks must then each read
    /// whole partitions, in order.
    pub fn has_event_time(&self) -> bool {
        self.outputs().any(Schema::has_event_time)
    }

    /// Whether any component subscribes to this one's `stream`.
    pub fn is_read(&self, stream: &str) -> bool {
        let mut inputs = self.directory.components.iter().flat_map(|entry| &entry.inputs);
        inputs.any(|input| input.component() == self.component() && input.stream() == stream)
    }

    /// The components that read a stream of this one.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.entry().targets.iter().map(String::as_str)
    }

    /// A value given with [`set`](crate::Configure::set), to this component or else to the topology.
    /// Read it as an `Option` if it may be missing.
    ///
    /// # Errors
    /// If it is missing or of another type.
    pub fn setting<'a, T: FromValue<'a>>(&'a self, name: &str) -> Result<T> {
        let (id, settings) = (self.component(), &self.entry().settings);
        match settings.get(name) {
            Some(value) => T::from_shared(value).ok_or_else(|| {
                anyhow!(
                    "setting `{name}` of `{id}` is {value:?}, which cannot be read as `{}`",
                    type_name::<T>()
                )
            }),
            None => T::from_value(ValueRef::Null).ok_or_else(|| {
                let names = settings.keys().map(String::as_str);
                anyhow!("`{id}` has no setting `{name}`{}", suggestion(name, names))
            }),
        }
    }

    /// Every value that [`setting`](Self::setting) can read, by name.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.entry().settings.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// This component's [`tick_every`](crate::Configure::tick_every).
    pub fn tick_period(&self) -> Option<Duration> {
        self.entry().tick
    }

    /// This component's [`message_timeout`](crate::Configure::message_timeout).
    pub fn message_timeout(&self) -> Option<Duration> {
        self.entry().message_timeout
    }

    /// Logs and counts a restart of something that holds this task's state, such as a child
    /// process, and says how long to wait first. `cause` follows the task's name, as in "panicked".
    /// With epochs, the topology rolls back instead.
    ///
    /// # Errors
    /// If the task has had all its [`restarts`](crate::Configure::restarts).
    pub fn note_restart(&self, cause: impl fmt::Display) -> Result<Duration> {
        if self.has_epochs() {
            self.roll_back(cause);
            // The rollback replaces the whole task before then.
            return Ok(RESTART_MEMORY);
        }
        self.note_error(&cause);
        let (mut restarts, now) = (self.restarts.lock(), self.now());
        restarts.retain(|&at| now.since(at) < RESTART_MEMORY);
        let Some(delay) = self.entry().restarts.delay(restarts.len() as u32) else {
            bail!("{cause}, after {} restart(s) within a minute", restarts.len());
        };
        tracing::error!(topology = self.topology(), "{self} {cause}; restarting it in {delay:?}");
        self.meters.restarts.add(1);
        restarts.push_back(now);
        Ok(delay)
    }

    /// Logs an error that this task goes on from, and lists it among the run's
    /// [`incidents`](crate::Handle::incidents), where the UI shows it.
    pub fn report_error(&self, error: impl fmt::Display) {
        tracing::error!(topology = self.topology(), "{self} reported an error: {error:#}");
        self.note_error(format_args!("{error:#}"));
    }

    #[cold]
    pub(crate) fn note_error(&self, error: impl fmt::Display) {
        self.meters.incidents.note(self.now(), false, error);
    }

    /// Counts a tuple that this bolt has failed. Returns true if the topology rolls back for it.
    pub(super) fn note_rejection(&self, cause: impl fmt::Display) -> bool {
        self.meters.rejected.add(1);
        let rolls_back = self.roll_back(&cause);
        if !rolls_back {
            self.note_error(cause);
        }
        rolls_back
    }

    /// Whether the run is cut into epochs, as it is with a state folder and with Trident.
    pub fn has_epochs(&self) -> bool {
        self.directory.board.is_some()
    }

    /// The whole path of the run's [state folder](crate::Topology::state).
    pub fn state_folder(&self) -> Option<&std::path::Path> {
        self.directory.board.as_ref()?.folder.as_deref()
    }

    /// Asks for the open epoch to end soon, as when much waits for its commit.
    pub fn hurry_epoch(&self) {
        if let Some(board) = &self.directory.board
            && !board.is_hurried.swap(true, Ordering::AcqRel)
        {
            board.knock_keeper();
        }
    }

    /// Says that this task sends something out before its epoch is committed. A run with a rollback
    /// is then no plain success, unless it [accepts replays](crate::Topology::accept_replays).
    pub fn repeats_on_rollback(&self) {
        self.directory
            .board
            .iter()
            .for_each(|board| board.may_repeat.store(true, Ordering::Relaxed));
    }

    /// Returns false if there are no epochs. `cause` follows the task's name.
    pub(crate) fn roll_back(&self, cause: impl fmt::Display) -> bool {
        let Some(board) = &self.directory.board else { return false };
        self.note_error(&cause);
        board.fail(format!("{self} {cause}"));
        true
    }

    /// For a spout: `claim` gets the origin and the cause of each tuple that fails or is set aside
    /// and was made from one of its own. One that is set aside counts as handled.
    pub fn claim_set_aside(&self, claim: impl Fn(Origin, &str) + Send + Sync + 'static) {
        *self.entry().claimant.lock() = Some(Arc::new(claim));
    }

    /// The time now. Under a [`Simulation`](crate::testing::Simulation) it is the simulated time.
    #[inline]
    pub fn now(&self) -> Timestamp {
        self.directory.clock.now()
    }

    /// A counter that shows in the run's [`Metrics`](crate::Metrics) under `name`.
    pub fn counter(&self, name: &str) -> Counter {
        self.meters.counter(name)
    }

    /// Lets another thread call a bolt's [`wake`](crate::Bolt::wake), or end a spout's sleep.
    pub fn waker(&self) -> Waker {
        self.has_waker.store(true, Ordering::Relaxed);
        Arc::clone(&self.pulse).into()
    }

    pub(super) fn has_waker(&self) -> bool {
        self.has_waker.load(Ordering::Relaxed)
    }

    /// Starts a thread that may go on after this task's `close` or `cleanup`, as to send its last
    /// acks, so that the task need not wait on a core. The end of the run waits for it, and so does
    /// a rollback. It must end once the task is dropped, or the run [is killed](Self::is_killed).
    ///
    /// # Errors
    /// If the system refuses the thread.
    pub fn spawn_helper(&self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(work)?;
        self.directory.has_strays.store(true, Ordering::Relaxed);
        let mut helpers = self.directory.helpers.lock();
        helpers.retain(|(_, helper)| !helper.is_finished());
        helpers.push((self.task(), thread));
        Ok(())
    }

    /// Waits for the helpers that an instance before this one has left, before a panic.
    pub fn await_helpers(&self) {
        self.directory.join_helpers(Some(self.task()));
    }

    /// Is the same for every worker of one submitted topology, and otherwise new for each run.
    pub fn deployment(&self) -> &str {
        &self.directory.deployment
    }

    /// Whether this spout, or one upstream, [consumes](crate::Declaration::consumes) its source.
    pub fn is_behind_broker(&self) -> bool {
        self.entry().is_behind_broker
    }

    /// Whether a window, a join or another bolt with state is downstream.
    pub fn feeds_state(&self) -> bool {
        self.entry().feeds_state
    }

    /// For a spout: how far behind its source it is, in place of what it said before.
    pub fn report_lag(&self, lags: Vec<Lag>) {
        *self.meters.lags.lock() = lags;
    }

    /// Whether the run was killed or has failed. A long call can check this and return early.
    pub fn is_killed(&self) -> bool {
        self.pulse.is_halted()
    }

    /// The one `T` that all tasks of this component share, made by the first that asks.
    ///
    /// # Errors
    /// Whatever `make` returns.
    pub fn shared<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        get_or_make(&self.entry().shared, make)
    }

    /// As [`shared`](Self::shared), for the tasks of every component of this run.
    ///
    /// # Errors
    /// Whatever `make` returns.
    pub fn shared_in_run<T: Any + Send + Sync>(
        &self,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        get_or_make(&self.directory.shared, make)
    }

    /// Names one of this spout's partitions, such as a file, so that origins read `name:position`.
    pub fn name_partition(&self, partition: usize, name: impl Into<String>) {
        if let Some(spout) = self.entry().spout_number {
            self.directory.partition_names.lock().insert((spout, partition), name.into());
        }
    }

    pub(super) fn given_name(&self, partition: usize) -> Option<String> {
        self.directory.partition_names.lock().get(&(self.entry().spout_number?, partition)).cloned()
    }

    pub(super) fn partition_name(&self, partition: usize) -> String {
        self.given_name(partition).unwrap_or_else(|| format!("its partition {partition}"))
    }

    pub(super) fn partition_called(&self, name: &str) -> Option<usize> {
        let names = self.directory.partition_names.lock();
        let mut own = names.iter().filter(|(key, _)| Some(key.0) == self.entry().spout_number);
        own.find(|(_, known)| *known == name).map(|(key, _)| key.1)
    }

    /// Puts an origin in words, such as `trades.csv:1041`.
    pub fn locate(&self, origin: Origin) -> String {
        self.directory.locate(origin)
    }
}

fn get_or_make<T: Any + Send + Sync>(
    shared: &Shared,
    make: impl FnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    let key = TypeId::of::<T>();
    let known = shared.lock().get(&key).cloned();
    let value = match known {
        Some(value) => value,
        None => {
            let made = Arc::new(make()?);
            Arc::clone(shared.lock().entry(key).or_insert(made))
        }
    };
    Ok(value.downcast().expect("stored under its own type"))
}

/// Prints as ``"`split` (task 3)"``.
impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` (task {})", self.component(), self.task())
    }
}

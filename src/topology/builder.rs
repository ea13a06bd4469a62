use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::declarer::Spec;
use super::settings::Change;
use super::{Configure, Declarer, Epochs, Invalid, Machine, Settings, validate};
use crate::component::{
    AnyBolt, AnySpout, Bolt, BoltFn, Declaration, Emitter, Next, Spout, SpoutEmitter, SpoutFn,
};
use crate::grouping::Grouping;
use crate::state::States;
use crate::tuple::Tuple;

/// A graph of spouts and bolts, and its settings.
///
/// Add components, then call [`run`](Self::run), [`start`](Self::start) or
/// [`stepper`](Self::stepper). Faults are collected, and all reported then. The settings are in
/// [`Configure`].
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("squares");
/// topology.spout("numbers", || IterSpout::new((1..=100).map(|n| (n,)))).outputs(["n"]);
/// topology
///     .bolt_fn("square", |tuple, out| {
///         let n: i64 = tuple.get("n")?;
///         out.emit((n * n,));
///         Ok(())
///     })
///     .outputs(["square"])
///     .parallelism(4)
///     .shuffle("numbers");
/// let report = topology.run()?;
/// assert_eq!(report.metrics.counts("square").emitted, 100);
/// # Ok::<(), eyewall::Error>(())
/// ```
pub struct Topology {
    pub(super) name: String,
    pub(super) components: Vec<Spec>,
    pub(super) changes: Vec<Change>,
    pub(super) machine: Machine,
    pub(super) accepts_replays: bool,
    pub(super) accepts_lost_state: bool,
    pub(crate) starts_inactive: bool,
    pub(crate) deployment: Option<String>,
    pub(super) made_from: Vec<PathBuf>,
    pub(super) epochs: Epochs,
}

/// Makes an instance for each task, and again after a panic.
pub(crate) type Factory<C> = Arc<Mutex<dyn FnMut() -> Box<C> + Send>>;

/// A factory, and the instance that was made to ask for the declaration. The first task gets it.
pub(crate) struct Made<C: ?Sized> {
    pub(crate) first: Option<Box<C>>,
    pub(crate) factory: Factory<C>,
}

impl<C: ?Sized> Made<C> {
    fn new(
        mut make: impl FnMut() -> Box<C> + Send + 'static,
        declare: fn(&C, &mut Declaration),
        list: for<'a> fn(&'a mut C, &mut States<'a>),
    ) -> (Self, Declaration) {
        let (mut first, mut declaration) = (make(), Declaration::default());
        declaration.is_stateless = size_of_val(&*first) == 0;
        declare(&first, &mut declaration);
        let mut states = States::default();
        list(&mut first, &mut states);
        (declaration.has_state, declaration.state_key) = (!states.is_empty(), states.key.take());
        (Self { first: Some(first), factory: Arc::new(Mutex::new(make)) }, declaration)
    }
}

pub(crate) enum Body {
    Spout(Made<dyn AnySpout>),
    Bolt(Made<dyn AnyBolt>),
    Inlet,
    Outlet,
    /// The engine's own, in a run with epochs.
    Keeper,
}

impl Body {
    pub(crate) fn is_source(&self) -> bool {
        matches!(self, Self::Spout(_) | Self::Inlet)
    }
}

impl Topology {
    /// An empty topology.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            components: Vec::new(),
            changes: Vec::new(),
            machine: Machine::default(),
            accepts_replays: false,
            accepts_lost_state: false,
            starts_inactive: false,
            deployment: None,
            made_from: Vec::new(),
            epochs: Epochs::default(),
        }
    }

    /// Adds a spout. `make` is called once for each task, and again when one is restarted.
    pub fn spout<S: Spout>(
        &mut self,
        id: &str,
        mut make: impl FnMut() -> S + Send + 'static,
    ) -> Declarer<'_, dyn Spout> {
        let (made, declaration) = Made::<dyn AnySpout>::new(
            move || Box::new(make()),
            |spout, to| spout.declare(to),
            |spout, states| spout.state(states),
        );
        self.add(id, Body::Spout(made), declaration)
    }

    /// Adds a spout whose [`next_tuple`](Spout::next_tuple) is a closure. Each task gets a clone.
    pub fn spout_fn<F>(&mut self, id: &str, next_tuple: F) -> Declarer<'_, dyn Spout>
    where
        F: FnMut(&mut SpoutEmitter) -> Result<Next> + Clone + Send + 'static,
    {
        self.spout(id, move || SpoutFn(next_tuple.clone()))
    }

    /// Adds a bolt. `make` is called once for each task, and again when one is restarted.
    pub fn bolt<B: Bolt>(
        &mut self,
        id: &str,
        mut make: impl FnMut() -> B + Send + 'static,
    ) -> Declarer<'_, dyn Bolt> {
        let (made, declaration) = Made::<dyn AnyBolt>::new(
            move || Box::new(make()),
            |bolt, to| bolt.declare(to),
            |bolt, states| bolt.state(states),
        );
        self.add(id, Body::Bolt(made), declaration)
    }

    /// Adds a bolt of which each task gets a clone, such as a window or a join.
    pub fn operator(&mut self, id: &str, bolt: impl Bolt + Clone) -> Declarer<'_, dyn Bolt> {
        self.bolt(id, move || bolt.clone())
    }

    /// Adds a bolt whose [`execute`](Bolt::execute) is a closure. Each task gets a clone.
    pub fn bolt_fn<F>(&mut self, id: &str, execute: F) -> Declarer<'_, dyn Bolt>
    where
        F: FnMut(Tuple<'_>, &mut Emitter) -> Result<()> + Clone + Send + 'static,
    {
        self.bolt(id, move || BoltFn(execute.clone()))
    }

    /// Adds a spout that the host program feeds. Declare its `outputs`, and take the
    /// [`Inlet`](crate::Inlet) from the running topology.
    pub fn inlet(&mut self, id: &str) -> Declarer<'_, dyn Spout> {
        self.add(id, Body::Inlet, Declaration::default())
    }

    /// Adds a bolt that the host program reads. Subscribe it to streams, and take the
    /// [`Outlet`](crate::Outlet) from the running topology.
    pub fn outlet(&mut self, id: &str) -> Declarer<'_, dyn Bolt> {
        self.add(id, Body::Outlet, Declaration::default())
    }

    /// Says that a duplicate does no harm here, so a run in which roots failed and were replayed
    /// still counts as a success.
    pub fn accept_replays(&mut self) -> &mut Self {
        self.accepts_replays = true;
        self
    }

    /// Lets a broker feed a window or other state with no state folder. A crash then loses what that
    /// state held, since the broker has had its acks.
    pub fn accept_lost_state(&mut self) -> &mut Self {
        self.accepts_lost_state = true;
        self
    }

    /// Has the run begin deactivated, so that no spout is asked for a tuple until
    /// [`activate`](crate::Handle::activate).
    pub fn start_inactive(&mut self) -> &mut Self {
        self.starts_inactive = true;
        self
    }

    /// Names files that were read to build the topology, such as a table's, so that no built-in
    /// sink overwrites one.
    pub fn made_from(&mut self, files: impl IntoIterator<Item: Into<PathBuf>>) -> &mut Self {
        self.made_from.extend(files.into_iter().map(Into::into));
        self
    }

    /// Validates the topology without running it.
    ///
    /// # Errors
    /// Every fault that it has.
    pub fn check(&self) -> Result<(), Invalid> {
        validate::check(self).map(drop)
    }

    /// A component's streams, the dead letters among them, each with a grouping that can read it.
    pub(crate) fn streams_of(&self, id: &str) -> Vec<(String, Grouping)> {
        let resolved = self.components.iter().zip(validate::Checker::run(self).resolved);
        let streams = resolved.filter(|(spec, _)| spec.id == id).flat_map(|(_, one)| one.outputs);
        streams
            .map(|(schema, direct)| {
                (
                    schema.stream().to_owned(),
                    if direct { Grouping::Direct } else { Grouping::Global },
                )
            })
            .collect()
    }

    pub(super) fn settings_of(&self, spec: &Spec) -> Settings {
        Settings::from_changes(self.changes.iter().chain(&spec.changes))
    }

    fn add<Role: ?Sized>(
        &mut self,
        id: &str,
        body: Body,
        declaration: Declaration,
    ) -> Declarer<'_, Role> {
        Declarer::new(self.components.push_mut(Spec::new(id, body, declaration)))
    }
}

impl Configure for &mut Topology {
    fn change(self, change: impl Fn(&mut Settings) + Send + 'static) -> Self {
        self.changes.push(Box::new(change));
        self
    }
}

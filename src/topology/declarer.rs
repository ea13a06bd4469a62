use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::settings::Change;
use super::{Body, Configure, Settings};
use crate::component::{Bolt, Declaration, Spout, StreamSpec};
use crate::grouping::{CustomGrouping, Grouping, WhenFull};
use crate::tuple::{DEFAULT_STREAM, FieldSpec};

/// A stream to subscribe to: `"split"` for a component's default one, or `("split", "errors")`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StreamId {
    pub(super) component: String,
    pub(super) stream: String,
}

impl StreamId {
    /// The id of the component.
    pub fn component(&self) -> &str {
        &self.component
    }

    /// The name of the stream.
    pub fn stream(&self) -> &str {
        &self.stream
    }
}

impl From<&str> for StreamId {
    fn from(component: &str) -> Self {
        (component, DEFAULT_STREAM).into()
    }
}

impl From<&String> for StreamId {
    fn from(component: &String) -> Self {
        component.as_str().into()
    }
}

impl<C: Into<String>, S: Into<String>> From<(C, S)> for StreamId {
    fn from((component, stream): (C, S)) -> Self {
        Self { component: component.into(), stream: stream.into() }
    }
}

#[derive(Clone)]
pub(super) struct Subscription {
    pub(super) from: StreamId,
    /// `None` for the one that the bolt asks for.
    pub(super) grouping: Option<Grouping>,
    pub(super) when_full: WhenFull,
    pub(super) feedback: bool,
}

impl Subscription {
    fn new(from: impl Into<StreamId>, grouping: Option<Grouping>) -> Self {
        Self { from: from.into(), grouping, when_full: WhenFull::Wait, feedback: false }
    }
}

/// Where a component's executors run. The default is any shared core.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    /// Taken in turn by the executors.
    pub(crate) cores: Option<Vec<usize>>,
    pub(crate) exclusive: bool,
    pub(crate) blocking: bool,
}

/// One component, as the user gave it.
pub(super) struct Spec {
    pub(super) id: String,
    pub(super) body: Body,
    pub(super) declaration: Declaration,
    /// The streams that the builder declared, which win over what the bolt says in `fit`.
    given_streams: Vec<String>,
    pub(super) executors: usize,
    pub(super) tasks: Option<usize>,
    pub(super) placement: Placement,
    pub(super) subscriptions: Vec<Subscription>,
    pub(super) changes: Vec<Change>,
    /// An edge option that was given before any subscription.
    pub(super) stray_option: Option<&'static str>,
}

impl Spec {
    pub(super) fn new(id: &str, body: Body, declaration: Declaration) -> Self {
        Self {
            id: id.to_owned(),
            body,
            declaration,
            given_streams: Vec::new(),
            executors: 1,
            tasks: None,
            placement: Placement::default(),
            subscriptions: Vec::new(),
            changes: Vec::new(),
            stray_option: None,
        }
    }

    /// Whether a new instance would lack something that the old one knew.
    pub(super) fn forgets_state(&self) -> bool {
        matches!(self.body, Body::Spout(_) | Body::Bolt(_))
            && !(self.declaration.has_state || self.declaration.is_stateless)
    }

    pub(super) fn task_count(&self) -> usize {
        self.tasks.unwrap_or(self.executors)
    }

    /// The builder's subscriptions, and then the bolt's own to components that those leave out.
    pub(super) fn subscriptions(&self) -> Vec<Subscription> {
        let given = &self.subscriptions;
        let own = (self.declaration.sources.iter())
            .filter(|&source| given.iter().all(|given| given.from.component != *source));
        given.iter().cloned().chain(own.map(|source| Subscription::new(source, None))).collect()
    }

    pub(super) fn override_streams(&self, fitted: &mut Declaration) {
        let is_given = |stream: &&StreamSpec| self.given_streams.contains(&stream.name);
        fitted.streams.retain(|stream| !is_given(&stream));
        fitted.streams.extend(self.declaration.streams.iter().filter(is_given).cloned());
    }
}

/// Describes a component that was just added to a [`Topology`](super::Topology): its streams, its
/// parallelism, its place, its subscriptions and, through [`Configure`], its settings.
pub struct Declarer<'t, Role: ?Sized> {
    spec: &'t mut Spec,
    role: PhantomData<Role>,
}

impl<'t, Role: ?Sized> Declarer<'t, Role> {
    pub(super) fn new(spec: &'t mut Spec) -> Self {
        Self { spec, role: PhantomData }
    }

    /// See [`Declaration::outputs`].
    pub fn outputs(self, fields: impl IntoIterator<Item: Into<FieldSpec>>) -> Self {
        self.stream(DEFAULT_STREAM, fields)
    }

    /// See [`Declaration::stream`].
    pub fn stream(self, name: &str, fields: impl IntoIterator<Item: Into<FieldSpec>>) -> Self {
        self.spec.declaration.stream(name, fields);
        self.spec.given_streams.push(name.to_owned());
        self
    }

    /// See [`Declaration::direct_stream`].
    pub fn direct_stream(
        self,
        name: &str,
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
    ) -> Self {
        self.spec.declaration.direct_stream(name, fields);
        self.spec.given_streams.push(name.to_owned());
        self
    }

    /// The number of executors, which are what is placed on cores. The default is one.
    pub fn parallelism(self, executors: usize) -> Self {
        self.spec.executors = executors;
        self
    }

    /// The number of tasks, which are the instances that groupings choose among. The default is
    /// one for each executor. Executors beyond the number of tasks are left out.
    pub fn tasks(self, tasks: usize) -> Self {
        self.spec.tasks = Some(tasks);
        self
    }

    /// Pins the executors to these cores, in turn, by the system's numbers. The topology does not
    /// start if the system refuses one.
    pub fn on_cores(self, cores: impl IntoIterator<Item = usize>) -> Self {
        self.spec.placement.cores = Some(cores.into_iter().collect());
        self
    }

    /// Gives each executor a core on which no other executor of the topology runs.
    pub fn own_core(self) -> Self {
        self.spec.placement.exclusive = true;
        self
    }

    /// See [`Declaration::stateless`].
    pub fn stateless(self) -> Self {
        self.spec.declaration.stateless();
        self
    }

    /// See [`Declaration::blocking`].
    pub fn blocking(self) -> Self {
        self.spec.declaration.blocking();
        self
    }
}

fn names(fields: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    fields.into_iter().map(Into::into).collect()
}

impl Declarer<'_, dyn Spout> {
    /// See [`Declaration::event_time`].
    pub fn event_time(self, field: &str, lag: Duration) -> Self {
        self.spec.declaration.event_time(field, lag);
        self
    }
}

impl Declarer<'_, dyn Bolt> {
    /// Subscribes to a stream with the grouping that the bolt needs: by its key, if it
    /// [declares one](Declaration::keyed_by), and else a shuffle.
    pub fn from(self, from: impl Into<StreamId>) -> Self {
        self.spec.subscriptions.push(Subscription::new(from, None));
        self
    }

    /// Subscribes to a stream with a grouping that is chosen at run time.
    pub fn subscribe(self, from: impl Into<StreamId>, grouping: Grouping) -> Self {
        self.spec.subscriptions.push(Subscription::new(from, Some(grouping)));
        self
    }

    /// Subscribes with [`Grouping::Shuffle`].
    pub fn shuffle(self, from: impl Into<StreamId>) -> Self {
        self.subscribe(from, Grouping::Shuffle)
    }

    /// Subscribes with [`Grouping::LoadAware`].
    pub fn load_aware(self, from: impl Into<StreamId>) -> Self {
        self.subscribe(from, Grouping::LoadAware)
    }

    /// Subscribes with [`Grouping::LocalOrShuffle`].
    pub fn local_or_shuffle(self, from: impl Into<StreamId>) -> Self {
        self.subscribe(from, Grouping::LocalOrShuffle)
    }

    /// Subscribes with [`Grouping::Fields`].
    pub fn fields(
        self,
        from: impl Into<StreamId>,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.subscribe(from, Grouping::Fields(names(key)))
    }

    /// Subscribes with [`Grouping::ConsistentHash`].
    pub fn consistent_hash(
        self,
        from: impl Into<StreamId>,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.subscribe(from, Grouping::ConsistentHash(names(key)))
    }

    /// Subscribes with [`Grouping::PartialKey`].
    pub fn partial_key(
        self,
        from: impl Into<StreamId>,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.subscribe(from, Grouping::PartialKey(names(key)))
    }

    /// Subscribes with [`Grouping::HotKey`].
    pub fn hot_key(
        self,
        from: impl Into<StreamId>,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.subscribe(from, Grouping::HotKey(names(key)))
    }

    /// Subscribes with [`Grouping::All`].
    pub fn all(self, from: impl Into<StreamId>) -> Self {
        self.subscribe(from, Grouping::All)
    }

    /// Subscribes with [`Grouping::Global`].
    pub fn global(self, from: impl Into<StreamId>) -> Self {
        self.subscribe(from, Grouping::Global)
    }

    /// Subscribes with [`Grouping::None`].
    pub fn none(self, from: impl Into<StreamId>) -> Self {
        self.subscribe(from, Grouping::None)
    }

    /// Subscribes with [`Grouping::Direct`].
    pub fn direct(self, from: impl Into<StreamId>) -> Self {
        self.subscribe(from, Grouping::Direct)
    }

    /// Subscribes with a grouping of your own. Each task that emits gets a clone.
    pub fn custom(
        self,
        from: impl Into<StreamId>,
        grouping: impl CustomGrouping + Clone + Sync,
    ) -> Self {
        self.subscribe(from, Grouping::Custom(Arc::new(move || Box::new(grouping.clone()))))
    }

    /// What the last subscription does when its ring is full. By default it waits.
    pub fn when_full(self, policy: WhenFull) -> Self {
        self.last_subscription("when_full", |subscription| subscription.when_full = policy)
    }

    /// Marks the last subscription as the edge that closes a loop. It is read first and never
    /// pushes back, so the loop cannot deadlock. The bolts finish when the loop has run empty.
    pub fn feedback(self) -> Self {
        self.last_subscription("feedback", |subscription| subscription.feedback = true)
    }

    /// See [`Declaration::reads`].
    pub fn reads(self, fields: impl IntoIterator<Item: Into<FieldSpec>>) -> Self {
        self.spec.declaration.reads(fields);
        self
    }

    fn last_subscription(
        self,
        option: &'static str,
        change: impl FnOnce(&mut Subscription),
    ) -> Self {
        match self.spec.subscriptions.last_mut() {
            Some(subscription) => change(subscription),
            None => self.spec.stray_option = Some(option),
        }
        self
    }
}

impl<Role: ?Sized> Configure for Declarer<'_, Role> {
    fn change(self, change: impl Fn(&mut Settings) + Send + 'static) -> Self {
        self.spec.changes.push(Box::new(change));
        self
    }
}

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use super::Collector;
use super::graph::{Body, Graph, Point};
use super::join::Join;
use super::node::{Node, Operation};
use super::operations::{Function, Merge, Outputs, Project, Reply};
use crate::operators::JoinKind;
use crate::tuple::FieldSpec;
use crate::{Bolt, CustomGrouping, Grouping, Row, Schema, TaskId, Tuple};

/// A stream of batches. Each method gives a new stream and leaves this one as it is, so a stream
/// can branch. Operations with no repartitioning between them run in one task.
///
/// A function's error sets its tuple aside. [`Collector::fail`] fails the whole batch.
#[derive(Clone)]
pub struct Stream {
    pub(super) graph: Rc<RefCell<Graph>>,
    pub(super) point: Point,
    /// How its tuples get to the next operation, if that is to be in other tasks.
    pub(super) grouping: Option<Grouping>,
    /// What the next aggregate groups by.
    pub(super) key: Vec<String>,
    pub(super) sources: Vec<String>,
    pub(super) is_rebatched: bool,
    /// The function, if its batches are calls.
    pub(super) function: Option<String>,
}

pub(super) fn all<T>(items: impl IntoIterator<Item: Into<T>>) -> Vec<T> {
    items.into_iter().map(Into::into).collect()
}

pub(super) fn by(key: &[String]) -> Grouping {
    if key.is_empty() { Grouping::Global } else { Grouping::Fields(key.to_vec()) }
}

impl Stream {
    pub(super) fn new(
        graph: &Rc<RefCell<Graph>>,
        point: Point,
        sources: Vec<String>,
        function: Option<String>,
    ) -> Self {
        let (grouping, key, is_rebatched) = Default::default();
        Self { graph: Rc::clone(graph), point, grouping, key, sources, is_rebatched, function }
    }

    /// For each tuple, emits any number of values for `added`, after the tuple's own.
    pub fn each<F>(&self, added: impl IntoIterator<Item: Into<FieldSpec>>, function: F) -> Self
    where
        F: FnMut(Tuple<'_>, &mut Collector<'_>) -> Result<()> + Clone + Send + 'static,
    {
        self.then(Function(Outputs::Added(all(added)), function))
    }

    /// For each tuple, emits any number of tuples with `fields` in its place.
    pub fn flat_map<F>(&self, fields: impl IntoIterator<Item: Into<FieldSpec>>, function: F) -> Self
    where
        F: FnMut(Tuple<'_>, &mut Collector<'_>) -> Result<()> + Clone + Send + 'static,
    {
        self.then(Function(Outputs::Only(all(fields)), function))
    }

    /// Replaces each tuple with one that has `fields`.
    pub fn map<R: Row>(
        &self,
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
        mut function: impl FnMut(Tuple<'_>) -> Result<R> + Clone + Send + 'static,
    ) -> Self {
        self.flat_map(fields, move |tuple, out| function(tuple).map(|row| out.emit(row)))
    }

    /// Keeps the tuples for which `keep` is true.
    pub fn filter(
        &self,
        mut keep: impl FnMut(Tuple<'_>) -> Result<bool> + Clone + Send + 'static,
    ) -> Self {
        self.then(Function(Outputs::Same, move |tuple: Tuple<'_>, out: &mut Collector<'_>| {
            if keep(tuple)? {
                out.emit(tuple);
            }
            Ok(())
        }))
    }

    /// Keeps these fields, in this order.
    pub fn project(&self, fields: impl IntoIterator<Item: Into<String>>) -> Self {
        self.then(Project { names: all(fields), positions: Vec::new() })
    }

    /// Sends the tuples to the tasks of the next operation by any grouping.
    pub fn partition(&self, grouping: Grouping) -> Self {
        Self { grouping: Some(grouping), ..self.clone() }
    }

    /// [`partition`](Self::partition) in turn.
    pub fn shuffle(&self) -> Self {
        self.partition(Grouping::Shuffle)
    }

    /// [`partition`](Self::partition) so that equal values of `key` meet.
    pub fn partition_by(&self, key: impl IntoIterator<Item: Into<String>>) -> Self {
        self.partition(Grouping::Fields(all(key)))
    }

    /// [`partition`](Self::partition) all to one task.
    pub fn global(&self) -> Self {
        self.partition(Grouping::Global)
    }

    /// [`partition`](Self::partition) all to every task.
    pub fn broadcast(&self) -> Self {
        self.partition(Grouping::All)
    }

    /// [`partition`](Self::partition) each task's tuples to one task. With equal numbers of tasks,
    /// each gets those of one.
    pub fn identity_partition(&self) -> Self {
        self.partition(Grouping::Custom(Arc::new(|| Box::new(Identity(0)))))
    }

    /// Makes the next aggregate one for each value of `key`.
    pub fn group_by(&self, key: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { key: all(key), ..self.clone() }
    }

    /// The number of tasks for the last operation, and for those that are fused with it.
    pub fn parallelism(&self, tasks: usize) -> Self {
        let own = self.made_here();
        own.graph.borrow_mut().parts[own.point.part].parallelism = tasks;
        own
    }

    /// The id of the bolt that runs the last operation, for metrics and for its dead letters.
    pub fn name(&self, id: &str) -> Self {
        let own = self.made_here();
        id.clone_into(&mut own.graph.borrow_mut().parts[own.point.part].id);
        own
    }

    /// The tuples of both streams, with this one's names for the fields.
    pub fn merge(&self, other: &Self) -> Self {
        self.meet(other, Merge, [Grouping::Shuffle, Grouping::Shuffle])
    }

    /// Joins the tuples of each batch whose keys are equal. A row has this stream's key, then its
    /// other fields, and then those of `other`.
    pub fn join(
        &self,
        kind: JoinKind,
        key: impl IntoIterator<Item: Into<String>>,
        other: &Self,
        other_key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let keys = [all(key), all(other_key)];
        if keys[0].len() != keys[1].len() {
            self.fault(format!(
                "the keys {:?} and {:?} of a join differ in length",
                keys[0], keys[1]
            ));
        }
        let groupings = [by(&keys[0]), by(&keys[1])];
        let [own, other] = [self, other].map(|side| Self { grouping: None, ..side.clone() });
        own.meet(&other, Join::new(kind, keys), groupings)
    }

    /// Sends the tuples through any bolt, such as a [window](crate::operators::Window) or a sink,
    /// and gives its default stream. Other bolts of the topology can subscribe to `id` too.
    pub fn through(&self, id: &str, bolt: impl Bolt + Clone) -> Self {
        self.refuse_calls(&format!("`{id}`"));
        let mut graph = self.graph.borrow_mut();
        let point = graph
            .add(Some(id), Body::Operator(Box::new(|topology, id| topology.operator(id, bolt))));
        graph.connect(&self.point, point.part, self.grouping.clone());
        Self { is_rebatched: true, ..self.at(point) }
    }

    /// Gives the tuples to the topology's own bolts and outlets, as the default stream of `id`.
    pub fn output(&self, id: &str) {
        let own = self.begin(Some(id), Merge, self.grouping.clone().unwrap_or(Grouping::Shuffle));
        own.graph.borrow_mut().expose(&own.point);
    }

    /// Answers each call with its tuples, as a list of lists.
    pub fn reply(&self) {
        let Some(function) = &self.function else {
            return self.fault("only a stream from `drpc` can `reply`".to_owned());
        };
        self.graph.borrow_mut().unanswered.retain(|other| other != function);
        self.begin(None, Reply::default(), Grouping::Global);
    }

    pub(super) fn fault(&self, fault: String) {
        self.graph.borrow_mut().faults.push(fault);
    }

    pub(super) fn refuse_calls(&self, what: &str) {
        if let Some(function) = &self.function {
            self.fault(format!("{what} takes batches, and not the calls of `{function}`"));
        }
    }

    pub(super) fn at(&self, point: Point) -> Self {
        Self { point, grouping: None, key: Vec::new(), ..self.clone() }
    }

    /// Fuses `operation` with the last, unless the tuples must go to other tasks first.
    pub(super) fn then(&self, operation: impl Operation + 'static) -> Self {
        if self.grouping.is_some() || !self.graph.borrow().is_fused(&self.point) {
            return self.begin(None, operation, self.grouping.clone().unwrap_or(Grouping::Shuffle));
        }
        let point = self.graph.borrow_mut().fuse(&self.point, Node::new(operation));
        self.at(point)
    }

    /// Begins a new bolt with `operation`.
    pub(super) fn begin(
        &self,
        id: Option<&str>,
        operation: impl Operation + 'static,
        grouping: Grouping,
    ) -> Self {
        self.begin_from(id, operation, vec![(&self.point, grouping)])
    }

    fn begin_from(
        &self,
        id: Option<&str>,
        operation: impl Operation + 'static,
        inputs: Vec<(&Point, Grouping)>,
    ) -> Self {
        let mut graph = self.graph.borrow_mut();
        let part = graph.add(id, Body::Fused(Box::default())).part;
        self.at(graph.plant(part, Node::new(operation), inputs, self.function.is_some()))
    }

    /// The same tuples, from a fused bolt. Only that can give each reader a stream of its own.
    pub(super) fn fused(&self) -> Self {
        if self.graph.borrow().is_fused(&self.point) {
            return self.clone();
        }
        Self { point: self.begin(None, Merge, Grouping::Shuffle).point, ..self.clone() }
    }

    /// The same, unless they are from a component that this program adds.
    fn made_here(&self) -> Self {
        let is_given = matches!(self.graph.borrow().parts[self.point.part].body, Body::Given(_));
        if is_given { self.fused() } else { self.clone() }
    }

    fn meet(
        &self,
        other: &Self,
        operation: impl Operation + 'static,
        groupings: [Grouping; 2],
    ) -> Self {
        if !Rc::ptr_eq(&self.graph, &other.graph) || self.function != other.function {
            self.fault("streams can meet only if both are batches of one program, or calls of one function".to_owned());
            return self.clone();
        }
        let sides = [self.fused(), other.fused()];
        let inputs = sides
            .iter()
            .zip(groupings)
            .map(|(side, usual)| (&side.point, side.grouping.clone().unwrap_or(usual)));
        Self {
            sources: [&self.sources[..], &other.sources].concat(),
            is_rebatched: self.is_rebatched || other.is_rebatched,
            ..self.begin_from(None, operation, inputs.collect())
        }
    }
}

/// The tasks of a component have ids in a row, so they get different targets.
struct Identity(usize);

impl CustomGrouping for Identity {
    fn prepare(&mut self, source: TaskId, _: &Schema, targets: &[TaskId]) -> Result<()> {
        self.0 = source.0 as usize % targets.len();
        Ok(())
    }

    fn choose(&mut self, _: Tuple<'_>, targets: &[TaskId], chosen: &mut Vec<TaskId>) -> Result<()> {
        chosen.push(targets[self.0]);
        Ok(())
    }
}

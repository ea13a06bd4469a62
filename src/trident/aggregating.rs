//! The methods of a stream that aggregate, keep state and query it.

use anyhow::Result;

use super::aggregator::{Aggregating, Combining, Reducing};
use super::graph::Pairing;
use super::node::{Gathered, Node};
use super::operations::{GroupKey, Query};
use super::persist::{PartitionPersist, Persist, Update};
use super::stream::{all, by};
use super::table::Table;
use super::{Aggregator, Collector, Combiner, MapState, Rule, Stream};
use crate::tuple::FieldSpec;
use crate::{Grouping, OwnedTuple, Tuple, Value};

/// The state of a persistent aggregate, to query or to follow.
#[derive(Clone)]
pub struct TridentState {
    updates: Stream,
    key: Vec<String>,
}

impl TridentState {
    /// The number of tasks that share the keys. It can change between runs.
    pub fn parallelism(&self, tasks: usize) -> Self {
        // Without a key there is one value.
        self.updates.parallelism(if self.key.is_empty() { 1 } else { tasks });
        self.clone()
    }

    /// For each batch, the keys that it had, each with its new value.
    pub fn new_values(&self) -> Stream {
        self.updates.clone()
    }
}

impl Stream {
    /// One row for each key of each batch: the key, and the result as `output`.
    pub fn aggregate(&self, output: &str, combiner: impl Combiner) -> Self {
        let whole = Combining { combiner: combiner.clone(), is_final: true };
        self.combined_here(output, combiner).aggregate_with([output], whole)
    }

    /// As [`aggregate`](Self::aggregate), with a value that starts as `first` and that `reduce`
    /// replaces for each tuple.
    pub fn reduce<F>(&self, output: &str, first: impl Into<Value>, reduce: F) -> Self
    where
        F: Fn(&Value, Tuple<'_>) -> Result<Value> + Clone + Send + 'static,
    {
        self.aggregate_with([output], Reducing(first.into(), reduce))
    }

    /// As [`aggregate`](Self::aggregate), with any rows of `outputs` for each key.
    pub fn aggregate_with(
        &self,
        outputs: impl IntoIterator<Item: Into<FieldSpec>>,
        aggregator: impl Aggregator,
    ) -> Self {
        self.begin(None, Aggregating::new(&self.key, all(outputs), aggregator, true), by(&self.key))
    }

    /// As [`aggregate_with`](Self::aggregate_with), over the tuples that each task has.
    pub fn partition_aggregate(
        &self,
        outputs: impl IntoIterator<Item: Into<FieldSpec>>,
        aggregator: impl Aggregator,
    ) -> Self {
        self.then(Aggregating::new(&self.key, all(outputs), aggregator, false))
    }

    /// Keeps the aggregate of all batches, for each key, in `state`. `id` names its bolt and its
    /// checkpoint.
    pub fn persistent_aggregate(
        &self,
        id: &str,
        state: MapState,
        output: &str,
        combiner: impl Combiner,
    ) -> TridentState {
        let whole = Combining { combiner: combiner.clone(), is_final: true };
        let of = combiner.reads().map(|field| format!(" of `{field}`")).unwrap_or_default();
        let meaning = format!("{}{of}", combiner.name());
        self.combined_here(output, combiner).persist(id, state, (output, meaning), whole)
    }

    /// The same for a reducer, as in [`reduce`](Self::reduce).
    pub fn persistent_reduce<F>(
        &self,
        id: &str,
        state: MapState,
        output: &str,
        first: impl Into<Value>,
        reduce: F,
    ) -> TridentState
    where
        F: Fn(&Value, Tuple<'_>) -> Result<Value> + Clone + Send + 'static,
    {
        self.persist(id, state, (output, "a reducer".to_owned()), Reducing(first.into(), reduce))
    }

    /// Calls `update` with the transaction id and each task's tuples of a batch, if it has any, and
    /// gives what that emits. The batch before has been committed by then.
    ///
    /// An error fails the batch, and a batch that fails anywhere comes again with the same id. `rule`
    /// is how `update` copes with that.
    pub fn partition_persist<F>(
        &self,
        id: &str,
        rule: Rule,
        outputs: impl IntoIterator<Item: Into<FieldSpec>>,
        update: F,
    ) -> Self
    where
        F: FnMut(u64, &[OwnedTuple], &mut Collector<'_>) -> Result<()> + Clone + Send + 'static,
    {
        self.pair_with(id, Some(rule));
        let operation =
            PartitionPersist { outputs: all(outputs), update, tuples: Gathered::default() };
        let own =
            self.begin(Some(id), operation, self.grouping.clone().unwrap_or(Grouping::Shuffle));
        own.graph.borrow_mut().stage(own.point.part).is_outside = true;
        own
    }

    /// Adds the field `output` to each tuple: what `state` has for the value of `key`, or null.
    pub fn state_query(
        &self,
        state: &TridentState,
        key: impl IntoIterator<Item: Into<String>>,
        output: &str,
    ) -> Self {
        let (key, part) = (all(key), state.updates.point.part);
        if key.len() != state.key.len() || !std::rc::Rc::ptr_eq(&self.graph, &state.updates.graph) {
            self.fault(format!(
                "{key:?} is no key for a state of this program that is grouped by {:?}",
                state.key
            ));
            return self.clone();
        }
        let (from, query) =
            (self.fused(), Node::new(Query(GroupKey::new(key.clone()), output.into())));
        let mut graph = self.graph.borrow_mut();
        let point =
            graph.plant(part, query, vec![(&from.point, by(&key))], self.function.is_some());
        graph.stage(part).trees[point.tree].key = Some(key);
        self.at(point)
    }

    /// Each task's own part of a combiner's work, still grouped.
    fn combined_here(&self, output: &str, combiner: impl Combiner) -> Self {
        let partial = self.partition_aggregate([output], Combining { combiner, is_final: false });
        partial.group_by(&self.key)
    }

    fn persist(
        &self,
        id: &str,
        state: MapState,
        (output, meaning): (&str, String),
        update: impl Update,
    ) -> TridentState {
        let (key, rule) = (self.key.clone(), state.0.as_ref().map(|(rule, _)| *rule));
        self.pair_with(id, rule);
        let persist = Persist {
            key: GroupKey::new(key.clone()),
            output: output.into(),
            update,
            groups: Gathered::default(),
        };
        let updates = self.begin(Some(id), persist, by(&key));
        let mut graph = self.graph.borrow_mut();
        let stage = graph.stage(updates.point.part);
        stage.trees[0].key = Some(key.clone());
        (stage.is_outside, stage.work.table) =
            (rule.is_some(), Some(Table::new(key.clone(), meaning, state)));
        TridentState { updates, key }
    }

    fn pair_with(&self, id: &str, rule: Option<Rule>) {
        self.refuse_calls(&format!("the state `{id}`"));
        let (sources, is_rebatched) = (self.sources.clone(), self.is_rebatched);
        self.graph.borrow_mut().pairings.push(Pairing {
            state: id.to_owned(),
            rule,
            sources,
            is_rebatched,
        });
    }
}

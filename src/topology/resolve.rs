//! Fits each component to its inputs, upstream first, and resolves names to positions.

use std::sync::Arc;

use super::declarer::{Spec, Subscription};
use super::graph::Graph;
use super::validate::{Checker, repeated};
use super::{Body, Edge};
use crate::component::{Declaration, StreamSpec};
use crate::grouping::{Grouping, WhenFull};
use crate::tuple::{DEAD_LETTERS, DEFAULT_STREAM, FieldPath, Kind, LATE, Schema, suggestion};

const MOST_FIELDS: usize = 200_000;

/// A subscription, with the component and the number of the stream that it names.
type Found = (Subscription, (usize, usize));

impl Checker<'_> {
    pub(super) fn resolve_all(&mut self) {
        let specs = &self.topology.components;
        let source_of =
            |wanted: &Subscription| specs.iter().position(|spec| spec.id == wanted.from.component);
        let edges = specs.iter().enumerate().flat_map(|(to, spec)| {
            let forward = spec.subscriptions().into_iter().filter(|wanted| !wanted.feedback);
            forward.filter_map(move |wanted| Some((source_of(&wanted)?, to)))
        });
        let order = Graph::new(specs.len(), edges).upstream_first();
        // A cycle is a fault of its own. Its members still find the streams that need no fitting.
        for (index, spec) in specs.iter().enumerate() {
            self.settle(index, spec.declaration.clone(), false);
        }
        order.into_iter().for_each(|index| self.fit(index, &specs[index]));
        for (index, spec) in specs.iter().enumerate() {
            self.check_streams(index, spec);
            self.resolved[index].inputs = self.edges(index, spec);
        }
    }

    fn fit(&mut self, index: usize, spec: &Spec) {
        let forward = || spec.subscriptions().into_iter().filter(|wanted| !wanted.feedback);
        let found = self.find_streams(spec, forward());
        let inputs: Vec<_> = found.iter().map(|found| self.schema(found)).collect();
        let inputs: Vec<&Schema> = inputs.iter().map(|schema| &**schema).collect();
        let mut declaration = spec.declaration.clone();
        if let Body::Bolt(made) = &spec.body
            && let Some(bolt) = &made.first
        {
            let streams = self.resolved.iter().flat_map(|one| &one.outputs);
            let has_room =
                streams.map(|(schema, _)| schema.fields().len()).sum::<usize>() <= MOST_FIELDS;
            if !has_room {
                self.fault(None, format!("its streams have more than {MOST_FIELDS} fields in all"));
            }
            let is_whole = has_room && !inputs.is_empty() && inputs.len() == forward().count();
            let fitted = is_whole.then(|| bolt.fit(&inputs, &mut declaration));
            if let Some(Err(error)) = &fitted {
                self.fault(Some(spec), format!("{error:#}"));
            }
            // A bolt that declares streams without seeing its inputs is taken at its word.
            self.resolved[index].is_unfit = match fitted {
                Some(fitted) => fitted.is_err(),
                None => declaration.streams.is_empty(),
            };
            spec.override_streams(&mut declaration);
        }
        let timed = inputs.iter().any(|input| input.has_event_time());
        self.settle(index, declaration, timed && !spec.body.is_source());
    }

    /// Makes a component's streams: the default one first, if there is one, and the side ones last.
    fn settle(&mut self, index: usize, declaration: Declaration, has_timed_input: bool) {
        let id = &self.topology.components[index].id;
        let mut streams = declaration.streams.clone();
        streams.sort_by_key(|stream| stream.name != DEFAULT_STREAM);
        let own = streams.into_iter().map(|StreamSpec { name, fields, direct }| {
            let timed = match &declaration.event_time {
                Some((time, _)) => fields.iter().any(|field| field.name == *time),
                None => has_timed_input && !declaration.ends_event_time,
            };
            let schema = Schema::new(id, &name, fields).timed(timed);
            (Arc::new(schema.noted(declaration.note.clone())), direct)
        });
        let side = declaration.judges_time().then_some(LATE).into_iter().chain([DEAD_LETTERS]).map(
            |name| {
                let fields = [
                    ("cause", Kind::Text),
                    ("component", Kind::Text),
                    ("origin", Kind::Text),
                    ("values", Kind::Map),
                ];
                (Arc::new(Schema::new(id, name, fields.map(Into::into).into())), false)
            },
        );
        self.resolved[index].outputs = own.chain(side).collect();
        self.resolved[index].declaration = declaration;
    }

    fn check_streams(&mut self, index: usize, spec: &Spec) {
        let declaration = self.resolved[index].declaration.clone();
        for StreamSpec { name, fields, .. } in &declaration.streams {
            if name.is_empty()
                || name.starts_with("__")
                || name == DEAD_LETTERS
                || declaration.judges_time() && name == LATE
            {
                self.fault(Some(spec), format!("the stream name `{name}` is reserved"));
            }
            for field in repeated(fields.iter().map(|field| &field.name)) {
                self.fault(
                    Some(spec),
                    format!("stream `{name}` has more than one field `{field}`"),
                );
            }
        }
        if let Some((time, _)) = &declaration.event_time {
            self.check_time_field(spec, &declaration, time);
        }
    }

    fn check_time_field(&mut self, spec: &Spec, declaration: &Declaration, time: &str) {
        let fields = declaration.streams.iter().flat_map(|stream| &stream.fields);
        let named = fields.clone().filter(|field| field.name == time);
        let mut kinds = named.clone().filter_map(|field| field.kind);
        let message = if !spec.body.is_source() {
            "only a spout or an inlet can declare `event_time`".to_owned()
        } else if named.count() == 0 {
            let hint = suggestion(time, fields.map(|field| field.name.as_str()));
            format!("it has no field `{time}` to take event time from{hint}")
        } else if let Some(kind) = kinds.find(|kind| !matches!(kind, Kind::Timestamp | Kind::Int)) {
            format!(
                "its event time `{time}` is {kind}, and must be a timestamp or whole milliseconds"
            )
        } else {
            return;
        };
        self.fault(Some(spec), message);
    }

    fn edges(&mut self, index: usize, spec: &Spec) -> Vec<Edge> {
        let declaration = self.resolved[index].declaration.clone();
        let found = self.find_streams(spec, spec.subscriptions().into_iter());
        let mut edges = Vec::new();
        let mut orders = Vec::new();
        for found @ (subscription, (source, stream)) in &found {
            let schema = self.schema(found);
            let needed = declaration.key_of(&schema);
            let grouping = subscription.grouping.clone().unwrap_or_else(|| match needed {
                None => Grouping::Shuffle,
                Some([]) => Grouping::Global,
                Some(key) => Grouping::Fields(key.to_vec()),
            });
            if let Some(needed) = needed.filter(|_| spec.task_count() > 1) {
                let is_consistent = matches!(grouping, Grouping::ConsistentHash(_));
                let places = self.check_key_is_whole(spec, &schema, needed, &grouping);
                orders.extend(places.map(|places| (places, is_consistent)));
            }
            self.check_grouping(
                spec,
                &schema,
                &grouping,
                self.resolved[*source].outputs[*stream].1,
            );
            self.check_reads(spec, &declaration, &schema);
            self.check_partials(index, spec, *source, &schema);
            let conflate_by = match &subscription.when_full {
                WhenFull::Conflate(key) => self.key(spec, &schema, key, Schema::position),
                _ => Vec::new(),
            };
            edges.push(Edge {
                source: *source,
                stream: *stream,
                key: self.key(spec, &schema, grouping.key().unwrap_or_default(), FieldPath::new),
                grouping,
                when_full: subscription.when_full.clone(),
                conflate_by,
                feedback: subscription.feedback.then(Arc::default),
            });
        }
        if let Some(key) = declaration.state_key.as_ref().filter(|_| !found.is_empty())
            && found.iter().all(|found| declaration.key_of(&self.schema(found)).is_none())
        {
            self.fault(Some(spec), format!("its state is keyed by {key:?}, which no input has"));
        }
        if orders.iter().any(|order| *order != orders[0]) {
            let message = "its inputs are grouped in different ways, so equal keys would not meet; subscribe with `from`";
            self.fault(Some(spec), message);
        }
        edges
    }

    /// Returns the places in `needed` of the fields that the grouping hashes.
    fn check_key_is_whole(
        &mut self,
        spec: &Spec,
        schema: &Schema,
        needed: &[String],
        grouping: &Grouping,
    ) -> Option<Vec<usize>> {
        let places = match grouping {
            Grouping::Global => Some(Vec::new()),
            Grouping::Fields(key) | Grouping::ConsistentHash(key) => {
                key.iter().map(|name| needed.iter().position(|field| field == name)).collect()
            }
            _ => None,
        };
        if places.is_none() {
            let whole = if needed.is_empty() {
                "the stream".to_owned()
            } else {
                format!("the key {needed:?}")
            };
            let merge = match grouping {
                Grouping::PartialKey(_) | Grouping::HotKey(_) => {
                    ", or if it aggregates, give its window `partial: true` and add a `merge` bolt \
                     (`pre_aggregated` in Rust)"
                }
                _ => "",
            };
            self.fault(
                Some(spec),
                format!("`{grouping:?}` on {schema} would split {whole} among its tasks; subscribe with `from`{merge}"),
            );
        }
        places
    }

    /// What a window's first half emits means nothing but to its second.
    fn check_partials(&mut self, index: usize, spec: &Spec, source: usize, schema: &Schema) {
        let reader = &self.resolved[index];
        if self.resolved[source].declaration.emits_partials
            && schema.stream() == DEFAULT_STREAM
            && !(reader.declaration.merges_partials || reader.is_unfit)
        {
            let id = &self.topology.components[source].id;
            let message = format!(
                "`{id}` emits partial results, which only its merge can read; subscribe to a bolt \
                 with `merge: {id}` (in Rust, the second half from `pre_aggregated`)"
            );
            self.fault(Some(spec), message);
        }
    }

    fn check_grouping(&mut self, spec: &Spec, schema: &Schema, grouping: &Grouping, direct: bool) {
        match (direct, matches!(grouping, Grouping::Direct)) {
            (true, false) => self.fault(
                Some(spec),
                format!("{schema} is direct, so subscribe with `direct`, not `{grouping:?}`"),
            ),
            (false, true) => self.fault(
                Some(spec),
                format!("{schema} is not direct; declare it with `direct_stream`"),
            ),
            _ => {}
        }
        if grouping.key().is_some_and(<[_]>::is_empty) {
            self.fault(Some(spec), format!("the grouping of {schema} names no field"));
        }
    }

    fn schema(&self, (_, (source, stream)): &Found) -> Arc<Schema> {
        Arc::clone(&self.resolved[*source].outputs[*stream].0)
    }

    fn find_streams(
        &mut self,
        spec: &Spec,
        wanted: impl Iterator<Item = Subscription>,
    ) -> Vec<Found> {
        wanted.filter_map(|wanted| self.find_stream(spec, &wanted).map(|at| (wanted, at))).collect()
    }

    fn find_stream(&mut self, spec: &Spec, subscription: &Subscription) -> Option<(usize, usize)> {
        let (component, stream) = (&subscription.from.component, &subscription.from.stream);
        let components = &self.topology.components;
        let Some(source) = components.iter().position(|spec| spec.id == *component) else {
            let hint = suggestion(component, components.iter().map(|spec| spec.id.as_str()));
            self.fault(
                Some(spec),
                format!("there is no component `{component}` to subscribe to{hint}"),
            );
            return None;
        };
        if matches!(components[source].body, Body::Outlet) {
            self.fault(Some(spec), format!("`{component}` is an outlet, which has no streams"));
            return None;
        }
        let names = self.resolved[source].outputs.iter().map(|(schema, _)| schema.stream());
        let found = names.clone().position(|name| name == stream);
        if found.is_none() && !self.resolved[source].is_unfit {
            let hint = match self.resolved[source].declaration.streams[..] {
                [] => "; declare its fields with `outputs`".to_owned(),
                _ => suggestion(stream, names),
            };
            self.fault(Some(spec), format!("`{component}` has no stream `{stream}`{hint}"));
        }
        Some((source, found?))
    }

    fn key<T>(
        &mut self,
        spec: &Spec,
        schema: &Schema,
        key: &[String],
        find: fn(&Schema, &str) -> anyhow::Result<T>,
    ) -> Vec<T> {
        for field in repeated(key.iter()) {
            self.fault(Some(spec), format!("a key of {schema} names `{field}` more than once"));
        }
        key.iter().filter_map(|name| self.or_fault(spec, find(schema, name))).collect()
    }

    fn or_fault<T>(&mut self, spec: &Spec, found: anyhow::Result<T>) -> Option<T> {
        found.map_err(|missing| self.fault(Some(spec), missing.to_string())).ok()
    }

    fn check_reads(&mut self, spec: &Spec, declaration: &Declaration, schema: &Schema) {
        for read in &declaration.reads {
            let declared = self
                .or_fault(spec, schema.position(&read.name))
                .and_then(|at| schema.fields()[at].kind);
            if let Some((wanted, declared)) =
                read.kind.zip(declared).filter(|(wanted, declared)| wanted != declared)
            {
                let name = &read.name;
                self.fault(
                    Some(spec),
                    format!(
                        "it reads `{name}` as {wanted}, but {schema} declares it as {declared}"
                    ),
                );
            }
        }
    }
}

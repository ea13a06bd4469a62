//! A tree of operations that run in one task, each handing its tuples straight to the next.

use std::fmt::Display;
use std::sync::Arc;

use ahash::AHashMap;
use anyhow::Result;
use dyn_clone::DynClone;

use super::table::Table;
use crate::operators::key_parts;
use crate::tuple::{FieldSpec, Layout, Staging, Values};
use crate::{Context, DEFAULT_STREAM, Declaration, Emitter, Row, Schema, TaskId, Tuple, ValueRef};

pub(super) trait Operation: DynClone + Send {
    /// Looks its fields up, and returns those that it emits.
    fn fit(&mut self, inputs: &[&Schema]) -> Result<Vec<FieldSpec>>;

    /// An error sets the tuple aside.
    fn apply(&mut self, tuple: Tuple<'_>, out: &mut Collector<'_>) -> Result<()>;

    /// The batch or the call has no more tuples.
    fn end(&mut self, _: &mut Collector<'_>) {}
}

dyn_clone::clone_trait_object!(Operation);

/// What the operations of one task are working on.
#[derive(Clone, Default)]
pub(super) struct Work {
    /// The id of the call that the tuple in hand belongs to, or zero for a batch.
    pub(super) call: u64,
    /// Which input of its tree that came from.
    pub(super) side: usize,
    /// That of the batch that is ending.
    pub(super) txid: u64,
    pub(super) table: Option<Table>,
}

/// What an operation gathers: for the open batch, or for each call. A clone starts empty.
#[derive(Default)]
pub(super) struct Gathered<T> {
    batch: T,
    calls: AHashMap<u64, T>,
}

impl<T: Default> Gathered<T> {
    #[inline(always)]
    pub(super) fn of(&mut self, work: &Work) -> &mut T {
        if work.call == 0 { &mut self.batch } else { self.calls.entry(work.call).or_default() }
    }

    pub(super) fn take(&mut self, work: &Work) -> T {
        match work.call {
            0 => std::mem::take(&mut self.batch),
            call => self.calls.remove(&call).unwrap_or_default(),
        }
    }
}

impl<T: Default> Clone for Gathered<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone)]
pub(super) struct Node {
    operation: Box<dyn Operation>,
    pub(super) next: Next,
}

/// Where an operation's tuples go.
#[derive(Default)]
pub(super) struct Next {
    pub(super) nodes: Vec<Node>,
    /// The bolt's streams that carry them to other bolts. `None` is the default one.
    pub(super) exits: Vec<Option<String>>,
    layout: Option<Arc<Layout>>,
    staging: Staging,
}

impl Clone for Next {
    fn clone(&self) -> Self {
        Self { nodes: self.nodes.clone(), exits: self.exits.clone(), ..Self::default() }
    }
}

impl Node {
    pub(super) fn new(operation: impl Operation + 'static) -> Self {
        Self { operation: Box::new(operation), next: Next::default() }
    }

    /// Fits the whole tree, and declares its exits.
    pub(super) fn fit(&mut self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let fields = self.operation.fit(inputs)?;
        for exit in &self.next.exits {
            bolt.stream(exit.as_deref().unwrap_or(DEFAULT_STREAM), fields.clone());
        }
        let schema = Arc::new(Schema::new(inputs[0].component(), inputs[0].stream(), fields));
        self.next.layout = Some(Layout::tagged(&schema, TaskId(0)));
        self.next.nodes.iter_mut().try_for_each(|node| node.fit(&[&schema], bolt))
    }

    #[inline]
    pub(super) fn apply(&mut self, tuple: Tuple<'_>, work: &mut Work, out: &mut Emitter) {
        let mut collector = Collector { next: &mut self.next, work, out, lead: Lead::Nothing };
        if let Err(error) = self.operation.apply(tuple, &mut collector) {
            out.set_aside(format_args!("{error:#}"), tuple.to_map());
        }
    }

    pub(super) fn end(&mut self, work: &mut Work, out: &mut Emitter) {
        self.operation.end(&mut Collector { next: &mut self.next, work, out, lead: Lead::Nothing });
        self.next.nodes.iter_mut().for_each(|node| node.end(work, out));
    }
}

/// What goes in front of the values that a function emits.
#[derive(Clone, Copy)]
pub(super) enum Lead<'a> {
    Nothing,
    Tuple(Tuple<'a>),
    /// A key, and the number of its parts.
    Key(ValueRef<'a>, usize),
}

/// How a Trident function emits.
pub struct Collector<'a> {
    next: &'a mut Next,
    pub(super) work: &'a mut Work,
    pub(super) out: &'a mut Emitter,
    lead: Lead<'a>,
}

impl Collector<'_> {
    /// Emits the function's fields.
    #[inline(always)]
    pub fn emit(&mut self, row: impl Row) {
        match self.lead {
            Lead::Nothing => self.send(row),
            Lead::Tuple(tuple) => self.send(tuple.and(row)),
            Lead::Key(key, parts) => self.send(Values(key_parts(key, parts)).and(row)),
        }
    }

    /// Fails the batch, so that it and those after it are replayed. In a call, it fails the call.
    pub fn fail(&mut self, cause: impl Display) {
        match self.work.call {
            0 => self.out.fail(cause),
            _ => self.out.set_aside(cause, Default::default()),
        }
    }

    /// This task's context.
    pub fn context(&self) -> &Context {
        self.out.context()
    }

    #[inline(always)]
    pub(super) fn led_by<'b>(&'b mut self, lead: Lead<'b>) -> Collector<'b> {
        Collector { next: self.next, work: self.work, out: self.out, lead }
    }

    #[inline(always)]
    fn send(&mut self, row: impl Row) {
        let Next { nodes, exits, layout, staging } = &mut *self.next;
        if let ([], [None]) = (&nodes[..], &exits[..]) {
            return self.out.emit(row);
        }
        let (staged, layout) = (staging.stage(row), layout.as_deref().expect("it has been fitted"));
        let row = staged.packed();
        if row.len() == layout.schema.fields().len() {
            let tuple = row.as_tuple(layout);
            nodes.iter_mut().for_each(|node| node.apply(tuple, self.work, self.out));
            for exit in exits {
                self.out.stream(exit.as_deref().unwrap_or(DEFAULT_STREAM)).emit(tuple);
            }
        } else {
            misfit(row.values(), &layout.schema, self.out);
        }
        staging.release();
    }
}

#[cold]
fn misfit<'a>(values: impl Iterator<Item = ValueRef<'a>>, schema: &Schema, out: &mut Emitter) {
    let (values, fields) = (crate::tuple::List::from_iter(values), Vec::from_iter(schema.names()));
    let cause = format!("a function emitted {} value(s) for the fields {fields:?}", values.len());
    out.set_aside(cause, [("values", crate::Value::List(values))].into_iter().collect());
}

//! One task's state for one stream that it emits on.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Conflator;
use crate::grouping::{CustomGrouping, Router};
use crate::tuple::{Carried, Kind, Layout, LayoutBook, Packed, Schema, SegmentId, Shape, TaskId};

/// A subscription that a [`Router`] serves and that waits at a full ring.
#[repr(C)]
pub(crate) struct Route {
    /// A bolt's tasks have neighbouring lanes.
    pub(crate) first_lane: usize,
    pub(crate) tasks: usize,
    pub(crate) router: Router,
}

/// Any other subscription.
pub(crate) struct SpecialRoute {
    pub(crate) first_lane: usize,
    pub(crate) tasks: Vec<TaskId>,
    pub(crate) choice: Choice,
    pub(crate) shed: Option<Shed>,
}

pub(crate) enum Choice {
    Routed(Router),
    Direct,
    Custom(Box<dyn CustomGrouping>),
}

/// How an edge gets rid of what a full ring cannot take.
pub(crate) enum Shed {
    Drop,
    /// One conflator for each task.
    Conflate(Vec<Conflator>),
}

#[repr(C)]
pub(crate) struct OutStream {
    /// Rows of this shape have been checked against the layout, and need only the plain routes.
    pub(super) express: Shape,
    pub(super) emitted: u64,
    pub(super) routes: Box<[Route]>,
    pub(super) segment: SegmentId,
    /// Learned from the first row.
    pub(super) layout: Option<Arc<Layout>>,
    /// For showing a row as a tuple before it is stored.
    pub(super) unstored: Arc<Layout>,
    pub(super) special: Vec<SpecialRoute>,
    pub(super) special_copies: u64,
    pub(super) direct: bool,
    typed: bool,
}

impl OutStream {
    pub(crate) fn new(
        schema: &Arc<Schema>,
        task: TaskId,
        direct: bool,
        routes: Vec<Route>,
        special: Vec<SpecialRoute>,
    ) -> Self {
        Self {
            express: Shape::NONE,
            emitted: 0,
            routes: routes.into(),
            segment: SegmentId::NONE,
            layout: None,
            unstored: Layout::tagged(schema, task),
            special,
            special_copies: 0,
            direct,
            typed: schema.fields().iter().any(|field| field.kind.is_some()),
        }
    }

    pub(super) fn schema(&self) -> &Schema {
        &self.unstored.schema
    }

    pub(super) fn has_readers(&self) -> bool {
        !(self.routes.is_empty() && self.special.is_empty())
    }

    pub(super) fn transferred(&self) -> u64 {
        self.emitted * self.routes.len() as u64 + self.special_copies
    }

    /// Checks `row` against the declaration, and widens the layout if the row does not fit it.
    #[inline]
    pub(super) fn admit(
        &mut self,
        row: Packed<'_>,
        shape: Shape,
        carried: Carried,
        book: &LayoutBook,
    ) -> Result<()> {
        if self.typed || row.len() != self.schema().fields().len() {
            self.check(row)?;
        }
        if !self
            .layout
            .as_ref()
            .is_some_and(|layout| layout.carried == carried && layout.holds(row))
        {
            let layout =
                Layout::widened(&self.unstored, self.layout.as_deref(), row, shape, carried);
            (self.segment, self.express) = (book.register(&layout), Shape::NONE);
            self.layout = Some(layout);
        }
        Ok(())
    }

    /// Lets later rows of `shape` skip the checks, if that is safe.
    #[inline]
    pub(super) fn expedite(&mut self, shape: Shape) {
        let plain = self.special.is_empty() && !self.direct;
        if plain && self.layout.as_ref().is_some_and(|layout| layout.matches(shape)) {
            self.express = shape;
        }
    }

    fn check(&self, row: Packed<'_>) -> Result<()> {
        let schema = self.schema();
        if row.len() != schema.fields().len() {
            let names = schema.names().collect::<Vec<_>>().join(", ");
            bail!("{schema} has the fields [{names}], but {} value(s) were emitted", row.len());
        }
        for (field, value) in schema.fields().iter().zip(row.values()) {
            let (name, found) = (&field.name, value.kind());
            if let Some(declared) = field.kind.filter(|_| found != Kind::Null) {
                ensure!(
                    found == declared,
                    "field `{name}` of {schema} is declared as {declared}, but {found} was emitted"
                );
            }
        }
        Ok(())
    }
}

//! One task's state for one stream that it emits on.

use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};

use anyhow::{Result, bail, ensure};

use super::{Conflator, Context, Samples};
use crate::grouping::{CustomGrouping, Router};
use crate::tuple::{
    Carried, DEFAULT_STREAM, Kind, Layout, LayoutBook, Packed, Schema, SegmentId, Shape, TaskId,
};

/// A subscription that a [`Router`] serves and that waits at a full ring.
#[repr(C)]
pub(crate) struct Route {
    span: Span,
    pub(super) router: Router,
}

/// What an express emit needs of a route.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// A bolt's tasks have neighbouring lanes.
    pub(super) first_lane: u32,
    pub(super) tasks: NonZeroUsize,
    /// The position of the key if the grouping is by one field, and else past any row.
    pub(super) key: usize,
}

impl Route {
    pub(crate) fn new(first_lane: usize, tasks: usize, router: Router) -> Self {
        let tasks = NonZeroUsize::new(tasks).expect("a bolt has a task");
        Self {
            span: Span {
                first_lane: first_lane as u32,
                tasks,
                key: router.only_field().unwrap_or(usize::MAX),
            },
            router,
        }
    }

    #[inline(always)]
    pub(super) fn span(&self) -> Span {
        self.span
    }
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
    /// That of the route, if there is just one, where an emit finds it without a pointer.
    pub(super) only_span: Option<Span>,
    pub(super) routes: Box<[Route]>,
    pub(super) segment: SegmentId,
    /// Tuples of this layout can be sent on as they are stored, by the only route.
    pub(super) forwards: Option<Arc<Layout>>,
    /// Whether any row that fits the layout needs only the plain routes.
    pub(super) takes_any_shape: bool,
    /// The last shape that could not be made the express one, as when it has a field of any type.
    pub(super) misfit: Shape,
    /// Learned from the first row.
    pub(super) layout: Option<Arc<Layout>>,
    /// For showing a row as a tuple before it is stored.
    pub(super) unstored: Arc<Layout>,
    pub(super) special: Vec<SpecialRoute>,
    pub(super) special_copies: u64,
    pub(super) direct: bool,
    /// False for the stand-in for a default stream that the component does not have.
    pub(super) declared: bool,
    typed: bool,
    /// While it has any, its rows take the general path.
    pub(super) taps: Vec<Weak<Samples>>,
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
            only_span: routes.first().map(Route::span).filter(|_| routes.len() == 1),
            routes: routes.into(),
            segment: SegmentId::NONE,
            forwards: None,
            misfit: Shape::NONE,
            takes_any_shape: false,
            layout: None,
            unstored: Layout::tagged(schema, task),
            special,
            special_copies: 0,
            direct,
            declared: true,
            typed: schema.fields().iter().any(|field| field.kind.is_some()),
            taps: Vec::new(),
        }
    }

    pub(super) fn undeclared_default(context: &Context) -> Self {
        let schema = Arc::new(Schema::new(context.component(), DEFAULT_STREAM, Vec::new()));
        Self {
            declared: false,
            ..Self::new(&schema, context.task(), false, Vec::new(), Vec::new())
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
            self.segment = book.register(&layout);
            self.forget_short_cuts();
            self.layout = Some(layout);
        }
        Ok(())
    }

    /// Lets later rows of `shape` skip the checks, if that is safe.
    #[inline]
    pub(super) fn expedite(&mut self, shape: Shape) {
        if self.is_plain() && self.layout.as_ref().is_some_and(|layout| layout.matches(shape)) {
            self.express = shape;
        } else {
            (self.takes_any_shape, self.misfit) = (self.is_plain(), shape);
        }
    }

    /// Lets later tuples of `source` skip the checks, if that is safe.
    pub(super) fn expedite_tuples_of(&mut self, source: &Layout) {
        let known = self.forwards.as_deref().is_some_and(|known| std::ptr::eq(known, source));
        if !known
            && self.is_plain()
            && self.layout.as_ref().is_some_and(|layout| layout.accepts_rows_of(source))
        {
            self.forwards = Some(source.to_shared());
        }
    }

    pub(super) fn forget_short_cuts(&mut self) {
        (self.express, self.forwards, self.takes_any_shape) = (Shape::NONE, None, false);
    }

    #[cold]
    pub(super) fn feed_taps(&mut self, row: Packed<'_>, task: usize) {
        let tuple = row.as_tuple(&self.unstored);
        self.taps.retain(|tap| tap.upgrade().is_some_and(|tap| tap.offer(task, tuple)));
    }

    fn is_plain(&self) -> bool {
        self.special.is_empty() && !self.direct && self.taps.is_empty()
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

/// A task's streams, numbered from the default one, which an emit reaches without a pointer.
#[repr(C)]
pub(super) struct Streams {
    default: OutStream,
    named: Box<[OutStream]>,
}

impl Streams {
    pub(super) fn new(mut declared: Vec<OutStream>, context: &Context) -> Self {
        let has_default =
            declared.first().is_some_and(|first| first.schema().stream() == DEFAULT_STREAM);
        let default =
            if has_default { declared.remove(0) } else { OutStream::undeclared_default(context) };
        Self { default, named: declared.into() }
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, number: u32) -> Option<&mut OutStream> {
        match number.checked_sub(1) {
            None => Some(&mut self.default),
            Some(index) => self.named.get_mut(index as usize),
        }
    }

    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = &OutStream> {
        std::iter::once(&self.default).chain(&self.named)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut OutStream> {
        std::iter::once(&mut self.default).chain(&mut self.named)
    }
}

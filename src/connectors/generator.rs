use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::iter::share;
use crate::component::{Context, Declaration, Next, Spout, SpoutEmitter};
use crate::format::recycle;
use crate::state::{State, States};
use crate::tuple::{FieldSpec, Kind, Timestamp, Value, ValueRef};

/// How a [`Generator`] fills one field.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Generate {
    /// `start`, and `step` more in each row.
    Sequence { start: i64, step: i64 },
    /// A random integer from `min` to `max`, both included.
    Int { min: i64, max: i64 },
    /// A random float from `min` to `max`.
    Float { min: f64, max: f64 },
    /// One of these, at random.
    Choice(Vec<Value>),
    /// `start`, and `step` later in each row.
    Time { start: Timestamp, step: Duration },
    /// The time at which the row is emitted.
    Now,
}

impl Generate {
    /// One of `values`, at random.
    pub fn choice(values: impl IntoIterator<Item: Into<Value>>) -> Self {
        Self::Choice(values.into_iter().map(Into::into).collect())
    }

    fn kind(&self) -> Option<Kind> {
        match self {
            Self::Sequence { .. } | Self::Int { .. } => Some(Kind::Int),
            Self::Float { .. } => Some(Kind::Float),
            Self::Time { .. } | Self::Now => Some(Kind::Timestamp),
            Self::Choice(values) => {
                let mut kinds = values.iter().map(|value| value.as_ref().kind());
                kinds.next().filter(|&first| first != Kind::Null && kinds.all(|kind| kind == first))
            }
        }
    }

    fn check(&self) -> Result<()> {
        match self {
            Self::Int { min, max } => ensure!(min <= max, "{min} is above {max}"),
            Self::Float { min, max } => {
                ensure!(min <= max && (max - min).is_finite(), "{min} to {max} is not a range");
            }
            Self::Choice(values) => ensure!(!values.is_empty(), "there is nothing to choose from"),
            _ => {}
        }
        Ok(())
    }

    /// `None` when it has stepped out of range.
    #[inline]
    fn value(&self, row: u64, rng: &mut Rng, context: &Context) -> Option<ValueRef<'_>> {
        let stepped = |start: i64, step: i64| start.checked_add(step.checked_mul(row as i64)?);
        Some(match self {
            Self::Sequence { start, step } => ValueRef::Int(stepped(*start, *step)?),
            Self::Int { min, max } => ValueRef::Int(rng.i64(min..=max)),
            Self::Float { min, max } => ValueRef::Float(min + (max - min) * rng.f64()),
            Self::Choice(values) => values[rng.usize(..values.len())].as_ref(),
            Self::Time { start, step } => {
                let nanos = stepped(start.as_nanos(), step.as_nanos().try_into().ok()?)?;
                ValueRef::Timestamp(Timestamp::from_nanos(nanos))
            }
            Self::Now => ValueRef::Timestamp(context.now()),
        })
    }
}

/// Emits made-up rows, reliably. A seed gives the same rows at any parallelism.
///
/// ```
/// use eyewall::prelude::*;
///
/// let orders = Generator::new()
///     .field("id", Generate::Sequence { start: 1, step: 1 })
///     .field("store", Generate::choice(["north", "south"]))
///     .field("price", Generate::Float { min: 1.0, max: 50.0 })
///     .rows(1_000);
/// let mut topology = Topology::new("orders");
/// topology.spout("orders", move || orders.clone());
/// assert_eq!(topology.run()?.metrics.counts("orders").emitted, 1_000);
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Generator {
    fields: Vec<(String, Generate)>,
    rows: Option<u64>,
    seed: u64,
    /// This task's next row, and the distance to the one after. `None` for a task with no share.
    next: State<Option<(u64, u64)>>,
    values: Vec<ValueRef<'static>>,
}

impl Generator {
    /// A generator with no fields and no end.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a field.
    pub fn field(mut self, name: impl Into<String>, how: Generate) -> Self {
        self.fields.push((name.into(), how));
        self
    }

    /// Ends after so many rows, over all tasks.
    pub fn rows(mut self, rows: u64) -> Self {
        self.rows = Some(rows);
        self
    }

    /// The seed of the random fields. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Checks the fields, as is also done when the topology starts.
    ///
    /// # Errors
    /// If a range or a choice is empty.
    pub fn check(&self) -> Result<()> {
        let mut fields = self.fields.iter();
        fields.try_for_each(|(name, how)| how.check().with_context(|| format!("in `{name}`")))
    }
}

impl Spout for Generator {
    fn declare(&self, spout: &mut Declaration) {
        let fields = self.fields.iter();
        spout.outputs(fields.map(|(name, how)| FieldSpec { name: name.clone(), kind: how.kind() }));
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        *self.next = share(context).map(|(first, stride)| (first as u64, stride as u64));
        self.check()
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.add("position", &mut self.next);
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let next = self.next.filter(|&(row, _)| self.rows.is_none_or(|rows| row < rows));
        let Some((row, stride)) = next else { return Ok(Next::Done) };
        *self.next = Some((row + stride, stride));
        let mut rng = Rng::with_seed(xxh3_64_with_seed(&row.to_le_bytes(), self.seed));
        let mut values = std::mem::take(&mut self.values);
        for (name, how) in &self.fields {
            let value = how.value(row, &mut rng, out.context());
            values.push(value.with_context(|| format!("`{name}` has stepped out of range"))?);
        }
        out.reliable().origin(0, row + 1).emit(&values[..]);
        self.values = recycle(values);
        Ok(Next::Ready)
    }
}

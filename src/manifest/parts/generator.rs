use schemars::JsonSchema;
use serde::Deserialize;

use super::sources::Pace;
use super::{Made, Site};
use crate::manifest::optionally::Optionally;
use crate::manifest::units::{Time, Written};
use crate::manifest::values::{Literal, Ordered};
use crate::{Generate, Generator, Spout, Timestamp};

/// Emits made-up rows.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Options {
    /// How to fill each field.
    fields: Ordered<Filling>,
    /// Ends after so many rows. By default it never ends.
    rows: Option<u64>,
    /// The seed of the random fields.
    seed: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Filling {
    /// `start`, and `step` more in each row.
    Sequence {
        #[serde(default)]
        start: i64,
        step: Option<i64>,
    },
    /// A random integer, with both ends included.
    Int { min: i64, max: i64 },
    /// A random float.
    Float { min: f64, max: f64 },
    /// One of these, at random.
    Choice(Vec<Literal>),
    /// `start`, and `step` later in each row.
    Time { start: Written<Timestamp>, step: Time },
    /// The time at which the row is emitted.
    Now,
}

impl From<Filling> for Generate {
    fn from(filling: Filling) -> Self {
        match filling {
            Filling::Sequence { start, step } => Self::Sequence { start, step: step.unwrap_or(1) },
            Filling::Int { min, max } => Self::Int { min, max },
            Filling::Float { min, max } => Self::Float { min, max },
            Filling::Choice(values) => Self::choice(values.into_iter().map(|value| value.0)),
            Filling::Time { start, step } => Self::Time { start: start.0, step: step.0 },
            Filling::Now => Self::Now,
        }
    }
}

pub(super) fn spout(options: Options, pace: Pace, _: Site<'_>) -> Made<dyn Spout> {
    let generator = (options.fields.0.into_iter())
        .fold(Generator::new(), |generator, (name, filling)| generator.field(name, filling.into()))
        .with(options.rows, Generator::rows)
        .with(options.seed, Generator::seed);
    generator.check()?;
    pace.spout(move || generator.clone())
}

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use parking_lot::Mutex;

use super::inputs::shared_fields;
use crate::aggregate::{self, Aggregate, Operand, computed};
use crate::expr::{AggregateCall, Expr, GroupedSelect};
use crate::operators::{Aggregation, Window};
use crate::tuple::FieldSpec;
use crate::{
    Bolt, Context, Declaration, Emitter, Ending, Saved, Schema, States, Timestamp, Tuple, Value,
};

/// Each aggregate function, and how it is called.
const FUNCTIONS: [(&str, &str); 15] = [
    ("count", "count(*), count(x) or count(DISTINCT x)"),
    ("sum", "sum(x)"),
    ("min", "min(x)"),
    ("max", "max(x)"),
    ("avg", "avg(x)"),
    ("mean", "mean(x)"),
    ("weighted_mean", "weighted_mean(x, weight)"),
    ("first", "first(x)"),
    ("last", "last(x)"),
    ("median", "median(x)"),
    ("percentile", "percentile(x, 0.99)"),
    ("approx_percentile", "approx_percentile(x, 0.99)"),
    ("distinct_values", "distinct_values(x)"),
    ("most_frequent", "most_frequent(x, 10)"),
    ("top", "top(x, score, 10)"),
];

/// A bolt that aggregates a window as SQL's `GROUP BY` does. [`Window::select`] makes one.
#[derive(Clone)]
#[must_use]
pub struct WindowSelect {
    window: Window,
    list: String,
    having: Option<String>,
    half: Option<Half>,
    /// It has no aggregates until `prepare` has compiled them.
    compiled: Aggregation,
}

#[derive(Clone)]
enum Half {
    First,
    /// With the component that it subscribes to by itself, if any.
    Second(Option<String>),
}

/// Only the first half sees the fields that the list is compiled against. So it compiles both, and
/// leaves this in the schema of its stream.
struct Sequel {
    query: String,
    second: Mutex<Aggregation>,
}

impl Window {
    /// A bolt that emits `list` for each window and key. The list may use `window_start`,
    /// `window_end`, the key and aggregates, as in `status, sum(bytes) / count(*) AS size`.
    pub fn select(self, list: impl Into<String>) -> WindowSelect {
        let compiled = Aggregation::new(self.clone());
        WindowSelect { window: self, list: list.into(), having: None, half: None, compiled }
    }
}

impl WindowSelect {
    /// Emits only the rows for which `condition` is true.
    pub fn having(self, condition: impl Into<String>) -> Self {
        Self { having: Some(condition.into()), ..self }
    }

    /// As [`Aggregation::pre_aggregated`].
    pub fn pre_aggregated(self) -> (Self, Self) {
        let second = Self { half: Some(Half::Second(None)), ..self.clone() };
        (Self { half: Some(Half::First), ..self }, second)
    }

    /// The second half of the window that `first` is the first half of, whatever that is.
    #[cfg(feature = "manifest")]
    pub(crate) fn merging(first: String) -> Self {
        let stand_in = Window::tumbling(1).select("");
        Self { half: Some(Half::Second(Some(first))), ..stand_in }
    }

    /// Gives this bolt's aggregation, and the second half if it is the first.
    fn compile(&self, inputs: &[&Schema]) -> Result<(Aggregation, Option<Sequel>)> {
        match &self.half {
            None => Ok((self.compile_whole(inputs)?, None)),
            Some(Half::First) => {
                let (first, second) = self.compile_whole(inputs)?.pre_aggregated();
                let query = format!("{:?}", (&self.window, &self.list, &self.having));
                Ok((first, Some(Sequel { query, second: second.into() })))
            }
            Some(Half::Second(_)) => {
                let sequels = inputs.iter().map(|input| {
                    input.note::<Sequel>().with_context(|| {
                        format!(
                            "it must read the first half of its pre-aggregated window, which in a \
                             file has `partial: true`, and {input} is not one"
                        )
                    })
                });
                let sequels = sequels.collect::<Result<Vec<_>>>()?;
                let first = sequels.first().context("it reads no stream")?;
                ensure!(
                    sequels.iter().all(|sequel| sequel.query == first.query),
                    "its inputs are halves of different windows"
                );
                Ok((first.second.lock().clone(), None))
            }
        }
    }

    fn compile_whole(&self, inputs: &[&Schema]) -> Result<Aggregation> {
        let fields = shared_fields(inputs.iter().copied())?;
        let mut aggregation = Aggregation::new(self.window.clone());
        let groups = aggregation.fields(inputs)?;
        let names = FUNCTIONS.map(|(name, _)| name);
        let GroupedSelect { mut select, mut having, .. } = GroupedSelect::compile(
            &self.list,
            self.having.as_deref(),
            &fields,
            &groups,
            &names,
            |call| {
                aggregation = Call { call, fields: &fields, to: aggregation.clone() }.add()?;
                Ok(aggregation.fields(inputs)?.pop().and_then(|field| field.kind))
            },
        )?;
        Ok(aggregation.then(select.fields().to_vec(), move |row, out| {
            if having.as_mut().map_or(Ok(true), |having| having.test(row))? {
                out.emit(&select.eval(row)?[..]);
            }
            Ok(())
        }))
    }
}

/// An aggregate call, to be added to an aggregation.
struct Call<'a> {
    call: &'a AggregateCall,
    fields: &'a [FieldSpec],
    to: Aggregation,
}

impl Call<'_> {
    fn add(self) -> Result<Aggregation> {
        let (AggregateCall { name, args, distinct, .. }, fields) = (self.call, self.fields);
        let usage =
            FUNCTIONS.iter().find(|function| function.0 == name).map_or("", |function| function.1);
        ensure!(!distinct || name == "count", "`DISTINCT` is only for `count`");
        let of = |expr| operand(expr, fields);
        let fraction = |expr: &Expr| {
            let number = expr.as_constant().and_then(|value| value.to_string().parse::<f64>().ok());
            number.with_context(|| format!("the fraction must be a constant, as in {usage}"))
        };
        let places = |expr: &Expr| match expr.as_constant() {
            Some(&Value::Int(places @ 1..)) => Ok(places as usize),
            _ => bail!("the number of places must be a constant above zero, as in {usage}"),
        };
        Ok(match (name.as_str(), &args[..]) {
            ("count", []) => self.with(aggregate::count()),
            ("count", [x]) if *distinct => self.with(aggregate::count_distinct(of(x))),
            ("count", [x]) => self.with(aggregate::count_of(of(x))),
            ("sum", [x]) => self.with(aggregate::sum(of(x))),
            ("min", [x]) => self.with(aggregate::min(of(x))),
            ("max", [x]) => self.with(aggregate::max(of(x))),
            ("avg" | "mean", [x]) => self.with(aggregate::mean(of(x))),
            ("weighted_mean", [x, weight]) => {
                self.with(aggregate::weighted_mean(of(x), of(weight)))
            }
            ("first", [x]) => self.with(aggregate::first(of(x))),
            ("last", [x]) => self.with(aggregate::last(of(x))),
            ("median", [x]) => self.with(aggregate::percentile(of(x), 0.5)),
            ("percentile", [x, p]) => self.with(aggregate::percentile(of(x), fraction(p)?)),
            ("approx_percentile", [x, p]) => {
                self.with(aggregate::approximate_percentile(of(x), fraction(p)?))
            }
            ("distinct_values", [x]) => self.with(aggregate::distinct(of(x))),
            ("most_frequent", [x, n]) => self.with(aggregate::most_frequent(places(n)?, of(x))),
            ("top", [x, score, n]) => self.with(aggregate::top(places(n)?, of(x), of(score))),
            _ => bail!("`{name}` is called as {usage}"),
        })
    }

    fn with(self, aggregate: impl Aggregate) -> Aggregation {
        // An argument quotes its whole call.
        let name = self.call.args.first().map_or("count(*)", Expr::source);
        match &self.call.filter {
            Some(filter) => self.to.aggregate(name, aggregate.filter(operand(filter, self.fields))),
            None => self.to.aggregate(name, aggregate),
        }
    }
}

fn operand(expr: &Expr, fields: &[FieldSpec]) -> Operand {
    match expr.as_field() {
        Some(position) => fields[position].name.as_str().into(),
        None => {
            let mut own = expr.clone();
            computed(move |tuple| own.eval(tuple).map(Value::from))
                .described(expr.source(), expr.kind())
        }
    }
}

impl Bolt for WindowSelect {
    fn declare(&self, bolt: &mut Declaration) {
        if let Some(Half::Second(Some(first))) = &self.half {
            bolt.subscribes_to(first);
        }
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let (aggregation, sequel) = self.compile(inputs)?;
        bolt.note = sequel.map(|sequel| Arc::new(sequel) as _);
        aggregation.fit(inputs, bolt)
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.compiled = self.compile(&context.inputs().collect::<Vec<_>>())?.0;
        self.compiled.prepare(context)
    }

    #[inline(always)]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.compiled.execute(tuple, out)
    }

    fn watermark(&mut self, time: Timestamp, out: &mut Emitter) -> Result<()> {
        self.compiled.watermark(time, out)
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        self.compiled.wake(out)
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        self.compiled.state(states);
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        self.compiled.adopt(saved)
    }

    fn finish(&mut self, ending: Ending, out: &mut Emitter) -> Result<()> {
        self.compiled.finish(ending, out)
    }
}

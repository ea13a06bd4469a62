//! The results as a page of plots and tables.

use std::path::Path;

use anyhow::Result;

use super::results::{Outcome, Results, Spreads};
use super::setting::Knob;
use crate::lab::kit::{Axis, Page, Plot, Series, Spread};

/// A sweep of more values than this is drawn as lines. Bars are better, as none hides another.
const MOST_GROUPS: usize = 6;

struct Figure {
    name: &'static str,
    title: &'static str,
    axis: fn() -> Axis,
    of: fn(&Spreads) -> Spread,
    shows_offered: bool,
}

const FIGURES: [Figure; 4] = [
    Figure {
        name: "groupings-throughput",
        title: "Throughput (higher is better)",
        axis: || Axis::amount("tuples a second"),
        of: |all| all.tuples_per_second,
        shows_offered: true,
    },
    Figure {
        name: "groupings-latency",
        title: "Latency at the 99th percentile (lower is better)",
        axis: || Axis::nanos("from when a tuple was due").log(),
        of: |all| all.p99_ns,
        shows_offered: false,
    },
    Figure {
        name: "groupings-imbalance",
        title: "Imbalance (1 is even)",
        axis: || Axis::plain("busiest task's tuples over the mean"),
        of: |all| all.imbalance,
        shows_offered: false,
    },
    Figure {
        name: "groupings-replication",
        title: "Replication (1 keeps each key whole)",
        axis: || Axis::plain("mean number of tasks that saw a key"),
        of: |all| all.replication,
        shows_offered: false,
    },
];

/// What the plots are saved as. With several sweeps, each gets a number.
#[cfg(feature = "cli")]
pub(crate) const PLOTS: [&str; 5] =
    [FIGURES[0].name, FIGURES[1].name, FIGURES[2].name, FIGURES[3].name, TASKS];
const TASKS: &str = "groupings-tasks";

impl Results {
    /// Gives the report another title than "Groupings compared".
    #[must_use]
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Writes a page with plots and tables, which needs no other file.
    ///
    /// # Errors
    /// If it cannot be written, or a file is there that is not an earlier report.
    pub fn save_report(&self, path: impl AsRef<Path>) -> Result<()> {
        self.page().save(path.as_ref())
    }

    /// Writes each plot of that page as an SVG file in `folder`.
    ///
    /// # Errors
    /// As for [`save_report`](Self::save_report).
    pub fn save_plots(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.page().save_plots(folder.as_ref())
    }

    pub(crate) fn page(&self) -> Page {
        let mut page = Page::new(&self.title);
        page.text(&self.constants());
        for note in self.notes() {
            page.text(&note);
        }
        // The first knob that was swept runs along each plot, and the others make more plots.
        let swept = self.swept();
        let (&along, others) = swept.split_first().unwrap_or((&0, &[]));
        let mut sweeps: Vec<(String, Vec<&[Outcome]>)> = Vec::new();
        for outcomes in self.by_setting() {
            let knobs = others.iter().map(|&at| outcomes[0].setting.knobs[at].to_string());
            let name = Vec::from_iter(knobs).join(", ");
            match sweeps.iter_mut().find(|sweep| sweep.0 == name) {
                Some(sweep) => sweep.1.push(outcomes),
                None => sweeps.push((name, vec![outcomes])),
            }
        }
        for (number, (name, sweep)) in (1..).zip(&sweeps) {
            page.heading(&format!("Plots{}{name}", if name.is_empty() { "" } else { ": " }));
            let suffix = if sweeps.len() > 1 { format!("-{number}") } else { String::new() };
            for figure in &FIGURES {
                page.plot(format!("{}{suffix}", figure.name), figure.plot(sweep, along));
            }
            page.plot(format!("{TASKS}{suffix}"), loads_of_tasks(sweep, along));
        }
        page.heading("Tables");
        for outcomes in self.by_setting() {
            page.text(&self.caption(&outcomes[0].setting));
            page.table(1, Outcome::COLUMNS, outcomes.iter().map(Outcome::cells));
        }
        page
    }
}

impl Figure {
    fn plot(&self, sweep: &[&[Outcome]], along: usize) -> Plot {
        let knobs: Vec<&Knob> = sweep.iter().map(|all| &all[0].setting.knobs[along]).collect();
        let groupings = sweep[0].iter().enumerate().map(|(at, first)| {
            (&first.grouping, sweep.iter().map(move |all| (self.of)(&all[at].spread)))
        });
        // A series leaves out a point that is not finite, as that of the rate `max` is here.
        let rates = sweep.iter().map(|all| all[0].setting.offered_per_second.unwrap_or(f64::NAN));
        let has_offered = self.shows_offered && rates.clone().any(f64::is_finite);
        let numbers = knobs.iter().map(|knob| knob.number).collect::<Option<Vec<_>>>();
        let Some(numbers) = numbers.filter(|all| all.len() > MOST_GROUPS && all.is_sorted()) else {
            let groups = Vec::from_iter(knobs.iter().map(|knob| knob.value.clone()));
            let offered = has_offered.then(|| Series::bars("offered", rates).level());
            let series = groupings.map(|(name, all)| Series::bars(name, all));
            let series = Vec::from_iter(series.chain(offered));
            return Plot::bars(self.title, knobs[0].name, &groups, &(self.axis)(), &series);
        };
        let across = match knobs[0].name {
            "keys" => Axis::plain("skew"),
            "cost" => Axis::nanos("cost"),
            name => Axis::amount(name),
        };
        let series =
            groupings.map(|(name, all)| Series::line(name, numbers.iter().copied().zip(all)));
        let offered = numbers.iter().copied().zip(rates);
        let offered = has_offered.then(|| Series::line("offered", offered).level());
        Plot::lines(self.title, &across, &(self.axis)(), &Vec::from_iter(series.chain(offered)))
    }
}

/// Where the tuples went, at the setting that was shared least evenly.
fn loads_of_tasks(sweep: &[&[Outcome]], along: usize) -> Plot {
    let unevenness = |all: &[Outcome]| all.iter().map(|one| one.imbalance).sum::<f64>();
    let worst = sweep.iter().max_by(|a, b| unevenness(a).total_cmp(&unevenness(b)));
    let outcomes = worst.copied().unwrap_or_default();
    let series = outcomes.iter().map(|outcome| {
        let mut tuples = outcome.task_tuples.clone();
        tuples.sort_unstable_by(|a, b| b.cmp(a));
        let shares = tuples.into_iter().map(|count| count as f64 / outcome.setting.tuples as f64);
        Series::line(&outcome.grouping, (1..).map(f64::from).zip(shares))
    });
    Plot::lines(
        &format!("Each task's share, at {}", outcomes[0].setting.knobs[along]),
        &Axis::plain("tasks, busiest first"),
        &Axis::share("share of the tuples"),
        &Vec::from_iter(series),
    )
}

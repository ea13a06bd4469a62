//! The outcomes as a table, and as a page with plots.

use super::trial::Sample;
use super::{Experiment, Outcome, cores};
use crate::lab::kit::{Axis, Page, Plot, Series, Spread};
use crate::metrics::words::{amount, percent, seconds};

/// Runs that differ by more than this share of their median say little.
const WIDE_SPREAD: f64 = 0.5;
/// A thread that spins and gets less of its core than this had to share it.
const WHOLE_CORE: f64 = 0.8;

/// What the plots are saved as. The first is also saved for each rate, with that after it.
pub(crate) const PLOTS: [&str; 5] = [TRADE, MEDIAN, TAIL, CPU, TOP];
const TRADE: &str = "latency-cpu";
const MEDIAN: &str = "latency-rate";
const TAIL: &str = "p99-rate";
const CPU: &str = "cpu-rate";
const TOP: &str = "top-rate";

type Figure = fn(&Sample<Spread>) -> Option<Spread>;

/// The header, and a row for each outcome. Those of one rate are together.
pub(crate) fn table(outcomes: &[Outcome]) -> ([&'static str; 9], Vec<[String; 9]>) {
    let has_neighbours = outcomes.iter().any(|outcome| outcome.neighbours > 0);
    let last = if has_neighbours { "OTHERS" } else { "" };
    let kind =
        if outcomes.iter().any(|outcome| outcome.profile.is_some()) { "PROFILE" } else { "WAIT" };
    let header = [kind, "OFFERED/S", "TUPLES/S", "CPU", "P50", "P99", "P99.9", "SPREAD", last];
    let row = |outcome: &&Outcome| {
        let figures = &outcome.medians;
        let time = |nanos: Option<f64>| nanos.map_or("-".to_owned(), |nanos| seconds(nanos / 1e9));
        [
            outcome.name().replace(char::is_control, " "),
            outcome.rate.map_or("max".to_owned(), amount),
            amount(figures.tuples_per_second),
            share(figures.cpu),
            time(figures.p50_ns),
            time(figures.p99_ns),
            time(figures.p999_ns),
            match disagreement(outcome) {
                _ if outcome.runs == 1 => "-".to_owned(),
                spread @ ..1.0 => format!("±{}", percent(spread)),
                _ => ">100%".to_owned(),
            },
            if has_neighbours { share(figures.neighbour_cpu) } else { String::new() },
        ]
    };
    let mut by_rate = Vec::from_iter(outcomes);
    by_rate.sort_by(|a, b| a.rate.unwrap_or(f64::MAX).total_cmp(&b.rate.unwrap_or(f64::MAX)));
    (header, by_rate.iter().map(row).collect())
}

fn disagreement(Outcome { spread, .. }: &Outcome) -> f64 {
    spread.p50_ns.unwrap_or(spread.tuples_per_second).relative()
}

/// How to read the table.
pub(crate) fn notes(outcomes: &[Outcome]) -> Vec<&'static str> {
    let notes = [
        (true, "CPU is the engine's alone, and 100% is one core."),
        (
            outcomes.iter().any(|one| one.neighbours > 0),
            "OTHERS is the CPU that the neighbours got.",
        ),
        (
            outcomes.iter().any(|one| one.runs > 1),
            "SPREAD is half the range over the runs, of P50 or of the top rate.",
        ),
    ];
    let notes = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note));
    notes.chain(warnings(outcomes)).collect()
}

/// Why the figures may not be trusted.
pub(crate) fn warnings(outcomes: &[Outcome]) -> impl Iterator<Item = &'static str> {
    let warnings = [
        (
            outcomes.iter().any(|one| one.medians.spinner_cpu.is_some_and(|cpu| cpu < WHOLE_CORE)),
            "The machine was busy: a thread that spins got far less than its core. Stop other \
             programs, lift any CPU quota, and measure again.",
        ),
        (
            outcomes.iter().any(|one| disagreement(one) > WIDE_SPREAD),
            "Some runs disagree widely. Was the machine busy? More `--runs` would tell.",
        ),
    ];
    warnings.into_iter().filter_map(|(holds, warning)| holds.then_some(warning))
}

fn share(cores: f64) -> String {
    if cores < 0.1 { format!("{:.1}%", cores * 100.0) } else { percent(cores) }
}

pub(crate) fn page(experiment: &Experiment, outcomes: &[Outcome]) -> Page {
    let (paced, top): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|outcome| outcome.rate.is_some());
    let mut page = Page::new("Latency against CPU use");
    page.text(&method(experiment));
    if !paced.is_empty() {
        add_paced(&mut page, &paced);
    }
    if !top.is_empty() {
        let names = Vec::from_iter(top.iter().map(|outcome| outcome.name().to_owned()));
        let rates = [Series::bars("", top.iter().map(|outcome| outcome.spread.tuples_per_second))];
        let plot = Plot::bars("Top rate", "", &names, &Axis::amount("tuples a second"), &rates);
        page.heading("Top rate")
            .text(
                "Spouts send tracked keys as fast as they can. Bolts add text, and the rows cross \
                a fields grouping on their way to a sink with a thread of its own. \
                Here the engine has the generator's core too, and the \
                spouts count as its work.",
            )
            .plot(TOP, plot);
    }
    let (header, rows) = table(outcomes);
    page.heading("All figures").text(&notes(outcomes).join(" ")).table(1, header, rows);
    page
}

fn method(experiment: &Experiment) -> String {
    let generator = match cores().len() {
        1 => "There is one core, which the generator shares, so each latency includes its \
            own wake-up."
            .into(),
        cores => format!(
            "The generator has one of the {cores} cores, and the engine is \
            offered the rest."
        ),
    };
    let neighbours = match experiment.neighbours {
        0 => String::new(),
        count => format!(" {count} busy thread(s) compete for the engine's cores."),
    };
    format!(
        "A generator pushes tuples into an inlet at random times, and they pass through two bolts. \
         Each is timed from when it was due. {generator} Its CPU time is not counted.{neighbours} \
         A point is the median of {} run(s) of {}, and its whisker spans them.",
        experiment.runs,
        seconds(experiment.duration.as_secs_f64())
    )
}

fn add_paced(page: &mut Page, outcomes: &[&Outcome]) {
    let contenders = Vec::from_iter(outcomes.chunk_by(|a, b| a.name() == b.name()));
    let rates = Vec::from_iter(contenders[0].iter().filter_map(|one| one.rate));
    // A series for each contender, with a point at each of these rates.
    let series = |rates: &[f64], x: fn(&Outcome) -> f64, y: Figure| {
        let line = |own: &&[&Outcome]| {
            let chosen = own.iter().filter(|one| one.rate.is_some_and(|at| rates.contains(&at)));
            Series::line(own[0].name(), chosen.filter_map(|one| Some((x(one), y(&one.spread)?))))
        };
        Vec::from_iter(contenders.iter().map(line))
    };
    let (median, tail) = (Axis::nanos("median latency").log(), Axis::nanos("p99 latency").log());
    let (cpu, offered) =
        (Axis::share("CPU, of one core"), Axis::amount("tuples offered a second").log());
    let trade = |rates: &[f64]| {
        let listed = match rates {
            [lowest, .., highest] => format!("{} to {}", amount(*lowest), amount(*highest)),
            _ => amount(rates[0]),
        };
        let title = format!("Median latency against CPU use, at {listed} tuples a second");
        let label = |one: &&Outcome| {
            let rate = one.rate.filter(|_| rates.len() > 1)?;
            Some(((one.medians.cpu, one.medians.p50_ns?), offered.tick(rate)))
        };
        let lines = series(rates, |one| one.medians.cpu, |of| of.p50_ns).into_iter();
        let lines =
            lines.zip(&contenders).map(|(line, own)| line.labelled(own.iter().filter_map(label)));
        Plot::lines(&title, &cpu, &median, &Vec::from_iter(lines))
    };
    page.heading("The trade")
        .text(
            "Lower and further left is better. A line joins the rates in order, and each point has \
             its rate beside it where there is room.",
        )
        .plot(TRADE, trade(&rates));
    if rates.len() == 1 {
        return;
    }
    let by_rate = |title, up: &Axis, y| {
        Plot::lines(title, &offered, up, &series(&rates, |one| one.rate.unwrap_or_default(), y))
    };
    page.heading("As the rate grows")
        .plot(MEDIAN, by_rate("Median latency", &median, |of| of.p50_ns))
        .plot(TAIL, by_rate("99th percentile", &tail, |of| of.p99_ns))
        .plot(CPU, by_rate("CPU use", &cpu, |of| Some(of.cpu)))
        .heading("The trade at each rate");
    for &rate in &rates {
        page.plot(format!("{TRADE}-{rate}"), trade(&[rate]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_run(spinner_cpu: f64) -> [Outcome; 1] {
        let (p50_ns, p99_ns, p999_ns) = (Some(1e3), Some(2e3), Some(3e3));
        let (tuples_per_second, cpu, neighbour_cpu) = (1e3, spinner_cpu, 0.0);
        let spinner_cpu = Some(spinner_cpu);
        let medians =
            Sample { tuples_per_second, cpu, neighbour_cpu, p50_ns, p99_ns, p999_ns, spinner_cpu };
        [Outcome {
            wait: Some("spin".into()),
            profile: None,
            rate: Some(1e3),
            medians,
            spread: Sample::spread(&[medians]),
            runs: 1,
            seconds: 1.0,
            neighbours: 0,
            seed: 1,
        }]
    }

    #[test]
    fn one_run_has_no_spread_but_can_show_a_busy_machine() {
        assert_eq!(table(&one_run(0.97)).1[0][7], "-");
        assert_eq!(warnings(&one_run(0.97)).count(), 0);
        assert!(notes(&one_run(0.5)).concat().contains("The machine was busy"));
    }
}

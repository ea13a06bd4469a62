//! The files that a search leaves: its profile, and a report with plots.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::findings::{Findings, Trial};
use super::goal::Goal;
use crate::lab::kit::{Axis, Page, Plot, Series};
use crate::manifest::Profile;

const RESULT: &str = "tune-result";
const SEARCH: &str = "tune-search";

pub(crate) struct Output {
    /// `None` for no profile.
    pub(crate) profile: Option<PathBuf>,
    pub(crate) may_replace: bool,
    pub(crate) report: Option<PathBuf>,
    pub(crate) plots: Option<PathBuf>,
}

impl Output {
    /// Whether all of it could be written. Ask before the search, which takes a while.
    pub(crate) fn check(&self) -> Result<()> {
        self.profile.iter().try_for_each(|path| self.check_profile(path))?;
        let is_taken = self.report.is_some() && self.report == self.profile;
        ensure!(!is_taken, "the report and the profile cannot be the same file");
        self.report.iter().try_for_each(|path| Page::check_path(path))?;
        self.plots.iter().try_for_each(|folder| Page::check_plots(folder, &[RESULT, SEARCH]))
    }

    fn check_profile(&self, path: &Path) -> Result<()> {
        let shown = path.display();
        if path.symlink_metadata().is_err() {
            return Page::check_path(path);
        }
        // A slip must not cost the user their topology or their data.
        let is_profile = path.is_file() && Profile::load(Path::new(".").join(path)).is_ok();
        ensure!(is_profile, "{shown} exists and is not a profile; name another file with `--out`");
        ensure!(self.may_replace, "{shown} exists; give `--force`, or another file with `--out`");
        Ok(())
    }

    pub(crate) fn write(&self, findings: &Findings) -> Result<()> {
        if let Some(path) = &self.profile {
            self.check_profile(path)?;
            let text = format!(
                "# From `eyewall tune`, for the machine that it ran on.\n{}",
                findings.profile
            );
            match self.may_replace {
                true => fs::write(path, text),
                false => {
                    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()))
                }
            }
            .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let page = page(findings);
        self.report.iter().try_for_each(|path| page.save(path))?;
        self.plots.iter().try_for_each(|folder| page.save_plots(folder))
    }
}

fn page(findings: &Findings) -> Page {
    let Findings { topology, goal, verdict, runs, trials, .. } = findings;
    let axis = match goal {
        Goal::Throughput => Axis::amount("records a second"),
        Goal::Latency { .. } => Axis::nanos("p99 latency").log(),
    };
    let mut page = Page::new(format!("Tuning {topology}"));
    page.text(verdict);
    findings.notes.iter().for_each(|note| _ = page.text(note));

    let names = Vec::from_iter(runs.iter().map(|run| run.settings.to_owned()));
    let bars = Series::bars("", runs.iter().map(|run| run.p99_ns.unwrap_or(run.tuples_per_second)));
    let (header, rows) = findings.table();
    page.heading("Fresh runs")
        .plot(
            RESULT,
            Plot::bars("Before and after, in fresh runs", "settings", &names, &axis, &[bars]),
        )
        .table(1, header, rows)
        .heading("The profile")
        .code(if findings.improved { &findings.profile } else { "# It changes nothing." });
    if let Some(tuned) = &findings.unconfirmed {
        page.text("The row `tuned`, which did not win, ran with:").code(tuned);
    }

    let measured =
        (1..).map(f64::from).zip(trials).filter_map(|(at, trial)| Some((at, trial.figures?)));
    let series = [
        Series::line("the best so far", measured.clone().map(|(at, (_, best))| (at, best))),
        Series::line("with one change", measured.map(|(at, (own, _))| (at, own))),
    ];
    let rows = (1..).zip(trials).map(|(at, trial)| {
        let Trial { change, gain, kept, taken_back, refusal, setting, .. } = trial;
        let is_confirmed =
            findings.improved && (setting.is_none() || findings.unconfirmed.is_none());
        let fate = match refusal {
            Some(refusal) => refusal,
            None if *taken_back => "won, and was taken back",
            None if *kept && is_confirmed => "kept",
            None if *kept => "won, but not in the fresh runs",
            None => "",
        };
        let gain = gain.map_or(String::new(), |gain| format!("{gain:.2}×"));
        [at.to_string(), change.clone(), fate.to_owned(), gain]
    });
    page.heading("The search")
        .plot(
            SEARCH,
            Plot::lines(
                "Each change beside the best so far",
                &Axis::plain("trial"),
                &axis,
                &series,
            ),
        )
        .table(3, ["TRIAL", "CHANGE", "OUTCOME", "GAIN"], rows);
    if !findings.fixed_parallelism.is_empty() {
        let rows = findings.fixed_parallelism.iter().map(|(id, reason)| [id.as_str(), reason]);
        page.heading("Parallelism that was left alone").table(2, ["COMPONENT", "REASON"], rows);
    }
    page
}

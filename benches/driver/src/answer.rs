//! The right result of each workload, and the check of a run against it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use workloads::{
    Digest, Report, Workload, access_log, ad_windows, connectors, hop, keyed_sum, loaded_path,
    window_join, word_count,
};

use crate::comparison::Side;
use crate::process::Finished;

/// What a side has to print.
pub enum Answer {
    /// A result line with this digest.
    Digest(Option<Digest>),
    /// Exactly this listing of so many words. The driver times such a run itself.
    Listing { text: String, words: u64 },
}

impl Answer {
    /// Works out the answer on one thread, with no engine.
    pub fn to(side: Side, text: &Path) -> Result<Self> {
        let counts =
            || word_count::Input::load(text, side.scale).map(|input| input.reference_counts());
        Ok(match side.workload {
            Workload::WordCount
            | Workload::WordCountWide
            | Workload::WordCountAcked
            | Workload::WordCountUnmetered
            | Workload::WordCountWatched
            | Workload::Multilang
            | Workload::MultilangAlone
            | Workload::Memory => Self::Digest(Some(word_count::digest(counts()?))),
            Workload::WordCountFile => {
                let counts = counts()?;
                Self::Listing { words: counts.values().sum(), text: word_count::listing(counts) }
            }
            Workload::KeyedSum => Self::Digest(Some(keyed_sum::Input::new(side.scale).reference())),
            Workload::AdWindows | Workload::Checkpointed => {
                Self::Digest(Some(ad_windows::Input::new(side.scale).reference()))
            }
            Workload::WindowJoin => {
                Self::Digest(Some(window_join::Input::new(side.scale).reference()))
            }
            Workload::Manifest | Workload::ManifestInRust => {
                Self::Digest(Some(access_log::Input::new(side.scale).reference()))
            }
            Workload::Hop => Self::Digest(Some(hop::reference(side.scale))),
            Workload::LoadedPath => Self::Digest(Some(loaded_path::reference(side.scale))),
            Workload::TickJitter | Workload::Idle | Workload::StartUp => Self::Digest(None),
            connector => Self::Digest(Some(Digest::of([connectors::count(connector, side.scale)]))),
        })
    }

    /// The run's figures, if its result is right.
    pub fn check(&self, run: &Finished) -> Result<Report> {
        match self {
            Self::Digest(expected) => {
                let report: Report = serde_json::from_str(&run.stdout)
                    .with_context(|| format!("not a result line: {:?}", run.stdout))?;
                ensure!(
                    report.digest == *expected,
                    "wrong result: its digest differs from the reference's"
                );
                Ok(report)
            }
            Self::Listing { text, words } => {
                ensure!(
                    run.stdout == *text,
                    "wrong result: its counts differ from the reference's"
                );
                let digest = Digest::of([text]);
                Ok(Report::throughput(*words, run.wall_time, digest))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn printed(stdout: &str) -> Finished {
        Finished { stdout: stdout.to_owned(), wall_time: Duration::from_secs(2), cpu_time: None }
    }

    #[test]
    fn a_wrong_or_missing_digest_fails() {
        let answer = Answer::Digest(Some(Digest::of([1])));
        for line in [r#"{"figure":1,"digest":7}"#, r#"{"figure":1}"#, ""] {
            assert!(answer.check(&printed(line)).is_err(), "{line}");
        }
    }

    #[test]
    fn a_listing_must_match_and_is_timed_from_outside() {
        let answer = Answer::Listing { text: "4000000\ta\n".to_owned(), words: 4_000_000 };
        assert!(answer.check(&printed("3999999\ta\n")).is_err());
        assert_eq!(answer.check(&printed("4000000\ta\n")).unwrap().figure, 2.0);
    }
}

//! A submitted topology's folder, which is all that its supervisor and its worker share.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{State, Submission};
use crate::monitor::{Mishap, Picture};

#[derive(Clone)]
pub(crate) struct Posting(pub(crate) PathBuf);

/// What brings a topology back.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) format: u32,
    pub(crate) id: String,
    /// How many topologies had been submitted with this one.
    pub(crate) number: u64,
    pub(crate) submission: Submission,
    /// As rebalances have set them.
    pub(crate) executors: BTreeMap<String, usize>,
    /// `None` until someone has said, which leaves it to the topology.
    pub(crate) is_active: Option<bool>,
    /// Its DRPC functions, so that their calls are known for its own while it is down.
    #[serde(default)]
    pub(crate) functions: Vec<String>,
    pub(crate) has_finished: bool,
}

/// What a worker leaves when its run ends.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    /// Whether its input ended, or its program drained it. Otherwise there is more to do.
    pub(crate) is_complete: bool,
    /// Whether it lost, repeated and set aside nothing.
    #[serde(default)]
    pub(crate) is_clean: bool,
    pub(crate) picture: Option<Picture>,
    #[serde(default)]
    pub(crate) mishaps: Vec<Mishap>,
}

impl Record {
    pub(crate) const FORMAT: u32 = 1;
}

impl Posting {
    /// Holds the folder's path in a worker's environment.
    pub(crate) const VARIABLE: &str = "EYEWALL_POSTING";

    pub(crate) fn record_file(&self) -> PathBuf {
        self.0.join("topology.json")
    }

    pub(crate) fn outcome_file(&self) -> PathBuf {
        self.0.join("outcome.json")
    }

    /// Locked, and open as its standard input, for as long as a worker lives.
    pub(crate) fn lock_file(&self) -> PathBuf {
        self.0.join("worker.lock")
    }

    /// Made and locked by the process that runs the topology, whose id it holds.
    pub(crate) fn claim_file(&self) -> PathBuf {
        self.0.join("worker.claim")
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.0.join("worker.socket")
    }

    pub(crate) fn kept_state(&self) -> PathBuf {
        self.0.join("state")
    }

    pub(crate) fn state(&self, submission: &Submission) -> Option<PathBuf> {
        match &submission.state {
            State::Own => None,
            State::Kept { .. } => Some(self.kept_state()),
            State::At(folder) => Some(folder.clone()),
        }
    }

    pub(crate) fn record(&self) -> Result<Record> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let read = || {
            let json = fs::read(self.record_file())?;
            let Head { format } = serde_json::from_slice(&json)?;
            ensure!(format == Record::FORMAT, "it is in format {format}, from a newer Eyewall");
            Ok(serde_json::from_slice(&json)?)
        };
        read().with_context(|| format!("cannot read {}", self.record_file().display()))
    }
}

//! Storm's configuration keys, and the settings that they stand for.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::manifest::Faults;
use crate::manifest::optionally::Optionally;
use crate::manifest::tree::{Entry, Node};
use crate::{Configure, Situation, Wait};

const JSON: &str = "org.apache.storm.multilang.JsonSerializer";
const PROGRESSIVE: &str = "org.apache.storm.policy.WaitStrategyProgressive";
const PARK: &str = "org.apache.storm.policy.WaitStrategyPark";

/// The keys of the topology, or those of a component with the topology's behind them.
pub(super) struct Config<'a> {
    own: BTreeMap<String, Node>,
    outer: Option<&'a Config<'a>>,
}

impl<'a> Config<'a> {
    pub(super) fn new(outer: Option<&'a Self>) -> Self {
        Self { own: BTreeMap::new(), outer }
    }

    pub(super) fn insert(&mut self, key: &str, value: &Node) {
        self.own.insert(key.to_owned(), value.clone());
    }

    pub(super) fn extend(&mut self, entries: &[Entry]) {
        entries.iter().for_each(|entry| self.insert(&entry.key, &entry.value));
    }

    /// A component's null hides the topology's value.
    pub(super) fn get(&self, key: &str) -> Option<&Node> {
        self.own.get(key).or_else(|| self.outer?.get(key)).filter(|value| !value.is_null())
    }

    pub(super) fn int(&self, key: &str, least: u32, faults: &mut Faults) -> Option<u32> {
        self.get(key)?.int(least, faults)
    }

    fn seconds(&self, key: &str, least: u32, faults: &mut Faults) -> Option<Duration> {
        self.int(key, least, faults).map(|seconds| Duration::from_secs(seconds.into()))
    }

    fn truth(&self, key: &str, faults: &mut Faults) -> Option<bool> {
        self.get(key)?.truth(faults)
    }

    pub(super) fn child_timeout(&self, faults: &mut Faults) -> Option<Duration> {
        (self.seconds("topology.subprocess.timeout.secs", 1, faults))
            .or_else(|| self.seconds("supervisor.worker.timeout.secs", 1, faults))
    }

    fn wait(&self, situation: &str, faults: &mut Faults) -> Option<Wait> {
        let class = self.get(&format!("topology.{situation}.wait.strategy"))?;
        if !class.choice(&[(PARK, true), (PROGRESSIVE, false)], faults)? {
            return Some(Wait::Progressive);
        }
        Some(match self.int(&format!("topology.{situation}.wait.park.microsec"), 0, faults) {
            Some(0) => Wait::Spin,
            micros => Wait::Park(Duration::from_micros(micros.unwrap_or(100).into())),
        })
    }

    /// Hands its own keys on to the children.
    pub(super) fn pass_on<C: Configure>(&self, to: C) -> C {
        // Storm sets the name, whatever the file says.
        let own = self.own.iter().filter(|(key, _)| *key != "topology.name");
        own.fold(to, |to, (key, value)| to.set(key, value.value()))
    }

    /// Gives a component the settings that its keys and the topology's stand for.
    pub(super) fn apply<C: Configure>(&self, mut to: C, faults: &mut Faults) -> C {
        if let Some(serializer) = self.get("topology.multilang.serializer") {
            serializer.choice(&[(JSON, ())], faults);
        }
        let situations = [
            ("spout", Situation::SpoutIdle),
            ("bolt", Situation::NoInput),
            ("backpressure", Situation::RingFull),
        ];
        for (name, situation) in situations {
            to = to.with(self.wait(name, faults), |to, wait| to.wait_strategy_for(situation, wait));
        }
        let tick = self.seconds("topology.tick.tuple.freq.secs", 0, faults);
        let pending = self.int("topology.max.spout.pending", 0, faults);
        let has_timeouts = self.truth("topology.enable.message.timeouts", faults);
        let ackers = self.int("topology.acker.executors", 0, faults);
        self.pass_on(to)
            .with(self.truth("topology.debug", faults), C::debug)
            .with(tick.filter(|tick| !tick.is_zero()), C::tick_every)
            .with(pending.filter(|&roots| roots > 0), |to, roots| to.max_pending(roots as usize))
            .with(self.seconds("topology.message.timeout.secs", 1, faults), C::message_timeout)
            .when(has_timeouts == Some(false), |to| to.message_timeout(None))
            .when(ackers == Some(0), |to| to.tracking(false))
    }
}

//! Profiles: settings that affect only speed, kept apart from the topology that they are for.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::locate::locate;
use super::optionally::Optionally;
use super::read::Section;
use super::settings::{Overall, Settings};
use super::tree::{Content, Entry, Node, Place};
use super::values::Cores;
use super::{Faults, limits, yaml};
use crate::tuple::suggestion;
use crate::{Fault, Topology};

const SHIPPED: [(&str, &str); 4] = [
    ("low-latency", include_str!("../../tuning/low-latency.yaml")),
    ("throughput", include_str!("../../tuning/throughput.yaml")),
    ("shared-machine", include_str!("../../tuning/shared-machine.yaml")),
    ("low-power", include_str!("../../tuning/low-power.yaml")),
];

// The keys are listed, so that a setting that is added later stays out until it is known to be harmless.
const ANYWHERE: &[&str] = &[
    "wait_strategy",
    "wait_strategy_for",
    "batch_bytes",
    "ring_slots",
    "max_pending",
    "max_lead",
    "latencies",
];
const OF_TOPOLOGY: &[&str] = &[
    "cores",
    "pinning",
    "avoid_siblings",
    "numa_node",
    "lock_memory",
    "huge_pages",
    "realtime_priority",
    "accept_refusals",
];
const OF_COMPONENT: &[&str] = &["parallelism", "on_cores", "own_core", "blocking"];

/// Settings for speed, which are laid over a topology's own. `docs/tuning.md` describes the file.
///
/// ```
/// use eyewall::manifest::Profile;
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("lines");
/// topology.spout("lines", || FileSpout::lines("Cargo.toml"));
/// Profile::load("shared-machine")?.apply(&mut topology)?;
/// topology.run()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Profile {
    /// What messages call it.
    name: PathBuf,
    text: String,
    is_file: bool,
}

#[derive(Default, Deserialize)]
struct Heading {
    #[serde(default)]
    reset: bool,
}

#[derive(Deserialize)]
struct Seating {
    parallelism: Option<usize>,
    on_cores: Option<Cores>,
    own_core: Option<bool>,
    blocking: Option<bool>,
}

#[derive(Deserialize)]
struct Nothing {}

/// A profile that has been read. Applying it uses it up.
struct Layer {
    root: Node,
    reset: bool,
    config: Option<(Overall, Settings)>,
    blocking: Option<Settings>,
    components: Vec<(Entry, Seating, Settings)>,
}

impl Profile {
    /// The names of the profiles that are built in.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        SHIPPED.iter().map(|(name, _)| *name)
    }

    /// The built-in profile of that name, or else the one in that file.
    ///
    /// # Errors
    /// If there is neither, or with every fault of the file.
    pub fn load(name_or_file: impl AsRef<Path>) -> Result<Self, Faults> {
        let file = name_or_file.as_ref();
        let written = file.to_string_lossy();
        if let Some((name, text)) = SHIPPED.iter().find(|(name, _)| *name == written) {
            return Self::parse(name, *text);
        }
        if !written.contains(['/', '.']) && !file.exists() {
            let hint = suggestion(&written, Self::names());
            let message = format!("there is no profile of this name, and no such file{hint}");
            return Err(Faults::one(&Place::whole(file), message));
        }
        Ok(Self { is_file: true, ..Self::parse(file, yaml::text(file)?)? })
    }

    /// The profile that `text` holds. Faults give its `name` in place of a file's.
    ///
    /// # Errors
    /// Every fault of the text.
    pub fn parse(name: impl Into<PathBuf>, text: impl Into<String>) -> Result<Self, Faults> {
        let profile = Self { name: name.into(), text: text.into(), is_file: false };
        profile.read().map(|_| profile)
    }

    /// Overrides what `topology` says so far, whether that was said of the whole or of a
    /// component. So call it last, once every component has been added.
    ///
    /// # Errors
    /// If it names a component that is not there, or gives a value that is out of range. The
    /// topology may then have part of the profile.
    pub fn apply(&self, topology: &mut Topology) -> Result<(), Faults> {
        Self::apply_all([self], topology)
    }

    /// Applies each in turn. A `reset` in any takes back only what the topology itself says.
    pub(super) fn apply_all<'a>(
        profiles: impl IntoIterator<Item = &'a Self>,
        topology: &mut Topology,
    ) -> Result<(), Faults> {
        let layers = profiles.into_iter().map(|profile| Ok((profile, profile.read()?)));
        let layers = layers.collect::<Result<Vec<_>, Faults>>()?;
        if layers.iter().any(|(_, layer)| layer.reset) {
            topology.reset_tuning();
        }
        layers.into_iter().try_for_each(|(profile, layer)| profile.lay(layer, topology))
    }

    fn lay(&self, layer: Layer, topology: &mut Topology) -> Result<(), Faults> {
        let Layer { root, config, blocking, components, .. } = layer;
        let (earlier, mut faults) = (faults_of(topology), Faults::default());
        topology.made_from(self.is_file.then_some(&self.name));
        if let Some((overall, settings)) = config {
            overall.apply(topology);
            settings.apply(topology.everywhere());
        }
        if let Some(settings) = blocking {
            settings.apply(topology.wherever_blocking());
        }
        for (Entry { key: id, place, .. }, seating, settings) in components {
            let Some(component) = topology.revise(&id) else {
                let hint = suggestion(&id, topology.ids());
                faults.add(&place, format!("the topology has no component `{id}`{hint}"));
                continue;
            };
            settings
                .apply(component)
                .with(seating.parallelism, |to, executors| to.parallelism(executors))
                .with(seating.on_cores, |to, cores| to.on_cores(cores.numbers()))
                .with(seating.own_core, |to, on| to.own_core(on))
                .with(seating.blocking, |to, on| to.blocking(on));
        }
        for fault in faults_of(topology).iter().filter(|fault| !earlier.contains(fault)) {
            let own = fault.component.as_ref().and_then(|id| root.get("components")?.get(id));
            let shared = fault
                .component
                .as_ref()
                .and(root.get("blocking"))
                .into_iter()
                .chain(root.get("config"));
            let nodes = Vec::from_iter(own.into_iter().chain(shared).chain([&root]));
            faults
                .add(locate(&fault.message, &nodes).unwrap_or(&nodes[0].place), fault.to_string());
        }
        if faults.is_empty() { Ok(()) } else { Err(faults) }
    }

    fn read(&self) -> Result<Layer, Faults> {
        let mut faults = Faults::default();
        let root = yaml::parse(&self.text, &self.name, &mut faults)?;
        if let Some(spouts) = root.entries().iter().find(|entry| entry.key == "spouts") {
            return Err(Faults::one(&spouts.place, "this is a topology, and not a profile"));
        }
        let Some(mut file) = Section::map(&root, "a profile", &mut faults) else {
            return Err(faults);
        };
        let Heading { reset } = file.take(&mut faults).unwrap_or_default();
        let [config, blocking, components] =
            ["config", "blocking", "components"].map(|key| file.raw(key));
        // Here `blocking` is the section, and not a component's setting.
        for Entry { key, place, .. } in root.entries().iter().filter(|one| one.key != "blocking") {
            let anywhere = ANYWHERE.contains(&key.as_str());
            if let Some(home) = home_of(key).or(anywhere.then_some("config")) {
                file.raw(key);
                faults.add(place, format!("`{key}` is a setting; put it under `{home}`"));
            }
        }
        file.finish(&mut faults);

        let config = config.and_then(|config| for_speed(config, OF_TOPOLOGY, &mut faults));
        let blocking = blocking.and_then(|blocking| for_speed(blocking, &[], &mut faults));
        let blocking = blocking.map(|(Nothing {}, settings)| settings);
        let components = components
            .filter(|all| Section::map(&all.value, "`components`", &mut faults).is_some())
            .map_or(&[][..], |all| all.value.entries());
        if let Some(extra) = components.get(limits::COMPONENTS) {
            let message = format!("there are more than {} components", limits::COMPONENTS);
            return Err(Faults::one(&extra.place, message));
        }
        let components = Vec::from_iter(components.iter().filter_map(|entry| {
            let (seating, settings) = for_speed(entry, OF_COMPONENT, &mut faults)?;
            Some((entry.clone(), seating, settings))
        }));
        if faults.is_empty() {
            Ok(Layer { root, reset, config, blocking, components })
        } else {
            Err(faults)
        }
    }
}

/// Whether a topology file's key is one that `reset` takes back.
#[cfg(feature = "cli")]
pub(super) fn is_reset(key: &str) -> bool {
    let is_of_flow = ANYWHERE.contains(&key) && key != "latencies";
    is_of_flow || ["cores", "pinning", "on_cores", "own_core"].contains(&key)
}

/// Where a key belongs, if it has only one place.
fn home_of(key: &str) -> Option<&'static str> {
    let homes = [(OF_TOPOLOGY, "config"), (OF_COMPONENT, "components")];
    homes.into_iter().find_map(|(keys, home)| keys.contains(&key).then_some(home))
}

/// Reads a map of settings, which may also have the keys `own` of `T`.
fn for_speed<T: serde::de::DeserializeOwned>(
    entry: &Entry,
    own: &[&str],
    faults: &mut Faults,
) -> Option<(T, Settings)> {
    Section::map(&entry.value, &format!("`{}`", entry.key), faults)?;
    let keys = ANYWHERE.iter().chain(own).copied();
    let (allowed, others): (Vec<_>, Vec<_>) = (entry.value.entries().iter().cloned())
        .partition(|entry| keys.clone().any(|key| key == entry.key));
    for Entry { key, place, .. } in others {
        let message = if let Some(home) = home_of(&key) {
            let scope = if home == "config" { "the whole topology" } else { "one component" };
            format!("`{key}` is for {scope}; put it under `{home}`")
        } else {
            let hint = suggestion(&key, keys.clone());
            format!("a profile holds only settings that affect speed, and `{key}` is not one{hint}")
        };
        faults.add(&place, message);
    }
    let allowed = Node { place: entry.value.place.clone(), content: Content::Map(allowed) };
    let mut section = Section::new(&allowed, &entry.key);
    let (own, settings) = (section.take(faults), section.take(faults));
    own.zip(settings)
}

fn faults_of(topology: &Topology) -> Vec<Fault> {
    topology.check().err().map(|invalid| invalid.faults).unwrap_or_default()
}

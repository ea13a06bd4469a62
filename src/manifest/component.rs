//! One entry of `spouts` or `bolts`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Faults;
use super::locate::locate;
use super::optionally::Optionally;
use super::parts::{Adder, Part, Site};
use super::read::{Section, resembles};
use super::settings::Settings;
use super::tree::Node;
use super::units::{Name, Written};
use super::values::{Cores, Fields, Ordered};
use crate::{Bolt, Declaration, Declarer, Emitter, Schema, Tuple};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Identity {
    /// Its name in the topology.
    id: Written<Name>,
}

// What spouts and bolts both have.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Common {
    /// The number of executors, which are what is placed on cores. The default is 1.
    parallelism: Option<usize>,
    /// The number of tasks. The default is one for each executor.
    tasks: Option<usize>,
    /// The fields of its default stream, for a part that does not declare them itself.
    outputs: Option<Fields>,
    /// The fields of each named stream.
    #[serde(default)]
    streams: Ordered<Fields>,
    /// The fields of each stream on which an emit names its task.
    #[serde(default)]
    direct_streams: Ordered<Fields>,
    /// Pin its executors to these cores, in turn.
    on_cores: Option<Cores>,
    /// Give each executor a core to itself.
    #[serde(default)]
    own_core: bool,
    /// It sleeps or waits for I/O, so give each executor a thread.
    #[serde(default)]
    blocking: bool,
    /// It keeps nothing between tuples. With `--state`, a child process must say so.
    #[serde(default)]
    stateless: bool,
}

/// A component that has been read, as far as its faults allowed.
pub(super) struct Component<Role: ?Sized> {
    pub(super) id: String,
    /// `None` if its part is at fault, or cannot be known yet.
    pub(super) adder: Option<Adder<Role>>,
    pub(super) shape: Shape,
}

pub(super) struct Shape {
    common: Common,
    settings: Option<Settings>,
    /// Whether its streams are all as the file meant them.
    pub(super) is_whole: bool,
}

impl<Role: ?Sized> Component<Role> {
    /// Reads what is left of `section`, which is that of `node`. Without an id, it gives nothing.
    pub(super) fn read<'n>(
        node: &'n Node,
        mut section: Section<'n>,
        parts: &'n BTreeMap<String, Part<Role>>,
        site: Site<'_>,
        faults: &mut Faults,
    ) -> Option<Self> {
        let identity = section.take::<Identity>(faults);
        let (common, is_whole) = section.salvage(faults).unwrap_or_default();
        let settings = section.salvage(faults).map(|(settings, _)| settings);
        let named: Vec<_> =
            parts.iter().filter_map(|(name, part)| Some((section.raw(name)?, part))).collect();
        let is_whole = section.finish(faults) && is_whole;

        let is_slip = |key: &str| parts.keys().any(|name| resembles(key, name));
        let adder = match named[..] {
            [(entry, part)] => {
                let made = (part.make)(Section::of(entry), site, faults);
                made.and_then(|made| {
                    made.unwrap_or_else(|error| {
                        let message = format!("{error:#}");
                        let place = locate(&message, &[&entry.value]).unwrap_or(&entry.place);
                        faults.add(place, format!("`{}`: {message}", entry.key));
                        None
                    })
                })
            }
            [] if !is_whole && node.entries().iter().any(|entry| is_slip(&entry.key)) => None,
            [] => {
                let names = Vec::from_iter(parts.keys().map(String::as_str)).join("`, `");
                faults.add(&node.place, format!("say what it does, with one of `{names}`"));
                None
            }
            [(one, _), (other, _), ..] => {
                let both = format!("`{}` and `{}`", one.key, other.key);
                let message = format!("a component does one thing; make two of {both}");
                faults.add((&one.place).max(&other.place), message);
                None
            }
        };
        Some(Self { id: identity?.id.0.0, adder, shape: Shape { common, settings, is_whole } })
    }
}

impl Shape {
    pub(super) fn apply<Role: ?Sized>(self, to: Declarer<'_, Role>) -> Declarer<'_, Role> {
        let Self { common, settings, .. } = self;
        let to = (common.streams.0.into_iter())
            .fold(to, |to, (name, fields)| to.stream(&name, fields.specs()));
        (common.direct_streams.0.into_iter())
            .fold(to, |to, (name, fields)| to.direct_stream(&name, fields.specs()))
            .with(common.outputs.map(Fields::specs), Declarer::outputs)
            .with(common.parallelism, Declarer::parallelism)
            .with(common.tasks, Declarer::tasks)
            .with(common.on_cores, |to, cores| to.on_cores(cores.numbers()))
            .when(common.own_core, Declarer::own_core)
            .when(common.blocking, Declarer::blocking)
            .when(common.stateless, Declarer::stateless)
            .with(settings, |to, settings| settings.apply(to))
    }
}

/// Stands in for a component whose streams are not known, so that the rest is checked without the
/// faults that would only follow from that.
#[derive(Clone)]
pub(super) struct Unknown;

impl Unknown {
    pub(super) const FAULT: &str = "its streams are not known";
}

impl Bolt for Unknown {
    fn fit(&self, _: &[&Schema], _: &mut Declaration) -> Result<()> {
        bail!(Self::FAULT)
    }

    fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        bail!(Self::FAULT)
    }
}

//! A topology file as it can be run again and again, with no effect outside the process.
//!
//! Parts are replaced before any is made, since even making one of the user's may open a file.

use std::path::{Path, PathBuf};

use super::parts::Site;
pub(crate) use super::parts::stand_ins::Effect;
use super::parts::stand_ins::{SAMPLE, STUB};
use super::tree::{Content, Entry, Node, Place, Scalar};
use super::{Faults, Loader, Parts, Profile, build, flux, parameters, profile, yaml};
use crate::tuple::suggestion;
use crate::{Bolt, Topology};

/// The options of a broker's spout that say how its messages are read.
const READING: [&str; 12] = [
    "format",
    "columns",
    "pattern",
    "types",
    "header",
    "delimiter",
    "quotes",
    "decimal",
    "date_order",
    "time_format",
    "time",
    "lag",
];

/// What the user has said of the components that cannot run as they are, by their ids.
#[derive(Default)]
pub(crate) struct Casting {
    /// Spouts, each with the file to read in its place.
    pub(crate) samples: Vec<(String, PathBuf)>,
    /// Those that may run, whatever they do.
    pub(crate) trusted: Vec<String>,
    /// Bolts that are to be replaced as sinks are.
    pub(crate) stubbed: Vec<String>,
}

/// What may differ from one run to the next.
pub(crate) struct Staging<B> {
    /// How often a [repeatable](Rehearsal::is_repeatable) input is read.
    pub(crate) passes: usize,
    /// Where the stand-ins of files and of standard output write. With none, they are stubs too.
    pub(crate) folder: Option<PathBuf>,
    /// Takes the place of each other sink.
    pub(crate) stub: B,
}

pub(crate) struct Rehearsal<'p> {
    parts: &'p Parts,
    root: Node,
    profiles: Vec<Profile>,
    /// By id, once samples and stubs have taken their places.
    effects: Vec<(String, Effect)>,
}

impl<'p> Loader<'p> {
    /// Reads `file` once, for any number of runs.
    ///
    /// # Errors
    /// With each component that `casting` leaves unsafe to run.
    pub(crate) fn rehearse(&self, file: &Path, casting: &Casting) -> Result<Rehearsal<'p>, Faults> {
        let (whole, mut faults) = (Place::whole(file), Faults::default());
        let foreign = || {
            let message = "only a topology file can be tuned, and not a Flux file or a streamparse \
                           project, in which it is not known what writes where";
            Faults::one(&whole, message)
        };
        if file.is_dir() {
            return Err(foreign());
        }
        let text = yaml::text(file)?;
        let root = yaml::parse(&text, file, &mut faults);
        if flux::is_flux(root.as_ref().ok(), &text) {
            return Err(foreign());
        }
        let mut root = root?;
        self.storm.refuse(None, file, &mut faults);
        parameters::apply(&mut root, &self.given, &mut faults);

        let mut effects = Vec::new();
        for (list, is_spout) in [("spouts", true), ("bolts", false)] {
            for node in components(&mut root, list) {
                effects.extend(casting.cast(node, is_spout, self.parts, &mut faults));
            }
        }
        casting.check_ids(effects.iter().map(|(id, _)| id.as_str()), &whole, &mut faults);
        if !faults.is_empty() {
            return Err(faults);
        }
        Ok(Rehearsal { parts: self.parts, root, profiles: self.profiles()?, effects })
    }
}

impl Casting {
    /// Replaces the part of `node` if that was asked for. A component with no id or no part is
    /// never made, and the build reports it.
    fn cast(
        &self,
        node: &mut Node,
        is_spout: bool,
        parts: &Parts,
        faults: &mut Faults,
    ) -> Option<(String, Effect)> {
        let id = node.id()?.to_owned();
        let outputs = node.get("outputs").cloned();
        let (part, effect) = entries(node).find_map(|entry| {
            let effect = parts.effect(&entry.key, is_spout)?;
            Some((entry, effect))
        })?;
        if is_spout {
            // The rehearsal sets the pace.
            retain(&mut part.value, |key| key != "rate");
        }
        let sample = self.samples.iter().find(|(sampled, _)| *sampled == id);
        let (is_trusted, is_stubbed) = (self.trusted.contains(&id), self.stubbed.contains(&id));
        let name = &part.key;
        let refusal = match (sample, effect) {
            (Some(_), _) if !is_spout => "it is a bolt, and `--sample` is for spouts".to_owned(),
            _ if is_stubbed && is_spout => "it is a spout, and `--stub` is for bolts".to_owned(),
            (Some((_, sample)), _) => {
                read_sample(part, effect, sample, outputs);
                return Some((id, Effect::None));
            }
            _ if is_stubbed => {
                (part.key, part.value.content) = (STUB.to_owned(), Content::Null);
                return Some((id, Effect::Writes));
            }
            (_, Effect::Consumes) => {
                format!("`{name}` would take real messages; give it `--sample {id}=FILE`")
            }
            (_, Effect::Writes) if is_trusted => {
                "a built-in sink is always replaced, so it cannot be given `--trust`".to_owned()
            }
            (_, Effect::Unknown) if !is_trusted => {
                let other =
                    if is_spout { format!("--sample {id}=FILE") } else { format!("--stub {id}") };
                format!(
                    "it is not known what `{name}` reads and writes; give `--trust {id}` if it can \
                     run many times with no harm, or `{other}` to replace it"
                )
            }
            _ => return Some((id, effect)),
        };
        faults.add(&part.place, format!("`{id}`: {refusal}"));
        Some((id, effect))
    }

    fn check_ids<'a>(
        &self,
        known: impl Iterator<Item = &'a str> + Clone,
        whole: &Place,
        faults: &mut Faults,
    ) {
        let named = Vec::from_iter(
            (self.samples.iter().map(|(id, _)| (SAMPLE, id)))
                .chain(self.trusted.iter().map(|id| ("--trust", id)))
                .chain(self.stubbed.iter().map(|id| (STUB, id))),
        );
        for (at, (option, id)) in named.iter().enumerate() {
            if known.clone().all(|known| known != *id) {
                let hint = suggestion(id, known.clone());
                faults.add(whole, format!("`{option}`: there is no component `{id}`{hint}"));
            } else if let Some((earlier, _)) = named[..at].iter().find(|(_, other)| other == id) {
                faults.add(whole, format!("`{option}`: `{id}` has been given `{earlier}` already"));
            }
        }
    }
}

/// Turns a spout's `part` into one that reads `sample`.
fn read_sample(part: &mut Entry, effect: Effect, sample: &Path, outputs: Option<Node>) {
    let place = part.place.clone();
    let entry = |key: &str, value| Entry { key: key.to_owned(), place: place.clone(), value };
    let text = |text: &str| Node {
        place: place.clone(),
        content: Content::Scalar(Scalar { text: text.into(), is_given: true, ..Scalar::default() }),
    };
    let options = &mut part.value;
    let has = |key| options.get(key).is_some();
    let is_file = effect == Effect::None && part.key == "file";
    let is_parsed = ["format", "columns", "pattern"].into_iter().any(has);
    let is_lines = !is_parsed && ["tcp", "udp"].contains(&part.key.as_str());
    let mut added = vec![entry("sample", text(&sample.to_string_lossy()))];
    if is_file {
        added.extend(options.entries().is_empty().then(|| entry("path", options.clone())));
    } else if effect == Effect::Consumes && (is_parsed || is_lines) && !has("metadata") {
        // Messages have no header, and no name to tell their format by.
        match options.get("format").and_then(Node::text) {
            None if is_lines => added.push(entry("format", text("lines"))),
            None if !has("pattern") => added.push(entry("format", text("jsonl"))),
            Some("csv") if !has("header") => added.push(entry("header", text("false"))),
            _ => {}
        }
        retain(options, |key| READING.contains(&key));
    } else {
        // The sample holds whole tuples, as a `file` sink writes them.
        added.extend(outputs.map(|fields| entry("columns", fields)));
        retain(options, |key| ["time", "lag"].contains(&key));
    }
    options.content = Content::Map([options.entries(), &added].concat());
    part.key = SAMPLE.to_owned();
}

impl Rehearsal<'_> {
    pub(crate) fn effect(&self, id: &str) -> Effect {
        let found = self.effects.iter().find(|(known, _)| known == id);
        found.map_or(Effect::Unknown, |(_, effect)| *effect)
    }

    /// Whether reading the input again only makes it longer. Event time would go back, and one
    /// side of a join would match twice.
    pub(crate) fn is_repeatable(&self) -> bool {
        let Some([spout]) = self.root.get("spouts").map(Node::items) else { return false };
        let file = spout.get("file").or(spout.get(SAMPLE));
        spout.id().is_some_and(|id| self.effect(id) == Effect::None)
            && file.is_none_or(|file| file.get("time").is_none())
    }

    /// Whether it has any setting that a profile's `reset` would take back.
    pub(crate) fn has_tuning(&self) -> bool {
        let sections =
            ["config", "spouts", "bolts"].into_iter().filter_map(|key| self.root.get(key));
        let mut entries = sections.flat_map(Node::items).flat_map(Node::entries);
        entries.any(|entry| profile::is_reset(&entry.key))
    }

    pub(crate) fn has_profiles(&self) -> bool {
        !self.profiles.is_empty()
    }

    /// Whether the file gives a component that key.
    pub(crate) fn says(&self, id: &str, key: &str) -> bool {
        let all = ["spouts", "bolts"].into_iter().filter_map(|list| self.root.get(list));
        all.flat_map(Node::items).any(|node| node.id() == Some(id) && node.get(key).is_some())
    }

    /// Makes the topology for one run, with `last` as its last profile.
    pub(crate) fn stage<B: Bolt + Clone>(
        &self,
        staging: &Staging<B>,
        last: &Profile,
    ) -> Result<Topology, Faults> {
        let mut root = self.root.clone();
        if staging.passes > 1 {
            let parts = components(&mut root, "spouts").iter_mut().flat_map(entries);
            for generator in parts.filter(|part| part.key == "generator") {
                retain(&mut generator.value, |key| key != "rows");
            }
        }
        let (parts, mut faults) = (self.parts.staged(staging), Faults::default());
        let site = Site { folder: root.place.folder(), may_take_input: false };
        let Some((mut topology, unknown)) = build::build(&root, &parts, site, &mut faults) else {
            return Err(faults);
        };
        if let Some(id) = unknown.first().filter(|_| faults.is_empty()) {
            let message = format!("`{id}` would read a pipe, which cannot be read twice");
            faults.add(&Place::whole(&root.place.file), message);
        }
        if !faults.is_empty() {
            return Err(faults);
        }
        Profile::apply_all(self.profiles.iter().chain([last]), &mut topology)?;
        Ok(topology)
    }
}

fn entries(node: &mut Node) -> std::slice::IterMut<'_, Entry> {
    match &mut node.content {
        Content::Map(entries) => entries.iter_mut(),
        _ => Default::default(),
    }
}

fn retain(options: &mut Node, is_kept: impl Fn(&str) -> bool) {
    if let Content::Map(entries) = &mut options.content {
        entries.retain(|entry| is_kept(&entry.key));
    }
}

/// As [`Node::items`], of the list `key`.
fn components<'n>(root: &'n mut Node, key: &str) -> &'n mut [Node] {
    let Some(Entry { value, .. }) = entries(root).find(|entry| entry.key == key) else {
        return &mut [];
    };
    match value {
        Node { content: Content::List(items), .. } => items,
        lone => std::slice::from_mut(lone),
    }
}

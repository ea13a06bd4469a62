//! From a file's tree to a topology, with every fault on the way.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::component::{Component, Unknown};
use super::edges::{Destination, Edge, Inputs};
use super::locate::locate;
use super::optionally::Optionally;
use super::parts::Site;
use super::read::Section;
use super::settings::{Overall, Settings};
use super::tree::{Entry, Node};
use super::values::Fields;
use super::{Faults, Parts, limits};
use crate::tuple::suggestion;
use crate::{Fault, Topology};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Heading {
    /// The topology's name. The default is that of the file.
    name: Option<String>,
}

pub(super) struct Builder<'a> {
    parts: &'a Parts,
    site: Site<'a>,
    faults: &'a mut Faults,
    topology: Topology,
    /// By id: the component's own node, and then those of the `streams` to it.
    nodes: HashMap<&'a str, Vec<&'a Node>>,
    /// By the id of their bolt: the edges of `streams`, with `None` for one that is at fault.
    edges: HashMap<String, Vec<Option<Edge>>>,
    subscriptions: usize,
    /// The ids that an [`Unknown`] stands in for.
    unknown: Vec<String>,
    /// Those that the topology holds to have no input, only because of a fault that is reported.
    cut_off: HashSet<String>,
    lacks_a_spout: bool,
}

/// Gives the topology, and the ids of the components whose streams are not known.
pub(super) fn build<'a>(
    root: &'a Node,
    parts: &'a Parts,
    site: Site<'a>,
    faults: &'a mut Faults,
) -> Option<(Topology, Vec<String>)> {
    let mut file = Section::map(root, "a topology file", faults)?;
    let name = file.take::<Heading>(faults).and_then(|heading| heading.name);
    let name = name.or_else(|| Some(root.place.file.file_stem()?.to_string_lossy().into()));
    let [_, config, spouts, bolts, streams] =
        ["parameters", "config", "spouts", "bolts", "streams"].map(|key| file.raw(key));
    let is_whole = file.finish(faults);
    let [spouts, bolts, streams] =
        [spouts, bolts, streams].map(|list| list.map_or(&[][..], |list| list.value.items()));
    if spouts.len() + bolts.len() > limits::COMPONENTS {
        faults.add(&root.place, format!("there are more than {} components", limits::COMPONENTS));
        return None;
    }

    let mut builder = Builder {
        parts,
        site,
        faults,
        topology: Topology::new(name.unwrap_or_default()),
        nodes: HashMap::new(),
        edges: HashMap::new(),
        subscriptions: 0,
        unknown: Vec::new(),
        cut_off: HashSet::new(),
        lacks_a_spout: !is_whole,
    };
    config.into_iter().for_each(|config| builder.configure(config));
    spouts.iter().chain(bolts).for_each(|node| builder.note_id(node));
    for node in streams {
        builder.stream(node, bolts);
    }
    for node in spouts {
        builder.lacks_a_spout |= builder.spout(node).is_none();
    }
    for node in bolts {
        builder.bolt(node);
    }
    if builder.subscriptions > limits::SUBSCRIPTIONS {
        let most = limits::SUBSCRIPTIONS;
        builder.faults.add(&root.place, format!("there are more than {most} subscriptions"));
    } else if let Err(invalid) = builder.topology.check() {
        let outermost = config.map_or(root, |config| &config.value);
        invalid.faults.iter().for_each(|fault| builder.report(fault, root, outermost));
    }
    Some((builder.topology, builder.unknown))
}

impl<'a> Builder<'a> {
    fn configure(&mut self, config: &Entry) {
        let Some(mut section) = Section::map(&config.value, "config", self.faults) else { return };
        if let Some((overall, _)) = section.salvage::<Overall>(self.faults) {
            overall.apply(&mut self.topology);
        }
        if let Some((settings, _)) = section.salvage::<Settings>(self.faults) {
            settings.apply(&mut self.topology);
        }
        section.finish(self.faults);
    }

    fn note_id(&mut self, node: &'a Node) {
        let Some(id) = node.id() else { return };
        let first = self.nodes.entry(id).or_insert_with(|| vec![node])[0];
        if !std::ptr::eq(first, node) {
            let line = first.place.line;
            self.faults.add(&node.place, format!("the id `{id}` is taken, on line {line}"));
        }
    }

    /// Whether `node` is the first with its id. Others are read for their faults, and not added.
    fn owns(&self, node: &Node, id: &str) -> bool {
        self.nodes.get(id).is_some_and(|nodes| std::ptr::eq(nodes[0], node))
    }

    fn stream(&mut self, node: &'a Node, bolts: &[Node]) -> Option<()> {
        let mut section = Section::map(node, "a stream", self.faults)?;
        let (destination, edge) = (section.take(self.faults), section.take(self.faults));
        let is_whole = section.finish(self.faults);
        let Destination { to, .. } = destination?;
        let (to, ids) = (to.0.0, bolts.iter().filter_map(Node::id));
        if ids.clone().all(|id| id != to) && !self.faults.is_full() {
            let hint = suggestion(&to, ids);
            self.faults.add(&node.get("to")?.place, format!("there is no bolt `{to}`{hint}"));
        }
        self.nodes.get_mut(to.as_str())?.push(node);
        self.edges.entry(to).or_default().push(edge.filter(|_| is_whole));
        Some(())
    }

    fn spout(&mut self, node: &Node) -> Option<()> {
        let section = Section::map(node, "a spout", self.faults)?;
        let spout = Component::read(node, section, &self.parts.spouts, self.site, self.faults);
        let Component { id, adder, shape } = spout.filter(|spout| self.owns(node, &spout.id))?;
        match adder.filter(|_| shape.is_whole) {
            Some(add) => drop(shape.apply(add(&mut self.topology, &id))),
            None => {
                // Only a bolt can leave its streams open.
                shape.apply(self.topology.operator(&id, Unknown));
                self.cut_off.insert(id.clone());
                self.unknown.push(id);
                return None;
            }
        }
        Some(())
    }

    fn bolt(&mut self, node: &Node) -> Option<()> {
        let mut section = Section::map(node, "a bolt", self.faults)?;
        let (inputs, mut has_all) = section.salvage::<Inputs>(self.faults).unwrap_or_default();
        let bolt = Component::read(node, section, &self.parts.bolts, self.site, self.faults);
        let Component { id, adder, shape } = bolt.filter(|bolt| self.owns(node, &bolt.id))?;

        let streams = self.edges.remove(&id).unwrap_or_default();
        has_all &= streams.iter().all(Option::is_some);
        let edges =
            inputs.from.0.into_iter().map(|edge| edge.0).chain(streams.into_iter().flatten());
        let mut bolt = match adder.filter(|_| has_all && shape.is_whole) {
            Some(add) => add(&mut self.topology, &id),
            None => {
                self.cut_off.insert(id.clone());
                self.unknown.push(id.clone());
                self.topology.operator(&id, Unknown)
            }
        };
        for mut edge in edges {
            let spread = edge.grouping.take().or_else(|| inputs.grouping.clone());
            let grouping = spread.map(|spread| spread.grouping(&self.parts.groupings)).transpose();
            let grouping = grouping.unwrap_or_else(|message| {
                let place = locate(&message, &self.nodes[id.as_str()]);
                self.faults.add(place.unwrap_or(&node.place), message);
                None
            });
            self.subscriptions += 1;
            bolt = edge.subscribe(bolt, grouping, |id| self.nodes.contains_key(id));
        }
        shape.apply(bolt.with(inputs.reads.map(Fields::specs), |bolt, fields| bolt.reads(fields)));
        Some(())
    }

    /// Adds one of the topology's own faults, unless it only follows from another.
    fn report(&mut self, fault: &Fault, root: &Node, config: &Node) {
        let id = fault.component.as_deref();
        let hint = match fault.message.as_str() {
            Unknown::FAULT => return,
            "there is no spout" if self.lacks_a_spout => return,
            "it subscribes to no stream" if id.is_some_and(|id| self.cut_off.contains(id)) => {
                return;
            }
            "it subscribes to no stream" => "; say what it reads with `from`",
            _ => "",
        };
        let (nodes, fallback) = match id.and_then(|id| self.nodes.get(id)) {
            Some(nodes) => (&nodes[..], &nodes[0].place),
            None => (&[config][..], &root.place),
        };
        let message =
            format!("{fault}{hint}").replace("declare `event_time`", "name its `time` field");
        self.faults.add(locate(&fault.message, nodes).unwrap_or(fallback), message);
    }
}

//! From a document to a topology, with every fault on the way.

use std::collections::HashSet;
use std::path::Path;

use super::config::Config;
use super::document::Document;
use super::event_time::{self, TimeChecked};
use super::join::Timing;
use super::member::{Body, Member};
use super::object::Components;
use super::streams::{self, Stream};
use crate::manifest::component::Unknown;
use crate::manifest::locate::locate;
use crate::manifest::optionally::Optionally;
use crate::manifest::tree::Node;
use crate::manifest::{Checked, Faults, Parts, limits};
use crate::multilang::{ShellBolt, ShellSpout};
use crate::tuple::suggestion;
use crate::{Declarer, Fault, Field, Grouping, Topology};

struct Builder<'n> {
    document: &'n Document,
    resources: &'n Path,
    members: Vec<Member<'n>>,
    streams: Vec<Stream<'n>>,
    /// The bolts that lack a stream, or event time, because of a fault that is reported.
    cut_off: HashSet<&'n str>,
}

pub(in crate::manifest) fn build(
    document: &Document,
    resources: &Path,
    parts: &Parts,
    mut faults: Faults,
) -> Result<Checked, Faults> {
    let Document { place, spouts, bolts, .. } = document;
    let sizes = [
        (spouts.len() + bolts.len(), limits::COMPONENTS, "spouts and bolts"),
        (document.components.len(), limits::COMPONENTS, "components"),
        (document.streams.len(), limits::SUBSCRIPTIONS, "streams"),
    ];
    if let Some((_, most, what)) = sizes.iter().find(|(count, most, _)| count > most) {
        faults.add(place, format!("there are more than {most} {what}"));
        return Err(faults);
    }
    let mut config = Config::new(None);
    config.extend(&document.config);
    let components = Components::read(&document.components, &mut faults);
    let mut builder = Builder {
        document,
        resources,
        members: Vec::new(),
        streams: Vec::new(),
        cut_off: HashSet::new(),
    };
    for (nodes, is_spout) in [(spouts, true), (bolts, false)] {
        for node in nodes {
            builder.admit(
                Member::read(node, is_spout, &components, &config, &mut faults),
                &mut faults,
            );
        }
    }
    for node in &document.streams {
        let stream = Stream::read(node, &components, parts, &mut faults);
        if builder.connect(stream, &mut faults).is_none() {
            builder.cut_off.extend(node.get("to").and_then(Node::text));
        }
    }

    let stem = place.file.file_stem().unwrap_or_default().to_string_lossy();
    let mut topology = Topology::new(document.name.as_deref().unwrap_or(&stem));
    config.pass_on(&mut topology);
    builder.add_all(&mut topology, &mut faults);
    // A file that could not be read may hold whatever seems to be missing.
    if let (true, Err(invalid)) = (document.is_whole, topology.check()) {
        invalid.faults.iter().for_each(|fault| builder.report(fault, &mut faults));
    }
    let checked = Checked { unknown: Vec::new(), topology, inventory: None };
    if faults.is_empty() { Ok(checked) } else { Err(faults) }
}

impl<'n> Builder<'n> {
    fn member(&self, id: &str) -> Option<&Member<'n>> {
        self.members.iter().find(|member| member.id == id)
    }

    fn admit(&mut self, member: Option<Member<'n>>, faults: &mut Faults) {
        let Some(member) = member else { return };
        match self.member(member.id) {
            Some(first) => {
                let message =
                    format!("the id `{}` is taken, on line {}", first.id, first.node.place.line);
                faults.add(&member.node.place, message);
            }
            None => self.members.push(member),
        }
    }

    fn connect(&mut self, stream: Option<Stream<'n>>, faults: &mut Faults) -> Option<()> {
        let mut stream = stream?;
        let [from, to] = [("from", stream.from.as_str(), "component"), ("to", stream.to, "bolt")]
            .map(|(key, id, what)| {
                let members =
                    self.members.iter().filter(|member| key == "from" || !member.is_spout);
                let member = members.clone().find(|member| member.id == id);
                if member.is_none() && self.document.is_whole && !faults.is_full() {
                    let hint = suggestion(id, members.map(|member| member.id));
                    faults.add(
                        &stream.node.get(key)?.place,
                        format!("there is no {what} `{id}`{hint}"),
                    );
                }
                member
            });
        let from = to.and(from)?;
        if let Grouping::PartialKey(key) = &mut stream.grouping
            && key.is_empty()
        {
            key.extend(from.first_field(stream.name).cloned());
        }
        streams::insert(&mut self.streams, stream);
        Some(())
    }

    fn add_all(&mut self, topology: &mut Topology, faults: &mut Faults) {
        let times = event_time::assign(&self.members, &mut self.streams, &mut self.cut_off, faults);
        streams::mark_loops(self.members.iter().map(|member| member.id), &mut self.streams);
        for member in &self.members {
            let Member { id, config, .. } = member;
            let inputs = self.streams.iter().filter(|stream| stream.to == *id);
            let is_unused = !member.is_spout
                && !self.streams.iter().any(|stream| stream.to == *id || stream.from == *id);
            let bolt = match member.body.as_ref().filter(|_| !self.cut_off.contains(id)) {
                Some(_) if is_unused => {
                    tracing::warn!("`{id}` is in no stream, so it is left out, as on Storm");
                    continue;
                }
                Some(Body::Shell(shell)) if member.is_spout => {
                    let program = shell.program(self.resources, config, faults);
                    let spout = topology.spout(id, move || ShellSpout::new(program.clone()));
                    let spout = spout
                        .with(times.get(*id), |spout, (field, lag)| spout.event_time(field, *lag));
                    self.shape(member, spout, faults);
                    continue;
                }
                Some(Body::Shell(shell)) => topology
                    .operator(id, ShellBolt::new(shell.program(self.resources, config, faults))),
                Some(Body::Join(join)) => match &join.timing {
                    Some(Timing { field, .. })
                        if inputs.clone().any(|input| !times.contains_key(&input.from)) =>
                    {
                        topology.operator(
                            id,
                            TimeChecked { join: join.bolt.clone(), field: Field::new(field) },
                        )
                    }
                    _ => topology.operator(id, join.bolt.clone()),
                },
                None => topology.operator(id, Unknown),
            };
            inputs.fold(self.shape(member, bolt, faults), |bolt, stream| {
                bolt.subscribe((&stream.from, stream.name), stream.grouping.clone())
                    .when(stream.closes_loop, Declarer::feedback)
            });
        }
    }

    fn shape<'t, Role: ?Sized>(
        &self,
        member: &Member<'_>,
        mut to: Declarer<'t, Role>,
        faults: &mut Faults,
    ) -> Declarer<'t, Role> {
        if let Some(Body::Shell(shell)) = &member.body {
            // Flux cannot declare a stream direct, so its readers' grouping says that.
            let direct: HashSet<_> = (self.streams.iter())
                .filter(|stream| {
                    stream.from == member.id && matches!(stream.grouping, Grouping::Direct)
                })
                .map(|stream| stream.name)
                .collect();
            for (name, fields) in &shell.streams {
                let fields = fields.iter().map(String::as_str);
                to = match direct.contains(name.as_str()) {
                    true => to.direct_stream(name, fields),
                    false => to.stream(name, fields),
                };
            }
        }
        let (executors, tasks) = member.size(faults);
        member.config.apply(to.parallelism(executors).tasks(tasks), faults)
    }

    /// Adds one of the topology's own faults, in Flux's words, unless it only follows from another.
    fn report(&self, fault: &Fault, faults: &mut Faults) {
        const HINTS: [(&str, &str); 4] = [
            ("subscribe with `from`", "group each input with `FIELDS` on its key"),
            ("subscribe with `direct`", "subscribe with `DIRECT`"),
            (
                "declare its fields with `outputs`",
                "declare it with `setDefaultStream` or `setNamedStream`",
            ),
            ("; declare it with `direct_stream`", ""),
        ];
        let member = fault.component.as_deref().and_then(|id| self.member(id));
        let follows = match fault.message.as_str() {
            Unknown::FAULT => true,
            "there is no spout" => !self.document.spouts.is_empty(),
            "it subscribes to no stream" => member
                .is_some_and(|member| member.body.is_none() || self.cut_off.contains(member.id)),
            _ => false,
        };
        if follows {
            return;
        }
        let place = member.map_or(&self.document.place, |member| {
            let inputs = self.streams.iter().filter(|stream| stream.to == member.id);
            let nodes = Vec::from_iter(inputs.map(|stream| stream.node).chain([member.node]));
            locate(&fault.message, &nodes).unwrap_or(&member.node.place)
        });
        let reword = |message: String, (ours, storms): &(&str, &str)| message.replace(ours, storms);
        faults.add(place, HINTS.iter().fold(fault.to_string(), reword));
    }
}

//! The components that a Trident program comes to, and how they are added to a topology.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};

use super::node::Node;
use super::stage::{Feed, Stage, Tree};
use super::{Rule, Stream};
use crate::drpc::{DrpcSpout, ENDS};
use crate::{Bolt, DEFAULT_STREAM, Declarer, Grouping, StreamId, Topology};

/// A Trident program in the making. Describe its streams, and then [add](Self::add_to) it to a
/// topology that has their spouts.
#[derive(Default)]
pub struct Trident(Rc<RefCell<Graph>>);

#[derive(Default)]
pub(super) struct Graph {
    pub(super) parts: Vec<Part>,
    pub(super) pairings: Vec<Pairing>,
    /// The functions that have no `reply` yet.
    pub(super) unanswered: Vec<String>,
    pub(super) faults: Vec<String>,
    allows_inexact: bool,
}

pub(super) type AddBolt = Box<dyn for<'t> FnOnce(&'t mut Topology, &str) -> Declarer<'t, dyn Bolt>>;

/// One component.
pub(super) struct Part {
    pub(super) id: String,
    pub(super) parallelism: usize,
    pub(super) body: Body,
    /// With no grouping, the bolt chooses.
    inputs: Vec<(usize, String, Option<Grouping>)>,
    exits: usize,
}

pub(super) enum Body {
    /// One that the topology has, and which of its streams is read.
    Given(String),
    Calls(String),
    Operator(AddBolt),
    Fused(Box<Stage>),
}

/// Where a stream comes out: a part, and in a fused one a tree and the path to a node.
#[derive(Clone, Default)]
pub(super) struct Point {
    pub(super) part: usize,
    pub(super) tree: usize,
    pub(super) path: Vec<usize>,
}

/// A state, and what its tuples come from.
pub(super) struct Pairing {
    pub(super) state: String,
    pub(super) rule: Option<Rule>,
    pub(super) sources: Vec<String>,
    /// Whether an operator on the way may put a tuple in another batch when it is replayed.
    pub(super) is_rebatched: bool,
}

impl Trident {
    /// An empty program.
    pub fn new() -> Self {
        Self::default()
    }

    /// The tuples of a spout, an inlet or a bolt of the topology.
    pub fn stream(&self, from: impl Into<StreamId>) -> Stream {
        let from = from.into();
        let point =
            self.0.borrow_mut().add(Some(from.component()), Body::Given(from.stream().to_owned()));
        Stream::new(&self.0, point, vec![from.component().to_owned()], None)
    }

    /// One tuple, `args`, for each [call](crate::Handle::call) of `function`. Each call is a batch
    /// of its own, and [`reply`](Stream::reply) answers it.
    pub fn drpc(&self, function: &str) -> Stream {
        let mut graph = self.0.borrow_mut();
        graph.unanswered.push(function.to_owned());
        let point = graph.add(Some(&format!("drpc-{function}")), Body::Calls(function.to_owned()));
        Stream::new(&self.0, point, Vec::new(), Some(function.to_owned()))
    }

    /// Accepts a spout and a state that together may lose a tuple or count it twice.
    pub fn allow_inexact(&self) -> &Self {
        self.0.borrow_mut().allows_inexact = true;
        self
    }

    /// Adds its components to `topology`, which then runs in epochs.
    ///
    /// # Errors
    /// If a spout and a state cannot be exact together, or streams are combined that cannot be.
    /// Other faults, such as a missing field, are those of the topology.
    pub fn add_to(self, topology: &mut Topology) -> Result<()> {
        let graph = self.0.take();
        ensure!(graph.faults.is_empty(), "{}", graph.faults.join("; "));
        if let Some(function) = graph.unanswered.first() {
            bail!("the function `{function}` has no `reply`");
        }
        for pairing in graph.pairings.iter().filter(|_| !graph.allows_inexact) {
            pairing.check(topology)?;
        }
        let ids = Vec::from_iter(graph.parts.iter().map(|part| part.id.clone()));
        graph.parts.into_iter().for_each(|part| part.add_to(topology, &ids));
        Ok(())
    }
}

impl Graph {
    pub(super) fn add(&mut self, id: Option<&str>, body: Body) -> Point {
        let part = self.parts.len();
        let id = id.map_or_else(|| format!("trident-{part}"), str::to_owned);
        self.parts.push(Part { id, parallelism: 1, body, inputs: Vec::new(), exits: 0 });
        Point { part, ..Point::default() }
    }

    pub(super) fn is_fused(&self, point: &Point) -> bool {
        matches!(self.parts[point.part].body, Body::Fused(_))
    }

    pub(super) fn stage(&mut self, part: usize) -> &mut Stage {
        let Body::Fused(stage) = &mut self.parts[part].body else { unreachable!("it is fused") };
        stage
    }

    fn node(&mut self, point: &Point) -> &mut Node {
        let root = &mut self.stage(point.part).trees[point.tree].root;
        point.path.iter().fold(root, |node, &step| &mut node.next.nodes[step])
    }

    /// Puts `node` after a point of a fused part.
    pub(super) fn fuse(&mut self, point: &Point, node: Node) -> Point {
        let nodes = &mut self.node(point).next.nodes;
        nodes.push(node);
        Point { path: [&point.path[..], &[nodes.len() - 1]].concat(), ..point.clone() }
    }

    /// Begins a tree in a fused part.
    pub(super) fn plant(
        &mut self,
        part: usize,
        node: Node,
        inputs: Vec<(&Point, Grouping)>,
        is_call: bool,
    ) -> Point {
        let mut tree = Tree::new(node);
        for (from, grouping) in inputs {
            tree.feeds.push(self.connect(from, part, Some(grouping)));
            if is_call {
                let stream = self.end_exit(from);
                tree.ends_in.push(self.subscribe(from.part, stream, part, Some(Grouping::All)));
            }
        }
        let trees = &mut self.stage(part).trees;
        trees.push(tree);
        Point { part, tree: trees.len() - 1, path: Vec::new() }
    }

    /// Each reader gets a stream of its own, so that a bolt can read one point twice.
    pub(super) fn connect(&mut self, from: &Point, to: usize, grouping: Option<Grouping>) -> Feed {
        let stream = self.expose(from);
        self.subscribe(from.part, stream, to, grouping)
    }

    /// A stream of its part that has the tuples of a point.
    pub(super) fn expose(&mut self, from: &Point) -> String {
        let part = &mut self.parts[from.part];
        let stream = match &part.body {
            Body::Given(stream) => Some(stream.clone()),
            Body::Calls(_) | Body::Operator(_) => None,
            Body::Fused(_) => {
                part.exits += 1;
                let exit = (part.exits > 1).then(|| format!("branch-{}", part.exits));
                self.node(from).next.exits.push(exit.clone());
                exit
            }
        };
        stream.unwrap_or(DEFAULT_STREAM.to_owned())
    }

    fn end_exit(&mut self, from: &Point) -> String {
        if !self.is_fused(from) {
            return ENDS.to_owned();
        }
        let stream = format!("{ENDS}-{}", self.parts[from.part].exits);
        self.stage(from.part).trees[from.tree].ends_out.push(stream.clone());
        stream
    }

    fn subscribe(
        &mut self,
        from: usize,
        stream: String,
        to: usize,
        grouping: Option<Grouping>,
    ) -> Feed {
        self.parts[to].inputs.push((from, stream.clone(), grouping));
        Feed { part: from, component: String::new(), stream }
    }
}

impl Part {
    fn add_to(self, topology: &mut Topology, ids: &[String]) {
        let bolt = match self.body {
            Body::Given(_) => return,
            Body::Calls(function) => {
                topology
                    .spout(&self.id, move || DrpcSpout::for_trident(&function))
                    .parallelism(self.parallelism);
                return;
            }
            Body::Operator(add) => add(topology, &self.id),
            Body::Fused(mut stage) => {
                let feeds = stage
                    .trees
                    .iter_mut()
                    .flat_map(|tree| tree.feeds.iter_mut().chain(&mut tree.ends_in));
                feeds.for_each(|feed| feed.component.clone_from(&ids[feed.part]));
                topology.operator(&self.id, *stage)
            }
        };
        self.inputs.into_iter().fold(
            bolt.parallelism(self.parallelism),
            |bolt, (from, stream, grouping)| match grouping {
                Some(grouping) => bolt.subscribe((&ids[from], stream), grouping),
                None => bolt.from((&ids[from], stream)),
            },
        );
    }
}

impl Pairing {
    fn check(&self, topology: &Topology) -> Result<()> {
        let state = &self.state;
        let way_out = "if that will do, call `allow_inexact`";
        let Some(needed) = self.rule.map_or(Some(Rule::Opaque), Rule::needs) else {
            bail!("the state `{state}` is plain, so it may count a batch twice; {way_out}");
        };
        for source in &self.sources {
            let spouts = topology.spouts_behind(source);
            ensure!(
                !spouts.is_empty(),
                "the topology has no spout for the stream `{source}`; add it first"
            );
            for (spout, replays, repeats_batches) in spouts {
                ensure!(
                    replays,
                    "`{spout}` keeps no position to replay from, so `{state}` may miss tuples; {way_out}"
                );
                ensure!(
                    needed == Rule::Opaque
                        || repeats_batches && spout == source && !self.is_rebatched,
                    "the state `{state}` is transactional, but a batch from `{source}` may differ when it is \
                     replayed; make the state opaque, or {way_out}"
                );
            }
        }
        Ok(())
    }
}

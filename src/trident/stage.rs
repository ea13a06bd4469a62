//! The bolt that runs trees of operations, and tells them when a batch or a call has ended.

use ahash::AHashMap;
use anyhow::{Context as _, Result};

use super::node::{Node, Work};
use crate::runtime::guard;
use crate::tuple::Map;
use crate::{Bolt, Context, Declaration, Emitter, Saved, Schema, States, Tuple};

/// A stream that a tree reads.
#[derive(Clone)]
pub(super) struct Feed {
    pub(super) part: usize,
    /// That part's id, once it is settled.
    pub(super) component: String,
    pub(super) stream: String,
}

impl Feed {
    fn is(&self, input: &Schema) -> bool {
        self.component == input.component() && self.stream == input.stream()
    }
}

#[derive(Clone)]
pub(super) struct Tree {
    pub(super) root: Node,
    pub(super) feeds: Vec<Feed>,
    /// For a tree beside a state: the fields of its key.
    pub(super) key: Option<Vec<String>>,
    /// For a tree of calls: the streams on which each task upstream says that a call has ended, and
    /// those on which it says so in turn.
    pub(super) ends_in: Vec<Feed>,
    pub(super) ends_out: Vec<String>,
    /// How many such tasks there are, and by call, how many have said so.
    senders: usize,
    ends_seen: AHashMap<u64, usize>,
}

impl Tree {
    pub(super) fn new(root: Node) -> Self {
        let (feeds, key, ends_in, ends_out, senders, ends_seen) = Default::default();
        Self { root, feeds, key, ends_in, ends_out, senders, ends_seen }
    }

    fn fit(&mut self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let find = |feed: &Feed| inputs.iter().copied().find(|input| feed.is(input));
        let own = self
            .feeds
            .iter()
            .map(find)
            .collect::<Option<Vec<_>>>()
            .context("an input is missing")?;
        if let Some(key) = &self.key {
            bolt.keyed_by(own[0], key);
        }
        self.ends_out.iter().for_each(|stream| _ = bolt.stream(stream, [""; 0]));
        self.root.fit(&own, bolt)
    }

    fn note_end(&mut self, work: &mut Work, out: &mut Emitter) {
        let seen = self.ends_seen.entry(work.call).or_default();
        *seen += 1;
        if *seen == self.senders {
            self.ends_seen.remove(&work.call);
            // The trees after this one must hear of the end even after a panic.
            guard(|| self.root.end(work, out))
                .unwrap_or_else(|panic| out.set_aside(panic, Map::default()));
            self.ends_out.iter().for_each(|stream| out.stream(stream).emit(()));
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Stage {
    /// Only a stage with a state has several: one updates it, and the others query it.
    pub(super) trees: Vec<Tree>,
    pub(super) work: Work,
    /// Whether it talks to a store outside.
    pub(super) is_outside: bool,
    /// By input: its tree, and which of that one's feeds it is, unless it carries the ends of calls.
    readers: Vec<(usize, Option<usize>)>,
}

impl Bolt for Stage {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.needs_epochs();
        if self.work.table.is_none() {
            bolt.stateless();
        }
        if self.is_outside {
            bolt.seldom_blocking().commits_in_order();
        }
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        self.trees.clone().iter_mut().try_for_each(|tree| tree.fit(inputs, bolt))
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        let inputs = Vec::from_iter(context.inputs());
        for tree in &mut self.trees {
            tree.fit(&inputs, &mut Declaration::default())?;
            for feed in &tree.ends_in {
                tree.senders += context.tasks_of(&feed.component)?.len();
            }
        }
        let reader = |input: &&Schema| {
            self.trees.iter().enumerate().find_map(|(number, tree)| {
                let side = tree.feeds.iter().position(|feed| feed.is(input));
                (side.is_some() || tree.ends_in.iter().any(|feed| feed.is(input)))
                    .then_some((number, side))
            })
        };
        self.readers =
            inputs.iter().map(reader).collect::<Option<_>>().context("no tree reads an input")?;
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let (tree, side) = self.readers[out.input()];
        let (tree, work) = (&mut self.trees[tree], &mut self.work);
        work.side = side.unwrap_or(0);
        if tree.ends_in.is_empty() {
            work.call = 0;
            tree.root.apply(tuple, work, out);
            return Ok(());
        }
        work.call = tuple.origin().context("it belongs to no call")?.position();
        // A call changes no state, so its panic need not roll the topology back.
        guard(|| match side {
            Some(_) => tree.root.apply(tuple, work, out),
            None => tree.note_end(work, out),
        })
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        self.work.table.iter_mut().for_each(|table| table.state(states));
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        self.work.table.as_mut().map_or(Ok(()), |table| table.adopt(saved))
    }

    fn init_state(&mut self, epoch: u64) -> Result<()> {
        self.work.table.as_mut().map_or(Ok(()), |table| table.init_state(epoch))
    }

    fn barrier(&mut self, epoch: u64, out: &mut Emitter) -> Result<()> {
        (self.work.call, self.work.txid) = (0, epoch);
        let of_batches = self.trees.iter_mut().filter(|tree| tree.ends_in.is_empty());
        of_batches.for_each(|tree| tree.root.end(&mut self.work, out));
        Ok(())
    }

    fn commit(&mut self, _: u64) -> Result<()> {
        self.work.table.as_mut().map_or(Ok(()), |table| table.commit())
    }
}

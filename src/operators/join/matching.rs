//! Joins the tuples of one window.
//!
//! Each side after the first gets a chained hash table, and rows flow through the tables in blocks.
//! A pass takes one step down the chains of a whole block with no branch on the data, so its cache
//! misses overlap. Memory is that of the tables, however many rows a key gives.

use ahash::RandomState;

use super::JoinKind;
use super::selection::Matched;
use super::sources::Inputs;
use crate::operators::kept::Kept;
use crate::{Anchor, KeyMap};

/// Each takes a few kilobytes of stack.
pub(super) const MOST_SIDES: usize = 64;
const BLOCK_ROWS: usize = 256;
const BUCKETS_PER_TUPLE: usize = 2;
/// No tuple: the end of a chain, or a side that a row lacks.
const NONE: u32 = u32::MAX;
/// The top byte of a short key is never all ones, so these cannot be taken for one.
const NULL_KEY: [u64; 2] = [0, u64::MAX];
const LONG_KEY: u64 = u64::MAX - 1;

/// One tuple of a side.
#[derive(Clone, Copy)]
struct Entry {
    /// A short key itself, or the number of a long one.
    key: [u64; 2],
    pane: u32,
    row: u32,
}

/// How one side after the first is joined, and its table.
#[derive(Clone, Default)]
pub(super) struct Step {
    kind: JoinKind,
    prior: usize,
    heads: Vec<u32>,
    next: Vec<u32>,
    has_matched: Vec<bool>,
    /// The rows that it hands on. A row is the number of a tuple, for each side so far.
    joined: Vec<u32>,
}

/// It keeps only memory from one window to the next.
#[derive(Clone, Default)]
pub(super) struct Matcher {
    pub(super) steps: Vec<Step>,
    /// By side.
    entries: Vec<Vec<Entry>>,
    long_keys: KeyMap<u64>,
    hasher: RandomState,
    lone: Vec<u32>,
}

/// What every step of one join needs.
struct Flow<'a, F> {
    entries: &'a [Vec<Entry>],
    hasher: &'a RandomState,
    emit: F,
}

impl Matcher {
    /// Calls `emit` with each joined row, and the anchors of the tuples that made it.
    #[inline]
    pub(super) fn join<'a>(
        &mut self,
        panes: &[&'a Kept],
        inputs: &Inputs,
        mut emit: impl FnMut(&Matched<'a>, &[&'a Anchor]),
    ) {
        self.index(panes, inputs);
        let Self { steps, entries, hasher, lone, .. } = self;
        let (sides, is_tracked) = (entries.len(), panes.iter().any(|pane| pane.is_tracked()));
        let (mut tuples, mut anchors) = (Vec::new(), Vec::new());
        let place = |(&number, entries): (&u32, &Vec<Entry>)| {
            entries
                .get(number as usize)
                .map(|entry| (panes[entry.pane as usize], entry.row as usize))
        };
        let emit = |rows: &[u32]| {
            // Finding them all first gives each tuple time to reach the cache.
            tuples.clear();
            for row in rows.chunks_exact(sides) {
                tuples.extend(
                    row.iter()
                        .zip(&*entries)
                        .map(|side| place(side).map(|(pane, row)| pane.get(row))),
                );
            }
            for (matched, row) in tuples.chunks_exact(sides).zip(rows.chunks_exact(sides)) {
                if is_tracked {
                    anchors.clear();
                    anchors.extend(
                        row.iter()
                            .zip(&*entries)
                            .filter_map(place)
                            .filter_map(|(pane, row)| pane.anchor(row)),
                    );
                }
                emit(matched, &anchors);
            }
        };
        let mut flow = Flow { entries, hasher, emit };
        // Rows begin with each tuple of the first side, and with those that a right join keeps.
        for (side, tuples) in entries.iter().enumerate() {
            let (before, after) = steps.split_at_mut(side);
            if before.last().is_some_and(|step| !step.kind.keeps_right()) {
                continue;
            }
            let is_lone =
                |&number: &u32| before.last().is_none_or(|step| !step.has_matched[number as usize]);
            let mut numbers = (0..tuples.len() as u32).filter(is_lone).peekable();
            while numbers.peek().is_some() {
                lone.clear();
                for number in numbers.by_ref().take(BLOCK_ROWS) {
                    lone.extend((0..=side).map(|place| if place == side { number } else { NONE }));
                }
                flow.run(lone, after);
            }
        }
    }

    fn index(&mut self, panes: &[&Kept], inputs: &Inputs) {
        let Self { steps, entries, long_keys, hasher, .. } = self;
        entries.resize(steps.len() + 1, Vec::new());
        entries.iter_mut().for_each(Vec::clear);
        long_keys.trim();
        long_keys.clear();
        for (pane, kept) in (0..).zip(panes) {
            for (row, (tuple, input)) in (0..).zip(kept.tuples.iter()) {
                let key = match inputs
                    .keys
                    .short(tuple, input)
                    .and_then(|key| key.bits().filter(|_| !key.has_null()))
                {
                    Some(bits) => bits,
                    None => number_key(kept, row, inputs, long_keys),
                };
                entries[inputs.side_of[input]].push(Entry { key, pane, row });
            }
        }
        steps.iter_mut().zip(&entries[1..]).for_each(|(step, entries)| step.build(entries, hasher));
    }
}

#[inline(never)]
fn number_key(kept: &Kept, row: u32, inputs: &Inputs, long_keys: &mut KeyMap<u64>) -> [u64; 2] {
    let ((tuple, input), fresh) = (kept.get(row as usize), long_keys.len() as u64);
    inputs.keys.with(tuple, input, |key| match key.has_null() {
        true => NULL_KEY,
        false => key.bits().unwrap_or_else(|| [*long_keys.entry_with(key, || fresh), LONG_KEY]),
    })
}

#[inline(always)]
fn bucket(key: [u64; 2], buckets: usize, hasher: &RandomState) -> usize {
    hasher.hash_one(u128::from(key[0]) | u128::from(key[1]) << 64) as usize & (buckets - 1)
}

impl Step {
    pub(super) fn new(kind: JoinKind, prior: usize) -> Self {
        Self { kind, prior, ..Self::default() }
    }

    fn build(&mut self, entries: &[Entry], hasher: &RandomState) {
        let buckets = (entries.len() * BUCKETS_PER_TUPLE).next_power_of_two();
        self.heads.clear();
        self.heads.resize(buckets, NONE);
        self.has_matched.clear();
        self.has_matched.resize(if self.kind.keeps_right() { entries.len() } else { 0 }, false);
        self.next.clear();
        // A null key matches nothing, so it is in no chain.
        self.next.extend((0..).zip(entries).map(|(number, entry)| match entry.key {
            NULL_KEY => NONE,
            key => std::mem::replace(&mut self.heads[bucket(key, buckets, hasher)], number),
        }));
    }
}

impl<F: FnMut(&[u32])> Flow<'_, F> {
    /// Takes a block of rows through the `steps` that are left.
    #[inline(always)]
    fn run(&mut self, rows: &[u32], steps: &mut [Step]) {
        if steps.is_empty() { (self.emit)(rows) } else { self.probe(rows, steps) }
    }

    #[inline(never)]
    fn probe(&mut self, rows: &[u32], steps: &mut [Step]) {
        let side = self.entries.len() - steps.len();
        let (step, later) = steps.split_first_mut().expect("a step is left");
        let (priors, entries) = (&self.entries[step.prior], &self.entries[side]);
        let key_of =
            |row: &[u32]| priors.get(row[step.prior] as usize).map_or(NULL_KEY, |entry| entry.key);

        // Each is a row of the block, its key, and a tuple of this side. What is rejected is
        // written all the same, and then written over.
        let mut candidates = [(0_u32, NULL_KEY, NONE); BLOCK_ROWS];
        let mut matches = [(0_u32, NONE); BLOCK_ROWS];
        let mut has_matched = [false; BLOCK_ROWS];
        let mut live = 0;
        for (place, key) in (0..).zip(rows.chunks_exact(side).map(key_of)) {
            let head = step.heads[bucket(key, step.heads.len(), self.hasher)];
            candidates[live] = (place, key, head);
            live += usize::from(head != NONE);
        }
        while live > 0 {
            let mut found = 0;
            for candidate in 0..std::mem::take(&mut live) {
                let (place, key, number) = candidates[candidate];
                let (theirs, next) = (entries[number as usize].key, step.next[number as usize]);
                matches[found] = (place, number);
                found += usize::from((theirs[0] ^ key[0]) | (theirs[1] ^ key[1]) == 0);
                candidates[live] = (place, key, next);
                live += usize::from(next != NONE);
            }
            if step.kind != JoinKind::Inner {
                for &(place, number) in &matches[..found] {
                    has_matched[place as usize] = true;
                    step.has_matched
                        .get_mut(number as usize)
                        .into_iter()
                        .for_each(|flag| *flag = true);
                }
            }
            self.hand_on(rows, side, matches[..found].iter().copied(), &mut step.joined, later);
        }
        if step.kind.keeps_left() {
            let unmatched =
                (0..(rows.len() / side) as u32).filter(|&place| !has_matched[place as usize]);
            self.hand_on(rows, side, unmatched.map(|place| (place, NONE)), &mut step.joined, later);
        }
    }

    /// Extends rows of the block, each with a tuple of `side`, and takes them on.
    #[inline(always)]
    fn hand_on(
        &mut self,
        rows: &[u32],
        side: usize,
        pairs: impl Iterator<Item = (u32, u32)>,
        joined: &mut Vec<u32>,
        later: &mut [Step],
    ) {
        joined.clear();
        for (place, number) in pairs {
            rows[place as usize * side..][..side].iter().for_each(|&earlier| joined.push(earlier));
            joined.push(number);
        }
        if !joined.is_empty() {
            self.run(joined, later);
        }
    }
}

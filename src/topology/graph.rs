//! Paths between components.

use std::collections::VecDeque;

/// For each component, the components that it sends to.
pub(super) struct Graph(Vec<Vec<usize>>);

impl Graph {
    pub(super) fn new(components: usize, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut targets = vec![Vec::new(); components];
        edges.for_each(|(from, to)| targets[from].push(to));
        Self(targets)
    }

    /// For each component that `start` reaches in one step or more, the one before it on a
    /// shortest path.
    pub(super) fn search(&self, start: usize) -> Vec<Option<usize>> {
        let mut before = vec![None; self.0.len()];
        let mut frontier = VecDeque::from([start]);
        while let Some(from) = frontier.pop_front() {
            for &to in &self.0[from] {
                if before[to].is_none() {
                    before[to] = Some(from);
                    frontier.push_back(to);
                }
            }
        }
        before
    }

    /// Every component, each after those that reach it, unless they are in a cycle together.
    pub(super) fn upstream_first(&self) -> Vec<usize> {
        let mut upstream = vec![0_usize; self.0.len()];
        for start in 0..self.0.len() {
            let reached = upstream.iter_mut().zip(self.search(start));
            reached.for_each(|(count, before)| *count += usize::from(before.is_some()));
        }
        let mut order: Vec<usize> = (0..self.0.len()).collect();
        order.sort_by_key(|&component| upstream[component]);
        order
    }

    /// A shortest path of one step or more, with both ends.
    pub(super) fn path(&self, start: usize, end: usize) -> Option<Vec<usize>> {
        let before = self.search(start);
        let mut path = vec![end, before[end]?];
        while let Some(&last) = path.last().filter(|&&last| last != start) {
            path.push(before[last]?);
        }
        path.reverse();
        Some(path)
    }
}

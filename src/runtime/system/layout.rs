//! Which cores are threads of one physical core, and which NUMA node each is on.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use serde::Serialize;

/// The most that a kernel can be built for.
const MOST_CORES: usize = 8_192;

/// Empty where the system does not say.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Layout {
    /// By core: the hardware threads of its physical core, itself among them.
    pub(crate) siblings: BTreeMap<usize, Vec<usize>>,
    /// The cores of each node.
    pub(crate) nodes: BTreeMap<usize, Vec<usize>>,
}

impl Layout {
    pub(crate) fn of_this_machine() -> &'static Self {
        static LAYOUT: LazyLock<Layout> = LazyLock::new(|| Layout::read(Path::new("/")));
        &LAYOUT
    }

    /// Reads the `sys` folder under `root`.
    pub(crate) fn read(root: &Path) -> Self {
        let lists = |kind: &str, file: &str| {
            let folders = fs::read_dir(root.join("sys/devices/system").join(kind));
            let list = |folder: fs::DirEntry| {
                let number = folder.file_name().to_str()?.strip_prefix(kind)?.parse().ok()?;
                Some((number, parse_cores(&fs::read_to_string(folder.path().join(file)).ok()?)?))
            };
            folders.into_iter().flatten().flatten().filter_map(list).collect()
        };
        Self {
            siblings: lists("cpu", "topology/thread_siblings_list"),
            nodes: lists("node", "cpulist"),
        }
    }

    pub(crate) fn node_of(&self, core: usize) -> Option<usize> {
        self.nodes.iter().find(|(_, cores)| cores.contains(&core)).map(|(&node, _)| node)
    }

    /// The other hardware threads of the same physical core.
    pub(crate) fn siblings_of(&self, core: usize) -> impl Iterator<Item = usize> {
        self.siblings.get(&core).into_iter().flatten().copied().filter(move |&other| other != core)
    }

    /// The first of `cores` on each physical core.
    pub(crate) fn without_siblings(&self, cores: &[usize]) -> Vec<usize> {
        let is_first = |&(at, &core): &(usize, &usize)| {
            !self.siblings_of(core).any(|sibling| cores[..at].contains(&sibling))
        };
        cores.iter().enumerate().filter(is_first).map(|(_, &core)| core).collect()
    }
}

/// Reads a list as the kernel writes them: `0-3,6`.
pub(crate) fn parse_cores(list: &str) -> Option<Vec<usize>> {
    let mut cores = BTreeSet::new();
    for run in list.trim().split(',').filter(|run| !run.is_empty()) {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        (first <= last && last < MOST_CORES).then(|| cores.extend(first..=last))?;
    }
    Some(cores.into_iter().collect())
}

/// The reverse of [`parse_cores`].
#[cfg(feature = "cli")]
pub(crate) fn list_cores(cores: &[usize]) -> String {
    let runs = cores.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Vec::from_iter(runs).join(",")
}

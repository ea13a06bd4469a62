//! The limits of the container, or of any other cgroup of version 1 or 2, that the process is in.

use std::path::{Path, PathBuf};

use procfs::process::MountInfo;
use procfs::{FromBufRead, ProcessCGroups};
use serde::Serialize;

use super::files::{Files, number};
use crate::runtime::system::layout::parse_cores;

const WHAT: &str = "container limits";
/// Version 1 writes no limit as nearly 2⁶³.
const NO_MEMORY_LIMIT: u64 = 1 << 62;

#[derive(Default, Serialize)]
pub(crate) struct Cgroup {
    /// That of the hierarchy with the CPU controller.
    pub(crate) version: Option<u8>,
    pub(crate) quota: Option<Quota>,
    /// The cores that a thread can be pinned to.
    pub(crate) cpuset: Option<Vec<usize>>,
    pub(crate) memory: Option<MemoryLimit>,
}

/// The tightest among the cgroup and those above it, as is the memory limit.
#[derive(Serialize)]
pub(crate) struct Quota {
    pub(crate) cores: f64,
    /// The periods in which the cgroup ran, and those in which it was stopped for using its quota.
    pub(crate) periods: u64,
    pub(crate) throttled_periods: u64,
    pub(crate) file: PathBuf,
}

#[derive(Serialize)]
pub(crate) struct MemoryLimit {
    pub(crate) bytes: u64,
    /// Without the file cache, which gives way.
    pub(crate) used_bytes: u64,
    /// Processes that were killed for want of memory.
    pub(crate) kills: u64,
    pub(crate) file: PathBuf,
}

/// Where one controller's files are.
struct Controller {
    is_v2: bool,
    /// The process's own first, and then those above it as far as they are mounted.
    folders: Vec<PathBuf>,
}

impl Cgroup {
    pub(super) fn read(files: &mut Files<'_>) -> Self {
        let groups = files.need(WHAT, "/proc/self/cgroup", |text| {
            ProcessCGroups::from_buf_read(text.as_bytes()).ok()
        });
        let mounts = files.need(WHAT, "/proc/self/mountinfo", |text| {
            Some(Vec::from_iter(text.lines().filter_map(|line| MountInfo::from_line(line).ok())))
        });
        let Some((groups, mounts)) = groups.zip(mounts) else { return Self::default() };
        let [cpu, cpuset, memory] =
            ["cpu", "cpuset", "memory"].map(|name| Controller::find(name, &groups, &mounts));
        if cpu.is_none() || memory.is_none() {
            files.miss(WHAT, "the `cpu` or `memory` cgroup of this process is not mounted".into());
        }
        Self {
            version: cpu.as_ref().map(|cpu| if cpu.is_v2 { 2 } else { 1 }),
            quota: cpu.and_then(|cpu| cpu.quota(files)),
            cpuset: cpuset.and_then(|cpuset| cpuset.cores(files)),
            memory: memory.and_then(|memory| memory.memory_limit(files)),
        }
    }
}

impl Controller {
    /// A machine may have both versions. Version 2 then has the controllers that version 1 has not.
    fn find(name: &str, groups: &ProcessCGroups, mounts: &[MountInfo]) -> Option<Self> {
        let v1 = groups.0.iter().find(|group| group.controllers.iter().any(|own| own == name));
        let group = v1.or_else(|| groups.0.iter().find(|group| group.hierarchy == 0))?;
        let has_it = |mount: &&MountInfo| match v1 {
            Some(_) => mount.fs_type == "cgroup" && mount.super_options.contains_key(name),
            None => mount.fs_type == "cgroup2",
        };
        mounts.iter().filter(has_it).find_map(|mount| {
            // A container is often shown only its own part of the hierarchy.
            let within = Path::new(&group.pathname).strip_prefix(&mount.root).ok()?;
            let folders = within.ancestors().map(|part| mount.mount_point.join(part)).collect();
            (!within.starts_with("..")).then_some(Self { is_v2: v1.is_none(), folders })
        })
    }

    fn named(&self, v1: &'static str, v2: &'static str) -> &'static str {
        if self.is_v2 { v2 } else { v1 }
    }

    fn quota(&self, files: &Files<'_>) -> Option<Quota> {
        let of_folder = |folder: &PathBuf| {
            let file = folder.join(self.named("cpu.cfs_quota_us", "cpu.max"));
            let text = files.text(&file)?;
            // No quota is `max` or -1.
            let (quota, period): (u64, u64) = match text.split_once(' ') {
                Some((quota, period)) => (quota.parse().ok()?, period.parse().ok()?),
                None => (text.parse().ok()?, files.value(folder.join("cpu.cfs_period_us"))?),
            };
            let stat = files.text(folder.join("cpu.stat")).unwrap_or_default();
            (period > 0).then(|| Quota {
                cores: quota as f64 / period as f64,
                periods: number(&stat, "nr_periods").unwrap_or(0),
                throttled_periods: number(&stat, "nr_throttled").unwrap_or(0),
                file,
            })
        };
        self.folders.iter().filter_map(of_folder).min_by(|a, b| a.cores.total_cmp(&b.cores))
    }

    fn cores(&self, files: &Files<'_>) -> Option<Vec<usize>> {
        let name = self.named("cpuset.effective_cpus", "cpuset.cpus.effective");
        self.folders.iter().find_map(|folder| parse_cores(&files.text(folder.join(name))?))
    }

    fn memory_limit(&self, files: &Files<'_>) -> Option<MemoryLimit> {
        let of_folder = |folder: &PathBuf| {
            let file = folder.join(self.named("memory.limit_in_bytes", "memory.max"));
            let count = |name, key| number(&files.text(folder.join(name))?, key);
            let kills = count(self.named("memory.oom_control", "memory.events"), "oom_kill");
            Some(MemoryLimit {
                bytes: files.value(&file).filter(|&bytes| bytes < NO_MEMORY_LIMIT)?,
                used_bytes: count("memory.stat", self.named("total_rss", "anon")).unwrap_or(0),
                kills: kills.unwrap_or(0),
                file,
            })
        };
        self.folders.iter().filter_map(of_folder).min_by_key(|limit| limit.bytes)
    }
}

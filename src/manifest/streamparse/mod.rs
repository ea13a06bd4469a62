//! Streamparse projects. Their topologies are Python, so streamparse itself turns them into Flux.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;

use super::flux::{self, Document, STREAMPARSE};
use super::tree::{Content, Node, Place};
use super::{Checked, Faults, Loader, yaml};

/// What `describe.py` prints.
#[derive(Deserialize)]
struct Description {
    file: PathBuf,
    /// By id.
    lines: HashMap<String, usize>,
    flux: String,
}

pub(super) fn load(loader: &Loader<'_>, project: &Path) -> Result<Checked, Faults> {
    let mut faults = Faults::default();
    loader.storm.refuse(Some(STREAMPARSE), project, &mut faults);
    let Description { file, lines, flux } = describe(loader, project)
        .map_err(|error| Faults::one(&Place::whole(project), format!("{error:#}")))?;
    let file = project.join(file);
    let mut root = yaml::parse(&flux, &file, &mut faults)?;
    relocate(&mut root, &Place::whole(&file), &lines);
    let Some(document) = Document::of(&root, &mut faults) else { return Err(faults) };
    flux::build(&document, &project.join("src"), loader.parts, faults)
}

fn describe(loader: &Loader<'_>, project: &Path) -> Result<Description> {
    ensure!(
        project.join("config.json").is_file(),
        "a folder must be a streamparse project, and this one has no config.json"
    );
    let request = (&loader.storm.name, &loader.storm.environment, &loader.given);
    let output = Command::new("python3")
        .args(["-B", "-c", include_str!("describe.py"), &serde_json::to_string(&request)?])
        .current_dir(project)
        .env("FABRIC_DISABLE_COLORS", "1")
        .stdin(Stdio::null())
        .output()
        .context("a streamparse project needs `python3` on the PATH")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("error: "));
    serde_json::from_slice(&output.stdout).context("its Python ended before it gave a topology")
}

/// Places each value at the line of the Python that made its component.
fn relocate(node: &mut Node, outer: &Place, lines: &HashMap<String, usize>) {
    let line = ["id", "to"].iter().find_map(|key| lines.get(node.get(key)?.text()?));
    let place = line.map_or(outer.clone(), |&line| Place { line, column: 1, ..outer.clone() });
    match &mut node.content {
        Content::List(items) => items.iter_mut().for_each(|item| relocate(item, &place, lines)),
        Content::Map(entries) => {
            for entry in entries {
                entry.place = place.clone();
                relocate(&mut entry.value, &place, lines);
            }
        }
        _ => {}
    }
    node.place = place;
}

//! What each part does outside the process, and the parts that take their places in a rehearsal.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::ensure;
use schemars::JsonSchema;
use serde::Deserialize;

use super::sinks::{Target, Writing};
use super::sources::{Input, Pace, Parsing};
use super::{Both, Part, Parts, operator};
use crate::manifest::rehearsal::Staging;
use crate::manifest::values::FilePath;
use crate::{Bolt, Sink};

/// The names of the two parts that only a rehearsal has.
pub(in crate::manifest) const SAMPLE: &str = "--sample";
pub(in crate::manifest) const STUB: &str = "--stub";

/// What a part does outside the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It writes nothing, and reads only files.
    None,
    /// What it reads is gone.
    Consumes,
    /// It writes its input somewhere, and emits nothing.
    Writes,
    /// It runs code or commands of the user's.
    Unknown,
}

impl<Role: ?Sized> Part<Role> {
    /// A part that is not listed here is not run unless the user vouches for it.
    fn effect(&self, name: &str, is_spout: bool) -> Effect {
        match (name, is_spout) {
            _ if !self.is_built_in => Effect::Unknown,
            ("file" | "generator", true) => Effect::None,
            ("kafka" | "rabbitmq" | "redis_stream" | "tcp" | "udp", true) => Effect::Consumes,
            ("filter" | "select" | "split" | "route" | "lookup", false) => Effect::None,
            ("window" | "merge" | "in_time_order", false) => Effect::None,
            ("join" | "as_of_join" | "interval_join", false) => Effect::None,
            ("stdout" | "file", false) => Effect::Writes,
            ("kafka" | "rabbitmq" | "redis" | "tcp" | "udp", false) => Effect::Writes,
            _ => Effect::Unknown,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Sampled {
    sample: Option<FilePath>,
}

impl Parts {
    /// `None` if there is no such part.
    pub(in crate::manifest) fn effect(&self, name: &str, is_spout: bool) -> Option<Effect> {
        match is_spout {
            true => Some(self.spouts.get(name)?.effect(name, true)),
            false => Some(self.bolts.get(name)?.effect(name, false)),
        }
    }

    /// These parts, with none that consumes, and a stand-in under the name of each that writes.
    pub(in crate::manifest) fn staged<B: Bolt + Clone>(&self, staging: &Staging<B>) -> Self {
        let mut spouts = without(&self.spouts, Effect::Consumes, true);
        spouts.insert(SAMPLE.to_owned(), file_reader(staging.passes));
        if self.effect("file", true) == Some(Effect::None) {
            spouts.insert("file".to_owned(), file_reader(staging.passes));
        }

        let mut bolts = without(&self.bolts, Effect::Writes, false);
        let files = staging.folder.clone().map(|folder| Rc::new(Scratch(folder, Cell::new(0))));
        for name in self.bolts.keys().map(String::as_str).chain([STUB]) {
            bolts.entry(name.to_owned()).or_insert_with(|| match (name, files.clone()) {
                ("stdout", Some(files)) => {
                    Part::new(move |writing: Writing, super::NoMore {}, _| {
                        operator(writing.apply(files.sink(Path::new("stdout"))))
                    })
                }
                ("file", Some(files)) => Part::new(move |target: Target, writing: Writing, _| {
                    operator(writing.apply(files.sink(&target.path.0)))
                }),
                _ => {
                    let stub = staging.stub.clone();
                    let make = move |_: super::Section<'_>, _: super::Site<'_>, _: &mut _| {
                        Some(operator(stub.clone()))
                    };
                    Part { make: Rc::new(make), schemas: Vec::new(), is_built_in: false }
                }
            });
        }
        Self { spouts, bolts, groupings: self.groupings.clone() }
    }
}

fn without<Role: ?Sized>(
    parts: &BTreeMap<String, Part<Role>>,
    effect: Effect,
    is_spout: bool,
) -> BTreeMap<String, Part<Role>> {
    let kept = parts.iter().filter(|(name, part)| part.effect(name, is_spout) != effect);
    let copy = |part: &Part<Role>| Part {
        make: Rc::clone(&part.make),
        schemas: part.schemas.clone(),
        ..*part
    };
    kept.map(|(name, part)| (name.clone(), copy(part))).collect()
}

/// A `file` spout that reads only what can be read again, and ends.
fn file_reader(passes: usize) -> Part<dyn crate::Spout> {
    type Options = Both<Input, Both<Parsing, Sampled>>;
    Part::new(move |Both(mut input, Both(parsing, own)): Options, pace: Pace, _| {
        let is_sample = own.sample.is_some();
        input.redirect(own.sample.map(|sample| sample.0), &parsing);
        let advice = if is_sample { "save it to a file" } else { "give it `--sample ID=FILE`" };
        ensure!(!input.is_pipe(), "it would read a pipe, which cannot be read twice; {advice}");
        let mut source = input.source(parsing)?;
        source.passes = passes;
        let spout = source.spout()?;
        pace.spout(move || spout.clone())
    })
}

/// A folder, and how many files have been named in it.
struct Scratch(PathBuf, Cell<usize>);

impl Scratch {
    /// It keeps the extension of `real`, which implies the format.
    fn sink(&self, real: &Path) -> Sink {
        let file = self.0.join(self.1.replace(self.1.get() + 1).to_string());
        Sink::file(file.with_extension(real.extension().unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::{Casting, Loader};
    use crate::operators::Filter;

    #[test]
    fn a_part_of_the_users_is_not_even_made_unless_it_is_trusted_whatever_its_name() {
        let parts = Parts::new().bolt("filter", |(): &()| -> Filter { panic!("it was made") });
        let file = tempfile::NamedTempFile::new().unwrap();
        let job = "{spouts: {id: in, file: Cargo.toml}, bolts: {id: own, from: in, filter: }}";
        std::fs::write(&file, job).unwrap();
        let rehearse = |casting| Loader::new(&parts).rehearse(file.path(), &casting);
        let refusal = rehearse(Casting::default()).err().unwrap().to_string();
        assert!(refusal.contains("`own`: it is not known what `filter` reads"), "{refusal}");

        let samples = vec![("in".to_owned(), "Cargo.toml".into())];
        let job = rehearse(Casting { samples, stubbed: vec!["own".into()], ..Casting::default() });
        let staging = Staging { passes: 1, folder: None, stub: Filter::new("true") };
        job.unwrap()
            .stage(&staging, &crate::manifest::Profile::parse("none", "reset: false").unwrap())
            .unwrap()
            .run()
            .unwrap();
    }
}

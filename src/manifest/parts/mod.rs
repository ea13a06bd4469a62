//! The spouts and bolts that a file can name.

mod generator;
mod joins;
#[cfg(feature = "net")]
mod net;
mod shell;
mod sinks;
mod sources;
mod sql;
#[cfg(feature = "cli")]
pub(super) mod stand_ins;
mod windows;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::sources::Pace;
use super::Faults;
use super::read::Section;
use crate::{Bolt, CustomGrouping, Declarer, Grouping, Spout, Topology};

/// The spouts, bolts and groupings that topology files can name: the built-in ones, and your own.
///
/// ```
/// use eyewall::manifest::Parts;
/// use eyewall::operators::Filter;
///
/// #[derive(serde::Deserialize)]
/// struct AtLeast {
///     size: u32,
/// }
///
/// // A file can now say `large: {size: 100}`, or just `large: 100`.
/// let parts =
///     Parts::new().bolt("large", |least: &AtLeast| Filter::new(format!("size >= {}", least.size)));
/// ```
pub struct Parts {
    pub(super) spouts: BTreeMap<String, Part<dyn Spout>>,
    pub(super) bolts: BTreeMap<String, Part<dyn Bolt>>,
    pub(super) groupings: BTreeMap<String, Grouping>,
}

/// Adds a component, under an id.
pub(super) type Adder<Role> = Box<dyn for<'t> FnOnce(&'t mut Topology, &str) -> Declarer<'t, Role>>;

/// `None` if its fields cannot be known without taking input, which a check must not do.
pub(super) type Made<Role> = Result<Option<Adder<Role>>>;

/// Gives `None` if an option is at fault.
type Maker<Role> = Rc<dyn Fn(Section<'_>, Site<'_>, &mut Faults) -> Option<Made<Role>>>;

pub(super) struct Part<Role: ?Sized> {
    pub(super) make: Maker<Role>,
    /// Of the structs that share its options out.
    pub(super) schemas: Vec<fn(&mut SchemaGenerator) -> Schema>,
    /// Whether it is Eyewall's, and not one of the user's that may have the same name.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    is_built_in: bool,
}

/// What a part knows besides its options.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    /// That of the topology file.
    pub(super) folder: &'a Path,
    pub(super) may_take_input: bool,
}

/// A struct of options, or several that share the keys of one map.
trait Options: Sized {
    fn take(section: &mut Section<'_>, faults: &mut Faults) -> Option<Self>;

    fn schemas() -> Vec<fn(&mut SchemaGenerator) -> Schema>;
}

impl<T: DeserializeOwned + JsonSchema> Options for T {
    fn take(section: &mut Section<'_>, faults: &mut Faults) -> Option<Self> {
        section.take(faults)
    }

    fn schemas() -> Vec<fn(&mut SchemaGenerator) -> Schema> {
        vec![T::json_schema]
    }
}

pub(super) struct Both<A, B>(A, B);

impl<A: Options, B: Options> Options for Both<A, B> {
    fn take(section: &mut Section<'_>, faults: &mut Faults) -> Option<Self> {
        let (first, second) = (A::take(section, faults), B::take(section, faults));
        Some(Self(first?, second?))
    }

    fn schemas() -> Vec<fn(&mut SchemaGenerator) -> Schema> {
        [A::schemas(), B::schemas()].concat()
    }
}

/// For a part whose options are all in one struct.
#[derive(Deserialize, JsonSchema)]
#[schemars(description = "")]
struct NoMore {}

/// Options of the user's, of which no schema is known.
#[derive(Deserialize)]
#[serde(transparent)]
struct Own<O>(O);

impl<O> JsonSchema for Own<O> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Own".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({})
    }
}

impl<Role: ?Sized + 'static> Part<Role> {
    fn new<A, B>(make: impl Fn(A, B, Site<'_>) -> Made<Role> + 'static) -> Self
    where
        A: Options,
        B: Options,
    {
        let make = move |mut options: Section<'_>, site: Site<'_>, faults: &mut Faults| {
            let (first, second) = (A::take(&mut options, faults), B::take(&mut options, faults));
            options.finish(faults).then_some(())?;
            Some(make(first?, second?, site))
        };
        let schemas = [A::schemas(), B::schemas()].concat();
        Self { make: Rc::new(make), schemas, is_built_in: false }
    }

    fn built_in((name, part): (&str, Self)) -> (String, Self) {
        (name.to_owned(), Self { is_built_in: true, ..part })
    }
}

impl Part<dyn Bolt> {
    /// A bolt that is made from one struct of options, and cloned for each task.
    fn operator<O, B>(make: fn(O) -> Result<B>) -> Self
    where
        O: DeserializeOwned + JsonSchema + 'static,
        B: Bolt + Clone,
    {
        Self::new(move |options, NoMore {}, _| operator(make(options)?))
    }
}

fn operator(bolt: impl Bolt + Clone) -> Made<dyn Bolt> {
    Ok(Some(Box::new(move |topology, id| topology.operator(id, bolt))))
}

impl Default for Parts {
    fn default() -> Self {
        Self::new()
    }
}

impl Parts {
    /// The built-in parts.
    pub fn new() -> Self {
        let spouts = [
            ("file", Part::new(sources::file)),
            ("generator", Part::new(generator::spout)),
            ("shell", Part::new(shell::spout)),
        ];
        let bolts = [
            ("filter", Part::operator(sql::filter)),
            ("select", Part::operator(sql::select)),
            ("split", Part::operator(sql::split)),
            ("route", Part::operator(sql::route)),
            ("lookup", Part::new(sql::lookup)),
            ("window", Part::new(windows::window)),
            ("merge", Part::operator(windows::merge)),
            ("in_time_order", Part::operator(windows::in_time_order)),
            ("join", Part::operator(joins::join)),
            ("as_of_join", Part::operator(joins::as_of)),
            ("interval_join", Part::operator(joins::interval)),
            ("stdout", Part::operator(sinks::stdout)),
            ("file", Part::new(sinks::file)),
            ("shell", Part::new(shell::bolt)),
        ];
        #[cfg(feature = "net")]
        let (spouts, bolts) =
            (spouts.into_iter().chain(net::spouts()), bolts.into_iter().chain(net::bolts()));
        Self {
            spouts: spouts.into_iter().map(Part::built_in).collect(),
            bolts: bolts.into_iter().map(Part::built_in).collect(),
            groupings: BTreeMap::new(),
        }
    }

    /// Adds a spout, or replaces the one of that name. `make` is called for each task, with the
    /// options that the file gives. `O` is a struct, or `()` for none.
    pub fn spout<O, S>(
        mut self,
        name: &str,
        make: impl Fn(&O) -> S + Clone + Send + 'static,
    ) -> Self
    where
        O: DeserializeOwned + Send + 'static,
        S: Spout,
    {
        let part = Part::new(move |Own(options), pace: Pace, _| {
            let make = make.clone();
            pace.spout(move || make(&options))
        });
        self.spouts.insert(name.to_owned(), part);
        self
    }

    /// Adds a bolt, as [`spout`](Self::spout) does a spout.
    pub fn bolt<O, B>(mut self, name: &str, make: impl Fn(&O) -> B + Clone + Send + 'static) -> Self
    where
        O: DeserializeOwned + Send + 'static,
        B: Bolt,
    {
        let part = Part::<dyn Bolt>::new(move |Own(options), NoMore {}, _| {
            let make = make.clone();
            Ok(Some(Box::new(move |topology, id| topology.bolt(id, move || make(&options)))))
        });
        self.bolts.insert(name.to_owned(), part);
        self
    }

    /// Adds a grouping, which a file names as `grouping: {custom: NAME}`.
    pub fn grouping(mut self, name: &str, grouping: impl CustomGrouping + Clone + Sync) -> Self {
        let grouping = Grouping::Custom(Arc::new(move || Box::new(grouping.clone())));
        self.groupings.insert(name.to_owned(), grouping);
        self
    }
}

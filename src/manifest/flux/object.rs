//! The Java objects that a file describes.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::node::all;
use crate::manifest::tree::{Content, Node, Place};
use crate::manifest::{Faults, limits};
use crate::operators::Span;
use crate::tuple::suggestion;

/// An argument, once its `ref` or `reflist` is resolved.
#[derive(Clone)]
pub(super) enum Argument {
    Plain(Node),
    Span(Span, Place),
    Fields(Vec<String>, Place),
}

/// A constructor, a factory or a method.
pub(super) struct Call {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) arguments: Vec<Argument>,
}

pub(super) struct Object<'n> {
    pub(super) class: &'n str,
    pub(super) place: &'n Place,
    /// Its name is `new`, or that of the factory.
    pub(super) maker: Call,
    /// The setters of its `properties`, and then its `configMethods`.
    pub(super) methods: Vec<Call>,
}

/// The file's `components`.
#[derive(Default)]
pub(super) struct Components {
    /// By id, with `None` for one that is at fault.
    values: BTreeMap<String, Option<Argument>>,
    /// How many bytes references have copied.
    copied: Cell<usize>,
}

/// What any object may have, and then what a spout or a bolt may. The loads are for a scheduler.
const KEYS: [&str; 13] = [
    "id",
    "className",
    "constructorArgs",
    "factory",
    "factoryArgs",
    "properties",
    "configMethods",
    "parallelism",
    "numTasks",
    "config",
    "onHeapMemoryLoad",
    "offHeapMemoryLoad",
    "cpuLoad",
];

impl Argument {
    pub(super) fn place(&self) -> &Place {
        match self {
            Self::Plain(Node { place, .. }) | Self::Span(_, place) | Self::Fields(_, place) => {
                place
            }
        }
    }

    pub(super) fn plain(&self, faults: &mut Faults) -> Option<&Node> {
        let Self::Plain(node) = self else {
            faults.add(self.place(), "expected a plain value, not a Java object");
            return None;
        };
        Some(node)
    }

    pub(super) fn name(&self, faults: &mut Faults) -> Option<&str> {
        self.plain(faults)?.name(faults)
    }

    pub(super) fn strings(&self, faults: &mut Faults) -> Option<Vec<String>> {
        match self {
            Self::Fields(fields, _) => Some(fields.clone()),
            _ => self.plain(faults)?.strings(faults),
        }
    }

    pub(super) fn span(&self, faults: &mut Faults) -> Option<Span> {
        match self {
            Self::Span(span, _) => Some(*span),
            _ => self.plain(faults)?.expected("a `ref` to a `Count` or a `Duration`", faults),
        }
    }

    /// The constant of an enum.
    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)], faults: &mut Faults) -> Option<T> {
        self.plain(faults)?.choice(choices, faults)
    }
}

impl Call {
    /// Reports that it is none of the `signatures` that `class` has.
    pub(super) fn refuse<T>(
        &self,
        class: &str,
        signatures: &[&str],
        faults: &mut Faults,
    ) -> Option<T> {
        fn name<'s>(signature: &&'s str) -> &'s str {
            signature.split('(').next().unwrap_or_default()
        }
        let class = class.rsplit(['.', '$']).next().unwrap_or_default();
        let namesakes = signatures.iter().filter(|signature| name(signature) == self.name);
        let message = match Vec::from_iter(namesakes.copied()).join("` or `") {
            none if none.is_empty() => {
                let hint = suggestion(&self.name, signatures.iter().map(name));
                format!("`{class}` has no method `{}`{hint}", self.name)
            }
            forms => format!("these arguments do not fit `{class}`, which has `{forms}`"),
        };
        faults.add(&self.place, message);
        None
    }
}

impl Components {
    pub(super) fn read(nodes: &[Node], faults: &mut Faults) -> Self {
        let mut components = Self::default();
        for node in nodes {
            let value = components.object(node, "a component", faults).and_then(|object| {
                let value = object.value(faults)?;
                all(object
                    .methods
                    .iter()
                    .map(|call| call.refuse::<()>(object.class, &[], faults)))?;
                Some(value)
            });
            match node.id() {
                Some(id) => drop(components.values.insert(id.to_owned(), value)),
                None => drop(node.needs("id", faults).and_then(|id| id.name(faults))),
            }
        }
        components
    }

    /// An argument that is at fault is there as a broken value, so that the class is still checked.
    pub(super) fn object<'n>(
        &self,
        node: &'n Node,
        what: &str,
        faults: &mut Faults,
    ) -> Option<Object<'n>> {
        let [_, _, constructor, factory, factory_arguments, properties, methods, ..] =
            node.keys(what, KEYS, faults)?;
        let class = node.needs("className", faults)?;
        let (name, arguments) = match factory {
            Some(factory) => (factory.name(faults)?, factory_arguments),
            None => ("new", constructor),
        };
        let maker = self.call(name, factory.or(arguments).unwrap_or(class), arguments, faults);
        let mut calls = Vec::new();
        for property in properties.map_or(&[][..], Node::items) {
            calls.push(self.setter(property, faults));
        }
        for method in methods.map_or(&[][..], Node::items) {
            calls.push(self.method(method, faults));
        }
        let methods = calls.into_iter().flatten().collect();
        Some(Object { class: class.name(faults)?, place: &class.place, maker, methods })
    }

    fn call(&self, name: &str, at: &Node, arguments: Option<&Node>, faults: &mut Faults) -> Call {
        let arguments = arguments.map_or(&[][..], Node::items).iter();
        let arguments = arguments.map(|node| self.argument(node, faults)).collect();
        Call { name: name.to_owned(), place: at.place.clone(), arguments }
    }

    fn method(&self, node: &Node, faults: &mut Faults) -> Option<Call> {
        let [_, arguments] = node.keys("a method", ["name", "args"], faults)?;
        Some(self.call(node.needs("name", faults)?.name(faults)?, node, arguments, faults))
    }

    fn setter(&self, node: &Node, faults: &mut Faults) -> Option<Call> {
        let [_, value, ..] =
            node.keys("a property", ["name", "value", "ref", "reflist"], faults)?;
        let mut letters = node.needs("name", faults)?.name(faults)?.chars();
        let name = format!("set{}{}", letters.next()?.to_ascii_uppercase(), letters.as_str());
        let argument = value
            .map_or_else(|| self.argument(node, faults), |value| Argument::Plain(value.clone()));
        Some(Call { name, place: node.place.clone(), arguments: vec![argument] })
    }

    fn argument(&self, node: &Node, faults: &mut Faults) -> Argument {
        let here = |content| Argument::Plain(Node { place: node.place.clone(), content });
        let resolved = match (node.get("ref"), node.get("reflist")) {
            (Some(id), _) => self.get(id, faults),
            (_, Some(ids)) => {
                let items =
                    ids.items().iter().map(|id| self.get(id, faults)?.plain(faults).cloned());
                all(items).map(|items| here(Content::List(items)))
            }
            _ => Some(Argument::Plain(node.clone())),
        };
        resolved.unwrap_or_else(|| here(Content::Broken))
    }

    fn get(&self, reference: &Node, faults: &mut Faults) -> Option<Argument> {
        let (id, place) = (reference.name(faults)?, reference.place.clone());
        let Some(value) = self.values.get(id) else {
            if !faults.is_full() {
                let hint = suggestion(id, self.values.keys().map(String::as_str));
                faults.add(&place, format!("there is no earlier component `{id}`{hint}"));
            }
            return None;
        };
        let value = value.as_ref()?;
        let bytes = match value {
            Argument::Plain(node) => node.text().map_or(0, str::len),
            Argument::Fields(fields, _) => {
                fields.iter().map(|field| size_of::<String>() + field.len()).sum()
            }
            Argument::Span(..) => 0,
        };
        self.copied.set(self.copied.get() + bytes);
        if self.copied.get() > 4 * limits::FILE_BYTES {
            faults.add(&place, "references add more than 4 MiB");
            return None;
        }
        Some(match value.clone() {
            Argument::Plain(node) => Argument::Plain(Node { place, ..node }),
            Argument::Span(span, _) => Argument::Span(span, place),
            Argument::Fields(fields, _) => Argument::Fields(fields, place),
        })
    }
}

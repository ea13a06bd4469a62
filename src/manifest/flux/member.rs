//! One entry of `spouts` or `bolts`.

use super::classes::{JOIN_BOLT, SHELL_BOLT, SHELL_SPOUT};
use super::config::Config;
use super::document::entries;
use super::join::{Join, Timing};
use super::object::{Components, Object};
use super::shell::Shell;
use crate::manifest::Faults;
use crate::manifest::tree::Node;

/// A spout or a bolt.
pub(super) struct Member<'n> {
    pub(super) id: &'n str,
    pub(super) is_spout: bool,
    /// `None` if it is at fault.
    pub(super) body: Option<Body>,
    pub(super) node: &'n Node,
    pub(super) config: Config<'n>,
}

pub(super) enum Body {
    Shell(Shell),
    Join(Box<Join>),
}

fn advice(class: &str, is_spout: bool) -> String {
    let shell = if is_spout { SHELL_SPOUT } else { SHELL_BOLT };
    match class.rsplit('.').next().unwrap_or_default() {
        "ShellSpout" | "ShellBolt" => format!("use `{shell}`"),
        _ => format!(
            "write it in any language and run it with `{shell}`, or use a built-in part in a topology file"
        ),
    }
}

impl<'n> Member<'n> {
    pub(super) fn read(
        node: &'n Node,
        is_spout: bool,
        components: &Components,
        outer: &'n Config<'n>,
        faults: &mut Faults,
    ) -> Option<Self> {
        let mut config = Config::new(Some(outer));
        let own = node.get("config").filter(|own| !own.is_null());
        let own = own.map(|own| entries(own, faults)).unwrap_or_default();
        config.extend(own);
        let object = components.object(node, if is_spout { "a spout" } else { "a bolt" }, faults);
        let body = object.and_then(|object| Body::read(&object, is_spout, &mut config, faults));
        // These win over `addComponentConfig`.
        config.extend(own);
        Some(Self { id: node.needs("id", faults)?.name(faults)?, is_spout, body, node, config })
    }

    pub(super) fn timing(&self) -> Option<&Timing> {
        match &self.body {
            Some(Body::Join(join)) => join.timing.as_ref(),
            _ => None,
        }
    }

    pub(super) fn first_field(&self, stream: &str) -> Option<&String> {
        match self.body.as_ref()? {
            Body::Shell(shell) => shell.streams.get(stream)?.first(),
            Body::Join(join) => (join.output.0 == stream).then_some(&join.output.1),
        }
    }

    /// The numbers of executors and of tasks.
    pub(super) fn size(&self, faults: &mut Faults) -> (usize, usize) {
        let own = |key| self.node.get(key).filter(|value| !value.is_null());
        let executors = own("parallelism").and_then(|count| count.int(1, faults)).unwrap_or(1);
        // Flux's own default for `numTasks` is -1.
        let tasks = own("numTasks").filter(|count| count.text() != Some("-1"));
        let tasks =
            tasks.or(self.config.get("topology.tasks")).and_then(|count| count.int(1, faults));
        let most = match &self.body {
            Some(Body::Join(join)) if join.counts => Some(1),
            _ => self.config.int("topology.max.task.parallelism", 1, faults),
        };
        let tasks = tasks.unwrap_or(executors).min(most.unwrap_or(u32::MAX));
        (executors.min(tasks) as usize, tasks as usize)
    }
}

impl Body {
    fn read(
        object: &Object<'_>,
        is_spout: bool,
        config: &mut Config<'_>,
        faults: &mut Faults,
    ) -> Option<Self> {
        let known = [SHELL_SPOUT, SHELL_BOLT, JOIN_BOLT];
        match (object.class, is_spout) {
            (SHELL_SPOUT, true) | (SHELL_BOLT, false) => {
                Shell::read(object, config, faults).map(Self::Shell)
            }
            (JOIN_BOLT, false) => Join::read(object, config, faults).map(Box::new).map(Self::Join),
            (class, _) if known.contains(&class) => {
                let list = if is_spout { "bolts" } else { "spouts" };
                faults.add(object.place, format!("`{class}` belongs under `{list}`"));
                None
            }
            (class, _) => object.refuse(&known, &advice(class, is_spout), faults),
        }
    }
}

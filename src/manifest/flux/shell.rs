//! `FluxShellSpout` and `FluxShellBolt`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use super::config::Config;
use super::document::entries;
use super::node::all;
use super::object::{Argument, Call, Object};
use crate::DEFAULT_STREAM;
use crate::manifest::Faults;
use crate::manifest::optionally::Optionally;
use crate::multilang::Program;

const CONSTRUCTORS: [&str; 2] = ["new([command])", "new([command], [fields])"];
const METHODS: [&str; 5] = [
    "setDefaultStream([fields])",
    "setNamedStream(name, [fields])",
    "addComponentConfig(key, value)",
    "setEnv({variables})",
    "changeChildCWD(true or false)",
];

#[derive(Default)]
pub(super) struct Shell {
    command: Vec<String>,
    /// The fields of each stream.
    pub(super) streams: BTreeMap<String, Vec<String>>,
    env: Vec<(String, OsString)>,
    keeps_directory: bool,
}

impl Shell {
    pub(super) fn read(
        object: &Object<'_>,
        config: &mut Config<'_>,
        faults: &mut Faults,
    ) -> Option<Self> {
        let mut shell = Self::default();
        let made = shell.construct(object, faults);
        all(object.methods.iter().map(|call| shell.call(object.class, call, config, faults)))?;
        made.map(|()| shell)
    }

    fn construct(&mut self, object: &Object<'_>, faults: &mut Faults) -> Option<()> {
        let ("new", [command, fields @ ..]) =
            (object.maker.name.as_str(), &object.maker.arguments[..])
        else {
            return object.maker.refuse(object.class, &CONSTRUCTORS, faults);
        };
        let declared = match fields {
            [] => Some(()),
            [fields] => self.declare(DEFAULT_STREAM, fields, faults),
            _ => object.maker.refuse(object.class, &CONSTRUCTORS, faults),
        };
        self.command = command.strings(faults)?;
        if self.command.is_empty() {
            faults.add(command.place(), "the command is empty");
        }
        declared
    }

    fn declare(&mut self, stream: &str, fields: &Argument, faults: &mut Faults) -> Option<()> {
        self.streams.insert(stream.to_owned(), fields.strings(faults)?);
        Some(())
    }

    fn call(
        &mut self,
        class: &str,
        call: &Call,
        config: &mut Config<'_>,
        faults: &mut Faults,
    ) -> Option<()> {
        match (call.name.as_str(), &call.arguments[..]) {
            ("setDefaultStream", [fields]) => self.declare(DEFAULT_STREAM, fields, faults)?,
            ("setNamedStream", [name, fields]) => {
                self.declare(name.name(faults)?, fields, faults)?
            }
            ("addComponentConfig", [key, value]) => {
                config.insert(key.name(faults)?, value.plain(faults)?)
            }
            ("changeChildCWD", [change]) => {
                self.keeps_directory = !change.plain(faults)?.truth(faults)?
            }
            ("setEnv", [variables]) => {
                let variables = entries(variables.plain(faults)?, faults).iter();
                self.env =
                    all(variables
                        .map(|entry| Some(variable(&entry.key, entry.value.string(faults)?))))?;
            }
            _ => return call.refuse(class, &METHODS, faults),
        }
        Some(())
    }

    pub(super) fn program(
        &self,
        resources: &Path,
        config: &Config<'_>,
        faults: &mut Faults,
    ) -> Program {
        (self.env.iter())
            .fold(Program::new(&self.command), |program, (name, value)| program.env(name, value))
            .when(!self.keeps_directory, |program| program.dir(resources))
            .with(config.child_timeout(faults), Program::timeout)
    }
}

/// Storm adds to the `PATH`, and replaces any other variable.
fn variable(name: &str, value: &str) -> (String, OsString) {
    let value = match std::env::var_os("PATH").filter(|_| name == "PATH") {
        Some(path) => [path, value.into()].join(":".as_ref()),
        None => value.into(),
    };
    (name.to_owned(), value)
}

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::support::{Folder, assert_faults, assert_has, exits};

/// A folder with the project `words`, as `sparse quickstart` makes it.
fn quickstart() -> Folder {
    let folder = Folder::new();
    // `sparse` asks this of root, although `quickstart` does not run Leiningen.
    exits(0, folder.command("sparse", "quickstart words").env("LEIN_ROOT", "1"));
    folder
}

#[test]
fn the_quickstart_project_runs_unchanged() {
    let folder = quickstart();
    assert_has(&folder.exits(0, "check words"), "no faults");
    assert_has(&folder.exits(0, "graph words"), "count_bolt");

    let mut run = folder.eyewall("run words").stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(run.stderr.take().unwrap());
    assert!(log.by_ref().lines().any(|line| line.unwrap().contains("counted [")));
    exits(0, Command::new("sh").args(["-c", &format!("kill {}", run.id())]));
    let rest = std::io::read_to_string(log).unwrap();
    assert!(run.wait().unwrap().success(), "{rest}");
}

const COMPONENTS: &str = "
import json, os, sys
from streamparse import Bolt, Spout

print('noise at import', file=sys.stdout if 'streamparse_run' not in sys.argv[0] else sys.stderr)

class Once(Spout):
    outputs = ['n']

    def next_tuple(self):
        sys.exit(0)

class Tell(Bolt):
    def initialize(self, conf, context):
        with open(os.environ['SEEN'], 'a') as seen:
            seen.write(json.dumps([conf[key] for key in ['topology.name', *'abcd']]) + '\\n')
";

#[test]
fn a_topology_and_an_environment_are_chosen_and_options_merged() {
    let folder = quickstart();
    folder.write("words/src/parts.py", COMPONENTS);
    folder.write(
        "words/topologies/told.py",
        "
from streamparse import Topology
from parts import Once, Tell

class Told(Topology):
    config = {'b': 'class', 'c': 'class', 'd': 'class'}
    once = Once.spec()
    tell = Tell.spec(inputs=[once], par={'dev': 1, 'prod': 2}, config={'d': 'own'})
",
    );
    folder.write(
        "words/config.json",
        r#"{"topology_specs": "topologies/", "envs": {
            "dev": {"use_virtualenv": false},
            "prod": {"virtualenv_root": "", "options": {"a": "env", "b": "env"}}}}"#,
    );
    assert_has(&folder.exits(2, "check words"), "--name");
    assert_has(&folder.exits(2, "check words -n told"), "--environment");
    folder.exits(0, "run words -n told -e prod --set c=[1] --set d=given");
    assert_eq!(folder.seen(), ["told,env,class,[1],own"; 2]);
}

#[test]
fn a_java_component_is_named_with_its_line() {
    let folder = quickstart();
    folder.write(
        "words/topologies/wordcount.py",
        "from streamparse import JavaSpout, Topology
class Words(Topology):
    kafka = JavaSpout.spec(full_class_name='com.example.Kafka', args_list=[], outputs=['a'])
",
    );
    let expected = [("words/topologies/wordcount.py:3", "`com.example.Kafka` is a Java class")];
    assert_faults(&folder.exits(2, "check words"), &expected);
}

#[test]
fn what_is_missing_is_named() {
    let folder = Folder::new();
    assert_has(&folder.exits(2, "run resources"), "no config.json");
    folder.write("resources/config.json", "{}");
    let run_with = |path| exits(2, folder.eyewall("run resources").env("PATH", folder.path(path)));
    assert_has(&run_with("bare/bin"), "needs `python3`");
    exits(0, &mut folder.command("python3", "-m venv --without-pip bare"));
    assert_has(&run_with("bare/bin"), "pip install streamparse");
}

use crate::support::{Folder, assert_faults};

#[test]
fn every_fault_is_reported_at_once_with_its_line() {
    let folder = Folder::with(
        "config: {topology.max.spout.pending: many}
components:
  - {id: hosts, className: com.example.Hosts}
  - {id: span, className: <window>$Duration, constructorArgs: [1, SECOND]}
spouts:
  - {id: kafka, className: com.example.KafkaSpout, constructorArgs: [ref: hosts]}
  - {id: words, className: <spout>, constructorArgs: [[cat], [word]], paralelism: 2}
bolts:
  - {id: base, className: org.apache.storm.task.ShellBolt}
  - {id: slip, className: <bolt>s}
  - {id: env, className: <bolt>, constructorArgs: [[cat]], configMethods: [name: setEnvs]}
  - {id: line, className: <bolt>, constructorArgs: [cat]}
  - {id: count, className: <bolt>, constructorArgs: [[cat]], parallelism: 0}
  - {id: count, className: <bolt>, constructorArgs: [[cat]]}
  - {id: join, className: <join>, constructorArgs: [words, word], configMethods: [{name: withWindow, args: [ref: spam]}]}
streams:
  - {from: kafka, to: count, grouping: {type: SHUFFLE}}
  - {from: words, to: count, grouping: {type: FIELDS, args: [wird]}}
  - {from: word, to: env, grouping: {type: SHUFFLE}}
  - {from: words, to: line, grouping: {type: shuffle}}
  - {from: words, to: slip, grouping: {type: CUSTOM, customClass: {className: com.example.Mine}}}
workerHooks: [{id: hook, className: com.example.Hook}]
",
    );
    assert_faults(
        &folder.exits(2, "check flux.yaml"),
        &[
            ("flux.yaml:1", "not `many`"),
            ("flux.yaml:3", "`com.example.Hosts` is a Java class"),
            ("flux.yaml:4", "did you mean `SECONDS`?"),
            ("flux.yaml:6", "`com.example.KafkaSpout` is a Java class"),
            ("flux.yaml:7", "did you mean `parallelism`?"),
            ("flux.yaml:9", "use `org.apache.storm.flux.wrappers.bolts.FluxShellBolt`"),
            ("flux.yaml:10", "did you mean `org.apache"),
            ("flux.yaml:11", "did you mean `setEnv`?"),
            ("flux.yaml:12", "expected a list"),
            ("flux.yaml:13", "from 1"),
            ("flux.yaml:14", "is taken, on line 13"),
            ("flux.yaml:15", "did you mean `span`?"),
            ("flux.yaml:18", "did you mean `word`?"),
            ("flux.yaml:19", "did you mean `words`?"),
            ("flux.yaml:20", "did you mean `SHUFFLE`?"),
            ("flux.yaml:21", "`com.example.Mine` is a Java class"),
            ("flux.yaml:22", "`com.example.Hook` is a Java hook"),
        ],
    );
}

#[test]
fn a_topology_source_is_the_only_fault_of_its_file() {
    let folder = Folder::with("name: built\ntopologySource:\n  className: com.example.Main");
    assert_faults(
        &folder.exits(2, "run flux.yaml"),
        &[("flux.yaml:3", "`com.example.Main` builds")],
    );
}

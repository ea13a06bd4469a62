use crate::support::{Folder, assert_has};

const NUMBERS: &str = "
spouts:
  - id: numbers
    className: <spout>
    constructorArgs: [[<child>, Rows], [n]]
    config: {rows: [[3], [3], [3], [3]]}
";

#[test]
fn every_grouping_routes_as_on_storm() {
    let partial = "CUSTOM, customClass: {className: org.apache.storm.grouping.PartialKeyGrouping}";
    let groupings = [
        ("all", "ALL"),
        ("fields", "FIELDS, args: [n]"),
        ("global", "GLOBAL"),
        ("local", "LOCAL_OR_SHUFFLE"),
        ("none", "NONE"),
        ("partial", partial),
        ("shuffle", "SHUFFLE"),
        ("direct", "DIRECT, streamId: picked"),
    ];
    let mut bolts = "
  - id: picker
    className: <bolt>
    constructorArgs: [[<child>, Direct]]
    configMethods: [{name: setNamedStream, args: [picked, [n]]}]
"
    .to_owned();
    let mut streams = "  - {from: numbers, to: picker, grouping: {type: SHUFFLE}}\n".to_owned();
    for (id, grouping) in groupings {
        let from = if id == "direct" { "picker" } else { "numbers" };
        bolts += &format!(
            "  - {{id: {id}, className: <bolt>, constructorArgs: [[<child>, Task]], numTasks: 2}}\n"
        );
        streams += &format!("  - {{from: {from}, to: {id}, grouping: {{type: {grouping}}}}}\n");
    }
    let seen = Folder::with(&format!("{NUMBERS}bolts:{bolts}streams:\n{streams}")).run();
    let shares =
        |id| [0, 1].map(|task| seen.iter().filter(|row| **row == format!("{id},{task},3")).count());
    assert_eq!(["all", "global", "direct"].map(shares), [[4, 4], [4, 0], [0, 4]]);
    assert_eq!(["shuffle", "local", "partial"].map(shares), [[2, 2]; 3]);
    assert!(matches!(shares("fields"), [4, 0] | [0, 4]));
    assert_eq!(shares("none").iter().sum::<usize>(), 4);
}

#[test]
fn a_child_gets_its_configuration_environment_and_directory() {
    let folder = Folder::with(&format!(
        r#"{NUMBERS}
name: told
config:
  topology.message.timeout.secs: 7
  topology.max.task.parallelism: 2
  shared: {{list: [yes, "no", 0x10, 1.5, 1_000]}}
  own: outer
components:
  - {{id: script, className: java.lang.String, constructorArgs: [child.py]}}
  - {{id: python, className: java.lang.String, constructorArgs: [python3]}}
  - {{id: keep, className: java.lang.String, constructorArgs: [Keep]}}
bolts:
  - id: a
    className: <bolt>
    constructorArgs:
      - [<child>, Tell, "conf['topology.name']", "conf['topology.message.timeout.secs']", "repr(conf['shared'])",
         "conf['own']", "conf['topology.tick.tuple.freq.secs']", "os.environ['PATH'].endswith('bin:/more')",
         "os.environ['A']", "os.path.basename(os.getcwd())"]
    properties: [{{name: env, value: {{A: b, PATH: /more}}}}]
    configMethods:
      - {{name: addComponentConfig, args: [own, inner]}}
      - {{name: addComponentConfig, args: [topology.tick.tuple.freq.secs, 3]}}
  - id: b
    className: <bolt>
    constructorArgs: [[python3, resources/child.py, Tell, "conf['own']", "len(tasks(me, 'b'))"]]
    configMethods: [{{name: changeChildCWD, args: [false]}}]
    parallelism: 5
  - {{id: unused, className: <bolt>, constructorArgs: [reflist: [python, script, keep]]}}
  - {{id: c, className: <bolt>, constructorArgs: [reflist: [python, script, keep]]}}
streams:
  - {{from: numbers, to: a, grouping: {{type: SHUFFLE}}}}
  - {{from: numbers, to: b, grouping: {{type: SHUFFLE}}}}
  - {{from: numbers, to: c, grouping: {{type: SHUFFLE}}}}
"#
    ));
    folder.exits(0, "check flux.yaml");
    let output = folder.exits(0, "run flux.yaml");
    assert_has(&output, "`unused` is in no stream");
    let a = "a,told,7,{'list':[True,'no',16,1.5,1000]},inner,3,true,b,resources";
    assert_eq!(folder.seen(), [a, "b,outer,2", "b,outer,2", "c,3", "c,3", "c,3", "c,3"]);
}

#[test]
fn a_cycle_runs_until_it_is_empty() {
    let folder = Folder::with(&format!(
        "{NUMBERS}
config: {{add: -1}}
bolts:
  - {{id: less, className: <bolt>, constructorArgs: [[<child>, Add], [n]]}}
  - {{id: keep, className: <bolt>, constructorArgs: [[<child>, Keep]]}}
streams:
  - {{from: less, to: less, grouping: {{type: SHUFFLE}}}}
  - {{from: numbers, to: less, grouping: {{type: SHUFFLE}}}}
  - {{from: less, to: keep, grouping: {{type: SHUFFLE}}}}
"
    ));
    assert_eq!(folder.run(), [["keep,0"; 4], ["keep,1"; 4], ["keep,2"; 4]].concat());
    assert_has(&folder.exits(0, "graph flux.yaml"), "less");
}

#[test]
fn storms_keys_become_settings() {
    let text = |config: &str, command: &str| {
        format!(
            "{NUMBERS}
config: {{{config}}}
bolts: [{{id: b, className: <bolt>, constructorArgs: [[{command}]]}}]
streams: [{{from: numbers, to: b, grouping: {{type: SHUFFLE}}}}]"
        )
    };
    let silent = Folder::with(&text("topology.subprocess.timeout.secs: 2", "sleep, 600"));
    assert_has(&silent.exits(1, "run flux.yaml"), "2s");

    let command = "<child>, Tell, \"conf['topology.message.timeout.secs']\"";
    let folder = Folder::with(&text(
        "topology.debug: true, topology.enable.message.timeouts: false",
        command,
    ));
    assert_has(&folder.exits(0, "run flux.yaml"), "emit");
    assert_eq!(folder.seen(), ["b,null"]);
}

use crate::support::{Folder, assert_faults, assert_has, exits};

const ECHO: &str = "
spouts: [{id: rows, className: <spout>, constructorArgs: [[<child>, Rows], [a, b, c]]}]
bolts: [{id: keep, className: <bolt>, constructorArgs: [[<child>, Keep]]}]
streams: [{from: rows, to: keep, grouping: {type: SHUFFLE}}]
";

#[test]
fn placeholders_are_filled_as_text() {
    let folder = Folder::with(&format!(
        "# ${{in.a.comment}}
config:
  rows: [${{row}}, [${{hosts[1]}}, '${{ENV-COLOUR}}-${{given}}', '${{HOME}}']]{ECHO}"
    ));
    folder.write(
        "dev.properties",
        "! remark\r\nrow : [1, \\\r\n  2, 3]\r\nhosts=[\"x\", \"y\"]\r\ngiven=file\r\n",
    );
    let call = "run flux.yaml --filter dev.properties --env-filter --set given=set";
    exits(0, folder.eyewall(call).env("COLOUR", "red"));
    assert_eq!(folder.seen(), ["keep,1,2,3", "keep,y,red-set,${HOME}"]);

    assert_faults(
        &folder.exits(2, "check flux.yaml --set rou=1 --set hosts=[x] --set given=a\nb"),
        &[
            ("flux.yaml", "`--set rou`"),
            ("flux.yaml:3:10", "did you mean `rou`?"),
            ("flux.yaml:3", "not a list with an item 1"),
            ("flux.yaml:3", "needs `--env-filter`"),
            ("flux.yaml:3", "has a line break"),
        ],
    );
}

#[test]
fn an_include_wins_only_if_it_overrides() {
    let folder = Folder::new();
    folder.write("jar/echo.yaml", &format!("config: {{rows: [[1, 1, 1]]}}{ECHO}"));
    folder
        .write("jar/more/two.yaml", "config: {rows: [[2, 2, 2]]}\nincludes: [file: ../echo.yaml]");
    for (overrides, row) in [(false, "keep,3,3,3"), (true, "keep,2,2,2")] {
        let includes = format!(
            "[{{resource: true, file: /more/two.yaml, override: {overrides}}}, file: jar/echo.yaml]"
        );
        folder.write(
            "jar/main.yaml",
            &format!("config: {{rows: [[3, 3, 3]]}}\nincludes: {includes}"),
        );
        folder.exits(0, "run jar/main.yaml --resources resources");
        assert_eq!(folder.seen(), [row]);
    }
}

#[test]
fn a_fault_of_an_include_names_its_file() {
    let folder =
        Folder::with("includes:\n  - file: loop.yaml\n  - file: gone.yaml\n  - file: torn.yaml");
    folder.write("loop.yaml", "name: loop\nincludes: [file: ./flux.yaml]");
    folder.write("torn.yaml", "name: 'torn");
    assert_faults(
        &folder.exits(2, "check flux.yaml"),
        &[
            ("flux.yaml:3", "no file `gone.yaml`"),
            ("loop.yaml:2", "includes itself"),
            ("torn.yaml:1", "not YAML"),
        ],
    );
}

#[test]
fn includes_and_placeholders_have_limits() {
    let folder = Folder::with("includes: [file: 0.yaml]");
    for file in 0..70 {
        folder.write(&format!("{file}.yaml"), &format!("includes: [file: {}.yaml]", file + 1));
    }
    assert_has(&folder.exits(2, "check flux.yaml"), "at most 64 files");

    folder.write("flux.yaml", &format!("components: []\nname: {}", "${a}".repeat(100_000)));
    folder.write("big.properties", &format!("a={}", "x".repeat(500_000)));
    assert_has(&folder.exits(2, "check flux.yaml --filter big.properties"), "more than 4 MiB");
}

#[test]
fn an_option_for_another_kind_of_input_is_refused() {
    let folder = Folder::with(ECHO);
    assert_has(&folder.exits(2, "check flux.yaml --name x"), "take `--name`");
    folder.write("own.yaml", "config: {set: {className: x}}");
    assert_has(&folder.exits(2, "check own.yaml --env-filter"), "only Flux files take");
}

#[test]
fn a_value_stays_one_value() {
    let folder = Folder::with(&format!("config: {{rows: [[\"${{a}}\", '${{a}}', ${{b}}]]}}{ECHO}"));
    folder.exits(0, "run flux.yaml --set a=x\",'y --set b=z");
    assert_eq!(folder.seen(), [r"keep,x\,'y,x\,'y,z"]);
    let fault = folder.exits(2, "check flux.yaml --set a=x --set b=!secret");
    assert!(fault.contains("put quotes around") && !fault.contains("secret"), "{fault}");
}

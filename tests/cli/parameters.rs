use serde_json::json;

use crate::support::*;

const COPY: &str = "\
parameters: {input: in.txt, stem: in}
spouts: [{id: a, file: ['${input}', '${stem}*.more']}]
bolts: [{id: b, from: a, stdout: lines}]
";

#[test]
fn a_path_is_relative_to_where_it_was_written() {
    let folder = Folder::new()
        .with("jobs [1]/job.yaml", COPY)
        .with("jobs [1]/in.txt", "beside the file")
        .with("jobs [1]/in.more", "more beside the file")
        .with("in.txt", "here")
        .with("in.more", "more here");
    let run = |set: &[&str]| folder.eyewall(&[&["run", "jobs [1]/job.yaml"], set].concat());
    assert_eq!(run(&[]).sorted(), ["beside the file", "more beside the file"]);
    assert_eq!(run(&["--set=input=in.txt", "--set=stem=in"]).sorted(), ["here", "more here"]);
}

#[test]
fn a_value_is_never_yaml() {
    for name in ["a: b #c", "[x], {y}", "null", "007", "${stem}", "it's \"so\"", "a=b"] {
        let folder = Folder::job(COPY).with(name, "found").with("in.more", "");
        assert_eq!(folder.run(&["--set", &format!("input={name}")]).lines(), ["found"]);
    }
}

#[test]
fn a_value_inside_sql_is_a_literal() {
    let job = "
parameters: {x: null}
spouts: [{id: a, generator: {rows: 1, fields: {n: now}}}]
bolts:
  - id: b
    from: a
    select: |
      ${x} AS bare, -- it's ${x}
      'it''s ${x}' AS quoted, /* ' */ '$${x}' AS escaped
  - {id: c, from: b, stdout: }
";
    let texts = ["n", "007", "", "1 OR 1=1", "o'clock", "', n AS leak, '", "a\nb -- c", "\\'"];
    let others = [("-3", json!(-3)), ("true", json!(true)), ("2.5", json!(2.5))];
    for (value, bare) in texts.map(|text| (text, json!(text))).into_iter().chain(others) {
        let outcome = Folder::job(job).run(&["--set", &format!("x={value}")]);
        let row = json!({"bare": bare, "quoted": format!("it's {value}"), "escaped": "${x}"});
        assert_eq!(json_lines(&outcome.out), [row], "{}", outcome.err);
    }
}

#[test]
fn a_whole_value_takes_the_type_of_its_place() {
    let job = "
parameters: {rows: '9', values: [7, '7'], condition: n < 2, name: 1, both: '${name}${name}'}
spouts:
  - id: a
    generator: {rows: '${rows}', fields: {n: {sequence: {}}, v: {choice: '${values}'}}}
bolts:
  - {id: '${both}', from: a, filter: '${condition}'}
  - {id: c, from: 11, stdout: }
";
    let folder = Folder::job(job);
    assert_eq!(folder.run(&[]).lines().len(), 2);
    let outcome = folder.run(&["--set=condition=n > 1", "--set=rows=3", "--set=values=007"]);
    assert_eq!(outcome.lines(), [r#"{"n":2,"v":"007"}"#]);
}

#[test]
fn an_unknown_name_is_refused() {
    let folder = Folder::job(COPY);
    folder.run(&["--set", "inptu=x"]).assert(2, "no parameter `inptu`; did you mean `input`?");
    folder.run(&["--set", "input"]).assert(2, "NAME=VALUE");
    folder.run(&["--set", "input="]).assert(2, "expected a path, not empty text");
}

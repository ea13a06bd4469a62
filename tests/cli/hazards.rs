//! Slips that must not pass for a result.

use crate::support::*;

const LOOKUP: &str = "
parameters: {out: '-'}
spouts: {id: a, file: in.csv}
bolts:
  - {id: b, from: a, lookup: {path: table.csv, key: id}}
  - {id: c, from: b, file: '${out}'}
";

#[test]
fn no_output_replaces_a_table_or_the_topology_file() {
    let folder = Folder::job(LOOKUP).with("in.csv", "id\n1\n").with("table.csv", "id,x\n1,y\n");
    for call in [["--set", "out=table.csv"], ["--set-aside", "job.yaml"]] {
        folder.run(&call).assert(1, "it is also an input");
    }
    assert_eq!(folder.run(&[]).lines(), [r#"{"id":1,"x":"y"}"#]);
}

#[test]
fn a_number_that_would_be_joined_with_text_is_set_aside() {
    let job = "
spouts: [{id: l, file: {path: l.csv, time: at}}, {id: r, file: {path: r.csv, time: at}}]
bolts: [{id: j, join: {sources: [l, r], key: sku, window: 1m}}, {id: out, from: j, stdout: csv}]
";
    let folder = Folder::job(job).with("l.csv", "at,sku\n2024-01-01,1\n");
    let folder = folder.with("r.csv", "at,sku\n2024-01-01,1\n2024-01-01,007\n");
    folder.run(&[]).assert(3, "`sku` of `l` is a number and `sku` of `r` is text");
}

#[test]
fn comments_and_backticks_do_not_change_what_sql_means() {
    let job = "
parameters: {who: null}
spouts: {id: a, file: in.csv}
bolts:
  - id: b
    from: a
    filter: >
      `it's` = ${who}
  - {id: c, from: b, select: [n -- the number, n + 1]}
  - {id: d, from: c, stdout: lines}
";
    let folder = Folder::job(job).with("in.csv", "it's,n\nme,1\n");
    assert_eq!(folder.run(&["--set", "who=me"]).lines(), ["1\t2"]);
    assert_eq!(folder.run(&["--set", "who=null or true"]).out, "");
}

#[test]
fn a_compressed_file_is_named_as_such() {
    let job = "{spouts: {id: a, file: in.gz}, bolts: {id: b, from: a, stdout: lines}}";
    Folder::job(job).with("in.gz", b"\x1f\x8b\x08\0\n").run(&[]).assert(1, "compressed");
}

#[test]
fn a_child_that_crashes_in_its_last_flush_is_no_success() {
    let job = "
spouts: {id: a, file: empty}
bolts: {id: b, from: a, shell: {command: [sh, child.sh]}}
";
    let child = r#"printf '{"pid":1}\nend\n'
while read -r line; do case $line in *__heartbeat*) printf '{"command":"sync"}\nend\n';; esac; done
exit 1"#;
    let folder = Folder::job(job).with("empty", "").with("child.sh", child);
    folder.run(&[]).assert(3, "at the end of its input it lost its child");
}

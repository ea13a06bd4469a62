//! File sources and sinks go on where they were, and notice a file that has changed.

use std::fs;

use eyewall::prelude::*;

use crate::support::*;

fn copy(folder: &Folder, source: Source, tasks: usize) -> Topology {
    let (mut topology, spout) = (folder.topology(), source.spout().unwrap());
    topology.spout("in", move || RateLimit::new(spout.clone(), 1_000.0)).parallelism(tasks);
    topology.operator("sink", Sink::file(folder.path("out.csv"))).from("in");
    topology.operator("bad", Sink::file(folder.path("bad"))).from(("in", DEAD_LETTERS));
    topology
}

fn numbered(numbers: std::ops::Range<i32>) -> String {
    numbers.map(|n| format!("line {n}\n")).collect()
}

#[test]
fn awkward_files_are_copied_once() {
    let record = |n| match n % 7 {
        0 => format!("{n},\"two\r\nlines\"\r\n"),
        1 => format!("{n},{}\r\n", "long".repeat(if n % 5 == 0 { 30_000 } else { 200 })),
        2 => format!("{n},too,many,cells\r\n\r\n"),
        _ => format!("{n},{}\r\n", "é".repeat(200)),
    };
    let [calm, rough] = [Folder::new(), Folder::new()].map(|folder| {
        for (name, numbers) in [("a.in", 3..250), ("b.in", 255..300), ("c.in", 0..0)] {
            folder.write(
                name,
                format!("\u{feff}n,text\r\n{}", numbers.map(record).collect::<String>().trim_end()),
            );
        }
        folder.write("d.in", "");
        folder
    });
    let source = |folder: &Folder| {
        Source::glob(folder.path("*.in")).format(Format::csv()).max_line_bytes(500)
    };
    run_out(copy(&calm, source(&calm), 2));
    run_disturbed(1, |_| copy(&rough, source(&rough), 2));
    assert_eq!(rough.sorted("out.csv"), calm.sorted("out.csv"));
    assert_eq!(rough.lines("out.csv")[0], "n,text");
    assert!(calm.lines("bad").len() > 50 && rough.lines("bad").len() == calm.lines("bad").len());
}

#[test]
fn an_input_that_has_changed_is_refused() {
    let folder = Folder::new();
    let job = || copy(&folder, Source::glob(folder.path("*.in")), 1);
    folder.write("a.in", numbered(0..100));
    run_for(job(), ms(30));
    let store = folder.store();
    for changed in [numbered(0..10), numbered(1..200)] {
        folder.write("a.in", changed);
        assert_says(&refusal(job()), "a.in: it has changed since the checkpoint");
    }
    assert!(folder.store() == store);

    // Until its end has been read, a file may grow, and another may come before it.
    folder.write("a.in", numbered(0..110));
    folder.write("0.in", numbered(110..120));
    run_out(job());
    assert_eq!(folder.lines("out.csv").len(), 1 + 120);

    folder.write("b.in", "more\n");
    assert_says(&refusal(job()), "it had read all its files, and now has");
    fs::remove_file(folder.path("b.in")).unwrap();
    folder.append("a.in", "more\n");
    assert_says(&refusal(job()), "a.in: it has grown since it was read to its end");
}

#[test]
fn an_output_that_has_changed_is_refused() {
    let folder = Folder::new();
    let job = || copy(&folder, Source::file(folder.path("in")), 1);
    folder.write("in", numbered(0..100));
    run_for(job(), ms(35));
    let written = fs::read(folder.path("out.csv")).unwrap();
    for changed in [Vec::new(), [&written[..], b"more\n"].concat()] {
        folder.write("out.csv", &changed);
        assert_says(&refusal(job()), "out.csv: it has changed since the checkpoint");
        assert_eq!(fs::read(folder.path("out.csv")).unwrap(), changed);
    }
    // This is how a crash in the middle of the last write leaves it.
    folder.write("out.csv", &written[..written.len() - 3]);
    run_out(job());
    assert_eq!(
        fs::read_to_string(folder.path("out.csv")).unwrap(),
        format!("line\n{}", numbered(0..100))
    );
}

#[test]
fn a_followed_file_is_found_after_a_rotation_between_runs() {
    let folder = Folder::new();
    let job = || copy(&folder, Source::file(folder.path("app.log")).follow(true), 1);
    let run_until = |lines: usize| {
        let running = job().start().unwrap();
        assert!(
            (0..3_000).any(|_| !running.wait_for(ms(10)) && folder.lines("out.csv").len() > lines)
        );
        running.drain();
        running.wait().unwrap();
    };
    folder.write("app.log", numbered(0..10) + "line ");
    run_until(10);
    folder.append("app.log", "10\n");
    fs::rename(folder.path("app.log"), folder.path("app.log.1")).unwrap();
    folder.write("app.log", numbered(11..20));
    run_until(20);
    folder.append("app.log", &numbered(20..25));
    run_until(25);
    assert_eq!(
        fs::read_to_string(folder.path("out.csv")).unwrap(),
        format!("line\n{}", numbered(0..25))
    );
    assert_eq!(folder.lines("bad"), [""; 0]);

    folder.write("app.log", "another\n");
    assert_says(&refusal(job()), "not by one rotation");
}

#[test]
fn a_pipe_is_refused_and_what_was_set_aside_is_remembered() {
    let folder = Folder::new();
    folder
        .write("pipe.yaml", "{spouts: {id: a, file: '-'}, bolts: {id: b, from: a, stdout: lines}}");
    assert_says(&folder.exits(1, "run pipe.yaml --state other"), "a pipe cannot be read again");

    folder.write("in.csv", "a,b\n1,2\n3,4,5\n6,7\n");
    folder.write("job.yaml", "{spouts: {id: a, file: in.csv}, bolts: {id: b, from: a, file: out}}");
    for _ in 0..2 {
        assert_says(
            &folder.exits(3, "run job.yaml --state state --set-aside bad"),
            "leave out 1 record",
        );
        assert_eq!([folder.lines("out").len(), folder.lines("bad").len()], [2, 1]);
    }
}

#[test]
fn a_rotation_is_noticed_when_the_new_file_begins_as_the_old_one_did() {
    let folder = Folder::new();
    let job = || copy(&folder, Source::file(folder.path("app.log")).follow(true), 1);
    folder.write("app.log", "");
    run_for(job(), ms(30));
    folder.append("app.log", "old\n");
    fs::rename(folder.path("app.log"), folder.path("app.log.1")).unwrap();
    folder.write("app.log", "");
    run_for(job(), ms(30));
    assert_eq!(folder.lines("out.csv"), ["line", "old"]);
}

#[test]
fn a_file_never_moves_to_a_task_that_has_finished() {
    let folder = Folder::new();
    let job = || copy(&folder, Source::glob(folder.path("*.in")), 2);
    folder.write("b.in", numbered(0..1_000));
    folder.write("c.in", numbered(0..1));
    run_for(job(), ms(100));
    folder.write("a.in", numbered(0..1));
    assert_says(&refusal(job()), "b.in too; put the list of files back");
}

#[test]
fn a_file_keeps_its_format() {
    let folder = Folder::new();
    let job = |output| {
        let mut topology = folder.topology();
        add_keys(&mut topology, 100, 1);
        topology.operator("sink", Sink::file(folder.path("out")).format(output)).from("keys");
        topology
    };
    run_for(job(Output::Jsonl), ms(30));
    assert_says(
        &refusal(job(Output::Csv)),
        "the file out, JSON lines, no key; now it is for the file out, CSV key",
    );
}

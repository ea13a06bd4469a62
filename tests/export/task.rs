//! One exported task, with the test in Storm's place.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};
use std::sync::LazyLock;

use serde_json::{Value, json};
use zip::ZipArchive;

use crate::support::{EYEWALL, Folder};

type Files = Vec<(String, Vec<u8>)>;

static UNPACKED: LazyLock<Files> = LazyLock::new(|| {
    unpack(
        "
name: job
spouts:
  - {id: numbers, tracking: false, generator: {fields: {n: {int: {min: 1, max: 9}}}}}
bolts:
  - {id: total, from: numbers, window: {tumbling: 9 tuples, select: sum(n) AS n}}
  - {id: print, from: total, stdout: lines}
",
    )
});

fn unpack(job: &str) -> Files {
    let folder = Folder::job(job);
    folder.eyewall(&["export", "storm", "job.yaml"]).assert(0, "");
    let mut jar = ZipArchive::new(File::open(folder.path("storm/topology.jar")).unwrap()).unwrap();
    let names = jar.file_names().map(|name| name.unwrap().into_owned());
    let names = Vec::from_iter(names.filter(|name| name.contains("/job.")));
    let read = |name: String| {
        let text = std::io::read_to_string(jar.by_name(&name).unwrap()).unwrap();
        (name.replacen("resources/", "", 1), text.into_bytes())
    };
    names.into_iter().map(read).collect()
}

struct Task {
    child: Child,
    output: BufReader<ChildStdout>,
    _folder: Folder,
}

impl Task {
    fn start(task: u32, components: Value) -> Self {
        Self::in_job(&UNPACKED, task, components)
    }

    fn in_job(job: &Files, task: u32, components: Value) -> Self {
        let folder = job.iter().fold(Folder::new(), |to, (name, text)| to.with(name, text));
        let mut child = folder.command(EYEWALL, &["export", "task"]).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut started = Self { child, output, _folder: folder };
        let context = json!({"taskid": task, "task->component": components});
        started.send(json!({"pidDir": ".", "conf": {}, "context": context}));
        assert_eq!(started.next()["pid"], started.child.id());
        started
    }

    fn of(task: u32) -> Self {
        Self::start(task, json!({"1": "__acker", "2": "numbers", "3": "print", "4": "total"}))
    }

    fn send(&mut self, message: Value) {
        write!(self.child.stdin.as_ref().unwrap(), "{message}\nend\n").unwrap();
    }

    fn give(&mut self, (task, comp): (u32, &str), stream: &str, tuple: Value) {
        self.send(json!({"id": "1", "comp": comp, "task": task, "stream": stream, "tuple": tuple}));
    }

    fn next(&mut self) -> Value {
        let mut lines = (&mut self.output).lines().map(Result::unwrap);
        let message = lines.next().expect("the task has ended");
        assert_eq!(lines.next().unwrap(), "end");
        serde_json::from_str(&message).unwrap()
    }

    /// A `sync` comes twice a second, so this does not wait for ever.
    fn until(&mut self, command: &str) -> Value {
        let mut messages = (0..60).map(|_| self.next());
        messages.find(|message| message["command"] == command).expect(command)
    }

    /// Its exit code, the rest of its messages, and its log.
    fn hang_up(mut self) -> (Option<i32>, String, String) {
        drop(self.child.stdin.take());
        let rest = std::io::read_to_string(self.output).unwrap();
        let ended = self.child.wait_with_output().unwrap();
        (ended.status.code(), rest, String::from_utf8(ended.stderr).unwrap())
    }
}

const NUMBERS: (u32, &str) = (2, "numbers");

#[test]
fn a_restart_is_reported_and_tuples_after_the_end_are_failed() {
    let mut task = Task::of(4);
    let error = |task: &mut Task| task.until("error")["msg"].as_str().unwrap().to_owned();
    task.give(NUMBERS, "default", json!([5, false]));
    assert!(error(&mut task).starts_with("this task has restarted"));
    task.give(NUMBERS, "eyewall_marks", json!(["end"]));
    let emitted = [(); 3].map(|()| task.until("emit")["tuple"][0].take());
    assert_eq!(emitted, [json!("begin"), json!(5), json!("end")]);

    task.give(NUMBERS, "eyewall_marks", json!(["begin"]));
    assert!(error(&mut task).starts_with("a task of `numbers` has restarted"));
    task.give(NUMBERS, "default", json!([5, true]));
    assert!(error(&mut task).contains("after its end"));
    assert_eq!(task.until("fail")["id"], "1");
}

#[test]
fn an_idle_bolt_shows_life_and_a_lost_worker_is_no_end_of_input() {
    let mut task = Task::of(4);
    task.give(NUMBERS, "eyewall_marks", json!(["begin"]));
    task.give(NUMBERS, "default", json!([5, false]));
    task.until("sync");
    let (code, rest, _) = task.hang_up();
    assert!(code == Some(0) && !rest.contains("emit"), "{code:?} {rest}");
}

#[test]
fn what_a_bolt_prints_goes_to_the_log() {
    let job = unpack(
        "
name: job
spouts: [{id: in, generator: {fields: {text: {choice: [a]}}}}]
bolts: [{id: print, from: in, stdout: lines}]
",
    );
    let mut task = Task::in_job(&job, 2, json!({"1": "in", "2": "print"}));
    // More than a pipe holds, while nothing reads standard error.
    let long = "x".repeat(200_000);
    [&long, "45"].into_iter().for_each(|text| task.give((1, "in"), "default", json!([text, true])));
    assert_eq!([(); 2].map(|()| task.until("log")["msg"].take()), [json!(long), json!("45")]);
}

#[test]
fn behind_a_broker_an_unread_dead_letter_stops_the_task_unacked() {
    let job = unpack(
        "
name: job
spouts: [{id: in, kafka: {brokers: 'localhost:9', topic: any}}]
bolts: [{id: number, from: in, select: 'CAST(value AS INT) AS n'}]
",
    );
    let mut task = Task::in_job(&job, 2, json!({"1": "in", "2": "number"}));
    task.give((1, "in"), "default", json!(["any", 0, 0, null, "seven", true]));
    let said = std::io::read_to_string(&mut task.output).unwrap();
    let (code, _, log) = task.hang_up();
    assert!(code == Some(1) && log.contains("broker") && !said.contains("ack"), "{said} {log}");
}

#[test]
fn a_spout_emits_only_while_it_is_active() {
    let mut task = Task::of(2);
    for _ in 0..10 {
        task.send(json!({"command": "next", "id": ""}));
        assert_eq!(task.next()["command"], "sync");
    }
    task.send(json!({"command": "activate", "id": ""}));
    let emits = (0..5_000).any(|_| {
        task.send(json!({"command": "next", "id": ""}));
        task.next()["command"] == "emit"
    });
    assert!(emits);
}

#[test]
fn another_number_of_tasks_is_an_error() {
    let task = Task::start(1, json!({"1": "numbers", "2": "numbers", "3": "print", "4": "total"}));
    let (code, _, log) = task.hang_up();
    assert!(code == Some(1) && log.contains("`numbers` has 2 task(s) on Storm and 1"), "{log}");
}

//! Taps, incidents, and the naming of the bottleneck.

use std::collections::BTreeSet;
use std::time::Instant;

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

fn numbers(tuples: &[OwnedTuple]) -> Vec<i64> {
    tuples.iter().map(|tuple| tuple.get(0).unwrap()).collect()
}

fn halving() -> Simulation {
    let mut topology = Topology::new("halving");
    topology.inlet("in").outputs(["n"]);
    let halve = topology.bolt_fn("halve", |tuple, out| {
        let n: i64 = tuple.get(0)?;
        ensure!(n >= 0, "{n} is negative");
        match n {
            1_000_000 => out.context().report_error("that is a lot"),
            _ => out.emit((n / 2, "a text that is too long for a cell")),
        }
        Ok(())
    });
    halve.outputs(["half", "text"]).parallelism(2).shuffle("in");
    Simulation::new(topology, 0).unwrap()
}

fn feed(run: &mut Simulation, numbers: impl IntoIterator<Item = i64>) {
    numbers.into_iter().for_each(|n| run.feed("in", (n,)).unwrap());
    run.settle();
}

#[test]
fn a_tap_copies_the_next_tuples_of_every_task_and_changes_no_count() {
    let mut run = halving();
    feed(&mut run, 0..100);
    let taps =
        [("in", 3), ("halve", 4), ("halve", 1_000)].map(|(id, most)| run.tap(id, most).unwrap());
    let dead = run.tap(("halve", DEAD_LETTERS), 10).unwrap();
    feed(&mut run, (100..200).chain([-1]));
    let [input, few, all] = taps.map(eyewall::Tap::close);
    assert_eq!(numbers(&input), [100, 101, 102]);
    assert_eq!(numbers(&few), [50, 50, 51, 51]);
    assert_eq!(
        BTreeSet::from_iter(few.iter().map(|tuple| tuple.as_tuple().source_task())).len(),
        2
    );
    assert_eq!(all.len(), 100);
    assert_eq!(all[99].get::<&str>("text").unwrap(), "a text that is too long for a cell");
    assert_eq!(dead.close()[0].get::<&str>("cause").unwrap(), "-1 is negative");
    let counts = run.metrics().counts("halve");
    assert_eq!((counts.emitted, counts.unread), (200, 1));
    assert_says(
        run.tap(("halve", "dead_letter"), 1).err().unwrap(),
        "did you mean `dead_letters`?",
    );
}

#[test]
fn a_tap_of_large_tuples_and_a_flood_of_errors_are_bounded() {
    let mut topology = counting("large", 1_000.0);
    let large = topology.bolt_fn("large", |tuple, out| {
        out.context().report_error(tuple.get::<i64>("n")?);
        out.emit(("x".repeat(1 << 20),));
        Ok(())
    });
    large.outputs(["text"]).shuffle("numbers");
    let running = topology.start().unwrap();
    let (tap, executed) =
        (running.tap("large", 1_000).unwrap(), || running.metrics().counts("large").executed);
    let before = executed();
    until("more than fit", || executed() > before + 50);
    running.drain();
    assert!(running.wait_for(PATIENCE) && tap.close().len() <= 16);
    let last = (executed() - 1).to_string();
    assert!(running.incidents().iter().any(|error| error.text == last));
}

#[test]
fn a_flood_of_dead_letters_is_bounded_and_crowds_out_no_error() {
    let mut run = halving();
    feed(&mut run, [1_000_000].into_iter().chain(-1_000..0));
    run.advance(Duration::from_secs(1));
    feed(&mut run, [-5_000]);
    let incidents = run.incidents();
    assert_eq!(incidents.len(), 21);
    assert_says(&incidents[0].text, "-5000 is negative");
    let error = incidents.iter().find(|incident| !incident.is_dead_letter).unwrap();
    assert_eq!((&*error.component, &*error.text), ("halve", "that is a lot"));
}

/// `numbers`, `before`, `suspect` and `after` in a row.
fn chain(per_second: f64, suspect: impl Bolt + Clone) -> Topology {
    let mut topology = counting("chain", per_second);
    topology.bolt_fn("before", pass_on).outputs(["n"]).shuffle("numbers");
    topology.operator("suspect", suspect).outputs(["n"]).shuffle("before");
    topology.bolt_fn("after", |_, _| Ok(())).shuffle("suspect");
    topology
}

fn pass_on(tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
    out.emit(tuple);
    Ok(())
}

#[derive(Clone, Copy, Debug)]
enum Suspect {
    Sleeps,
    Computes,
    Hangs,
    WaitsOnOthers,
    Innocent,
}

impl Bolt for Suspect {
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let (began, pause) = (Instant::now(), Duration::from_millis(5));
        match self {
            Self::Sleeps => std::thread::sleep(pause),
            Self::Computes => while began.elapsed() < pause {},
            Self::Hangs => until("the kill", || out.context().is_killed()),
            Self::WaitsOnOthers => {
                out.pause_input();
                out.wake_at(out.context().now() + pause);
            }
            Self::Innocent => {}
        }
        pass_on(tuple, out)
    }
}

#[test]
fn the_slow_bolt_is_named_however_it_is_slow() {
    let suspects = [Suspect::Sleeps, Suspect::Computes, Suspect::Hangs, Suspect::WaitsOnOthers];
    let runs = suspects.map(|suspect| (suspect, served(chain(1e9, suspect))));
    for (suspect, (_, _, client)) in &runs {
        until(&format!("{suspect:?}"), || client.bottleneck() == "suspect");
    }
}

#[test]
fn a_topology_that_keeps_up_has_no_bottleneck_and_an_unread_outlet_is_one() {
    let (_running, _ui, client) = served(chain(100.0, Suspect::Innocent));
    let headline = || client.get("page/state").json()["picture"]["verdict"]["headline"].clone();
    until("the verdict", || headline() == "It keeps up with its input");

    let mut topology = chain(1e9, Suspect::Innocent);
    topology.outlet("host").shuffle("suspect");
    let (_running, _ui, client) = served(topology);
    until("the outlet", || client.bottleneck() == "host");
}

/// Runs the untracked topology `job`, whose bolt `db` is `child.py` with these arguments.
fn shelled(per_second: u32, seconds: f64, command: &str) -> (Server, Desk) {
    let script = repository("tests/operate/child.py");
    let job = format!(
        "name: job
config: {{tracking: false}}
spouts: [{{id: source, generator: {{rate: {per_second}, fields: {{n: now}}}}}}]
bolts: [{{id: db, from: source, shell: [python3, {script:?}, '{seconds}', {command}]}}]"
    );
    let desk = Desk::new().with("job.yaml", &job);
    (desk.start(EYEWALL, "run job.yaml --ui 0"), desk)
}

#[test]
fn a_child_that_fails_its_tuples_is_not_shown_as_healthy() {
    let (run, desk) = shelled(50, 0.0, "fail");
    until("the verdict", || desk.eyewall("list").ok().contains("`db` fails 100% of its tuples"));
    assert!(desk.listed("job")["totals"]["failed"].as_u64() > Some(0));
    assert_eq!(run.client.api("topology/job")["failing"], "db");
}

#[test]
fn a_slow_child_makes_its_bolt_busy() {
    let (run, desk) = shelled(120, 0.01, "ack");
    until("the verdict", || desk.eyewall("stats job").ok().contains("Its child process is slow"));
    until("the capacity", || {
        let bolts = &run.client.api("topology/job")["bolts"];
        bolts[0]["capacity"].as_str().unwrap().parse::<f64>().unwrap() > 0.5
    });
}

#[test]
fn a_child_with_time_to_spare_is_partly_busy_whether_or_not_it_acks() {
    for (per_second, seconds, command) in [(20, 0.015, "ack"), (500, 0.0, "keep")] {
        let (mut run, desk) = shelled(per_second, seconds, command);
        until(command, || {
            let stats = desk.json("stats job");
            let busy = stats["components"][1]["now"]["busy"].as_f64().unwrap();
            let least = f64::from(per_second) * seconds * 0.8;
            stats["uptimeSeconds"].as_u64() > Some(4) && (least..0.7).contains(&busy)
        });
        // A drain would wait for the tuples that are kept.
        run.child.kill().unwrap();
    }
}

//! A host steps the whole topology on its own thread.

use eyewall::prelude::*;

use crate::support::*;

/// Other tests start threads and print, so this one runs itself alone in a new process.
#[test]
fn no_thread_is_started_no_handler_is_installed_and_nothing_is_printed() {
    const NAME: &str =
        "stepper::no_thread_is_started_no_handler_is_installed_and_nothing_is_printed";
    if std::env::var_os("EYEWALL_TEST_ALONE").is_none() {
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        alone.args(["--exact", NAME, "--nocapture"]).env("EYEWALL_TEST_ALONE", "1");
        let output = alone.output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        return assert_says(String::from_utf8_lossy(&output.stdout), "<begin><end>");
    }
    let process = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let wanted = |line: &&str| line.starts_with("Threads:") || line.starts_with("SigCgt:");
        status.lines().filter(wanted).collect::<String>()
    };
    let before = process();
    print!("<begin>");
    let (mut topology, outcomes) = numbers(100);
    relay(&mut topology, "relay").parallelism(4).blocking().shuffle("numbers");
    topology.bolt_fn("bad", |_, _| bail!("logged, not printed")).shuffle("relay");
    let mut stepper = topology.stepper().unwrap();
    while stepper.step() {
        assert_eq!(process(), before);
    }
    assert_eq!((incomplete(stepper.finish()).unread.len(), outcomes.len()), (100, 100));
    print!("<end>");
}

#[test]
fn one_step_carries_a_tuple_from_inlet_to_outlet() {
    let mut topology = fed();
    topology.outlet("out").shuffle("second");
    relay(&mut topology, "second").shuffle("first");
    relay(&mut topology, "first").shuffle("in");
    let mut stepper = topology.stepper().unwrap();
    let (mut inlet, mut outlet) = (stepper.inlet("in").unwrap(), stepper.outlet("out").unwrap());
    inlet.push((7,)).unwrap();
    assert!(outlet.recv().is_none(), "nothing moves, or waits, between steps");
    assert!(stepper.step());
    assert_eq!(outlet.recv().unwrap().get::<i64>("n").unwrap(), 7);
}

#[test]
fn next_step_in_names_the_next_timer() {
    let hour = Duration::from_secs(3600);
    let mut topology = Topology::new("test");
    topology.spout_fn("sleeper", move |_| Ok(Next::Sleep(hour))).outputs(["n"]);
    let mut stepper = topology.stepper().unwrap();
    while stepper.step() {}
    stepper.step();
    assert!((hour - PATIENCE..=hour).contains(&stepper.next_step_in().unwrap()));
}

#[test]
fn an_idle_inlet_asks_for_no_step() {
    let mut topology = fed();
    sink(&mut topology, "sink").shuffle("in");
    let mut stepper = topology.stepper().unwrap();
    while stepper.step() {}
    assert_eq!(stepper.next_step_in(), None);
}

#[test]
fn finish_sleeps_through_a_replay() {
    let (mut topology, mut tried) = (Topology::new("test"), false);
    topology.accept_replays();
    topology.spout("one", || IterSpout::new([(1,)])).outputs(["n"]);
    let flaky = topology.bolt_fn("flaky", move |_, out| {
        if !std::mem::replace(&mut tried, true) {
            out.fail("not at the first try");
        }
        Ok(())
    });
    flaky.shuffle("one");
    let total = topology.stepper().unwrap().finish().unwrap().metrics.total();
    assert_eq!((total.replayed, total.acked), (1, 1));
}

#[test]
fn dropping_it_fails_what_was_pushed_and_refuses_more() {
    let stepper = fed().stepper().unwrap();
    let mut inlet = stepper.inlet("in").unwrap();
    inlet.push_tracked(3, (1,)).unwrap();
    drop(stepper);
    assert_eq!(inlet.try_completion(), Some(Completion::Failed(3)));
    assert_eq!(inlet.push((2,)).unwrap_err().into_inner(), Some((2,)));
}

#[test]
fn finish_closes_an_open_inlet_and_names_a_full_outlet() {
    let mut topology = Topology::new("forgetful");
    topology.inlet("in").outputs(["n"]).ring_slots(2);
    topology.outlet("out").global("in");
    let mut stepper = topology.stepper().unwrap();
    let (mut inlet, _unread) = (stepper.inlet("in").unwrap(), stepper.outlet("out").unwrap());
    for n in 0..4 {
        inlet.push((n,)).unwrap();
        while stepper.step() {}
    }
    assert_says(stepper.finish().unwrap_err(), "the outlet `out` is full");
    assert!(matches!(inlet.push((4,)), Err(eyewall::Refused::Closed(_))));
}

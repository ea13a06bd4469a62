//! A panic restarts one task, with back-off and a limit.

use eyewall::prelude::*;

use crate::support::*;

/// Panics on zero, and otherwise emits how many tuples this instance has seen.
struct Fragile {
    seen: u64,
    events: Log<String>,
}

impl Bolt for Fragile {
    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.events.push(format!("prepare at {}", context.now().as_nanos() / 1_000_000));
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        if tuple.get::<u64>("n")? == 0 {
            crash();
        }
        self.seen += 1;
        out.emit((self.seen,));
        Ok(())
    }

    fn cleanup(&mut self) {
        self.events.push("cleanup".to_owned());
    }
}

fn fragile(restarts: u32) -> (Topology, Log<String>) {
    let (mut topology, log) = (fed(), Log::new());
    let events = log.clone();
    let bolt = topology.bolt("fragile", move || Fragile { seen: 0, events: events.clone() });
    bolt.outputs(["seen"]).restarts(Backoff::times(restarts)).shuffle("in");
    topology.outlet("out").shuffle("fragile");
    (topology, log)
}

#[test]
fn a_panic_makes_a_new_instance_while_the_rest_runs_on() {
    let (mut topology, events) = fragile(5);
    topology.outlet("other").shuffle("in");
    let mut test = simulate(topology);
    [1, 1, 0, 1, 0, 1].into_iter().for_each(|n| test.feed("in", (n,)).unwrap());
    assert_eq!((taken(&mut test, "out"), taken(&mut test, "other").len()), (vec![1, 2], 6));

    let report = incomplete(test.finish());
    assert_eq!(taken(&mut test, "out"), [1, 1]);
    assert_eq!(events.take(), ["prepare at 0", "prepare at 10", "prepare at 30", "cleanup"]);
    let counts = report.metrics.counts("fragile");
    assert_eq!((counts.restarts, counts.set_aside), (2, 2), "untracked tuples are set aside");
    assert_says(report, "2 task restart(s)");
}

#[test]
fn one_panic_past_the_limit_fails_the_run() {
    let mut test = simulate(fragile(2).0);
    test.feed_tracked("in", 1, (0,)).unwrap();
    let Err(RunError::Failed { cause, report }) = test.finish() else { panic!("it did not fail") };
    assert_says(format!("{cause:#}"), "`fragile`");
    assert_says(format!("{cause:#}"), "on purpose, after 2 restart(s)");
    assert_eq!(report.metrics.counts("fragile").executed, 3);
    assert_eq!(test.completions(), [Completion::Failed(1)]);
}

#[test]
fn panics_a_minute_apart_never_reach_the_limit() {
    let mut test = simulate(fragile(1).0);
    for _ in 0..4 {
        test.feed("in", (0,)).unwrap();
        test.advance(Duration::from_secs(61));
    }
    assert_eq!(incomplete(test.finish()).metrics.total().restarts, 4);
}

#[test]
fn the_tuple_of_a_panic_is_replayed_on_real_threads() {
    let (mut topology, crashes) = (Topology::new("test"), Log::new());
    topology.pinning(false).accept_replays();
    topology.spout("numbers", || IterSpout::new((0..1000).map(|n| (n,)))).outputs(["n"]);
    let once = topology.bolt_fn("once", move |tuple, _| {
        if tuple.get::<i64>("n")? == 500 && crashes.len() == 0 {
            crashes.push(());
            crash();
        }
        Ok(())
    });
    once.shuffle("numbers");
    let total = incomplete(topology.run()).metrics.total();
    assert_eq!((total.acked, total.replayed, total.restarts, total.executed), (1000, 1, 1, 1001));
}

#[test]
fn a_restarted_spout_keeps_its_open_trees() {
    let (mut topology, calls) = (Topology::new("test"), Log::new());
    let spout = topology.spout_fn("spout", move |out| {
        calls.push(());
        if calls.len() == 1 {
            out.reliable().emit((1,));
            crash();
        }
        Ok(Next::Done)
    });
    spout.outputs(["n"]);
    sink(&mut topology, "sink").shuffle("spout");
    let total = incomplete(simulate(topology).finish()).metrics.total();
    assert_eq!((total.restarts, total.executed, total.acked, total.failed), (1, 1, 1, 0));
}

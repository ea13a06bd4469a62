//! Tuples that a bolt keeps after `execute` has returned.

use eyewall::prelude::*;

use crate::support::*;

/// Holds every tuple. At a tick it emits their number, anchored twice to each, and acks them.
#[derive(Default)]
struct Batcher(Vec<Anchor>);

impl Bolt for Batcher {
    fn execute(&mut self, _: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.0.push(out.hold());
        Ok(())
    }

    fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
        if !self.0.is_empty() {
            out.anchored(self.0.iter().chain(&self.0)).emit((self.0.len() as u64,));
        }
        self.0.drain(..).for_each(|anchor| anchor.ack(out));
        Ok(())
    }
}

fn add_batcher(topology: &mut Topology, from: &str) {
    topology.bolt("batcher", Batcher::default).outputs(["n"]).tick_every(ms(100)).shuffle(from);
}

/// Adds a bolt that hands every anchor to the test.
fn add_keeper(topology: &mut Topology, from: &str) -> Log<Anchor> {
    let anchors = Log::new();
    let kept = anchors.clone();
    let keeper = topology.bolt_fn("keeper", move |_, out| {
        kept.push(out.hold());
        Ok(())
    });
    keeper.shuffle(from);
    anchors
}

#[test]
fn anchors_given_twice_give_one_ack_each_after_their_child() {
    let (mut topology, outcomes) = numbers(3);
    add_batcher(&mut topology, "numbers");
    sink(&mut topology, "sink").shuffle("batcher");
    let mut test = simulate(topology);
    test.stall("sink", ms(150));
    test.advance(ms(149));
    assert_eq!((test.metrics().counts("batcher").emitted, outcomes.len()), (1, 0));
    test.advance(ms(1));
    assert_eq!(by_id(outcomes.take()), acks(0..3));
    test.finish().unwrap();
    assert_eq!(outcomes.len(), 0);
}

#[test]
fn a_child_of_several_roots_fails_them_all() {
    let (mut topology, outcomes) = numbers(3);
    add_batcher(&mut topology, "numbers");
    let failing = topology.bolt_fn("failing", |_, out| {
        out.fail("no");
        Ok(())
    });
    failing.shuffle("batcher");
    incomplete(simulate(topology).finish());
    assert_eq!(by_id(outcomes.take()), [0, 1, 2].map(Completion::Failed));
}

#[test]
fn held_tuples_do_not_count_as_pending_and_do_not_time_out() {
    let mut topology = fed();
    topology.max_pending(2).message_timeout(ms(40));
    add_batcher(&mut topology, "in");
    topology.outlet("out").shuffle("batcher");
    let mut test = simulate(topology);
    (0..50).for_each(|n| test.feed_tracked("in", n, (n,)).unwrap());
    test.advance(ms(100));
    assert_eq!(taken(&mut test, "out"), [50]);
    test.finish().unwrap();
    assert_eq!(by_id(test.completions()), acks(0..50));
}

#[test]
fn an_anchor_dropped_on_another_thread_fails_its_tuple_at_once() {
    let mut topology = fed();
    topology.replays(Backoff::times(0));
    let anchors = add_keeper(&mut topology, "in");
    let mut test = simulate(topology);
    test.feed_tracked("in", 9, (1,)).unwrap();
    assert_eq!(test.completions(), []);
    std::thread::spawn(move || drop(anchors.take())).join().unwrap();
    assert_eq!(test.completions(), [Completion::Failed(9)]);
    assert_says(incomplete(test.finish()), "dropped without an ack");
}

#[test]
fn an_anchor_that_outlives_the_run_fails_its_root() {
    let (mut topology, outcomes) = numbers(1);
    let anchors = add_keeper(&mut topology, "numbers");
    incomplete(simulate(topology).finish());
    assert_eq!((anchors.len(), outcomes.take()), (1, vec![Completion::Failed(0)]));
}

#[test]
fn a_failed_anchor_is_replayed_even_after_the_input_has_ended() {
    #[derive(Default)]
    struct SecondTry(Vec<Anchor>, bool);

    impl Bolt for SecondTry {
        fn execute(&mut self, _: Tuple<'_>, out: &mut Emitter) -> Result<()> {
            if !std::mem::replace(&mut self.1, true) {
                self.0.push(out.hold());
            }
            Ok(())
        }

        fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
            self.0.drain(..).for_each(|anchor| anchor.fail("try again", out));
            Ok(())
        }
    }

    let mut topology = fed();
    topology.accept_replays();
    topology.bolt("bolt", SecondTry::default).tick_every(ms(100)).shuffle("in");
    let mut test = simulate(topology);
    test.feed_tracked("in", 9, (1,)).unwrap();
    assert_eq!(test.finish().unwrap().metrics.total().replayed, 1);
    assert_eq!(test.completions(), acks([9]));
}

#[test]
fn anchors_can_be_acked_in_finish() {
    #[derive(Default)]
    struct AtTheEnd(Vec<Anchor>);

    impl Bolt for AtTheEnd {
        fn execute(&mut self, _: Tuple<'_>, out: &mut Emitter) -> Result<()> {
            self.0.push(out.hold());
            Ok(())
        }

        fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
            self.0.drain(..).for_each(|anchor| anchor.ack(out));
            Ok(())
        }
    }

    let (mut topology, outcomes) = numbers(1000);
    topology.max_pending(10);
    topology.bolt("bolt", AtTheEnd::default).shuffle("numbers");
    topology.run().unwrap();
    assert!(outcomes.take() == acks(0..1000));
}

use std::path::Path;
use std::process::Command;

use eyewall::drpc::{Call, CallError, DrpcSpout, ReturnResults};
use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::trident::{Count, MapState, Sum, Trident};

use crate::support::*;

fn plain() -> Topology {
    let mut topology = Topology::new("plain");
    topology.spout("calls", || DrpcSpout::new("halve"));
    let halve = topology.bolt_fn("halve", |tuple, out| {
        match tuple.unpack::<(i64, i64)>()? {
            (0, _) => {}
            (-1, _) => out.fail("not now"),
            (n, info) if n % 2 == 0 => out.emit((n / 2, info)),
            (n, _) => bail!("{n} is odd"),
        }
        Ok(())
    });
    halve.outputs(["result", "return-info"]).parallelism(3).from("calls");
    topology.operator("return", ReturnResults::default()).parallelism(2).from("halve");
    topology
}

#[test]
fn each_of_many_calls_gets_its_own_result_or_error() {
    let running = plain().start().unwrap();
    std::thread::scope(|scope| {
        for first in [1, 10_001] {
            let running = running.handle();
            scope.spawn(move || {
                let calls = Vec::from_iter(
                    (first..first + 5_000).map(|n| (n, running.begin_call("halve", n).unwrap())),
                );
                for (n, call) in calls {
                    let expected = if n % 2 == 0 {
                        Ok((n / 2).into())
                    } else {
                        Err(CallError::Failed(format!("{n} is odd")))
                    };
                    assert_eq!(call.wait(PATIENCE), expected);
                }
            });
        }
    });
    running.drain();
    running.wait().expect("the callers were told of their errors");
}

#[test]
fn a_call_fails_times_out_or_is_cut_off() {
    let running = plain().start().unwrap();
    assert_says(
        running.call("half", 2, PATIENCE).unwrap_err(),
        "no function `half`; did you mean `halve`?",
    );
    assert_says(running.call("halve", -1, PATIENCE).unwrap_err(), "failed");
    assert_eq!(running.call("halve", 0, Duration::from_millis(30)), Err(CallError::TimedOut));
    let unanswered = running.begin_call("halve", 0).unwrap();
    running.drain();
    assert_eq!(unanswered.wait(PATIENCE), Err(CallError::Stopped));
}

#[test]
fn calls_past_the_limit_are_refused() {
    let mut test = Simulation::new(plain(), 0).unwrap();
    let calls = Vec::from_iter((0..Call::MOST_OPEN).map(|_| test.begin_call("halve", 0).unwrap()));
    assert_eq!(test.begin_call("halve", 2).err(), Some(CallError::Busy));
    drop(calls);
    test.settle();
    assert!(test.begin_call("halve", 2).is_ok());
}

#[test]
fn trident_answers_calls_that_overlap_each_other_and_rollbacks() {
    for seed in 0..10 {
        let (mut topology, trident) = (Topology::new("words"), Trident::new());
        topology.inlet("lines").outputs(["line"]);
        let has_failed = std::sync::Arc::new(std::sync::Once::new());
        let words = trident.stream("lines").flat_map(["word"], move |line, out| {
            if line.get::<&str>(0)?.is_empty() {
                has_failed.call_once(|| out.fail("once"));
            }
            split(line, out)
        });
        let counts = words
            .group_by(["word"])
            .persistent_aggregate("counts", MapState::memory(), "count", Count)
            .parallelism(3);
        let asked = trident.drpc("total").flat_map(["word"], split).parallelism(2);
        asked
            .state_query(&counts, ["word"], "count")
            .aggregate("total", Sum("count"))
            .parallelism(2)
            .reply();
        trident.drpc("count").state_query(&counts, ["args"], "count").reply();
        trident.add_to(&mut topology).unwrap();

        let mut test = Simulation::new(topology, seed).unwrap();
        test.feed("lines", ("to be or not to be",)).unwrap();
        test.advance(Duration::from_millis(100));
        let cases = [
            ("total", "to be or", Ok("[[5]]")),
            ("total", "", Ok("[[0]]")),
            ("total", "not here", Ok("[[1]]")),
            ("count", "be", Ok(r#"[["be", 2]]"#)),
            ("count", "else", Ok(r#"[["else", null]]"#)),
        ];
        let mut calls = Vec::new();
        for (function, args, expected) in cases.into_iter().cycle().take(20) {
            calls.push((test.begin_call(function, args).unwrap(), expected));
            test.step();
            if calls.len() == 10 {
                test.feed("lines", ("",)).unwrap();
            }
        }
        let mut bad = test.begin_call("total", 7).unwrap();
        test.advance(Duration::from_millis(50));
        for (mut call, expected) in calls {
            assert_eq!(
                call.try_result().unwrap().map(|result| result.to_string()),
                expected.map(String::from)
            );
        }
        assert!(matches!(bad.try_result(), Some(Err(CallError::Failed(_)))));
        assert_eq!(test.metrics().epochs.unwrap().rollbacks, 1);
    }
}

#[test]
fn a_function_must_reply_and_cannot_keep_state() {
    let refusal = |describe: fn(&Trident)| {
        let trident = Trident::new();
        describe(&trident);
        trident.add_to(&mut Topology::new("faulty")).unwrap_err()
    };
    assert_says(refusal(|trident| _ = trident.drpc("f")), "`f` has no `reply`");
    assert_says(refusal(|trident| trident.stream("s").reply()), "only a stream from `drpc`");
    assert_says(
        refusal(|trident| trident.drpc("f").merge(&trident.stream("s")).reply()),
        "can meet only if",
    );
    let keeps = |trident: &Trident| {
        _ = trident.drpc("f").persistent_aggregate("n", MapState::memory(), "n", Count)
    };
    assert_says(refusal(keeps), "takes batches, and not the calls of `f`");
}

#[test]
fn the_examples_run() {
    let run = |example| {
        let examples = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("debug/examples");
        let output = Command::new(examples.join(example)).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let text = include_str!("../../examples/data/opticks.txt");
    let lights = text.split_ascii_whitespace().filter(|&word| word == "Light").count();
    assert_says(run("trident_word_count"), &format!("Light: [[{lights}]]\n"));
    assert_eq!(run("trident_scores").lines().count(), 4);
}

#[test]
fn a_panic_fails_only_its_own_call() {
    let (mut topology, trident) = (Topology::new("panics"), Trident::new());
    trident.drpc("invert").map(["n"], |args| Ok((100 / args.get::<i64>(0)?,))).reply();
    trident.add_to(&mut topology).unwrap();
    let running = topology.start().unwrap();
    assert_says(running.call("invert", 0, PATIENCE).unwrap_err(), "divide by zero");
    assert_eq!(running.call("invert", 4, PATIENCE).unwrap().to_string(), "[[25]]");
    assert_eq!(running.metrics().epochs.unwrap().rollbacks, 0);
}

//! What a topology costs when it does nothing, and what it leaves behind. Both are measured for the
//! whole process, so these tests have a binary of their own and take turns.

use std::time::Instant;

use eyewall::prelude::*;
use parking_lot::Mutex;

static TURN: Mutex<()> = Mutex::new(());
const PATIENCE: Duration = Duration::from_secs(60);

/// One file from `/proc` for each thread whose name starts with `prefix`.
fn threads(prefix: &str, file: &str) -> Vec<String> {
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let read = |thread: std::io::Result<std::fs::DirEntry>| {
        let path = thread.ok()?.path();
        let name = std::fs::read_to_string(path.join("comm")).ok()?;
        name.starts_with(prefix).then(|| std::fs::read_to_string(path.join(file)).ok())?
    };
    threads.filter_map(read).collect()
}

/// The CPU time of the process. `stat` counts in steps of 10 ms, which is too coarse.
fn cpu_time() -> Duration {
    let nanos = |schedstat: &String| schedstat.split(' ').next().unwrap().parse::<u64>().unwrap();
    Duration::from_nanos(threads("", "schedstat").iter().map(nanos).sum())
}

#[test]
fn sixty_idle_executors_let_their_threads_sleep() {
    const WINDOW: Duration = Duration::from_secs(1);
    let _turn = TURN.lock();
    let mut topology = Topology::new("idle");
    topology.spout_fn("quiet", |_| Ok(Next::Idle)).outputs(["n"]).parallelism(4);
    topology.bolt_fn("first", |_, _| Ok(())).outputs(["n"]).parallelism(28).shuffle("quiet");
    topology.bolt_fn("second", |_, _| Ok(())).parallelism(28).shuffle("first");
    let running = topology.start().unwrap();
    running.wait_for(Duration::from_millis(300));

    let mut used = Vec::new();
    let quiet = (0..4).any(|_| {
        let before = cpu_time();
        assert!(!running.wait_for(WINDOW));
        let spent = cpu_time().saturating_sub(before);
        used.push(spent);
        !spent.is_zero() && spent < WINDOW / 10
    });
    println!("in windows of {WINDOW:?} it used {used:?}");
    assert!(quiet);
}

/// An endless spout that tiny rings hold back, a blocking bolt, and `last` at the end.
fn busy(last: fn(i64, &mut Emitter)) -> Topology {
    let mut topology = Topology::new("busy");
    topology.ring_slots(2).batch_bytes(256).restarts(Backoff::times(0));
    topology.spout("numbers", || IterSpout::new((0_i64..).map(|n| (n,)))).outputs(["n"]);
    topology.bolt_fn("blocking", |_, _| Ok(())).blocking().shuffle("numbers");
    topology
        .bolt_fn("last", move |tuple, out| {
            last(tuple.get("n")?, out);
            Ok(())
        })
        .parallelism(3)
        .shuffle("numbers");
    topology
}

fn assert_no_threads(after: &str) {
    // A thread stays in `/proc` for a moment after it has been joined.
    let began = Instant::now();
    while !threads("eyewall", "comm").is_empty() {
        assert!(began.elapsed().as_secs() < 10, "after {after}: {:?}", threads("eyewall", "comm"));
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn no_ending_leaves_a_thread_behind() {
    let _turn = TURN.lock();
    let end = |running: eyewall::Running| {
        assert!(running.wait_for(PATIENCE), "the run did not end");
        running.wait()
    };

    let mut failing = busy(|_, _| {});
    failing.spout_fn("broken", |_| bail!("the source is gone"));
    assert!(matches!(end(failing.start().unwrap()), Err(RunError::Failed { .. })));
    assert_no_threads("an error");

    let panicking = busy(|n, _| assert!(n < 100, "a bolt's bug"));
    assert!(matches!(end(panicking.start().unwrap()), Err(RunError::Failed { .. })));
    assert_no_threads("a panic");

    let running = busy(|_, _| {}).start().unwrap();
    assert!(threads("eyewall", "comm").len() >= 2);
    running.kill();
    assert!(matches!(end(running), Err(RunError::Incomplete(_))));
    assert_no_threads("a kill");

    let running = busy(|_, _| {}).start().unwrap();
    running.drain();
    assert!(end(running).unwrap().drained);
    assert_no_threads("a drain");

    let running = busy(|_, _| std::thread::sleep(Duration::from_millis(20))).start().unwrap();
    running.wait_for(Duration::from_millis(200));
    drop(running);
    assert_no_threads("a drop, with bolts that were moved for sleeping");

    let mut unpinnable = busy(|_, _| {});
    unpinnable.spout_fn("far", |_| Ok(Next::Done)).on_cores([100_000]);
    assert!(matches!(unpinnable.start(), Err(RunError::Start(_))));
    assert_no_threads("a refused pin");
}

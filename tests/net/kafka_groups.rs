//! Several processes in one consumer group.

use crate::clients::Topic;
use crate::kafka::copy;
use crate::support::*;

#[test]
fn one_process_joins_and_one_is_killed_and_no_record_is_lost() {
    const COUNT: usize = 20_000;
    let server = shared("kafka");
    let [from, to] = ["shared", "shared-copy"].map(|name| Topic::new(&server, name, 4));
    from.fill(&numbers(0..COUNT));
    let desks = [copy(&from, &to, 500), copy(&from, &to, 3_000)];
    let mut first = Job::start(&desks[0], "run job.yaml");
    first.until("its first records", || !to.values().is_empty());
    let second = desks[1].start(EYEWALL, "run job.yaml --ui 0");
    let partitions = || {
        second
            .client
            .get("metrics")
            .text
            .lines()
            .filter(|line| line.starts_with("eyewall_spout_lag"))
            .count()
    };
    first.until("half of the partitions to move", || partitions() == 2);
    assert!(distinct(&to.values()) < COUNT);

    drop(first);
    until("the rest to move", || partitions() == 4);
    until("the commits", || from.committed("shared-copy.in") == COUNT as i64);
    assert_none_lost(to.values(), COUNT);
    let lags = second.client.api("topology/shared-copy/lag");
    assert_eq!(lags["in"]["spoutLagResult"]["shared"]["3"]["logHeadOffset"], COUNT / 4);
}

#[test]
fn a_job_with_state_refuses_to_share_its_group() {
    let server = shared("kafka");
    let [from, to] = ["sole", "sole-copy"].map(|name| Topic::new(&server, name, 2));
    from.fill(&numbers(0..10));
    let desk = copy(&from, &to, 1_000);
    let mut first = Job::start(&desk, "run job.yaml --state s");
    first.until("its records", || to.values().len() == 10);
    for line in ["run job.yaml", "run job.yaml --state other"] {
        desk.eyewall(line).assert(1, "cannot share its group");
    }
    from.fill(&numbers(10..20));
    first.until("more records", || to.values().len() == 20);
    first.drain().ok();
    assert_each_once(to.values(), 20);
}

#[test]
fn a_window_behind_a_broker_needs_a_state_folder() {
    let spout =
        format!("kafka: {{brokers: '127.0.0.1:{}', topic: t}}", crate::servers::free_ports());
    assert_refused(
        Some(&spout),
        Some("window: {tumbling: 1h, processing_time: true, select: count(*) AS n}"),
        "accept_lost_state",
    );
}

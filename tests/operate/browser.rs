//! The page in headless Chromium. `browser.mjs` has the steps.

use eyewall::prelude::*;

use crate::support::*;

#[test]
fn the_page_names_the_slow_bolt_and_its_buttons_work() {
    let desk = Desk::new();
    desk.start(&example("slow_bolt"), "--ui 0").browse("slow");
}

#[test]
fn markup_in_names_errors_and_tuples_stays_text() {
    let mut topology = Topology::new("<img src=x onerror=alert(1)>");
    topology.set("<marquee>", "<i>");
    let spout = topology.spout_fn("<marquee>/\"'", |out| {
        out.emit(("<script>alert(2)</script>", 9_007_199_254_740_993_i64));
        Ok(Next::Sleep(Duration::from_millis(20)))
    });
    spout.outputs(["<img src=y>", "n"]);
    topology
        .bolt_fn("constructor", |tuple, _| bail!("{}", tuple.get::<&str>(0)?))
        .shuffle("<marquee>/\"'");
    let (_running, ui, _) = served(topology);
    browse("markup", &ui.url(), TOKEN);
}

const BATCH: &str = "
spouts: [{id: source, generator: {rows: 750, fields: {n: {sequence: {}}}}}]
bolts: [{id: none, from: source, filter: n < 0}]
";

const LOOP: &str = "
spouts: [{id: source, generator: {rate: 20, fields: {n: {int: {min: 1, max: 9}}}}}]
bolts:
  - {id: less, from: [source, {from: again, feedback: true}], select: n - 1 AS n}
  - {id: again, from: less, filter: n > 0}
";

/// Eighteen components in a row, of which the last can take no tuple.
fn failing_chain() -> String {
    let link = |at| format!("  - {{id: s{at}, from: s{}, select: n}}\n", at - 1);
    let links = String::from_iter((1..17).map(link));
    format!(
        "spouts: [{{id: s0, generator: {{rate: 50, fields: {{n: {{sequence: {{}}}}}}}}}}]\n\
         bolts:\n{links}  - {{id: last, from: s16, select: n / (n - n) AS n}}\n"
    )
}

#[test]
fn the_overview_leads_to_a_long_a_finished_and_a_looping_topology() {
    let desk = Desk::new();
    let supervisor = desk.supervisor();
    for (name, text) in [("batch", BATCH), ("chain", &failing_chain()), ("loop", LOOP)] {
        std::fs::write(desk.path("job.yaml"), format!("name: {name}\n{text}")).unwrap();
        desk.eyewall("submit job.yaml").ok();
    }
    desk.await_status("batch", "FINISHED");
    supervisor.browse("overview");
    assert_says(desk.eyewall("stats batch").ok(), " 750 ");
}

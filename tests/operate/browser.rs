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

use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use ahash::AHashMap;
use eyewall::aggregate::count;
use eyewall::prelude::*;
use workloads::ad_windows::{Count, Input, VIEW, WINDOW_MS, campaigns_by_ad};
use workloads::{Report, cores};

/// Filters and looks up as it reads, as the peers' sources do.
struct Views {
    input: Input,
    source: usize,
    indexes: State<Range<u64>>,
    campaigns: AHashMap<u128, i64>,
}

impl Spout for Views {
    fn open(&mut self, context: &Context) -> Result<()> {
        (self.source, *self.indexes) = (context.task_index(), self.input.indexes());
        self.campaigns =
            campaigns_by_ad().map(|(ad, campaign)| (u128::from_ne_bytes(ad), campaign)).collect();
        Ok(())
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.add("indexes", &mut self.indexes);
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let mut events = self.indexes.by_ref().map(|index| self.input.event(self.source, index));
        let Some(view) = events.find(|event| event.event_type == VIEW) else {
            return Ok(Next::Done);
        };
        out.emit((view.time_ms, self.campaigns[&u128::from_ne_bytes(view.ad_id)]));
        Ok(Next::Ready)
    }
}

pub fn run(scale: f64, state: Option<&Path>) -> Result<Report> {
    let input = Input::new(scale);
    let mut topology = Topology::new("ad-windows");
    topology.cores(cores::ids());
    if let Some(folder) = state {
        topology.state(folder);
    }
    topology
        .spout("views", move || Views {
            input,
            source: 0,
            indexes: State::default(),
            campaigns: AHashMap::new(),
        })
        .outputs(["time", "campaign"])
        .event_time("time", Duration::ZERO)
        .parallelism(cores::WORKERS);
    let window = Window::tumbling(Duration::from_millis(WINDOW_MS as u64)).by(["campaign"]);
    topology
        .operator("counts", window.aggregate("views", count()))
        .parallelism(cores::WORKERS)
        .from("views");
    topology.outlet("rows").global("counts");

    let started = Instant::now();
    let running = topology.start()?;
    let mut outlet = running.outlet("rows")?;
    let mut counts = Vec::new();
    while let Some(row) = outlet.recv() {
        let (start, _, campaign, views): (Timestamp, Timestamp, i64, i64) = row.unpack()?;
        counts.push(Count { window_start_ms: start.as_millis(), campaign, views });
    }
    running.wait()?;
    Ok(input.report(started.elapsed(), counts))
}

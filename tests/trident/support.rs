use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::trident::{Batch, Batches, Collector, Stream, Trident};

pub const PATIENCE: Duration = Duration::from_secs(30);

/// Adds a transactional spout with these batches.
pub fn add_batches<R: Row + Copy + Send + Sync + 'static>(
    topology: &mut Topology,
    id: &str,
    fields: &[&str],
    batches: &'static [&'static [R]],
) {
    let spout = move || {
        Batches::transactional(move |batch, out| {
            batches[batch as usize - 1].iter().for_each(|&row| out.emit(row));
            Ok(if batch as usize == batches.len() { Batch::Last } else { Batch::Emitted })
        })
    };
    topology.spout(id, spout).outputs(fields.iter().copied());
}

/// The sorted rows of the stream that `describe` makes from the spouts `scores` and `teams`. They
/// must be the same under several schedules.
pub fn rows(describe: impl Fn(Stream, Stream) -> Stream) -> Vec<String> {
    let run = |seed| {
        let (mut topology, trident) = (Topology::new("test"), Trident::new());
        add_batches(
            &mut topology,
            "scores",
            &["player", "score"],
            &[&[("a", 1), ("b", 2), ("a", 4)], &[], &[("a", 8), ("c", 16)]],
        );
        add_batches(
            &mut topology,
            "teams",
            &["name", "team"],
            &[&[("a", "red"), ("z", "blue")], &[("c", "red")]],
        );
        describe(trident.stream("scores"), trident.stream("teams")).output("rows");
        trident.add_to(&mut topology).unwrap();
        topology.outlet("out").from("rows");
        let mut test = Simulation::new(topology, seed).unwrap();
        test.finish().unwrap();
        let text = |row: Vec<Value>| Vec::from_iter(row.iter().map(Value::to_string)).join(" ");
        let mut rows = Vec::from_iter(test.take("out").into_iter().map(text));
        rows.sort_unstable();
        rows
    };
    let first = run(0);
    (1..6).for_each(|seed| assert_eq!(run(seed), first));
    first
}

pub fn split(text: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
    text.get::<&str>(0)?.split_whitespace().for_each(|word| out.emit((word,)));
    Ok(())
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "`{part}` is not in: {}", text.to_string());
}

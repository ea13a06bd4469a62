//! Keeps each player's total score in an outside store, while batches and the store fail at random.
//! The totals come out exact.
//!
//! `cargo run --release --example trident_scores`

use eyewall::prelude::*;
use eyewall::trident::{
    Batch, Batches, Entry, MapState, MapStore, MemoryStore, Rule, Sum, Trident,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PLAYERS: [&str; 4] = ["north", "east", "south", "west"];
const BATCHES: u64 = 60;

/// The same for the same batch, as a transactional spout needs.
fn scores(batch: u64) -> impl Iterator<Item = (&'static str, i64)> {
    let mut random = fastrand::Rng::with_seed(batch);
    (0..100).map(move |_| (PLAYERS[random.usize(..PLAYERS.len())], random.i64(1..=10)))
}

/// Stores part of a batch, now and then, and loses its connection.
#[derive(Clone)]
struct Unreliable(MemoryStore);

impl MapStore for Unreliable {
    fn get(&mut self, keys: &[Value]) -> Result<Vec<Option<Entry>>> {
        self.0.get(keys)
    }

    fn put(&mut self, mut entries: Vec<(Value, Entry)>) -> Result<()> {
        let is_cut_off = fastrand::u8(..12) == 0;
        entries.truncate(if is_cut_off { 1 } else { entries.len() });
        self.0.put(entries)?;
        ensure!(!is_cut_off, "the connection was lost");
        Ok(())
    }

    fn newest_txid(&mut self) -> Result<u64> {
        self.0.newest_txid()
    }
}

fn main() -> Result<()> {
    let mut topology = Topology::new("scores");
    let games = || {
        Batches::transactional(|batch, out| {
            scores(batch).for_each(|score| out.emit(score));
            Ok(if batch < BATCHES { Batch::Emitted } else { Batch::Last })
        })
    };
    topology.spout("games", games).outputs(["player", "score"]);

    let (trident, store) = (Trident::new(), MemoryStore::default());
    let state = MapState::stored(Rule::Transactional, Unreliable(store.clone()));
    trident
        .stream("games")
        .each([""; 0], |_, out| {
            if fastrand::u16(..1_500) == 0 {
                out.fail("bad luck");
            }
            out.emit(());
            Ok(())
        })
        .group_by(["player"])
        .persistent_aggregate("totals", state, "total", Sum("score"))
        .parallelism(2);
    trident.add_to(&mut topology)?;
    let report = topology.run()?;

    for (player, total) in store.values() {
        let own = (1..=BATCHES).flat_map(scores).filter(|score| player == score.0.into());
        ensure!(total == own.map(|score| score.1).sum::<i64>().into(), "{player} has {total}");
        println!("{player}\t{total}");
    }
    eprintln!("{report}");
    Ok(())
}

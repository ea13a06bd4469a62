//! Joins users, their orders and the stores that they visit, in windows of a minute.
//!
//! `cargo run --release --example join_streams`

use eyewall::prelude::*;
use eyewall::tuple::Map;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_secs(1_700_000_040 + seconds)
}

fn main() -> Result<()> {
    let address = |city| Map::from_iter([("city", city)]);
    let users = [
        (at(1), 1, "ada", address("London")),
        (at(2), 2, "emmy", address("Erlangen")),
        (at(65), 1, "ada", address("Surrey")),
    ];
    let orders = [(at(5), 1, 30.0), (at(40), 1, 12.5), (at(41), 3, 99.0), (at(70), 1, 8.0)];
    let stores = [(at(3), 1, "north"), (at(9), 2, "south")];

    let mut topology = Topology::new("join-streams");
    topology
        .spout("users", move || IterSpout::new(users.clone()))
        .outputs(["time", "id", "name", "address"])
        .event_time("time", Duration::ZERO);
    topology
        .spout("orders", move || IterSpout::new(orders))
        .outputs(["time", "user_id", "total"])
        .event_time("time", Duration::ZERO);
    topology
        .spout("stores", move || IterSpout::new(stores))
        .outputs(["time", "visitor", "store"])
        .event_time("time", Duration::ZERO);

    // The join subscribes to its sources, each grouped by its key.
    let join = JoinBolt::new(Window::tumbling(Duration::from_secs(60)), "users", ["id"])
        .join_as(JoinKind::Full, "orders", ["user_id"], "users")
        .left_join("stores", ["visitor"], "users")
        .select("window_start, name, address.city AS city, orders:total AS total, store");
    topology.operator("join", join).parallelism(2);
    topology.operator("in_order", InTimeOrder::new()).from("join");
    topology.bolt("print", || Sink::stdout().format(Output::Table)).from("in_order");
    topology.run()?;
    Ok(())
}

//! The smallest topology: a spout, a bolt that transforms, and a bolt that prints.
//!
//! `cargo run --example hello_world`

use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let mut topology = Topology::new("hello-world");

    // A row is a Rust tuple, so a single value is written `(value,)`.
    topology
        .spout("names", || IterSpout::new([("world",), ("wind",), ("rain",)]))
        .outputs(["name"]);

    topology
        .bolt_fn("greet", |tuple, out| {
            let name: &str = tuple.get("name")?;
            out.emit((format!("Hello, {name}!"),));
            Ok(())
        })
        .outputs(["greeting"])
        .shuffle("names");

    topology
        .bolt_fn("print", |tuple, _| {
            println!("{}", tuple.get::<&str>("greeting")?);
            Ok(())
        })
        .blocking() // a write to a terminal or a pipe may wait
        .global("greet");

    eprintln!("{}", topology.run()?);
    Ok(())
}

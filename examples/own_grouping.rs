//! A grouping of your own, in the lab.

fn main() {}

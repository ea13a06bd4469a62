//! SQL expressions, and the bolts that are written in them.
#![cfg(feature = "sql")]

mod bolts;
mod functions;
mod fuzz;
mod language;
mod limits;
mod lists;
mod lookup;
mod support;

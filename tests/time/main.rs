//! Event time, windows and joins, against naive models and in cases that have caught others out.

mod aggregates;
mod building;
mod feeds;
mod join_models;
mod layouts;
mod memory;
mod pitfalls;
mod processing_time;
mod replays;
mod shapes;
mod support;
mod watermarks;
mod window_models;

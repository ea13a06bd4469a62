//! What a user can rely on: one outcome a root, honest reports, and a well-behaved guest in a host.

mod acking;
mod anchors;
mod bounds;
mod inlets;
mod kit;
mod metrics;
mod outlets;
mod replays;
mod reports;
mod restarts;
mod stepper;
mod support;
mod timeouts;
mod when_full;

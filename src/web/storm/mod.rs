//! Storm's REST API. Latencies are milliseconds, as text with three decimals, and so is capacity.

pub(super) mod cluster;
pub(super) mod component;
mod figures;
pub(super) mod topology;
mod view;

//! A topology's components and edges, for drawing it.

use super::Topology;
use super::validate::Checker;
use crate::grouping::{Grouping, WhenFull};

pub(crate) struct Vertex {
    pub(crate) id: String,
    pub(crate) is_source: bool,
    pub(crate) tasks: usize,
    pub(crate) inputs: Vec<Arrow>,
}

pub(crate) struct Arrow {
    /// The position of the component that emits.
    pub(crate) from: usize,
    pub(crate) stream: String,
    /// `None` if the bolt chooses it, and has not been able to.
    pub(crate) grouping: Option<Grouping>,
    pub(crate) when_full: WhenFull,
    pub(crate) feedback: bool,
}

impl Topology {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn outline(&self) -> Vec<Vertex> {
        let resolved = Checker::run(self).resolved;
        let vertices = self.components.iter().zip(&resolved).map(|(spec, own)| {
            let inputs = spec.subscriptions().into_iter().filter_map(|wanted| {
                let (component, stream) = (wanted.from.component, wanted.from.stream);
                let from = self.components.iter().position(|spec| spec.id == component)?;
                let edge = own.inputs.iter().find(|edge| {
                    edge.source == from && resolved[from].outputs[edge.stream].0.stream() == stream
                });
                let grouping = edge.map(|edge| edge.grouping.clone()).or(wanted.grouping);
                let (when_full, feedback) = (wanted.when_full, wanted.feedback);
                Some(Arrow { from, stream, grouping, when_full, feedback })
            });
            Vertex {
                id: spec.id.clone(),
                is_source: spec.body.is_source(),
                tasks: spec.task_count(),
                inputs: inputs.collect(),
            }
        });
        vertices.collect()
    }
}

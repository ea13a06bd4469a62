//! `eyewall graph`. Nodes are named by their positions, so users' names are only ever labels.

use crate::topology::{Arrow, Vertex};
use crate::{DEFAULT_STREAM, Grouping, Topology, WhenFull};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(super) enum Language {
    /// For Graphviz
    #[default]
    Dot,
    /// For Markdown
    Mermaid,
}

pub(super) fn draw(topology: &Topology, language: Language) -> String {
    let outline = topology.outline();
    let mut lines = vec![match language {
        Language::Dot => format!("digraph {} {{\n  rankdir=LR", language.quote(topology.name())),
        Language::Mermaid => "flowchart LR".to_owned(),
    }];
    lines.extend(outline.iter().enumerate().map(|(at, vertex)| language.node(at, vertex)));
    for (to, vertex) in outline.iter().enumerate() {
        lines.extend(vertex.inputs.iter().map(|arrow| language.edge(arrow, to)));
    }
    lines.join("\n  ") + if matches!(language, Language::Dot) { "\n}\n" } else { "\n" }
}

impl Language {
    fn node(self, at: usize, vertex: &Vertex) -> String {
        let label = self.quote(&match vertex.tasks {
            1 => vertex.id.clone(),
            tasks => format!("{} ×{tasks}", vertex.id),
        });
        match (self, vertex.inputs.is_empty()) {
            (Self::Dot, true) => format!("n{at} [label={label}]"),
            (Self::Dot, false) => format!("n{at} [label={label}, shape=box]"),
            (Self::Mermaid, true) => format!("n{at}([{label}])"),
            (Self::Mermaid, false) => format!("n{at}[{label}]"),
        }
    }

    fn edge(self, arrow: &Arrow, to: usize) -> String {
        let (from, label) = (arrow.from, self.quote(&describe(arrow)));
        match (self, arrow.feedback) {
            (Self::Dot, false) => format!("n{from} -> n{to} [label={label}]"),
            (Self::Dot, true) => format!("n{from} -> n{to} [label={label}, style=dashed]"),
            (Self::Mermaid, false) => format!("n{from} -->|{label}| n{to}"),
            (Self::Mermaid, true) => format!("n{from} -.->|{label}| n{to}"),
        }
    }

    fn quote(self, text: &str) -> String {
        let escaped = text.chars().map(|letter| match (self, letter) {
            (_, _) if letter.is_control() => " ".to_owned(),
            (Self::Dot, '"' | '\\') => format!("\\{letter}"),
            (Self::Dot, '&') => "&amp;".to_owned(),
            (Self::Mermaid, _) if letter.is_ascii_punctuation() && !"_-.,()".contains(letter) => {
                format!("#{};", u32::from(letter))
            }
            _ => letter.to_string(),
        });
        format!("\"{}\"", String::from_iter(escaped))
    }
}

/// In the words of a topology file.
fn describe(arrow: &Arrow) -> String {
    let grouping = arrow.grouping.as_ref().map_or("from", Grouping::name);
    let key = arrow.grouping.as_ref().and_then(Grouping::key);
    let words = [
        (arrow.stream != DEFAULT_STREAM).then(|| arrow.stream.clone()),
        Some(key.map_or(grouping.to_owned(), |key| format!("{grouping}({})", key.join(", ")))),
        match &arrow.when_full {
            WhenFull::Wait => None,
            WhenFull::Drop => Some("drop".to_owned()),
            WhenFull::Conflate(key) => Some(format!("conflate({})", key.join(", "))),
        },
    ];
    Vec::from_iter(words.into_iter().flatten()).join(", ")
}

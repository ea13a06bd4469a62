//! Cells are first written with tabs between them, and aligned when many lines go out together.

use unicode_width::UnicodeWidthStr;

use super::{as_text, display};
use crate::tuple::ValueRef;

/// Begins a cell that is aligned on the right. Like a tab, it cannot be in a cell.
const NUMBER: char = '\x01';
/// A wider cell sticks out, so that it does not widen every line after it.
const WIDEST: usize = 60;
const GAP: usize = 2;

pub(super) fn cell(value: ValueRef<'_>, scratch: &mut Vec<u8>, out: &mut Vec<u8>) {
    if matches!(value, ValueRef::Int(_) | ValueRef::Float(_) | ValueRef::Decimal(_)) {
        out.push(NUMBER as u8);
    }
    let mut rest = &*as_text(value, scratch);
    while let Some((at, hidden)) = rest.char_indices().find(|&(_, c)| steers_a_terminal(c)) {
        out.extend_from_slice(&rest.as_bytes()[..at]);
        display(hidden.escape_default(), out);
        rest = &rest[at + hidden.len_utf8()..];
    }
    out.extend_from_slice(rest.as_bytes());
}

/// Control characters, and those that break a line or turn its direction.
fn steers_a_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Each column's width so far, which only grows, and whether it has held a number.
#[derive(Default)]
pub(super) struct Columns(Vec<(usize, bool)>);

impl Columns {
    pub(super) fn align(&mut self, lines: &mut Vec<u8>) {
        let text = String::from_utf8_lossy(lines).into_owned();
        for (index, cell) in text.lines().flat_map(|line| line.split('\t').enumerate()) {
            self.0.resize(self.0.len().max(index + 1), (0, false));
            let (width, has_numbers) = &mut self.0[index];
            *width = cell.trim_start_matches(NUMBER).width().min(WIDEST).max(*width);
            *has_numbers |= cell.starts_with(NUMBER);
        }
        lines.clear();
        for line in text.lines() {
            // Spaces wait for the next cell that is not empty, so that no line ends in them.
            let mut spaces = 0;
            for (cell, &(width, has_numbers)) in line.split('\t').zip(&self.0) {
                let cell = cell.trim_start_matches(NUMBER);
                let spare = width.saturating_sub(cell.width());
                let before = if has_numbers { spare } else { 0 };
                spaces += before;
                if !cell.is_empty() {
                    lines.resize(lines.len() + std::mem::take(&mut spaces), b' ');
                    lines.extend_from_slice(cell.as_bytes());
                }
                spaces += spare - before + GAP;
            }
            lines.push(b'\n');
        }
    }
}

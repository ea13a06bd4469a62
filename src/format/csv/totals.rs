//! Tells a row of totals from data. Its label alone cannot, since `Total` is also a name.

use ahash::AHashMap;

use super::TELLING_ROWS;
use super::header::{Row, TOP_ROWS};
use crate::format::column::Spelling;

const WORDS: [&str; 5] = ["total", "totals", "subtotal", "grand total", "sum"];
/// A sheet adds its numbers before it rounds them, so a total may be off by this part.
const ROUNDING: f64 = 1e-3;

/// What follows the word for a total that `text` begins with, after any empty cells.
#[inline]
pub(super) fn after_label(text: &str) -> Option<&str> {
    let start = text.bytes().position(|byte| byte.is_ascii_alphanumeric())?;
    matches!(text.as_bytes()[start] | 0x20, b't' | b's' | b'g').then_some(())?;
    WORDS.iter().find_map(|word| {
        let (first, rest) = text[start..].split_at_checked(word.len())?;
        let is_word = first.eq_ignore_ascii_case(word) && !rest.starts_with(char::is_alphanumeric);
        is_word.then_some(rest)
    })
}

/// One column of the head, without its totals.
#[derive(Clone, Default)]
struct Tally {
    spelling: Spelling,
    numbers: usize,
    blanks: usize,
    sum: f64,
    /// Since the last row of totals.
    subtotal: f64,
    /// The sum without signs.
    size: f64,
}

impl Tally {
    fn number(&self, cell: &str) -> Option<f64> {
        self.spelling.number(cell.trim()).ok()??.to_float()
    }

    fn add(&mut self, cell: &str) {
        self.blanks += usize::from(cell.is_empty());
        if let Some(number) = self.number(cell) {
            self.numbers += 1;
            self.sum += number;
            self.subtotal += number;
            self.size += number.abs();
        }
    }

    fn adds_up_to(&self, cell: &str) -> bool {
        let is_near = |total: f64, sum: f64| (total - sum).abs() < sum.abs() * ROUNDING;
        let is_sum = |total| is_near(total, self.sum) || is_near(total, self.subtotal);
        self.numbers > 1 && self.number(cell).is_some_and(is_sum)
    }

    fn is_dwarfed_by(&self, cell: &str) -> bool {
        let is_larger = |total: f64| total.abs() >= self.size * (1.0 - ROUNDING);
        self.numbers >= TOP_ROWS && self.size > 0.0 && self.number(cell).is_some_and(is_larger)
    }
}

#[derive(Clone)]
pub(super) struct Totals {
    tallies: Vec<Tally>,
    rows: usize,
    /// Whether the first column holds numbers or times, so that a label cannot be one of its values.
    begins_with_measure: bool,
    /// The rows of the head that have a label, and whether each holds totals.
    judged: AHashMap<Box<str>, bool>,
}

impl Totals {
    /// `spellings` has one for each cell of a row.
    pub(super) fn study(
        data: &[&Row<'_>],
        spellings: Vec<Spelling>,
        begins_with_measure: bool,
    ) -> Self {
        let tally = |spelling| Tally { spelling, ..Tally::default() };
        let tallies = spellings.into_iter().map(tally).collect();
        let mut this = Self { tallies, rows: 0, begins_with_measure, judged: AHashMap::new() };
        for row in data {
            let cells = row.cells.iter().map(String::as_str);
            if after_label(row.text).is_some() {
                let holds_totals = this.judge(cells.clone(), Tally::adds_up_to);
                *this.judged.entry(row.text.into()).or_default() |= holds_totals;
                if holds_totals {
                    this.tallies.iter_mut().for_each(|tally| tally.subtotal = 0.0);
                    continue;
                }
            }
            this.rows += 1;
            this.tallies.iter_mut().zip(cells).for_each(|(tally, cell)| tally.add(cell));
        }
        this
    }

    /// Tasks share the rows past the head, so none knows their sum. It is at least the head's.
    pub(super) fn are_in<'a>(
        &self,
        record: &str,
        cells: impl Iterator<Item = &'a str> + Clone,
    ) -> bool {
        let judged = self.judged.get(record).copied();
        judged.unwrap_or_else(|| self.judge(cells, Tally::is_dwarfed_by))
    }

    fn judge<'a>(
        &self,
        cells: impl Iterator<Item = &'a str> + Clone,
        is_total: fn(&Tally, &str) -> bool,
    ) -> bool {
        let Some((at, label)) = cells.clone().enumerate().find(|(_, cell)| !cell.is_empty()) else {
            return false;
        };
        let Some(rest) = after_label(label) else { return false };
        let mut others = self.tallies.iter().zip(cells).skip(at + 1);
        let texts = others.clone().filter(|(tally, _)| tally.numbers * 2 <= self.rows);
        // As in `Total,,,12`, where every other row fills those cells.
        let lacks_texts = self.rows >= TELLING_ROWS
            && matches!(rest, "" | ":")
            && texts.clone().all(|(_, cell)| cell.is_empty())
            && texts.clone().any(|(tally, _)| tally.blanks == 0);
        self.begins_with_measure && at == 0
            || lacks_texts
            || others.any(|(tally, cell)| is_total(tally, cell))
    }
}

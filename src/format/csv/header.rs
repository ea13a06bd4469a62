//! Finds a table in the head of a file: its delimiter, and the row that names its columns.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, bail, ensure};

use super::cells::{Cells, Dialect};
use super::{Joiner, MOST_COLUMNS};
use crate::format::column::{is_missing, name_key, printable};
use crate::format::number::{Plain, non_finite};
use crate::format::{Column, DateOrder, DecimalMark, Format, time};
use crate::tuple::suggestion;

/// In the order in which they win a tie: `1,5;2,5` has two cells.
const DELIMITERS: [u8; 4] = *b"\t;,|";
/// The header is among so many rows.
pub(super) const TOP_ROWS: usize = 100;

/// A record that is not empty.
pub(super) struct Row<'a> {
    pub(super) text: &'a str,
    /// The numbers of its first and last lines.
    pub(super) line: usize,
    pub(super) last_line: usize,
    pub(super) cells: Vec<String>,
    /// The cells up to the last that is not empty.
    pub(super) filled: usize,
}

/// The rows among which a header may be.
pub(super) fn top_rows(text: &str, dialect: Dialect) -> Vec<Row<'_>> {
    // Empty rows and quoted line breaks take lines too.
    let end = memchr::memchr_iter(b'\n', text.as_bytes()).nth(10 * TOP_ROWS).unwrap_or(text.len());
    rows(&text[..end], dialect, usize::MAX)
}

/// The records of `text` that can be split: those at its top, and then one in so many lines.
pub(super) fn rows(text: &str, dialect: Dialect, one_in: usize) -> Vec<Row<'_>> {
    let mut joins = Vec::new();
    if dialect.has_quotes {
        Joiner::new(dialect.delimiter, usize::MAX).join(&mut text.into(), 1, true, &mut joins);
    }
    let (mut joins, mut split) = (joins.into_iter().peekable(), Cells::default());
    let (mut rows, mut at, mut last_line) = (Vec::new(), 0, 0);
    while let Some(first) = text[at..].split_inclusive('\n').next() {
        let whole = joins.next_if(|join| join.start == at).map_or(first, |join| &text[join]);
        let (text, line) = (whole.trim_end_matches(['\r', '\n']), last_line + 1);
        (at, last_line) = (at + whole.len(), last_line + whole.lines().count());
        if (rows.len() < TOP_ROWS || line % one_in == 0)
            && let Ok(filled @ 1..) = split.split(text, dialect, MOST_COLUMNS + 1)
        {
            let cells = (0..split.len()).map(|index| split.get(text, index).to_owned()).collect();
            rows.push(Row { text, line, last_line, cells, filled });
        }
    }
    rows
}

/// The commonest of `counts`, the larger in a tie, and how often it comes.
fn commonest(counts: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut times = BTreeMap::new();
    counts.for_each(|count| *times.entry(count).or_insert(0) += 1);
    times.into_iter().max_by_key(|&(_, times)| times).unwrap_or_default()
}

/// The delimiter that a first line such as `sep=;` gives to a spreadsheet.
pub(super) fn stated_delimiter(text: &str) -> Option<u8> {
    match text.lines().next()?.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => Some(*delimiter),
        _ => None,
    }
}

/// The dialects that `text` may have, the likeliest first.
pub(super) fn dialects(format: &Format, text: &str) -> Vec<Dialect> {
    let dialect = |delimiter| Dialect { delimiter, has_quotes: !format.unquoted };
    if let Some(delimiter) = format.delimiter.map(|c| c as u8).or_else(|| stated_delimiter(text)) {
        return vec![dialect(delimiter)];
    }
    let wanted = format.columns.as_ref().filter(|_| format.headerless).map(Vec::len);
    let mut dialects = DELIMITERS.map(dialect);
    dialects.sort_by_cached_key(|&dialect| {
        let rows = top_rows(text, dialect);
        let (width, even) = match wanted {
            Some(width) => (width, rows.iter().filter(|row| row.fits(width)).count()),
            None => commonest(rows.iter().map(|row| row.cells.len())),
        };
        let even = if width > 1 || wanted.is_some() { even } else { 0 };
        std::cmp::Reverse((even, even == 0 && dialect.delimiter == b','))
    });
    dialects.into()
}

impl Row<'_> {
    pub(super) fn fits(&self, width: usize) -> bool {
        (self.filled..=self.cells.len()).contains(&width)
    }

    /// Where each of `columns` stands, if this row names it.
    fn find(&self, columns: &[Column]) -> Vec<Option<usize>> {
        // Of two cells that are alike, the first wins.
        let (mut loose, mut exact) = (HashMap::new(), HashMap::new());
        let names = self.names(self.cells.len());
        for (index, (cell, name)) in self.cells.iter().zip(&names).enumerate().rev() {
            loose.insert(name_key(name), index);
            exact.insert(cell.as_str(), index);
        }
        let loosely = |column: &Column| loose.get(&name_key(&column.name)).copied();
        let find = |column: &Column| exact.get(&*column.name).copied().or_else(|| loosely(column));
        let (found, mut taken) = (Vec::from_iter(columns.iter().map(find)), HashSet::new());
        // The names of `A,a` are `a` and `a_2`, so there the first is not the cell that spells it.
        let are_distinct = found.iter().flatten().all(|index| taken.insert(*index));
        if are_distinct { found } else { columns.iter().map(loosely).collect() }
    }

    pub(super) fn positions(&self, columns: &[Column]) -> Option<Vec<usize>> {
        self.find(columns).into_iter().collect()
    }

    /// The first `width` cells as distinct names, in lower case and with `_` for spaces.
    pub(super) fn names(&self, width: usize) -> Vec<String> {
        let mut taken = HashSet::new();
        let name = |(number, cell): (usize, &String)| {
            let mut name = cell.to_lowercase().split_whitespace().collect::<Vec<_>>().join("_");
            if name.is_empty() {
                name = format!("column_{number}");
            }
            while !taken.insert(name_key(&name)) {
                name = format!("{name}_{number}");
            }
            name
        };
        (1..).zip(&self.cells).take(width).map(name).collect()
    }

    fn has_number(&self) -> bool {
        let starts_one = |c: char| c.is_ascii_digit() || c == '-';
        self.cells.iter().any(|cell| cell.starts_with(starts_one))
    }

    /// Years and dates may head columns, though hardly the first.
    fn looks_like_data(&self) -> bool {
        let number = |cell: &str| Plain::new(cell, DecimalMark::Point);
        let is_time = |order| time::parse(&self.cells[0], Some(order)).is_some();
        number(&self.cells[0]).is_some()
            || [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().any(is_time)
            || self.cells.iter().any(|cell| number(cell).is_some_and(|n| !n.is_integer()))
    }
}

/// The first row that is as wide as most. What is above it is a title.
pub(super) fn guess(rows: &[Row<'_>]) -> Result<usize> {
    let top = &rows[..rows.len().min(TOP_ROWS)];
    let (width, _) = commonest(top.iter().map(|row| row.filled));
    let is_title = |row: &Row<'_>| row.filled == 1 && row.cells.len() > 1;
    // Where the last columns are mostly empty, a title is as wide as the data.
    let is_wide = |row: &Row<'_>| row.filled >= width && !is_title(row);
    let first = top.iter().position(is_wide).unwrap_or(0);
    let Some(row) = top.get(first) else { bail!("it has no header") };
    // Unless it alone has no number, the row may be data that is wider than its header.
    let stands_out = !row.has_number() && top[first..].iter().any(Row::has_number);
    let may_be_header =
        |row: &Row<'_>| row.filled > 1 && !row.text.starts_with('#') && !row.looks_like_data();
    if !stands_out && first > 0 && may_be_header(&top[first - 1]) {
        return Ok(first - 1);
    }
    ensure!(
        !row.looks_like_data(),
        "line {} looks like data, not a header: `{:.80}`; \
         give `columns`, and set `header` to false if there is none",
        row.line,
        printable(row.text)
    );
    Ok(first)
}

/// Whether the first row of `data` is rather a second row of `header`.
pub(super) fn goes_on(header: &Row<'_>, data: &[&Row<'_>], width: usize) -> bool {
    let [row, below @ ..] = &data[..data.len().min(TOP_ROWS)] else { return false };
    let is_value = |cell: &str| {
        [DecimalMark::Point, DecimalMark::Comma].iter().any(|&m| Plain::new(cell, m).is_some())
            || time::parse(cell, Some(DateOrder::DayFirst)).is_some()
            || time::parse(cell, Some(DateOrder::MonthFirst)).is_some()
    };
    let holds_values = |&at: &usize| {
        let mut cells = below.iter().map(|row| &row.cells[at]).filter(|cell| !is_missing(cell));
        cells.clone().next().is_some() && cells.all(|cell| is_value(cell))
    };
    let over_values = (0..width).filter(holds_values).map(|at| row.cells[at].as_str());
    let over_values: HashSet<_> = over_values.filter(|cell| !is_missing(cell)).collect();
    // `<0.1` and `NaN` are no words.
    let is_word = |cell: &&str| {
        let first = cell.chars().find(|c| c.is_alphanumeric());
        !(first.is_some_and(char::is_numeric) || is_value(cell) || non_finite(cell).is_some())
    };
    let has_only_words = !over_values.is_empty() && over_values.iter().all(is_word);
    // A name that spans columns is saved with empty cells after it, or is repeated.
    let names = &header.cells[..width.min(header.cells.len())];
    let has_spans = names.windows(2).any(|pair| pair[1].is_empty() || pair[0] == pair[1]);
    let alone_begins_empty = row.cells[0].is_empty()
        && !below.is_empty()
        && below.iter().all(|row| !row.cells[0].is_empty());
    // One word, as in `Ada,absent,absent`, may be data.
    let is_bracketed = over_values.iter().all(|cell| cell.starts_with(['(', '[']));
    has_only_words && (has_spans || over_values.len() > 1 || is_bracketed)
        || has_spans && alone_begins_empty
}

/// Says which of `columns` the likeliest header lacks.
pub(super) fn missing(rows: &[Row<'_>], columns: &[Column]) -> Result<()> {
    let found = |row: &&Row<'_>| row.find(columns).iter().flatten().count();
    let nearest = rows.iter().take(TOP_ROWS).rev().max_by_key(found).filter(|row| found(row) > 0);
    let Some(row) = nearest.or_else(|| rows.get(guess(rows).ok()?)) else {
        bail!("no header names `{}`; if it has none, set `header` to false", columns[0].name)
    };
    let names: Vec<_> = row.cells.iter().map(|cell| printable(cell)).collect();
    for (column, position) in columns.iter().zip(row.find(columns)) {
        ensure!(
            position.is_some(),
            "the header on line {} has no column `{}`{}",
            row.line,
            column.name,
            suggestion(&column.name, names.iter().map(String::as_str))
        );
    }
    Ok(())
}

//! Tables of delimited cells, as programs write them and as spreadsheets save them.

mod cells;
mod header;
mod joiner;
mod totals;

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use self::cells::{Cells, Dialect, split_plain};
use self::header::{Row, TOP_ROWS};
use self::totals::{Totals, after_label};
use super::column::Spelling;
use super::infer::infer;
use super::parser::clones;
use super::{Column, Format, Head, LeftOut, Parser, Plan};
use crate::tuple::{Kind, Map, ValueRef};

pub(crate) use joiner::Joiner;

/// As many as a spreadsheet has.
pub(super) const MOST_COLUMNS: usize = 16_384;
/// So many rows show what a file is like, even if more are to come.
const TELLING_ROWS: usize = 10;

/// Where the columns are in one file.
struct Layout {
    columns: Vec<Column>,
    positions: Vec<usize>,
    /// Among the rows of the head.
    header: Option<usize>,
}

pub(super) fn study(format: &Format, head: &Head<'_>) -> Result<Option<Plan>> {
    // Studying a row costs more than reading it. Once the types are known, a few mostly do.
    // A total can only be checked against them all.
    let has_no_total = |_: &_| head.text.lines().all(|line| after_label(line).is_none());
    let from_a_few =
        head.known.filter(has_no_total).and_then(|_| study_rows(format, head, 31).ok());
    from_a_few.map_or_else(|| study_rows(format, head, 1), Ok)
}

fn study_rows(format: &Format, head: &Head<'_>, one_in: usize) -> Result<Option<Plan>> {
    ensure!(
        !head.text.bytes().take(64).take_while(|&byte| byte != b'\n').any(|byte| byte == 0),
        "it is not text; unpack it, save it as CSV, or set `encoding`"
    );
    let (dialects, wanted) = (header::dialects(format, head.text), format.wanted(head)?);
    let names_all = |dialect: &&Dialect| {
        let (Some(columns), false) = (&wanted, format.headerless) else { return true };
        let rows = header::top_rows(head.text, **dialect);
        rows.iter().any(|row| row.positions(columns).is_some())
    };
    let dialect = *dialects.iter().find(names_all).unwrap_or(&dialects[0]);
    let preface = usize::from(header::stated_delimiter(head.text).is_some());
    let mut rows = header::rows(head.text, dialect, one_in);
    rows.retain(|row| row.line > preface);

    let Layout { mut columns, positions, header } = match lay_out(format, wanted, &rows) {
        Err(_) if !head.is_complete && rows.len() < TELLING_ROWS => return Ok(None),
        layout => layout?,
    };
    let data = &rows[header.map_or(0, |header| header + 1)..];
    let header = header.map(|header| &rows[header]);
    let width = header.map_or(columns.len(), |header| width(header, data));
    let width = positions.iter().fold(width, |width, position| width.max(position + 1));
    ensure!(width <= MOST_COLUMNS, "it has more than {MOST_COLUMNS} columns");

    let below_header = data.first().filter(|_| header.is_some());
    let mut data: Vec<_> = data.iter().filter(|row| row.fits(width)).collect();
    let goes_on = header.is_some_and(|header| header::goes_on(header, &data, width));
    let second_header = goes_on.then(|| data.remove(0).text.into());
    let sample = |&at: &usize| data.iter().map(|row| (row.line, row.cells[at].trim())).collect();
    let spelling = Spelling { doubts_points: dialect.delimiter == b';', ..format.spelling.clone() };
    infer(&mut columns, positions.iter().map(sample).collect(), &spelling)?;

    // Among text alone, a row that equals the header may be data.
    let is_typed = columns.iter().any(|column| column.kind.is_some_and(|kind| kind != Kind::Text));
    let placed: Vec<_> = positions.into_iter().zip(columns.clone()).collect();
    let units = below_header.filter(|row| row.fits(width) && holds_units(row, &placed));
    let mut spellings = vec![spelling; width];
    placed.iter().for_each(|(at, column)| spellings[*at] = column.spelling.clone());
    let begins_with_measure = placed.iter().any(|(at, column)| *at == 0 && is_measure(column));
    let named_by_head = header.filter(|_| format.columns.is_none());
    let parser = CsvParser {
        totals: Arc::new(Totals::study(&data, spellings, begins_with_measure)),
        second_header,
        unplaced: named_by_head.map_or_else(Vec::new, |header| unplaced(header, width, &placed)),
        dialect,
        width,
        is_in_order: placed.iter().map(|(at, _)| *at).eq(0..width),
        columns: placed,
        header: header.filter(|_| is_typed).map(|header| header.text.into()),
        cells: Cells::default(),
    };
    Ok(Some(Plan {
        columns,
        parsers: clones(parser),
        skipped_lines: units.or(header).map_or(preface, |row| row.last_line),
        quoted: dialect.has_quotes.then_some(dialect.delimiter),
    }))
}

fn is_measure(column: &Column) -> bool {
    matches!(column.kind, Some(Kind::Int | Kind::Float | Kind::Decimal | Kind::Timestamp))
}

/// Whether `row` is like `,kg,°C`: it begins empty, and has only words where numbers belong.
fn holds_units(row: &Row<'_>, columns: &[(usize, Column)]) -> bool {
    let cells = || columns.iter().map(|(at, column)| (&row.cells[*at], column));
    let is_unit = |cell: &str| !cell.contains(|c: char| c.is_ascii_digit());
    row.cells[0].is_empty()
        && cells().any(|(cell, _)| !cell.is_empty())
        && cells().all(|(cell, column)| cell.is_empty() || is_measure(column) && is_unit(cell))
}

/// The columns that this file has, and the first did not.
fn unplaced(header: &Row<'_>, width: usize, placed: &[(usize, Column)]) -> Vec<(usize, String)> {
    let mut names: Vec<_> = header.names(width).into_iter().map(Some).collect();
    placed.iter().for_each(|(at, _)| names[*at] = None);
    names.into_iter().enumerate().filter_map(|(at, name)| Some((at, name?))).collect()
}

/// A last column with neither a name nor a value is only a delimiter at the end of each row.
fn width(header: &Row<'_>, data: &[Row<'_>]) -> usize {
    let filled = data.iter().map(|row| row.filled).filter(|&filled| filled <= header.cells.len());
    filled.fold(header.filled, usize::max)
}

fn lay_out(format: &Format, wanted: Option<Vec<Column>>, rows: &[Row<'_>]) -> Result<Layout> {
    let in_order = |columns: Vec<Column>, header| Layout {
        positions: (0..columns.len()).collect(),
        columns,
        header,
    };
    let Some(columns) = wanted else {
        let at = header::guess(rows)?;
        let names = rows[at].names(width(&rows[at], &rows[at + 1..]));
        return Ok(in_order(format.named(names)?, Some(at)));
    };
    // A file that should have no header may have one all the same, but then only at its top.
    let mut top = rows.iter().take(if format.headerless { 1 } else { TOP_ROWS }).enumerate();
    let may_be_data = format.headerless && columns.iter().all(|c| c.kind == Some(Kind::Text));
    let named = top.find_map(|(at, row)| Some((at, row.positions(&columns)?)));
    if let Some((at, positions)) = named.filter(|_| !may_be_data) {
        return Ok(Layout { columns, positions, header: Some(at) });
    }
    if !format.headerless {
        header::missing(rows, &columns)?;
    }
    if rows.len() >= TELLING_ROWS && !rows.iter().any(|row| row.fits(columns.len())) {
        let Row { line, filled, .. } = rows[0];
        bail!("no row has the {} columns that are given; line {line} has {filled}", columns.len());
    }
    Ok(in_order(columns, None))
}

#[derive(Clone)]
struct CsvParser {
    dialect: Dialect,
    width: usize,
    /// Each with its place in a row.
    columns: Vec<(usize, Column)>,
    /// Whether they are all the cells, in the order of the file.
    is_in_order: bool,
    /// It comes again where files were joined end to end.
    header: Option<Box<str>>,
    second_header: Option<Box<str>>,
    totals: Arc<Totals>,
    /// The places and names of the cells that are set aside.
    unplaced: Vec<(usize, String)>,
    cells: Cells,
}

impl Parser for CsvParser {
    fn parse<'a>(&'a mut self, record: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()> {
        ensure!(
            self.second_header.as_deref() != Some(record),
            "the row is a second header, and the fields have the names in the first; \
             to use its names, give them as `columns`"
        );
        let is_header = self.header.as_deref() == Some(record);
        let may_be_plain = self.is_in_order && after_label(record).is_none();
        if is_header || may_be_plain && self.parse_plain(record, values) {
            return Ok(());
        }
        values.clear();
        self.parse_any(record, values)
    }
}

impl CsvParser {
    /// Reads a plain record in one pass. An empty row is never plain.
    #[inline(always)]
    fn parse_plain<'a>(&self, record: &'a str, values: &mut Vec<ValueRef<'a>>) -> bool {
        let mut columns = self.columns.iter();
        let is_plain = split_plain(record, self.dialect.delimiter, |cell| {
            let value = columns.next().and_then(|(_, column)| column.read_quickly(cell));
            value.map(|value| values.push(value)).is_some()
        });
        is_plain && columns.len() == 0 && record.len() >= self.width
    }

    #[inline(never)]
    fn parse_any<'a>(&'a mut self, record: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()> {
        let filled = self.cells.split(record, self.dialect, self.width)?;
        if filled == 0 {
            return Ok(());
        }
        if filled > self.width || self.cells.len() < self.width {
            let found = filled.max(self.cells.len());
            bail!("the row has {found} cell(s), where the table has {}", self.width);
        }
        let cell = |at: usize| self.cells.get(record, at);
        if after_label(record).is_some() && self.totals.are_in(record, (0..self.width).map(cell)) {
            bail!("the row holds totals, which would count the others twice");
        }
        for (position, column) in &self.columns {
            values.push(column.read(self.cells.get(record, *position))?);
        }
        let left_out = self.unplaced.iter().filter(|(at, _)| !cell(*at).is_empty());
        let Some((_, first)) = left_out.clone().next() else { return Ok(()) };
        let values = Map::from_iter(left_out.map(|(at, name)| (name.as_str(), cell(*at))));
        Err(LeftOut { first_name: first.clone(), values: values.into() }.into())
    }
}

//! Learns from the head of an input how each column is spelled, and what it holds.

use anyhow::{Context as _, Result};

use super::column::{Spelling, is_missing};
use super::number::{Plain, canonical_int, currency, is_code};
use super::{Column, DateOrder, DecimalMark, time};
use crate::tuple::Kind;

/// The cells of one column that are not missing, each with its line.
pub(super) type Sample<'a> = Vec<(usize, &'a str)>;

/// Gives each column its spelling, and a kind if it has none.
///
/// # Errors
/// If a cell has two readings, and nothing in the head or in `given` settles which is meant.
pub(super) fn infer(
    columns: &mut [Column],
    mut samples: Vec<Sample<'_>>,
    given: &Spelling,
) -> Result<()> {
    for (column, sample) in columns.iter_mut().zip(&mut samples) {
        sample.retain(|(_, cell)| column.kind != Some(Kind::Text) && !is_missing(cell));
        column.spelling = Spelling {
            decimal: given.decimal.or_else(|| decimal_mark(sample)),
            date_order: given.date_order.or_else(|| date_order(sample)),
            currency: agreed(sample.iter().filter_map(|(_, cell)| currency(cell))),
            ..given.clone()
        };
    }
    let has_points = columns.iter().any(|c| c.spelling.decimal == Some(DecimalMark::Point));
    for (column, sample) in columns.iter_mut().zip(&samples).filter(|_| given.decimal.is_none()) {
        if column.kind.is_none() && has_lists(column, sample, has_points && !given.doubts_points) {
            (column.kind, column.spelling.decimal) = (Some(Kind::Text), None);
        }
    }
    // A column that shows no spelling of its own has the one that the others agree on.
    let decimal = agreed(columns.iter().filter_map(|column| column.spelling.decimal));
    let order = agreed(columns.iter().filter_map(|column| column.spelling.date_order));
    for (column, sample) in columns.iter_mut().zip(&samples) {
        column.spelling.decimal = column.spelling.decimal.or(decimal);
        column.spelling.date_order = column.spelling.date_order.or(order);
        column.kind = column.kind.or_else(|| kind(column, sample));
        check(column, sample)?;
    }
    Ok(())
}

fn agreed<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    votes.next().filter(|first| votes.all(|vote| vote == *first))
}

/// The one of two `ways` in which more cells can be read, if most can be read that way.
fn better<T: Copy>(sample: &Sample<'_>, ways: [T; 2], reads: fn(&str, T) -> bool) -> Option<T> {
    let [a, b] = ways.map(|way| sample.iter().filter(|(_, cell)| reads(cell, way)).count());
    (a != b && a.max(b) * 2 > sample.len()).then(|| ways[usize::from(b > a)])
}

fn decimal_mark(sample: &Sample<'_>) -> Option<DecimalMark> {
    let reads = |cell: &str, mark| !is_code(cell, None) && Plain::new(cell, mark).is_some();
    sample.iter().find(|(_, cell)| cell.contains(['.', ',']))?;
    better(sample, [DecimalMark::Point, DecimalMark::Comma], reads)
}

/// Whether `1,2` is more likely a list than a fraction: beside `3,4,5`, or where others have points.
fn has_lists(column: &Column, sample: &Sample<'_>, among_points: bool) -> bool {
    let is_list = |cell: &str| cell.contains(',') && Plain::new(cell, DecimalMark::Comma).is_none();
    column.spelling.decimal == Some(DecimalMark::Comma)
        && (among_points || sample.iter().any(|(_, cell)| is_list(cell)))
}

fn date_order(sample: &Sample<'_>) -> Option<DateOrder> {
    let reads = |cell: &str, order| time::parse(cell, Some(order)).is_some();
    better(sample, [DateOrder::DayFirst, DateOrder::MonthFirst], reads)
}

/// The kind of most cells, so that one stray word does not turn numbers into text.
fn kind(column: &Column, sample: &Sample<'_>) -> Option<Kind> {
    let kind_of = |cell: &str| match column.read_freely(cell) {
        Ok(Some(value)) => value.kind(),
        Ok(None) if is_code(cell, column.spelling.decimal) => Kind::Bytes,
        Ok(None) => Kind::Text,
        Err(_) if column.spelling.time(cell).is_err() => Kind::Timestamp,
        Err(_) => Kind::Float,
    };
    let is_int = |cell| canonical_int(cell).filter(|_| column.spelling.time_format.is_none());
    let kind_of = |cell| is_int(cell).map_or_else(|| kind_of(cell), |_| Kind::Int);
    let kinds: Vec<_> = sample.iter().map(|&(_, cell)| kind_of(cell)).collect();
    let count = |kind| kinds.iter().filter(|&&found| found == kind).count();
    let is_most = |count: usize| count * 2 > kinds.len();
    let (ints, floats, codes) = (count(Kind::Int), count(Kind::Float), count(Kind::Bytes));
    Some(match kinds.len() {
        0 => return None,
        _ if is_most(count(Kind::Timestamp)) => Kind::Timestamp,
        _ if is_most(floats) => Kind::Float,
        _ if codes == 0 && is_most(ints + floats) && floats > 0 => Kind::Float,
        _ if codes == 0 && is_most(ints) => Kind::Int,
        all if count(Kind::Bool) == all => Kind::Bool,
        _ => Kind::Text,
    })
}

/// Stops at once on a spelling that would otherwise set most records aside.
fn check(column: &Column, sample: &Sample<'_>) -> Result<()> {
    let spelling = &column.spelling;
    let fault = |cell: &str| match column.kind {
        Some(Kind::Int | Kind::Float | Kind::Decimal) if spelling.decimal.is_none() => {
            cell.contains(['.', ',']).then(|| spelling.number(cell).err())?
        }
        Some(Kind::Timestamp) => match spelling.time(cell) {
            Ok(None) => spelling.counted_time(cell).err(),
            time => time.err(),
        },
        _ => None,
    };
    let mut faults = sample.iter().filter_map(|(line, cell)| Some((line, fault(cell)?)));
    match faults.next() {
        Some((line, error)) if (faults.count() + 1) * 4 > sample.len() => {
            Err(error).with_context(|| format!("line {line}, in `{}`", column.name))
        }
        _ => Ok(()),
    }
}

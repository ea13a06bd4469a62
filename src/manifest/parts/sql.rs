use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sources::{Input, Parsing};
use super::{Both, Made, Site};
use crate::Bolt;
use crate::manifest::optionally::Optionally;
use crate::manifest::values::{Choice, Literal, Many, Ordered, Sql};
use crate::operators::{
    Delimiter, Filter, Lookup, Matches, Route, Select, Split, Table, Unmatched,
};

/// Sends on the tuples that meet a condition.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Filtering {
    /// In SQL, such as `status >= 500`.
    condition: Sql,
}

pub(super) fn filter(options: Filtering) -> Result<Filter> {
    Ok(Filter::new(options.condition.0))
}

/// Makes one tuple from each.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Selecting {
    /// In SQL, such as `*, price * size AS notional`.
    fields: Many<Sql>,
}

/// A select list, which may be written as a list of its items.
pub(super) fn select_list(items: Many<Sql>) -> String {
    // A comment must end with its item.
    let closed = |item: Sql| if item.0.contains("--") { item.0 + "\n" } else { item.0 };
    Vec::from_iter(items.0.into_iter().map(closed)).join(", ")
}

pub(super) fn select(options: Selecting) -> Result<Select> {
    Ok(Select::new(select_list(options.fields)))
}

/// Emits a tuple for each part of a text, or each item of a list.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Splitting {
    /// What to split, in SQL.
    value: Sql,
    /// The text between the parts. The default is any white space.
    separator: Option<String>,
    /// A regular expression for what is between the parts.
    regex: Option<String>,
    /// The field that holds the part. The default is `part`.
    output: Option<String>,
    /// Emit the input's other fields too.
    #[serde(default)]
    keep_fields: bool,
    /// Leave out empty parts.
    #[serde(default)]
    skip_empty: bool,
}

pub(super) fn split(options: Splitting) -> Result<Split> {
    let delimiter = match (options.separator, options.regex) {
        (Some(_), Some(_)) => bail!("give a `separator` or a `regex`, not both"),
        (separator, regex) => separator.map(Delimiter::Separator).or(regex.map(Delimiter::Regex)),
    };
    Ok(Split::new(options.value.0)
        .with(delimiter, Split::by)
        .with(options.output, Split::output)
        .keep_fields(options.keep_fields)
        .skip_empty(options.skip_empty))
}

/// Sends each tuple to a named stream. The rest go to the default one.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Routing {
    /// Each stream's condition, in SQL.
    to: Ordered<Sql>,
    /// Whether a tuple takes the first route that it meets, as by default, or all.
    #[serde(default)]
    matches: Choice<Matches>,
}

pub(super) fn route(options: Routing) -> Result<Route> {
    let route = Route::new().matches(options.matches.0);
    Ok(options.to.0.into_iter().fold(route, |route, (stream, when)| route.to(stream, when.0)))
}

/// Adds to each tuple the columns of the row of a table that has its key.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Looking {
    /// The columns that tell the table's rows apart.
    key: Many<String>,
    /// The tuple's value for each of them, in SQL. The default is its fields of the same names.
    by: Option<Many<Sql>>,
    /// The table's rows, in place of a `path`.
    rows: Option<Vec<Ordered<Literal>>>,
    /// The columns to add, in SQL. The default is all but the key.
    select: Option<Many<Sql>>,
    /// What becomes of a tuple that has no row. By default it is kept, with nulls.
    #[serde(default)]
    unmatched: Choice<Unmatched>,
}

pub(super) fn lookup(
    Both(input, parsing): Both<Input, Parsing>,
    options: Looking,
    site: Site<'_>,
) -> Made<dyn Bolt> {
    let key = options.key.0;
    let (table, files) = match (input.has_path(), options.rows) {
        (true, None) if input.is_pipe() && !site.may_take_input => return Ok(None),
        (true, None) => {
            let read = input.source(parsing)?.records()?;
            (Table::new(read.fields, read.rows, &key)?, read.files)
        }
        (false, Some(rows)) => (written_table(rows, &key)?, Vec::new()),
        _ => bail!("give its table as either a `path` or `rows`"),
    };
    let table = match options.select {
        Some(list) => table.select(&select_list(list))?,
        None => table,
    };
    let by: Vec<_> = match options.by {
        Some(by) => by.0.into_iter().map(|value| value.0).collect(),
        None => key.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).collect(),
    };
    let lookup = Lookup::new(table, by).unmatched(options.unmatched.0);
    Ok(Some(Box::new(move |topology, id| topology.made_from(files).operator(id, lookup))))
}

fn written_table(rows: Vec<Ordered<Literal>>, key: &[String]) -> Result<Table> {
    let names = |row: &Ordered<Literal>| Vec::from_iter(row.0.iter().map(|cell| cell.0.clone()));
    let fields = rows.first().map(names).unwrap_or_default();
    if let Some(odd) = rows.iter().position(|row| names(row) != fields) {
        bail!("row {} of its `rows` must have the columns of the first, in order", odd + 1);
    }
    let rows = rows.into_iter().map(|row| row.0.into_iter().map(|(_, cell)| cell.0).collect());
    Table::new(fields, rows, key)
}

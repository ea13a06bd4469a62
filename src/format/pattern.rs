//! Lines that match a regular expression.

use anyhow::{Context as _, Result, ensure};
use regex::{CaptureLocations, Regex};

use super::infer::infer;
use super::parser::clones;
use super::{Column, Format, Head, Parser, Plan};
use crate::tuple::{FieldSpec, ValueRef};

fn compile(format: &Format) -> Result<Regex> {
    let pattern = format.pattern.as_deref().context("the format `regex` needs a `pattern`")?;
    Regex::new(pattern).context("the pattern is not valid")
}

pub(super) fn fields(format: &Format) -> Result<Vec<FieldSpec>> {
    let fields: Vec<_> = compile(format)?.capture_names().flatten().map(Into::into).collect();
    ensure!(!fields.is_empty(), "the pattern has no named group, such as `(?<level>\\w+)`");
    Ok(fields)
}

pub(super) fn study(format: &Format, head: &Head<'_>) -> Result<Plan> {
    let regex = compile(format)?;
    let named = regex.capture_names().enumerate();
    let groups: Vec<_> = named.filter_map(|(group, name)| name.and(Some(group))).collect();
    let mut samples = vec![Vec::new(); groups.len()];
    for (number, line) in (1..).zip(head.text.lines()) {
        let Some(found) = regex.captures(line) else { continue };
        for (sample, &group) in samples.iter_mut().zip(&groups) {
            sample.extend(found.get(group).map(|cell| (number, cell.as_str().trim())));
        }
    }
    let mut columns = format.wanted(head)?.unwrap_or_default();
    infer(&mut columns, samples, &format.spelling)?;
    let groups = groups.into_iter().zip(columns.clone()).collect();
    let parser = PatternParser { found: regex.capture_locations(), regex, groups };
    Ok(Plan::by_line(columns, clones(parser)))
}

#[derive(Clone)]
struct PatternParser {
    regex: Regex,
    found: CaptureLocations,
    groups: Vec<(usize, Column)>,
}

impl Parser for PatternParser {
    fn parse<'a>(&'a mut self, line: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()> {
        let matched = self.regex.captures_read(&mut self.found, line);
        ensure!(matched.is_some(), "the line does not match the pattern");
        for (group, column) in &self.groups {
            let cell = self.found.get(*group).map_or("", |(start, end)| &line[start..end]);
            values.push(column.read(cell)?);
        }
        Ok(())
    }
}

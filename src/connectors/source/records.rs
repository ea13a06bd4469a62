use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::block::{Block, Flawed};
use super::builder::Built;
use super::feed::{Feed, Step};
use super::input::Place;
use crate::tuple::{FieldSpec, Value, ValueRef};

/// All the records of a [`Source`](super::Source).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Records {
    /// The fields, in order.
    pub fields: Vec<FieldSpec>,
    /// One value for each field, for each record.
    pub rows: Vec<Vec<Value>>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
}

impl Records {
    pub(super) fn read(built: &Built) -> Result<Self> {
        let mut records = Self { fields: built.fields.clone(), ..Self::default() };
        let reading = built.source.reading(1, built.columns.clone())?;
        for place in built.source.places()? {
            let (name, mut block) = (place.name(), Block::default());
            if let Place::Path(path) = &place {
                records.files.push(path.clone());
            }
            let mut feed = built.feed(place, &reading);
            while records.step(&mut feed, &mut block, &name, reading.limits.line_bytes)? {}
        }
        Ok(records)
    }

    /// Returns whether there is more.
    fn step(
        &mut self,
        feed: &mut Feed,
        block: &mut Block,
        name: &str,
        limit: usize,
    ) -> Result<bool> {
        let located = |flawed: Box<Flawed>| flawed.cause.context(format!("{name}:{}", flawed.line));
        match feed.next(block)? {
            Step::Filled | Step::Busy => {}
            Step::Flawed(flawed) => return Err(located(flawed)),
            Step::Dry => std::thread::sleep(Duration::from_millis(1)),
            Step::End => return Ok(false),
        }
        let mut parser = block.parsers.as_ref().map(|parsers| parsers());
        while let Some(record) = block.next_record(limit) {
            let ((line, text), mut values) = (record.map_err(located)?, Vec::new());
            match &mut parser {
                Some(parser) => {
                    crate::format::parse(&mut **parser, text, &self.fields, &mut values)
                        .with_context(|| format!("{name}:{line}"))?
                }
                None => values.push(ValueRef::Text(text)),
            }
            if !values.is_empty() {
                self.rows.push(values.into_iter().map(Value::from).collect());
            }
        }
        Ok(true)
    }
}

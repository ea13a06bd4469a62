//! How a message becomes a tuple.

use std::fmt::Display;

use anyhow::{Context as _, Result};
use simdutf8::basic::from_utf8;

use crate::format::{Format, Parser, Parsers, parse, recycle};
use crate::tuple::{FieldSpec, suggestion};
use crate::{Kind, SpoutEmit, Value, ValueRef};

pub(super) struct Reading {
    /// What a message has besides its payload.
    offered: &'static [&'static str],
    /// The places there of those that are emitted, if the user has chosen them.
    chosen: Option<Vec<usize>>,
    /// Those that a payload comes with if it is not parsed.
    usual: &'static [usize],
    /// The place there of the one that a dead letter is named by, if its origin will not do.
    name: Option<usize>,
    payload: Payload,
    parser: Option<Box<dyn Parser>>,
    values: Vec<ValueRef<'static>>,
}

#[derive(Clone)]
enum Payload {
    /// As `value`: text if it is UTF-8, and otherwise bytes.
    Whole,
    /// As `frame`, always bytes.
    Bytes,
    /// Lines have no parser.
    Parsed(Vec<FieldSpec>, Option<Parsers>),
}

/// Text if it can be, so that the commonest payloads read as they were written.
#[inline]
pub(super) fn text_or_bytes(bytes: Option<&[u8]>) -> ValueRef<'_> {
    bytes.map_or(ValueRef::Null, |bytes| {
        from_utf8(bytes).map_or(ValueRef::Bytes(bytes), ValueRef::Text)
    })
}

impl Clone for Reading {
    fn clone(&self) -> Self {
        let parser = match &self.payload {
            Payload::Parsed(_, Some(parsers)) => Some(parsers()),
            _ => None,
        };
        Self {
            chosen: self.chosen.clone(),
            payload: self.payload.clone(),
            parser,
            values: Vec::new(),
            ..*self
        }
    }
}

impl Reading {
    pub(super) fn new(offered: &'static [&'static str], usual: &'static [usize]) -> Self {
        Self {
            offered,
            chosen: None,
            usual,
            name: None,
            payload: Payload::Whole,
            parser: None,
            values: Vec::new(),
        }
    }

    pub(super) fn named_by(self, place: usize) -> Self {
        Self { name: Some(place), ..self }
    }

    pub(super) fn set_aside<'m>(
        &self,
        cause: impl Display,
        record: impl Into<Value>,
        extra: impl Fn(usize) -> ValueRef<'m>,
        emit: SpoutEmit<'_>,
    ) {
        let name = self.name.map(|at| format!("{} {}: ", self.offered[at], extra(at)));
        emit.set_aside(format_args!("{}{cause:#}", name.unwrap_or_default()), record);
    }

    pub(super) fn of_frames(offered: &'static [&'static str], are_lines: bool) -> Self {
        let line = Payload::Parsed(vec![("line", Kind::Text).into()], None);
        Self { payload: if are_lines { line } else { Payload::Bytes }, ..Self::new(offered, &[]) }
    }

    pub(super) fn parse_as(&mut self, format: Format) -> Result<()> {
        let (fields, parsers) = format.for_messages()?;
        self.parser = parsers.as_ref().map(|parsers| parsers());
        self.payload = Payload::Parsed(fields, parsers);
        Ok(())
    }

    pub(super) fn choose(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let place = |name: &str| {
            self.offered.iter().position(|offered| *offered == name).with_context(|| {
                format!(
                    "a message has no `{name}`{}",
                    suggestion(name, self.offered.iter().copied())
                )
            })
        };
        self.chosen =
            Some(names.into_iter().map(|name| place(name.as_ref())).collect::<Result<_>>()?);
        Ok(())
    }

    fn extras<'r>(
        chosen: &'r Option<Vec<usize>>,
        usual: &'r [usize],
        payload: &Payload,
    ) -> &'r [usize] {
        chosen.as_deref().unwrap_or(if matches!(payload, Payload::Whole) { usual } else { &[] })
    }

    /// A whole payload comes last, as in Storm, and parsed fields come first.
    pub(super) fn fields(&self) -> Vec<FieldSpec> {
        let extras = Self::extras(&self.chosen, self.usual, &self.payload).iter();
        let extras = extras.map(|&at| self.offered[at].into());
        match &self.payload {
            Payload::Whole => extras.chain(["value".into()]).collect(),
            Payload::Bytes => [("frame", Kind::Bytes).into()].into_iter().chain(extras).collect(),
            Payload::Parsed(fields, _) => fields.iter().cloned().chain(extras).collect(),
        }
    }

    /// Emits the message or sets it aside, and shows its values to `inspect`. Returns false if it
    /// holds no record, as a tombstone does not, so that nothing will ack it.
    #[inline]
    pub(super) fn emit<'m>(
        &mut self,
        payload: Option<&'m [u8]>,
        extra: impl Fn(usize) -> ValueRef<'m>,
        inspect: impl FnOnce(&[ValueRef<'_>]),
        emit: SpoutEmit<'_>,
    ) -> bool {
        // A row whose shape is known here costs far less to emit.
        match (&self.payload, &self.chosen, payload) {
            (Payload::Bytes, None, Some(frame)) => {
                inspect(&[ValueRef::Bytes(frame)]);
                emit.emit((frame,));
            }
            (Payload::Parsed(_, None), None, Some(bytes)) if let Ok(line) = line_of(bytes) => {
                inspect(&[ValueRef::Text(line)]);
                emit.emit((line,));
            }
            _ => return self.emit_fields(payload, extra, inspect, emit),
        }
        true
    }

    #[inline(never)]
    fn emit_fields<'m>(
        &mut self,
        payload: Option<&'m [u8]>,
        extra: impl Fn(usize) -> ValueRef<'m>,
        inspect: impl FnOnce(&[ValueRef<'_>]),
        emit: SpoutEmit<'_>,
    ) -> bool {
        let extras =
            Self::extras(&self.chosen, self.usual, &self.payload).iter().map(|&at| extra(at));
        let mut values = recycle(std::mem::take(&mut self.values));
        let read = match (&self.payload, payload) {
            (Payload::Whole, _) => {
                values.extend(extras.clone().chain([text_or_bytes(payload)]));
                Ok(())
            }
            (_, None) => Ok(()),
            (Payload::Bytes, Some(bytes)) => {
                values.push(ValueRef::Bytes(bytes));
                Ok(())
            }
            (Payload::Parsed(fields, _), Some(bytes)) => {
                read_record(self.parser.as_deref_mut(), fields, bytes, &mut values)
            }
        };
        let is_record = read.is_err() || !values.is_empty();
        if !matches!(self.payload, Payload::Whole) && !values.is_empty() {
            extras.for_each(|extra| values.push(extra));
        }
        inspect(if read.is_ok() { &values } else { &[] });
        let unread = match (read, &values[..]) {
            (Err(error), _) => Some((error, emit)),
            (Ok(()), []) => None,
            (Ok(()), row) => {
                emit.emit(row);
                None
            }
        };
        self.values = recycle(values);
        if let Some((error, emit)) = unread {
            self.set_aside(error, text_or_bytes(payload), extra, emit);
        }
        is_record
    }
}

#[inline(always)]
fn line_of(bytes: &[u8]) -> Result<&str> {
    let text = from_utf8(bytes).ok().context("it is not UTF-8")?.trim_start_matches('\u{feff}');
    // Many writers end a message as they would a line.
    Ok(text.strip_suffix('\n').map_or(text, |line| line.strip_suffix('\r').unwrap_or(line)))
}

#[inline]
fn read_record<'a>(
    parser: Option<&'a mut (dyn Parser + 'static)>,
    fields: &[FieldSpec],
    bytes: &'a [u8],
    values: &mut Vec<ValueRef<'a>>,
) -> Result<()> {
    let text = line_of(bytes)?;
    match parser {
        Some(parser) => parse(parser, text, fields, values),
        None => {
            values.push(ValueRef::Text(text));
            Ok(())
        }
    }
}

/// The builder's methods that every spout with a `reading` has.
macro_rules! reading_options {
    ($extras:literal) => {
        /// Parses each payload as one record. JSON and CSV need their
        /// [`columns`](crate::format::Format::columns). One that does not parse is set aside.
        ///
        /// # Errors
        /// If an option of the format is wrong or missing.
        pub fn format(mut self, format: impl Into<crate::format::Format>) -> anyhow::Result<Self> {
            self.reading.parse_as(format.into())?;
            Ok(self)
        }

        #[doc = concat!("What to emit besides the payload, of ", $extras, ".")]
        ///
        /// # Errors
        /// If a name is none of those.
        pub fn metadata(
            mut self,
            names: impl IntoIterator<Item: AsRef<str>>,
        ) -> anyhow::Result<Self> {
            self.reading.choose(names)?;
            Ok(self)
        }
    };
}

pub(super) use reading_options;

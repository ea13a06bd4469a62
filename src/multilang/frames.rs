//! Finds the messages in a child's output, and tells them from whatever else it has printed.
//!
//! A line that is a whole message counts at once, so nothing between it and its `end` can harm it.
//! Any other line with a brace may begin one, and is kept with those after it until `end`.

use std::ops::Range;

use anyhow::{Result, ensure};
use memchr::{memchr, memchr_iter, memmem};
use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::message::Message;

/// How many objects that turn out not to be JSON are tried in one frame. Each may cost a scan.
const MOST_FALSE_STARTS: usize = 64;

pub(super) enum Piece<'a, 'm> {
    /// With its text.
    Message(&'m Message<'a>, &'a [u8]),
    Stray(&'a [u8]),
}

trait Reader: FnMut(Piece<'_, '_>) -> Result<()> {}

impl<F: FnMut(Piece<'_, '_>) -> Result<()>> Reader for F {}

pub(super) struct Frames {
    most_bytes: usize,
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
    /// The lines that wait for `end`.
    open: Vec<u8>,
}

impl Frames {
    pub(super) fn new(most_bytes: usize) -> Self {
        Self { most_bytes, partial: Vec::new(), open: Vec::new() }
    }

    /// Gives `reader` each piece that `bytes` complete.
    ///
    /// # Errors
    /// The reader's, or if a message is too long or cannot be read.
    pub(super) fn feed(
        &mut self,
        mut bytes: &[u8],
        mut reader: impl FnMut(Piece<'_, '_>) -> Result<()>,
    ) -> Result<()> {
        while let Some(end) = memchr(b'\n', bytes) {
            if self.partial.is_empty() {
                self.take_line(&bytes[..end], &mut reader)?;
            } else {
                let mut line = std::mem::take(&mut self.partial);
                line.extend_from_slice(&bytes[..end]);
                self.take_line(&line, &mut reader)?;
            }
            bytes = &bytes[end + 1..];
        }
        self.partial.extend_from_slice(bytes);
        self.check_size(&self.partial)
    }

    fn check_size(&self, line: &[u8]) -> Result<()> {
        let most = self.most_bytes;
        let fits = self.open.len() + line.len() <= most || b"end\r".starts_with(line);
        ensure!(fits, "sent a message of more than {most} bytes, which is `max_message_bytes`");
        Ok(())
    }

    fn take_line(&mut self, line: &[u8], reader: &mut impl Reader) -> Result<()> {
        self.check_size(line)?;
        if line.trim_ascii_end() == b"end" {
            return if self.open.is_empty() { Ok(()) } else { self.close(reader) };
        }
        if self.open.is_empty() {
            if memchr(b'{', line).is_none() {
                return report_strays(line, reader);
            }
            if let Some(message) = Message::parse(line) {
                return reader(Piece::Message(&message, line));
            }
        }
        self.open.extend_from_slice(line);
        self.open.push(b'\n');
        Ok(())
    }

    /// Reads the lines that have waited for this `end`.
    fn close(&mut self, reader: &mut impl Reader) -> Result<()> {
        let frame = std::mem::take(&mut self.open);
        if read_messages(&frame, reader)? {
            return Ok(());
        }
        let (json, strays): (Vec<_>, Vec<_>) =
            frame.split_inclusive(|&byte| byte == b'\n').partition(|line| could_be_json(line));
        if read_messages(&json.concat(), reader)? {
            return report_strays(&strays.concat(), reader);
        }
        // To skip a damaged emit and then take its tuple's ack would be to lose it.
        let has = |word: &str| memmem::find(&frame, word.as_bytes()).is_some();
        ensure!(
            !(has("\"command\"") && ["\"emit\"", "\"ack\"", "\"fail\""].into_iter().any(has)),
            "sent a message that cannot be read: {:.200}",
            String::from_utf8_lossy(frame.trim_ascii())
        );
        report_strays(&frame, reader)
    }
}

/// Gives `reader` all of `text` if there is a message in it, and says whether there is.
fn read_messages(text: &[u8], reader: &mut impl Reader) -> Result<bool> {
    let mut done = 0;
    for object in objects(text) {
        if let Some(message) = Message::parse(&text[object.clone()]) {
            report_strays(&text[done..object.start], reader)?;
            done = object.end;
            reader(Piece::Message(&message, &text[object]))?;
        }
    }
    if done > 0 {
        report_strays(&text[done..], reader)?;
    }
    Ok(done > 0)
}

/// Where the outermost JSON objects that have keys lie.
fn objects(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut done, mut false_starts) = (0, 0);
    memchr_iter(b'{', text).filter_map(move |start| {
        if start < done
            || false_starts == MOST_FALSE_STARTS
            || !text[start + 1..].trim_ascii_start().starts_with(b"\"")
        {
            return None;
        }
        let length = value_length(&text[start..]);
        false_starts += usize::from(length.is_none());
        done = start + length?;
        Some(start..done)
    })
}

/// The length of the JSON value that `text` begins with.
fn value_length(text: &[u8]) -> Option<usize> {
    let mut values = Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

/// Whether `line` could be meant as one line of a longer JSON text.
fn could_be_json(mut line: &[u8]) -> bool {
    while let Some(start) = line.iter().position(|byte| !b"{}[],: \t\r\n".contains(byte)) {
        line = &line[start..];
        match value_length(line) {
            Some(length) => line = &line[length..],
            // Python writes these. A message that holds one must not be read without it.
            None => {
                return ["NaN", "Infinity", "-Infinity"]
                    .iter()
                    .any(|it| line.starts_with(it.as_bytes()));
            }
        }
    }
    true
}

fn report_strays(text: &[u8], reader: &mut impl Reader) -> Result<()> {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty()).try_for_each(|line| reader(Piece::Stray(line)))
}

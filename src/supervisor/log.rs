//! A worker's standard error and standard output. They are files, so they outlast the supervisor.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::control::{LogPart, MOST_LOG_BYTES, Posting};
use crate::format::secrets::mask;

const ROTATE_AT_BYTES: u64 = 32 << 20;
/// How far it looks back, for the start of a line or of a secret.
const LEAD_BYTES: u64 = 16 << 10;

pub(super) struct Log {
    path: PathBuf,
    is_output: bool,
}

impl Log {
    pub(super) fn of(posting: &Posting, is_output: bool) -> Self {
        Self { path: posting.0.join(if is_output { "output" } else { "worker.log" }), is_output }
    }

    pub(super) fn exists(&self) -> bool {
        self.path.exists()
    }

    pub(super) fn append(&self) -> io::Result<File> {
        File::options().create(true).append(true).open(&self.path)
    }

    pub(super) fn len(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |about| about.len())
    }

    /// Adds a line of the supervisor's, which also has it in its own log.
    pub(super) fn note(&self, text: &str) {
        let line = format!("{:.3} supervisor: {text}\n", jiff::Timestamp::now());
        drop(self.append().and_then(|mut file| file.write_all(line.as_bytes())));
    }

    /// The worker keeps the file open, so it is copied and emptied.
    pub(super) fn rotate_if_large(&self) -> io::Result<()> {
        if self.len() > ROTATE_AT_BYTES {
            fs::copy(&self.path, self.path.with_added_extension("1"))?;
            self.append()?.set_len(0)?;
        }
        Ok(())
    }

    /// Whole lines from the one with the byte `from`, or else the last `lines`, of at most a
    /// mebibyte together. Secrets are masked, unless it is the output.
    pub(super) fn read(&self, from: Option<u64>, lines: usize) -> io::Result<LogPart> {
        let (file, len) = (File::open(&self.path)?, self.len());
        let start = match from {
            Some(from) if from > len => 0,
            Some(from) => line_start(&file, from)?,
            None => len.saturating_sub(MOST_LOG_BYTES),
        };
        let bytes = read_range(&file, start..len.min(start + MOST_LOG_BYTES))?;
        let too_long = if bytes.len() as u64 == MOST_LOG_BYTES { bytes.len() } else { 0 };
        let end = memchr::memrchr(b'\n', &bytes).map_or(too_long, |last| last + 1);
        let mut breaks = memchr::memchr_iter(b'\n', &bytes[..end]);
        let first_whole = breaks.clone().next().filter(|_| start > 0);
        let begin = breaks.nth_back(lines).or(first_whole).filter(|_| from.is_none());
        let begin = begin.map_or(0, |at| at + 1);
        let mut text = String::from_utf8_lossy(&bytes[begin..end]).into_owned();
        if !self.is_output && !text.is_empty() {
            text = mask_after(&String::from_utf8_lossy(&lead(&file, start + begin as u64)?), &text);
        }
        Ok(LogPart { text, next: start + end as u64 })
    }
}

fn read_range(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    let read = file.read_at(&mut bytes, range.start)?;
    bytes.truncate(read);
    Ok(bytes)
}

fn lead(file: &File, to: u64) -> io::Result<Vec<u8>> {
    read_range(file, to.saturating_sub(LEAD_BYTES)..to)
}

/// A line that is too long to look back over is taken up in its middle.
fn line_start(file: &File, at: u64) -> io::Result<u64> {
    let lead = lead(file, at)?;
    Ok(match memchr::memrchr(b'\n', &lead) {
        Some(last) => at - (lead.len() - last - 1) as u64,
        None if at <= LEAD_BYTES => 0,
        None => at,
    })
}

/// A secret may begin in the `lead`, as a key of many lines does.
fn mask_after(lead: &str, text: &str) -> String {
    let (lead, whole) = (mask(lead), mask(&format!("{lead}{text}")));
    let shared = lead.bytes().zip(whole.bytes()).take_while(|(a, b)| a == b).count();
    whole[whole.floor_char_boundary(shared)..].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_place_to_begin_shows_a_secret() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::of(&Posting(folder.path().to_owned()), false);
        let text = "one\nat redis://joe:hunter2@h/0\n-----BEGIN PRIVATE KEY-----\nhunter2\n";
        fs::write(&log.path, text).unwrap();
        for from in 0..text.len() {
            for part in [log.read(Some(from as u64), 0), log.read(None, from)] {
                assert!(!part.unwrap().text.contains("r2"), "{from}");
            }
        }
        assert!(log.read(Some(9), 0).unwrap().text.starts_with("at redis://"));
    }
}

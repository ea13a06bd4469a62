//! A worker's standard error and standard output. They are files, so they outlast the supervisor.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::control::{LogPart, MOST_LOG_BYTES, Posting};

const ROTATE_AT_BYTES: u64 = 32 << 20;

pub(super) struct Log(PathBuf);

impl Log {
    pub(super) fn of(posting: &Posting, is_output: bool) -> Self {
        Self(posting.0.join(if is_output { "output" } else { "worker.log" }))
    }

    pub(super) fn exists(&self) -> bool {
        self.0.exists()
    }

    pub(super) fn append(&self) -> io::Result<File> {
        File::options().create(true).append(true).open(&self.0)
    }

    pub(super) fn len(&self) -> u64 {
        fs::metadata(&self.0).map_or(0, |about| about.len())
    }

    /// Adds a line of the supervisor's, which also has it in its own log.
    pub(super) fn note(&self, text: &str) {
        let line = format!("{:.3} supervisor: {text}\n", jiff::Timestamp::now());
        drop(self.append().and_then(|mut file| file.write_all(line.as_bytes())));
    }

    /// The worker keeps the file open, so it is copied and emptied.
    pub(super) fn rotate_if_large(&self) -> io::Result<()> {
        if self.len() > ROTATE_AT_BYTES {
            fs::copy(&self.0, self.0.with_added_extension("1"))?;
            self.append()?.set_len(0)?;
        }
        Ok(())
    }

    /// Whole lines from the byte `from`, or else the last `lines`, of at most a mebibyte together.
    pub(super) fn read(&self, from: Option<u64>, lines: usize) -> io::Result<LogPart> {
        let (file, len) = (File::open(&self.0)?, self.len());
        let start = match from {
            Some(from) if from > len => 0,
            Some(from) => from,
            None => len.saturating_sub(MOST_LOG_BYTES),
        };
        let mut bytes = vec![0; (len - start).min(MOST_LOG_BYTES) as usize];
        let read = file.read_at(&mut bytes, start)?;
        let too_long = if read as u64 == MOST_LOG_BYTES { read } else { 0 };
        let end = memchr::memrchr(b'\n', &bytes[..read]).map_or(too_long, |last| last + 1);
        let mut breaks = memchr::memchr_iter(b'\n', &bytes[..end]);
        let first_whole = breaks.clone().next().filter(|_| start > 0);
        let begin = breaks.nth_back(lines).or(first_whole).filter(|_| from.is_none());
        let text = String::from_utf8_lossy(&bytes[begin.map_or(0, |at| at + 1)..end]).into_owned();
        Ok(LogPart { text, next: start + end as u64 })
    }
}

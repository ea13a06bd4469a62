//! The word count: lines of a real text, repeated for many passes. Sides split them with
//! [`str::split_ascii_whitespace`] and send every word across a keyed exchange as its own record.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::{Digest, Report, share};

/// Newton's Opticks.
pub const DEFAULT_TEXT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data/opticks.txt");

/// The input's length at scale 1, whatever the length of the text.
const INPUT_BYTES: f64 = 300e6;

/// A text in memory and the number of passes to make over it.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    lines: &'static [&'static str],
    passes: u64,
}

impl Input {
    /// Reads the text, which then stays in memory until the process ends.
    pub fn load(path: &Path, scale: f64) -> Result<Self> {
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!text.trim_ascii().is_empty(), "{} has no words", path.display());
        let passes = (INPUT_BYTES * scale / text.len() as f64).ceil() as u64;
        let lines = text.leak().lines().collect::<Vec<_>>().leak();
        Ok(Self { lines, passes })
    }

    /// The lines that source `index` of `sources` emits.
    pub fn lines(&self, index: usize, sources: usize) -> Lines {
        let per_pass = self.lines.len() as u64;
        let share = share(per_pass * self.passes, index, sources);
        Lines {
            text: self.lines,
            position: (share.start % per_pass) as usize,
            remaining: share.end - share.start,
        }
    }

    /// The right answer, from one thread and no engine.
    pub fn reference_counts(&self) -> HashMap<&'static str, u64> {
        let mut counts = HashMap::new();
        for line in self.lines {
            for word in line.split_ascii_whitespace() {
                *counts.entry(word).or_default() += self.passes;
            }
        }
        counts
    }
}

/// One source's share of the input.
#[derive(Clone, Debug)]
pub struct Lines {
    text: &'static [&'static str],
    position: usize,
    remaining: u64,
}

impl Iterator for Lines {
    type Item = &'static str;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.remaining = self.remaining.checked_sub(1)?;
        if self.position == self.text.len() {
            self.position = 0;
        }
        let line = self.text[self.position];
        self.position += 1;
        Some(line)
    }
}

/// The fingerprint of every counter's `(word, count)` rows.
pub fn digest(counts: impl IntoIterator<Item = (impl AsRef<str>, u64)>) -> Digest {
    Digest::of(counts.into_iter().map(|(word, count)| (word.as_ref().to_owned(), count)))
}

/// Millions of words a second, from every counter's `(word, count)` rows.
pub fn report(
    elapsed: Duration,
    counts: impl IntoIterator<Item = (impl AsRef<str>, u64)>,
) -> Report {
    let mut words = 0;
    let digest = digest(counts.into_iter().inspect(|(_, count)| words += count));
    Report::throughput(words, elapsed, digest)
}

/// A `count<TAB>word` line for each word, by falling count and then by the word's bytes.
pub fn listing(counts: impl IntoIterator<Item = (impl AsRef<str>, u64)>) -> String {
    let mut rows: Vec<_> = counts.into_iter().collect();
    rows.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.as_ref().cmp(b.0.as_ref())));
    let mut listing = String::new();
    for (word, count) in rows {
        writeln!(listing, "{count}\t{}", word.as_ref()).expect("a string accepts any write");
    }
    listing
}

#[cfg(test)]
mod tests {
    use super::*;

    const INPUT: Input = Input { lines: &["b a", "", "c\tb"], passes: 7 };

    #[test]
    fn sources_together_emit_every_pass_once() {
        let emitted: Vec<_> = (0..5).flat_map(|index| INPUT.lines(index, 5)).collect();
        assert_eq!(emitted, INPUT.lines.repeat(7));
    }

    #[test]
    fn listing_orders_by_count_then_bytes() {
        assert_eq!(listing(INPUT.reference_counts()), "14\tb\n7\ta\n7\tc\n");
    }
}

//! The word count, from memory and from a file.

use std::path::Path;
use std::time::Instant;

use ahash::AHashMap;
use anyhow::Result;
use workloads::Report;
use workloads::cores::WORKERS;
use workloads::word_count::{self, Input};

use crate::mapped_text::MappedText;
use crate::{Engine, FIXED_HASHER, KeyedJob};

/// Sixteen bytes, all of them usable inline. It outruns `compact_str`, `smol_str`, `smartstring`
/// and `ecow` on both engines.
type Word = lean_string::LeanString;

pub fn in_memory<E: Engine>(text: &Path, scale: f64) -> Result<Report> {
    let input = Input::load(text, scale)?;
    let start = Instant::now();
    let counts = E::run(WordCount(move |worker| input.lines(worker, WORKERS)));
    let elapsed = start.elapsed();
    Ok(word_count::report(elapsed, counts.into_iter().flatten()))
}

pub fn from_file<E: Engine>(path: &Path) -> Result<String> {
    let text = MappedText::open(path)?;
    let counts = E::run(WordCount(move |worker| text.blocks(worker, WORKERS)));
    Ok(word_count::listing(counts.into_iter().flatten()))
}

/// Counts the words in the pieces of text that a function gives each worker.
#[derive(Clone, Copy)]
struct WordCount<TextOf>(TextOf);

impl<TextOf, Pieces> KeyedJob for WordCount<TextOf>
where
    TextOf: Fn(usize) -> Pieces + Copy + Send + Sync + 'static,
    Pieces: Iterator<Item = &'static str> + Send + 'static,
{
    type Record = Word;
    type State = AHashMap<Word, u64>;

    fn source(self, worker: usize) -> impl Iterator<Item = Word> + Send + 'static {
        (self.0)(worker).flat_map(str::split_ascii_whitespace).map(Word::from)
    }

    #[inline]
    fn route(word: &Word) -> u64 {
        FIXED_HASHER.hash_one(word)
    }

    #[inline]
    fn fold(counts: &mut Self::State, word: &Word) {
        if let Some(count) = counts.get_mut(word) {
            *count += 1;
        } else {
            counts.insert(word.clone(), 1);
        }
    }
}

//! Tells whether a text repeats some of another, in time that grows with the two lengths.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

/// So many words in a row are a copy. A shorter text is copied only as a whole.
const RUN_WORDS: usize = 6;
/// A word this long looks like a key if it has a digit. One such word is enough to show a copy.
const KEY_BYTES: usize = 8;
/// A word this long looks like a key even with no digit.
const LONG_WORD_BYTES: usize = 24;

/// The pieces of a text by which a copy of some of it is known.
pub struct Traces {
    run_words: usize,
    hashes: FxHashSet<u64>,
}

impl Traces {
    pub fn of(text: &str) -> Self {
        let run_words = words(text).count().clamp(1, RUN_WORDS);
        Self { run_words, hashes: pieces(text, run_words).into_iter().collect() }
    }

    pub fn are_in(&self, text: &str) -> bool {
        pieces(text, self.run_words).iter().any(|piece| self.hashes.contains(piece))
    }
}

/// The words of a text. In JSON, as in our tools' results, a line break or a tab is an escape.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split("\\n").flat_map(|line| line.split("\\t"));
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_'));
    words.filter(|word| !word.is_empty())
}

/// The hash of every run of words, and of every word that looks like a key.
fn pieces(text: &str, run_words: usize) -> Vec<u64> {
    let is_key = |word: &&&str| {
        word.len() >= LONG_WORD_BYTES || (word.len() >= KEY_BYTES && word.contains(|c: char| c.is_ascii_digit()))
    };
    let words: Vec<_> = words(text).collect();
    let keys = words.iter().filter(is_key).map(std::slice::from_ref);
    words.windows(run_words).chain(keys).map(|piece| FxBuildHasher.hash_one(piece)).collect()
}

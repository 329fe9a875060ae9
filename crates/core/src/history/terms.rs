//! Turns text into the terms of the ranked search: stems of words and of the parts of identifiers, and CJK pairs.
//! A term is a 32-bit hash, so there is no vocabulary to grow.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::text;

pub type Term = u32;

/// Longer runs are data, not words.
const MAX_WORD_BYTES: usize = 64;
const CACHE_SLOTS: usize = 1 << 13;
const STOP_WORDS: &str = "a about am an and any are as at be been being but by can could d did do does doing for from had \
    has have having he her hers him his how i if in into is it its ll m me my of on or our re s she should so some t than \
    that the their them then there these they this those to us ve was we were what when where which who whom whose why \
    will with would you your";
/// Words that code habitually shortens. A model asks with either form.
const ABBREVIATIONS: &str = "arg=argument attr=attribute bg=background btn=button buf=buffer cfg=configuration \
    cmd=command config=configuration ctx=context db=database dep=dependency dir=directory doc=documentation \
    env=environment err=error fg=foreground fn=function func=function idx=index img=image impl=implementation \
    init=initialize len=length lib=library max=maximum min=minimum msg=message num=number opt=option param=parameter \
    pkg=package prev=previous repo=repository req=request resp=response src=source str=string tmp=temporary \
    util=utility val=value var=variable";

pub struct Terms {
    stemmer: Stemmer,
    /// Recent words, by their hash. Stemming costs far more than the rest.
    cache: Vec<Word>,
}

#[derive(Clone, Copy, Default)]
struct Word {
    hash: u64,
    /// `None` for a stop word.
    term: Option<Term>,
    has_parts: bool,
}

/// Scripts that are written without spaces, or whose words carry their particles.
fn is_cjk(c: char) -> bool {
    matches!(c as u32, 0xe00..=0xeff | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff | 0x20000..=0x323af)
}

fn fold(hash: u64) -> Term {
    (hash ^ hash >> 32) as Term
}

/// Calls `each` with every run of bytes that are ASCII letters, digits or not ASCII. Taking the edges from a mask of
/// 64 bytes spares the processor a branch on each byte, which it could not predict.
fn runs(text: &str, mut each: impl FnMut(Range<usize>)) {
    let inside = |byte: u8| (byte | 0x20).is_ascii_lowercase() | byte.is_ascii_digit() | !byte.is_ascii();
    let mut start = None;
    for (number, block) in text.as_bytes().chunks(64).enumerate() {
        let mask = block.iter().rev().fold(0u64, |mask, &byte| mask << 1 | u64::from(inside(byte)));
        let mut edges = mask ^ (mask << 1 | u64::from(start.is_some()));
        while edges != 0 {
            let at = number * 64 + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            match start.take() {
                Some(start) => each(start..at),
                None => start = Some(at),
            }
        }
    }
    if let Some(start) = start {
        each(start..text.len());
    }
}

/// Where the parts of a camel-case word start, the first aside.
fn humps(word: &[u8]) -> impl Iterator<Item = usize> {
    let is_lower = |at: usize| word.get(at).is_some_and(u8::is_ascii_lowercase);
    (1..word.len()).filter(move |&at| word[at].is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1)))
}

impl Terms {
    /// `bytes` is how much text will be read, which sizes the cache.
    pub fn new(bytes: usize) -> Self {
        let slots = (bytes / 8).next_power_of_two().min(CACHE_SLOTS);
        Self { stemmer: Stemmer::create(Algorithm::English), cache: vec![Word::default(); slots] }
    }

    /// Calls `each` with every term and the bytes that it stands for, in order.
    pub fn scan(&mut self, text: &str, mut each: impl FnMut(Term, Range<usize>)) {
        let all_ascii = text.is_ascii();
        runs(text, |run| {
            if all_ascii || text[run.clone()].is_ascii() {
                self.word(text, run, &mut each);
            } else {
                self.mixed(text, run, &mut each);
            }
        });
    }

    /// A run that may hold words of any script, CJK and punctuation.
    fn mixed(&mut self, text: &str, run: Range<usize>, each: &mut impl FnMut(Term, Range<usize>)) {
        let (mut word, mut previous_cjk) = (None, None);
        for (at, c) in text[run.clone()].char_indices().map(|(at, c)| (run.start + at, c)) {
            let cjk = is_cjk(c).then_some(at);
            if cjk.is_none() && c.is_alphanumeric() {
                word.get_or_insert(at);
            } else if let Some(start) = word.take() {
                self.word(text, start..at, each);
            }
            for start in cjk.and(previous_cjk).into_iter().chain(cjk) {
                let bytes = start..at + c.len_utf8();
                each(fold(text::hash(&text[bytes.clone()])), bytes);
            }
            previous_cjk = cjk;
        }
        if let Some(start) = word {
            self.word(text, start..run.end, each);
        }
    }

    /// A word, and its parts if it is in camel case.
    fn word(&mut self, text: &str, bytes: Range<usize>, each: &mut impl FnMut(Term, Range<usize>)) {
        if bytes.len() > MAX_WORD_BYTES {
            return;
        }
        let mut emit = |bytes: Range<usize>| {
            let word = self.look_up(text, bytes.clone());
            if let Some(term) = word.term {
                each(term, bytes);
            }
            word.has_parts
        };
        if emit(bytes.clone()) {
            let mut start = bytes.start;
            for end in humps(text[bytes.clone()].as_bytes()).map(|at| bytes.start + at).chain([bytes.end]) {
                emit(std::mem::replace(&mut start, end)..end);
            }
        }
    }

    #[inline(always)]
    fn look_up(&mut self, text: &str, bytes: Range<usize>) -> Word {
        // A short word is hashed as 16 bytes, with no branch on its length.
        let hash = match text.as_bytes()[bytes.start..].first_chunk() {
            Some(&chunk) if bytes.len() <= 16 => {
                FxBuildHasher.hash_one((u128::from_le_bytes(chunk) << (128 - 8 * bytes.len())).to_le_bytes())
            }
            _ => FxBuildHasher.hash_one(&text[bytes.clone()]),
        };
        let slot = hash as usize & (self.cache.len() - 1);
        if self.cache[slot].hash != hash {
            let word = &text[bytes];
            self.cache[slot] = Word { hash, term: self.term(word), has_parts: humps(word.as_bytes()).next().is_some() };
        }
        self.cache[slot]
    }

    #[cold]
    fn term(&self, word: &str) -> Option<Term> {
        let lower = word.to_lowercase();
        if !lower.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Some(fold(text::hash(&lower)));
        }
        (!is_stop_word(&lower)).then(|| fold(text::hash(&self.stemmer.stem(spelled_out(&lower)))))
    }
}

fn is_stop_word(word: &str) -> bool {
    static SET: LazyLock<FxHashSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    SET.contains(word)
}

fn spelled_out(word: &str) -> &str {
    static MAP: LazyLock<FxHashMap<&str, &str>> =
        LazyLock::new(|| ABBREVIATIONS.split_whitespace().filter_map(|pair| pair.split_once('=')).collect());
    MAP.get(word.strip_suffix('s').unwrap_or(word)).unwrap_or(&word)
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn the_fast_path_finds_the_same_terms(text in "[a-cA-C1_ @`{.é日本—]{0,200}") {
        let (mut fast, mut plain) = (Vec::new(), Vec::new());
        Terms::new(0).scan(&text, |term, bytes| fast.push((term, bytes)));
        Terms::new(0).mixed(&text, 0..text.len(), &mut |term, bytes| plain.push((term, bytes)));
        proptest::prop_assert_eq!(fast, plain);
    }
}

//! Turns text into the terms of the ranked search: stems of words and of the parts of identifiers, and CJK pairs.
//! A term is a 32-bit hash, so there is no vocabulary to grow.

use std::ops::Range;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::text;

pub type Term = u32;

/// Longer runs are data, not words.
const MAX_WORD_BYTES: usize = 64;
const CACHE_SLOTS: usize = 1 << 15;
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
    /// A word's hash and its term, which is `None` for a stop word. Stemming costs far more than the rest.
    cache: Vec<(u64, Option<Term>)>,
}

/// Scripts that are written without spaces, or whose words carry their particles.
fn is_cjk(c: char) -> bool {
    matches!(c as u32, 0xe00..=0xeff | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff | 0x20000..=0x323af)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && !is_cjk(c) && c.is_alphanumeric())
}

fn fold(hash: u64) -> Term {
    (hash ^ hash >> 32) as Term
}

impl Terms {
    /// `bytes` is how much text will be read, which sizes the cache.
    pub fn new(bytes: usize) -> Self {
        let slots = (bytes / 8).next_power_of_two().min(CACHE_SLOTS);
        Self { stemmer: Stemmer::create(Algorithm::English), cache: vec![(0, None); slots] }
    }

    /// Calls `each` with every term and the bytes that it stands for, in order.
    pub fn scan(&mut self, text: &str, mut each: impl FnMut(Term, Range<usize>)) {
        let mut word = None;
        let mut previous_cjk = None;
        for (at, c) in text.char_indices() {
            if is_word(c) {
                word.get_or_insert(at);
                previous_cjk = None;
                continue;
            }
            if let Some(start) = word.take() {
                self.word(text, start..at, &mut each);
            }
            let cjk = (!c.is_ascii() && is_cjk(c)).then_some(at);
            if cjk.is_some() {
                for start in previous_cjk.into_iter().chain(cjk) {
                    let range = start..at + c.len_utf8();
                    each(fold(text::hash(&text[range.clone()])), range);
                }
            }
            previous_cjk = cjk;
        }
        if let Some(start) = word {
            self.word(text, start..text.len(), &mut each);
        }
    }

    /// A word, and its parts if it is in camel case.
    fn word(&mut self, text: &str, range: Range<usize>, each: &mut impl FnMut(Term, Range<usize>)) {
        if range.len() > MAX_WORD_BYTES {
            return;
        }
        let mut emit =
            |range: Range<usize>| self.term(&text[range.clone()]).into_iter().for_each(|t| each(t, range.clone()));
        emit(range.clone());
        let bytes = &text.as_bytes()[..range.end];
        let mut start = range.start;
        for at in range.start + 1..range.end {
            let before_lower = || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if bytes[at].is_ascii_uppercase() && (bytes[at - 1].is_ascii_lowercase() || before_lower()) {
                emit(start..at);
                start = at;
            }
        }
        if start > range.start {
            emit(start..range.end);
        }
    }

    fn term(&mut self, word: &str) -> Option<Term> {
        let key = std::hash::BuildHasher::hash_one(&FxBuildHasher, word);
        let slot = key as usize & (self.cache.len() - 1);
        if self.cache[slot].0 != key {
            let lower = word.to_lowercase();
            let english = lower.bytes().all(|byte| byte.is_ascii_lowercase());
            let stem = if english { self.stemmer.stem(spelled_out(&lower)) } else { lower.as_str().into() };
            self.cache[slot] = (key, (!english || !is_stop_word(&lower)).then(|| fold(text::hash(&stem))));
        }
        self.cache[slot].1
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

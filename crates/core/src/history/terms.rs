//! Turns text into the terms of the ranked search: stems of words and of the parts of identifiers, and CJK pairs.

use std::ops::Range;
use std::sync::LazyLock;

use compact_str::CompactString;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::text;

/// The hash of a stem, or of one or two CJK characters. With hashes, the index has no vocabulary to grow.
pub type Term = u32;
/// A term has none of these bits, so that the index can keep a count in them.
pub const MAX_TERM_COUNT: u32 = 0b111;

/// The length of the longest word. Longer runs are data.
const MAX_WORD_BYTES: usize = 64;
/// How many words the cache holds before it starts over.
const MAX_CACHED_WORDS: usize = 10_000;
/// Words too common to search for.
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

/// Finds the terms of texts.
pub struct TermScanner {
    stemmer: Stemmer,
    /// The terms of recent words, `None` for a stop word. Stemming costs far more than the rest of a scan.
    cache: FxHashMap<CompactString, Option<Term>>,
}

impl TermScanner {
    pub fn new() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), cache: FxHashMap::default() }
    }

    /// Calls `emit` with every term and the bytes that it stands for, in order.
    pub fn scan(&mut self, text: &str, mut emit: impl FnMut(Term, Range<usize>)) {
        let mut word_start = None;
        let mut previous_cjk_start = None;
        let mut chars = text.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            while chars.next_if(|&(_, next)| is_part_of_previous(next)).is_some() {}
            let is_cjk = is_cjk(c);
            if !is_cjk && c.is_alphanumeric() {
                word_start.get_or_insert(at);
            } else if let Some(start) = word_start.take() {
                self.scan_word(text, start..at, &mut emit);
            }

            if is_cjk {
                let end = chars.peek().map_or(text.len(), |&(next, _)| next);
                if let Some(pair_start) = previous_cjk_start {
                    emit(hash_term(&normalised(&text[pair_start..end])), pair_start..end);
                }
                emit(hash_term(&normalised(&text[at..end])), at..end);
                previous_cjk_start = Some(at);
            } else {
                previous_cjk_start = None;
            }
        }
        if let Some(start) = word_start {
            self.scan_word(text, start..text.len(), &mut emit);
        }
    }

    /// Emits the word at `bytes`, and then its parts if it is in camel case.
    fn scan_word(&mut self, text: &str, bytes: Range<usize>, emit: &mut impl FnMut(Term, Range<usize>)) {
        if bytes.len() > MAX_WORD_BYTES {
            return;
        }
        let mut emit_unless_stop_word = |bytes: Range<usize>| {
            if let Some(term) = self.cached_term(&text[bytes.clone()]) {
                emit(term, bytes);
            }
        };
        emit_unless_stop_word(bytes.clone());

        let word = text[bytes.clone()].as_bytes();
        let mut part_start = bytes.start;
        for offset in 1..word.len() {
            if starts_camel_case_part(word, offset) {
                let part_end = bytes.start + offset;
                emit_unless_stop_word(part_start..part_end);
                part_start = part_end;
            }
        }
        if part_start > bytes.start {
            emit_unless_stop_word(part_start..bytes.end);
        }
    }

    fn cached_term(&mut self, word: &str) -> Option<Term> {
        if let Some(&term) = self.cache.get(word) {
            return term;
        }
        if self.cache.len() == MAX_CACHED_WORDS {
            self.cache.clear();
        }
        let term = self.term(word);
        self.cache.insert(word.into(), term);
        term
    }

    /// The term of a word, or `None` for a stop word. Only words of ASCII letters are stemmed.
    fn term(&self, word: &str) -> Option<Term> {
        let lowercase = normalised(word).to_lowercase();
        if !lowercase.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Some(hash_term(&lowercase));
        }
        if is_stop_word(&lowercase) {
            return None;
        }
        Some(hash_term(&self.stemmer.stem(expand_abbreviation(&lowercase))))
    }
}

/// Whether `c` makes one character with the one before it: an accent, or a later letter of a decomposed Hangul syllable.
fn is_part_of_previous(c: char) -> bool {
    !c.is_ascii() && (is_combining_mark(c) || matches!(c, '\u{1160}'..='\u{11ff}'))
}

/// The one spelling of all Unicode forms of `text`.
fn normalised(text: &str) -> CompactString {
    if text.is_ascii() { text.into() } else { text.nfkc().collect() }
}

/// Whether `c` is of a script that is written without spaces, or whose words carry their particles.
fn is_cjk(c: char) -> bool {
    matches!(
        c,
        '\u{e00}'..='\u{eff}' // Thai, Lao
        | '\u{1100}'..='\u{115f}' // the first letter of a decomposed Hangul syllable
        | '\u{3040}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' // Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
        | '\u{f900}'..='\u{faff}' // Han compatibility forms
        | '\u{20000}'..='\u{323af}' // rare Han
    )
}

/// Whether the byte at `offset`, which is not the first, is a capital beside a small letter: the `H` and the `S` of
/// `parseHTTPStatus`.
fn starts_camel_case_part(word: &[u8], offset: usize) -> bool {
    let is_lowercase = |at: usize| word.get(at).is_some_and(u8::is_ascii_lowercase);
    word[offset].is_ascii_uppercase() && (is_lowercase(offset - 1) || is_lowercase(offset + 1))
}

fn hash_term(spelling: &str) -> Term {
    let hash = text::hash(spelling);
    (hash ^ (hash >> Term::BITS)) as Term & !MAX_TERM_COUNT
}

fn is_stop_word(word: &str) -> bool {
    static SET: LazyLock<FxHashSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    SET.contains(word)
}

/// The full form of an abbreviation or its plural. Any other word is returned as it is.
fn expand_abbreviation(word: &str) -> &str {
    static FULL_FORMS: LazyLock<FxHashMap<&str, &str>> =
        LazyLock::new(|| ABBREVIATIONS.split_whitespace().filter_map(|pair| pair.split_once('=')).collect());
    let singular = word.strip_suffix('s').unwrap_or(word);
    FULL_FORMS.get(singular).unwrap_or(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spellings(text: &str) -> Vec<&str> {
        let mut spellings = Vec::new();
        TermScanner::new().scan(text, |_, bytes| spellings.push(&text[bytes]));
        spellings
    }

    fn terms(text: &str) -> Vec<Term> {
        let mut terms = Vec::new();
        TermScanner::new().scan(text, |term, _| terms.push(term));
        terms
    }

    #[test]
    fn an_identifier_is_followed_by_its_parts() {
        assert_eq!(
            spellings("parseHTTPStatus(raw_line)"),
            ["parseHTTPStatus", "parse", "HTTP", "Status", "raw", "line"]
        );
    }

    #[test]
    fn cjk_gives_each_character_and_each_pair() {
        assert_eq!(spellings("café日本—語"), ["café", "日", "日本", "本", "語"]);
    }

    #[test]
    fn stop_words_and_long_runs_are_skipped() {
        assert_eq!(spellings(&format!("the key is {}", "k".repeat(MAX_WORD_BYTES + 1))), ["key"]);
    }

    #[test]
    fn forms_of_a_word_share_a_term() {
        assert_eq!(terms("Parsing args"), terms("parsed argument"));
    }

    #[test]
    fn unicode_forms_share_their_terms() {
        let composed = "Résumé がっこう 한국어 naïve";
        assert_eq!(terms(&composed.nfd().collect::<String>()), terms(composed));
        assert_eq!(terms("ﬁle ＡＰＩ"), terms("file api"));
    }
}

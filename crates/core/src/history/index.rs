//! What the ranked search knows of a text: its passages, each with its terms in order.
//!
//! A search looks its terms up in every passage. A map from terms to passages would be faster, but on logs, where most
//! terms occur once, it takes several times the memory of the text.

use std::ops::Range;

use super::record::{Record, ToolFilter};
use super::terms::{MAX_TERM_COUNT, Term, TermScanner};

const MAX_PASSAGE_BYTES: usize = 3000;

/// A part of a record's text, which is scored on its own.
pub struct Passage {
    pub bytes: Range<u32>,
    /// How many terms it holds, repeats included.
    pub term_count: u32,
    /// Its distinct terms, sorted. The low bits of each, which no term uses, hold how often it occurs.
    counted_terms: Box<[u32]>,
}

impl Passage {
    fn new(text: &str, bytes: Range<usize>, scanner: &mut TermScanner) -> Self {
        let mut terms = Vec::new();
        scanner.scan(&text[bytes.clone()], |term, _| terms.push(term));
        terms.sort_unstable();
        let counted = |repeats: &[Term]| repeats[0] + MAX_TERM_COUNT.min(repeats.len() as u32);
        let counted_terms: Vec<_> = terms.chunk_by(Term::eq).map(counted).collect();
        Self {
            bytes: bytes.start as u32..bytes.end as u32,
            term_count: terms.len() as u32,
            // A copy, because shrinking in place would leave holes that the allocator keeps.
            counted_terms: counted_terms.as_slice().into(),
        }
    }

    /// How often it holds `term`, if at all.
    pub fn count(&self, term: Term) -> Option<u32> {
        let at = self.counted_terms.binary_search_by_key(&term, |counted| counted & !MAX_TERM_COUNT).ok()?;
        Some(self.counted_terms[at] - term)
    }
}

/// The passages of what a search with no filter sees of a record.
pub fn passages(record: &Record, text: &str, scanner: &mut TermScanner) -> Box<[Passage]> {
    if text.is_empty() {
        return Box::default();
    }
    let no_filter = ToolFilter::default();
    let ranges = record.spans(text, &no_filter).flat_map(|span| split_into_passages(text, span));
    ranges.map(|bytes| Passage::new(text, bytes, scanner)).collect()
}

/// The bytes of each passage in a `span` of `text`.
fn split_into_passages(text: &str, span: Range<usize>) -> Vec<Range<usize>> {
    let mut passages = Vec::new();
    let mut start = span.start;
    while start < span.end {
        let end = start + first_passage_bytes(&text[start..span.end]);
        passages.push(start..end);
        start = end;
    }
    passages
}

/// The length of the first passage of `text`. A long text is cut in the second half of the room: at a line end, else
/// at a space, else at any character.
fn first_passage_bytes(text: &str) -> usize {
    if text.len() <= MAX_PASSAGE_BYTES {
        return text.len();
    }
    let mut longest = MAX_PASSAGE_BYTES;
    while !text.is_char_boundary(longest) {
        longest -= 1;
    }
    for separator in ['\n', ' '] {
        if let Some(at) = text[..longest].rfind(separator)
            && at > MAX_PASSAGE_BYTES / 2
        {
            return at;
        }
    }
    longest
}

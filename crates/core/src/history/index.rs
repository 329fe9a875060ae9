//! What the ranked search knows of a text: its passages, each with its terms in order.
//!
//! A search looks its terms up in every passage. A map from terms to passages would be faster, but on logs, where most
//! terms occur once, it takes several times the memory of the text.

use std::ops::Range;

use super::record::{Record, ToolFilter};
use super::terms::{Term, TermScanner};

const MAX_PASSAGE_BYTES: usize = 3000;

/// A part of a record's text, which is scored on its own.
pub struct Passage {
    pub bytes: Range<u32>,
    /// How many terms it holds, repeats included.
    pub term_count: u32,
    /// Each term once, in order, and how often each occurs.
    terms: Box<[Term]>,
    counts: Box<[u8]>,
}

impl Passage {
    fn new(text: &str, bytes: Range<usize>, scanner: &mut TermScanner) -> Self {
        let mut terms = Vec::new();
        scanner.scan(&text[bytes.clone()], |term, _| terms.push(term));
        terms.sort_unstable();
        let repeats: Vec<_> = terms.chunk_by(Term::eq).collect();
        Self {
            bytes: bytes.start as u32..bytes.end as u32,
            term_count: terms.len() as u32,
            terms: repeats.iter().map(|repeats| repeats[0]).collect(),
            counts: repeats.iter().map(|repeats| repeats.len().try_into().unwrap_or(u8::MAX)).collect(),
        }
    }

    /// How often it holds `term`, if at all.
    pub fn count(&self, term: Term) -> Option<u8> {
        self.terms.binary_search(&term).ok().map(|at| self.counts[at])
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

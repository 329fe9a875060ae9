//! The inverted index of the ranked search. Records are cut into passages, and passages are grouped into
//! sorted segments that never change, so new records cost only their own size and threads need share nothing.

use std::ops::Range;

use super::parallel;
use super::record::{Record, ToolFilter};
use super::terms::{Term, TermScanner};
use super::texts::{Slot, Texts};

const MAX_PASSAGE_BYTES: usize = 3000;
/// The widths of the two fields of a [`Posting`].
const COUNT_BITS: u32 = 4;
const PASSAGE_BITS: u32 = u16::BITS - COUNT_BITS;
const MAX_COUNT: usize = (1 << COUNT_BITS) - 1;
const MAX_SEGMENT_PASSAGES: usize = 1 << PASSAGE_BITS;
/// The number of postings at which a segment is closed. It leaves room to spare in the 16 bits that count them.
const SEGMENT_POSTINGS: usize = 1 << 15;

/// Tells which passages hold a term.
#[derive(Default)]
pub struct Index {
    segments: Vec<Segment>,
    passages: Vec<IndexedPassage>,
    /// How many of the log's records are indexed.
    pub records: usize,
    /// How many terms all passages hold, repeats included.
    term_count: usize,
}

/// A part of a record's text, which is scored on its own.
pub struct IndexedPassage {
    /// The record's number in the log.
    pub record: u32,
    pub bytes: Range<u32>,
    /// How many terms it holds, repeats included.
    pub term_count: u32,
}

/// The postings of some consecutive passages.
struct Segment {
    first_passage: usize,
    /// Each term once, in order.
    terms: Box<[Term]>,
    /// Where each term's postings start, and then where the last term's end.
    starts: Box<[u16]>,
    postings: Box<[Posting]>,
}

/// A passage's number within its segment, and below that, how often a term occurs in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Posting(u16);

/// A segment that still takes passages.
#[derive(Default)]
struct OpenSegment {
    first_passage: usize,
    passage_count: usize,
    postings: Vec<(Term, Posting)>,
}

/// A record that is about to be indexed.
struct UnindexedRecord<'a> {
    /// Its number in the log.
    number: usize,
    record: &'a Record,
    slot: &'a Slot,
}

impl Index {
    /// Indexes the records that follow those already indexed.
    pub fn extend<'a>(&mut self, records: impl Iterator<Item = (&'a Record, &'a Slot)>, texts: &Texts) {
        let mut unindexed = Vec::new();
        for (record, slot) in records {
            if record.is_searchable {
                unindexed.push(UnindexedRecord { number: self.records, record, slot });
            }
            self.records += 1;
        }
        for part in parallel::map_runs(&unindexed, |record| record.slot.len(), |run| Self::build(run, texts)) {
            self.append(part);
        }
    }

    /// An index of `records` alone.
    fn build(records: &[UnindexedRecord], texts: &Texts) -> Self {
        let mut index = Self::default();
        let mut segment = OpenSegment::default();
        let mut scanner = TermScanner::new();
        let mut reader = texts.reader();
        let no_filter = ToolFilter::default();
        for &UnindexedRecord { number, record, slot } in records {
            let text = reader.text(slot);
            for bytes in record.spans(text, &no_filter).flat_map(|span| split_into_passages(text, span)) {
                if !segment.has_room_for(bytes.len()) {
                    index.segments.push(segment.close());
                    segment = OpenSegment { first_passage: index.passages.len(), ..OpenSegment::default() };
                }
                let mut terms = Vec::new();
                scanner.scan(&text[bytes.clone()], |term, _| terms.push(term));
                index.term_count += terms.len();
                index.passages.push(IndexedPassage {
                    record: number as u32,
                    bytes: bytes.start as u32..bytes.end as u32,
                    term_count: terms.len() as u32,
                });
                segment.add_passage(terms);
            }
        }
        index.segments.push(segment.close());
        index
    }

    /// Adds the passages of `part` after our own.
    fn append(&mut self, part: Self) {
        for mut segment in part.segments {
            segment.first_passage += self.passages.len();
            self.segments.push(segment);
        }
        self.passages.extend(part.passages);
        self.term_count += part.term_count;
    }

    /// The number of each passage that holds `term`, in order, with the term's count in it.
    pub fn postings(&self, term: Term) -> impl Iterator<Item = (usize, usize)> {
        self.segments.iter().flat_map(move |segment| {
            let postings = segment.postings_of(term).iter();
            postings.map(|posting| (segment.first_passage + posting.passage(), posting.count()))
        })
    }

    pub fn passages(&self) -> &[IndexedPassage] {
        &self.passages
    }

    /// How many terms a passage holds on average, and at least 1.
    pub fn mean_term_count(&self) -> f32 {
        (self.term_count as f32 / self.passages.len().max(1) as f32).max(1.0)
    }
}

impl Segment {
    fn postings_of(&self, term: Term) -> &[Posting] {
        match self.terms.binary_search(&term) {
            Ok(at) => &self.postings[usize::from(self.starts[at])..usize::from(self.starts[at + 1])],
            Err(_) => &[],
        }
    }
}

impl Posting {
    /// A count above [`MAX_COUNT`] is stored as that.
    fn new(passage: usize, count: usize) -> Self {
        Self(((passage << COUNT_BITS) | count.min(MAX_COUNT)) as u16)
    }

    fn passage(self) -> usize {
        usize::from(self.0) >> COUNT_BITS
    }

    fn count(self) -> usize {
        usize::from(self.0) & MAX_COUNT
    }
}

impl OpenSegment {
    /// Whether a passage of this size fits. At most, it has about one posting to a byte.
    fn has_room_for(&self, passage_bytes: usize) -> bool {
        self.passage_count < MAX_SEGMENT_PASSAGES && self.postings.len() + passage_bytes <= SEGMENT_POSTINGS
    }

    fn add_passage(&mut self, mut terms: Vec<Term>) {
        terms.sort_unstable();
        for repeats in terms.chunk_by(Term::eq) {
            self.postings.push((repeats[0], Posting::new(self.passage_count, repeats.len())));
        }
        self.passage_count += 1;
    }

    fn close(mut self) -> Segment {
        self.postings.sort_unstable();
        let by_term = self.postings.chunk_by(|(term, _), (next_term, _)| term == next_term);
        // Exact sizes, because growing or shrinking would leave holes that the allocator keeps.
        let distinct_terms = by_term.clone().count();
        let mut terms = Vec::with_capacity(distinct_terms);
        let mut starts = Vec::with_capacity(distinct_terms + 1);
        let mut end = 0;
        starts.push(0);
        for group in by_term {
            let (term, _) = group[0];
            terms.push(term);
            end += group.len();
            starts.push(u16::try_from(end).expect("a segment is closed before it outgrows 16 bits"));
        }
        let postings = self.postings.iter().map(|&(_, posting)| posting).collect();
        Segment { first_passage: self.first_passage, terms: terms.into(), starts: starts.into(), postings }
    }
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

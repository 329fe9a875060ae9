//! The inverted index of the ranked search. Records are cut into passages, and passages are grouped into
//! sorted segments that never change, so new records cost only their own size and threads need share nothing.

use std::ops::Range;

use super::parallel;
use super::record::{Record, ToolFilter};
use super::terms::{Term, Terms};
use super::texts::{Slot, Texts};

const PASSAGE_BYTES: usize = 3000;
/// A posting has 12 bits for its passage and 4 for the term's count in it.
const SEGMENT_PASSAGES: usize = 1 << 12;
const MAX_COUNT: usize = 15;
/// Few enough to sort within a processor's cache, and to count in 16 bits. A passage has about one to a byte at most.
const SEGMENT_POSTINGS: usize = 1 << 15;

#[derive(Default)]
pub struct Index {
    segments: Vec<Segment>,
    passages: Vec<Passage>,
    /// How many of the log's records are indexed, and how many terms they hold.
    pub records: usize,
    terms: usize,
}

pub struct Passage {
    pub record: u32,
    pub bytes: Range<u32>,
    pub terms: u32,
}

struct Segment {
    first_passage: usize,
    /// Each term once, in order, and where its postings start. The last start is the end.
    terms: Box<[Term]>,
    starts: Box<[u16]>,
    postings: Box<[u16]>,
}

/// A record with its number in the log.
type Source<'a> = (usize, (&'a Record, &'a Slot));

fn size((_, (_, slot)): &Source) -> usize {
    slot.len()
}

/// Cuts at a line end, else at a space, else at any character.
fn passages(whole: &str, mut span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let text = &whole[span.clone()];
        let mut end = text.len();
        if end > PASSAGE_BYTES {
            let most = (0..=PASSAGE_BYTES).rev().find(|&at| text.is_char_boundary(at))?;
            let late = |at: &usize| *at > PASSAGE_BYTES / 2;
            end = ['\n', ' '].into_iter().find_map(|gap| text[..most].rfind(gap).filter(late)).unwrap_or(most);
        }
        span.start += end;
        (end > 0).then_some(span.start - end..span.start)
    })
}

impl Index {
    /// Indexes the records that follow those already indexed.
    pub fn extend<'a>(&mut self, records: impl Iterator<Item = (&'a Record, &'a Slot)>, texts: &Texts) {
        let sources: Vec<Source> = (self.records..).zip(records).collect();
        self.records += sources.len();
        for part in parallel::map_runs(&sources, size, |sources| Self::build(sources, texts)) {
            let base = self.passages.len();
            self.segments
                .extend(part.segments.into_iter().map(|s| Segment { first_passage: s.first_passage + base, ..s }));
            self.passages.extend(part.passages);
            self.terms += part.terms;
        }
    }

    fn build(sources: &[Source], texts: &Texts) -> Self {
        let bytes: usize = sources.iter().map(size).sum();
        let (mut index, mut terms, mut reader) = (Self::default(), Terms::new(bytes), texts.reader());
        let (filter, mut first) = (ToolFilter::default(), 0);
        let (mut words, mut found) = (Vec::new(), Vec::with_capacity(bytes.min(SEGMENT_POSTINGS)));
        for &(number, (record, slot)) in sources.iter().filter(|(_, (record, _))| record.listed) {
            let text = reader.text(slot);
            for bytes in record.spans(text, &filter).flat_map(|span| passages(text, span)) {
                if found.len() + bytes.len() > SEGMENT_POSTINGS || index.passages.len() - first == SEGMENT_PASSAGES {
                    index.close_segment(first, &mut found);
                    first = index.passages.len();
                }
                words.clear();
                terms.scan(&text[bytes.clone()], |term, _| words.push(term));
                words.sort_unstable();
                let passage = (index.passages.len() - first) as u64;
                let posting = |run: &[Term]| u64::from(run[0]) << 16 | passage << 4 | run.len().min(MAX_COUNT) as u64;
                found.extend(words.chunk_by(Term::eq).map(posting));
                index.terms += words.len();
                let (bytes, terms) = (bytes.start as u32..bytes.end as u32, words.len() as u32);
                index.passages.push(Passage { record: number as u32, bytes, terms });
            }
        }
        index.close_segment(first, &mut found);
        index
    }

    /// Empties `found`, which has each posting below its term.
    fn close_segment(&mut self, first_passage: usize, found: &mut Vec<u64>) {
        found.sort_unstable();
        let runs = || found.chunk_by(|a, b| a >> 16 == b >> 16);
        // Exact sizes, because growing or shrinking would leave holes that the allocator keeps.
        let count = runs().count();
        let (mut terms, mut starts) = (Vec::with_capacity(count), Vec::with_capacity(count + 1));
        let mut end = 0;
        starts.push(0);
        for run in runs() {
            end += run.len();
            terms.push((run[0] >> 16) as Term);
            starts.push(u16::try_from(end).expect("a segment is closed before it outgrows 16 bits"));
        }
        let (terms, starts, postings) = (terms.into(), starts.into(), found.iter().map(|&both| both as u16).collect());
        self.segments.push(Segment { first_passage, terms, starts, postings });
        found.clear();
    }

    /// Each passage that holds `term`, in order, with the term's count in it.
    pub fn postings(&self, term: Term) -> impl Iterator<Item = (usize, f32)> {
        self.segments.iter().flat_map(move |Segment { first_passage, terms, starts, postings }| {
            let range = terms.binary_search(&term).map_or(0..0, |at| starts[at].into()..starts[at + 1].into());
            let unpack = move |&posting: &u16| (first_passage + usize::from(posting >> 4), f32::from(posting & 15));
            postings[range].iter().map(unpack)
        })
    }

    pub fn passages(&self) -> &[Passage] {
        &self.passages
    }

    pub fn mean_terms(&self) -> f32 {
        (self.terms as f32 / self.passages.len().max(1) as f32).max(1.0)
    }
}

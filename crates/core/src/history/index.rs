//! The inverted index of the ranked search. Records are cut into passages, and passages are grouped into
//! sorted segments that never change, so new records cost only their own size and threads need share nothing.

use std::ops::Range;

use super::record::{Record, ToolFilter};
use super::terms::{Term, Terms};

const PASSAGE_BYTES: usize = 3000;
/// A posting has 12 bits for its passage and 4 for the term's count in it.
const SEGMENT_PASSAGES: usize = 1 << 12;
const MAX_COUNT: usize = 15;
/// Small enough to sort within a processor's cache.
const SEGMENT_TERMS: usize = 1 << 16;
const MAX_THREADS: usize = 4;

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
    terms: Box<[Term]>,
    postings: Box<[u16]>,
}

/// A passage of a record, before it is indexed.
struct Source<'a> {
    record: usize,
    start: usize,
    text: &'a str,
}

/// Cuts at a line end, else at a space, else at any character.
fn passages(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut end = text.len();
        if end > PASSAGE_BYTES {
            let most = (0..=PASSAGE_BYTES).rev().find(|&at| text.is_char_boundary(at))?;
            let late = |at: &usize| *at > PASSAGE_BYTES / 2;
            end = ['\n', ' '].into_iter().find_map(|gap| text[..most].rfind(gap).filter(late)).unwrap_or(most);
        }
        let passage;
        (passage, text) = text.split_at(end);
        (!passage.is_empty()).then_some(passage)
    })
}

impl Index {
    /// Indexes the records that follow those already indexed.
    pub fn extend<'a>(&mut self, records: impl Iterator<Item = &'a Record>) {
        let (filter, mut sources) = (ToolFilter::default(), Vec::new());
        for record in records {
            for span in record.spans(&filter).filter(|_| record.listed) {
                let mut start = span.start;
                for text in passages(&record.text[span]) {
                    sources.push(Source { record: self.records, start, text });
                    start += text.len();
                }
            }
            self.records += 1;
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let share = sources.len().div_ceil(threads).max(256);
        let parts: Vec<Self> = std::thread::scope(|scope| {
            let mut chunks = sources.chunks(share);
            let first = chunks.next();
            let workers: Vec<_> = chunks.map(|sources| scope.spawn(|| Self::build(sources))).collect();
            let others = workers.into_iter().map(|worker| worker.join().expect("an indexing thread"));
            first.map(Self::build).into_iter().chain(others).collect()
        });
        for part in parts {
            let base = self.passages.len();
            self.segments
                .extend(part.segments.into_iter().map(|s| Segment { first_passage: s.first_passage + base, ..s }));
            self.passages.extend(part.passages);
            self.terms += part.terms;
        }
    }

    fn build(sources: &[Source]) -> Self {
        let mut index = Self::default();
        let mut terms = Terms::new(sources.iter().map(|source| source.text.len()).sum());
        let (mut found, mut first_passage) = (Vec::<u64>::new(), 0);
        for (number, source) in sources.iter().enumerate() {
            let (before, local) = (found.len(), (number - first_passage) as u64);
            terms.scan(source.text, |term, _| found.push(u64::from(term) << 16 | local << 4));
            let bytes = source.start as u32..(source.start + source.text.len()) as u32;
            index.passages.push(Passage { record: source.record as u32, bytes, terms: (found.len() - before) as u32 });
            if found.len() >= SEGMENT_TERMS || local as usize + 1 == SEGMENT_PASSAGES || number + 1 == sources.len() {
                index.terms += found.len();
                found.sort_unstable();
                let posting = |run: &[u64]| ((run[0] >> 16) as Term, run[0] as u16 | run.len().min(MAX_COUNT) as u16);
                let (terms, postings): (Vec<_>, Vec<_>) = found.chunk_by(u64::eq).map(posting).unzip();
                // Copies, because shrinking in place would leave holes that the allocator keeps.
                index.segments.push(Segment { first_passage, terms: terms[..].into(), postings: postings[..].into() });
                found.clear();
                first_passage = number + 1;
            }
        }
        index
    }

    /// Each passage that holds `term`, in order, with the term's count in it.
    pub fn postings(&self, term: Term) -> impl Iterator<Item = (usize, f32)> {
        self.segments.iter().flat_map(move |segment| {
            let range = segment.terms.partition_point(|&t| t < term)..segment.terms.partition_point(|&t| t <= term);
            let unpack = |&posting: &u16| (segment.first_passage + usize::from(posting >> 4), f32::from(posting & 15));
            segment.postings[range].iter().map(unpack)
        })
    }

    pub fn passages(&self) -> &[Passage] {
        &self.passages
    }

    pub fn mean_terms(&self) -> f32 {
        (self.terms as f32 / self.passages.len().max(1) as f32).max(1.0)
    }
}

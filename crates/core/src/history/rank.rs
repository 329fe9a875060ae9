//! Ranks records for a query in the model's own words. BM25 over passages picks the candidates, helped by the
//! neighbouring records, since a call and its result, or a question and its answer, explain each other.
//! The candidates are then read, and those in which the query's words stand together rise.

use std::ops::Range;

use indexmap::IndexSet;

use super::archive::Archive;
use super::terms::{Term, Terms};

/// The usual constants of BM25.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// What a term is worth to a record that lacks it, when the record one or two steps before it has it, or after it.
const FROM_BEFORE: [f32; 2] = [0.7, 0.5];
const FROM_AFTER: [f32; 2] = [0.5, 0.35];
/// A set of terms is a mask of 64 bits.
const MAX_TERMS: usize = 64;
const CANDIDATES: usize = 20;
/// About a phrase, or a line of code.
const STRETCH_BYTES: usize = 60;

pub struct RankedHit {
    /// The record's place on the path.
    pub position: usize,
    /// The bytes of the query's words in the record's best stretch. None, if only its neighbours have any.
    pub matches: Vec<Range<usize>>,
}

/// The terms that occur in the history, each with its rarity.
struct Query(Vec<(Term, f32)>);

struct Candidate {
    score: f32,
    position: usize,
    passage: Range<usize>,
}

/// The best `limit` records that `admits` takes, best first.
pub fn rank(archive: &Archive, query: &str, limit: usize, admits: impl Fn(usize) -> bool) -> Vec<RankedHit> {
    let query = Query::new(archive, query);
    let candidates = query.candidates(archive, limit.max(CANDIDATES), admits);
    let mut terms = Terms::new(candidates.iter().map(|candidate| candidate.passage.len()).sum());
    let whole = query.worth(0..query.0.len());
    let mut reader = archive.texts.reader();
    let read = |Candidate { score, position, passage }| {
        let found = query.find(&mut terms, reader.text(archive.at(position).slot), passage);
        let (worth, stretch) = query.best_stretch(&found);
        // Squared, so that a word or two of a long query add little, and the whole of it adds much.
        (score + worth * worth / whole, RankedHit { position, matches: merged(stretch) })
    };
    let mut hits: Vec<_> = candidates.into_iter().map(read).collect();
    hits.sort_by(|a, b| b.0.total_cmp(&a.0));
    hits.into_iter().take(limit).map(|(_, hit)| hit).collect()
}

/// A term of the query, by its index, and the bytes that stand for it.
type Found = (usize, Range<usize>);

impl Query {
    fn new(archive: &Archive, text: &str) -> Self {
        let mut distinct = IndexSet::new();
        Terms::new(0).scan(text, |term, _| distinct.extend([term]));
        let passages = archive.index.passages().len() as f32;
        let weigh = |term| {
            let count = archive.index.postings(term).count() as f32;
            (count > 0.0).then(|| (term, (1.0 + (passages - count + 0.5) / (count + 0.5)).ln()))
        };
        Self(distinct.into_iter().filter_map(weigh).take(MAX_TERMS).collect())
    }

    fn candidates(&self, archive: &Archive, limit: usize, admits: impl Fn(usize) -> bool) -> Vec<Candidate> {
        let (passages, mean) = (archive.index.passages(), archive.index.mean_terms());
        let length = archive.shown.len();
        let (mut scores, mut weights) = (vec![0.0f32; length], vec![0.0f32; length + 4]);
        let mut passage_scores = vec![0.0f32; passages.len()];
        for &(term, rarity) in &self.0 {
            weights.fill(0.0);
            for (number, times) in archive.index.postings(term) {
                let passage = &passages[number];
                let Some(turn) = archive.turn_of(passage.record as usize) else { continue };
                let weight = rarity * times * (K1 + 1.0) / (times + K1 * (1.0 - B + B * passage.terms as f32 / mean));
                passage_scores[number] += weight;
                weights[turn + 2] = weights[turn + 2].max(weight);
            }
            for (score, near) in scores.iter_mut().zip(weights.windows(5)) {
                let before = (near[1] * FROM_BEFORE[0]).max(near[0] * FROM_BEFORE[1]);
                let after = (near[3] * FROM_AFTER[0]).max(near[4] * FROM_AFTER[1]);
                *score += (before.max(after) - near[2]).max(0.0);
            }
        }
        let mut best = vec![(0.0f32, 0); length];
        for (number, &score) in passage_scores.iter().enumerate().filter(|&(_, &score)| score > 0.0) {
            let turn = archive.turn_of(passages[number].record as usize).expect("only the path was scored");
            if score > best[turn].0 {
                best[turn] = (score, number);
            }
        }
        // Of equals, the newest comes first.
        let mut top: Vec<Candidate> = Vec::new();
        for (turn, &(own, number)) in best.iter().enumerate().rev() {
            let (score, position) = (scores[turn] + own, archive.shown[turn] as usize);
            if score > top.get(limit - 1).map_or(0.0, |last| last.score) && admits(position) {
                let bytes = if own > 0.0 { passages[number].bytes.clone() } else { 0..0 };
                let passage = bytes.start as usize..bytes.end as usize;
                top.insert(top.partition_point(|other| other.score >= score), Candidate { score, position, passage });
                top.truncate(limit);
            }
        }
        top
    }

    fn find(&self, terms: &mut Terms, text: &str, passage: Range<usize>) -> Vec<Found> {
        let mut found = Vec::new();
        terms.scan(&text[passage.clone()], |term, bytes| {
            let known = self.0.iter().position(|&(wanted, _)| wanted == term);
            found.extend(known.map(|term| (term, passage.start + bytes.start..passage.start + bytes.end)));
        });
        found
    }

    /// The rarity of some terms, each counted once.
    fn worth(&self, terms: impl Iterator<Item = usize>) -> f32 {
        let present = terms.fold(0u64, |present, term| present | 1 << term);
        self.0.iter().enumerate().filter(|(term, _)| present >> term & 1 == 1).map(|(_, (_, weight))| weight).sum()
    }

    /// The first of the stretches whose terms are worth most, with that worth.
    fn best_stretch<'a>(&self, found: &'a [Found]) -> (f32, &'a [Found]) {
        let stretches = found.iter().enumerate().map(|(first, (_, start))| {
            let rest = &found[first..];
            let stretch = &rest[..rest.partition_point(|(_, bytes)| bytes.start <= start.start + STRETCH_BYTES)];
            (self.worth(stretch.iter().map(|&(term, _)| term)), stretch)
        });
        stretches.rev().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }
}

/// Joins an identifier with its parts, and CJK pairs with each other.
fn merged(found: &[Found]) -> Vec<Range<usize>> {
    let mut matches: Vec<Range<usize>> = Vec::new();
    for (_, bytes) in found {
        match matches.last_mut() {
            Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
            _ => matches.push(bytes.clone()),
        }
    }
    matches
}

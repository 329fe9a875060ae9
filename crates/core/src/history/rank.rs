//! Ranks records for a query in the model's own words. BM25 over passages picks the candidates, helped by the
//! neighbouring records, since a call and its result, or a question and its answer, explain each other.
//! The candidates are then read, and those in which the query's words stand together rise.
//!
//! A turn is a record's number among those that an unfiltered list shows. Neighbours are counted in turns.

use std::ops::Range;

use indexmap::IndexSet;

use super::archive::History;
use super::index::Passage;
use super::record::ToolFilter;
use super::terms::{Term, TermScanner};

/// BM25's `k1` and `b`, at their usual values: how long repeats of a term keep adding, and how much length counts.
const REPEAT_SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;
/// The share of a term's weight that a record gets from a neighbour so many turns after it, or before it if negative.
const NEIGHBOUR_SHARES: [(isize, f32); 4] = [(-2, 0.5), (-1, 0.7), (1, 0.5), (2, 0.35)];
/// How many terms of a query count.
const MAX_QUERY_TERMS: usize = 64;
/// How many candidates are read, even if fewer hits are wanted.
const MIN_CANDIDATES: usize = 20;
/// How far apart words may start and still stand together: about a phrase, or a line of code.
const STRETCH_BYTES: usize = 60;

/// A record that the ranked search found.
pub struct RankedHit {
    /// The record's place on the branch.
    pub position: usize,
    /// The bytes of the query's words in the record's best stretch. Empty, if only its neighbours have any.
    pub matches: Vec<Range<usize>>,
}

/// The distinct terms of a query that occur in the history.
struct RankedQuery {
    terms: Vec<QueryTerm>,
}

struct QueryTerm {
    term: Term,
    /// BM25's inverse document frequency.
    rarity: f32,
    /// The number of each passage that holds it, with its count there.
    postings: Vec<(usize, u32)>,
}

/// What a search ranks.
struct Corpus<'a> {
    /// The position of each turn.
    positions: Vec<usize>,
    /// Each with its turn.
    passages: Vec<(usize, &'a Passage)>,
}

impl<'a> Corpus<'a> {
    fn of(history: &'a History) -> Self {
        let mut corpus = Self { positions: Vec::new(), passages: Vec::new() };
        for (position, entry) in history.entries().iter().enumerate() {
            if entry.record.is_note || entry.record.is_shown(&ToolFilter::default()) {
                let turn = corpus.positions.len();
                corpus.passages.extend(entry.passages.iter().flatten().map(|passage| (turn, passage)));
                corpus.positions.push(position);
            }
        }
        corpus
    }
}

/// A record that is worth reading.
struct Candidate {
    score: f32,
    /// Its place on the branch.
    position: usize,
    /// The bytes of its best passage. Empty, if only its neighbours have any of the terms.
    passage: Range<usize>,
}

/// A term of the query in a record's text.
struct TermOccurrence {
    /// The term's index in the query.
    query_term: usize,
    bytes: Range<usize>,
}

/// The best `limit` records whose positions `admits` takes, best first.
pub fn rank(history: &History, query: &str, limit: usize, admits: impl Fn(usize) -> bool) -> Vec<RankedHit> {
    let mut scanner = TermScanner::new();
    let corpus = Corpus::of(history);
    let query = RankedQuery::new(&corpus, &mut scanner, query);
    let mut candidates = query.candidates(&corpus);
    candidates.retain(|candidate| candidate.score > 0.0 && admits(candidate.position));
    // Of equals, the newest comes first.
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.position.cmp(&a.position)));
    candidates.truncate(limit.max(MIN_CANDIDATES));

    let query_rarity: f32 = query.terms.iter().map(|term| term.rarity).sum();
    let mut scored_hits = Vec::new();
    for Candidate { score, position, passage } in candidates {
        let text = history.at(position).text;
        let occurrences = query.occurrences(&mut scanner, text, passage);
        let stretch = query.best_stretch(&occurrences);
        let stretch_rarity = query.total_rarity(stretch);
        // Squared, so that a word or two of a long query add little, and the whole of it adds much.
        let closeness = stretch_rarity * stretch_rarity / query_rarity;
        scored_hits.push((score + closeness, RankedHit { position, matches: merged_ranges(stretch) }));
    }
    scored_hits.sort_by(|(score, _), (other_score, _)| other_score.total_cmp(score));
    scored_hits.into_iter().take(limit).map(|(_, hit)| hit).collect()
}

impl RankedQuery {
    fn new(corpus: &Corpus, scanner: &mut TermScanner, text: &str) -> Self {
        let mut distinct_terms = IndexSet::new();
        scanner.scan(text, |term, _| {
            distinct_terms.insert(term);
        });
        let unseen = |term| QueryTerm { term, rarity: 0.0, postings: Vec::new() };
        let mut terms: Vec<_> = distinct_terms.into_iter().take(MAX_QUERY_TERMS).map(unseen).collect();
        for (number, (_, passage)) in corpus.passages.iter().enumerate() {
            for term in &mut terms {
                term.postings.extend(passage.count(term.term).map(|count| (number, count)));
            }
        }
        terms.retain(|term| !term.postings.is_empty());
        for term in &mut terms {
            let (all, holding) = (corpus.passages.len() as f32, term.postings.len() as f32);
            term.rarity = (1.0 + (all - holding + 0.5) / (holding + 0.5)).ln();
        }
        Self { terms }
    }

    /// A candidate for each turn. Its score is that of its best passage, and what it gains from terms that weigh more
    /// in its neighbours than in itself.
    fn candidates(&self, corpus: &Corpus) -> Vec<Candidate> {
        let Corpus { positions, passages } = corpus;
        let term_count: usize = passages.iter().map(|(_, passage)| passage.term_count as usize).sum();
        let mean_term_count = (term_count as f32 / passages.len().max(1) as f32).max(1.0);
        let turn_count = positions.len();
        let mut by_passage = vec![0.0; passages.len()];
        let mut from_neighbours = vec![0.0; turn_count];
        for &QueryTerm { rarity, ref postings, .. } in &self.terms {
            // The term's weight in each turn is that in the turn's best passage.
            let mut turn_weights = vec![0.0f32; turn_count];
            for &(number, count) in postings {
                let (turn, passage) = passages[number];
                let weight = bm25_weight(rarity, count as f32, passage.term_count as f32, mean_term_count);
                by_passage[number] += weight;
                turn_weights[turn] = turn_weights[turn].max(weight);
            }
            for (turn, own_weight) in turn_weights.iter().enumerate() {
                let gain = weight_from_neighbours(&turn_weights, turn) - own_weight;
                from_neighbours[turn] += gain.max(0.0);
            }
        }
        let unscored = |(&position, &score)| Candidate { score, position, passage: 0..0 };
        let mut candidates: Vec<_> = positions.iter().zip(&from_neighbours).map(unscored).collect();
        for (&(turn, passage), own_score) in passages.iter().zip(by_passage) {
            if own_score + from_neighbours[turn] > candidates[turn].score {
                candidates[turn].score = own_score + from_neighbours[turn];
                candidates[turn].passage = passage.bytes.start as usize..passage.bytes.end as usize;
            }
        }
        candidates
    }

    /// Where the query's terms stand in a `passage` of `text`, in order.
    fn occurrences(&self, scanner: &mut TermScanner, text: &str, passage: Range<usize>) -> Vec<TermOccurrence> {
        let mut occurrences = Vec::new();
        scanner.scan(&text[passage.clone()], |term, bytes| {
            if let Some(query_term) = self.terms.iter().position(|wanted| wanted.term == term) {
                let bytes = passage.start + bytes.start..passage.start + bytes.end;
                occurrences.push(TermOccurrence { query_term, bytes });
            }
        });
        occurrences
    }

    /// The occurrences that stand together and have the greatest total rarity. Of equal stretches, the first.
    fn best_stretch<'a>(&self, occurrences: &'a [TermOccurrence]) -> &'a [TermOccurrence] {
        let mut best: &[TermOccurrence] = &[];
        let mut best_rarity = f32::NEG_INFINITY;
        for (at, first) in occurrences.iter().enumerate() {
            let rest = &occurrences[at..];
            let length = rest.partition_point(|other| other.bytes.start <= first.bytes.start + STRETCH_BYTES);
            let stretch = &rest[..length];
            let rarity = self.total_rarity(stretch);
            if rarity > best_rarity {
                best = stretch;
                best_rarity = rarity;
            }
        }
        best
    }

    /// The sum of the rarities of the terms in `stretch`, each counted once.
    fn total_rarity(&self, stretch: &[TermOccurrence]) -> f32 {
        let mut total = 0.0;
        for (query_term, term) in self.terms.iter().enumerate() {
            if stretch.iter().any(|occurrence| occurrence.query_term == query_term) {
                total += term.rarity;
            }
        }
        total
    }
}

/// The weight of a term that occurs `count` times in a passage. Lengths are in terms.
fn bm25_weight(rarity: f32, count: f32, length: f32, mean_length: f32) -> f32 {
    let length_factor = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length / mean_length;
    rarity * count * (REPEAT_SATURATION + 1.0) / (count + REPEAT_SATURATION * length_factor)
}

/// The largest share of a term's weight that any neighbour offers `turn`.
fn weight_from_neighbours(turn_weights: &[f32], turn: usize) -> f32 {
    let mut largest = 0.0f32;
    for (distance, share) in NEIGHBOUR_SHARES {
        if let Some(neighbour) = turn.checked_add_signed(distance)
            && let Some(weight) = turn_weights.get(neighbour)
        {
            largest = largest.max(weight * share);
        }
    }
    largest
}

/// The bytes of `occurrences`, joined where they touch: an identifier with its parts, and CJK pairs with each other.
fn merged_ranges(occurrences: &[TermOccurrence]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for TermOccurrence { bytes, .. } in occurrences {
        match ranges.last_mut() {
            Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
            _ => ranges.push(bytes.clone()),
        }
    }
    ranges
}

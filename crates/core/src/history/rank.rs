//! Ranks records for a query in the model's own words: BM25 over passages, helped by the neighbouring records,
//! since a call and its result, or a question and its answer, explain each other.

use std::ops::Range;

use super::archive::Archive;
use super::terms::{Term, Terms};

const K1: f32 = 1.2;
const B: f32 = 0.5;
/// What a term is worth to a record that lacks it, when the record one or two steps before it has it, or after it.
const FROM_BEFORE: [f32; 2] = [0.7, 0.5];
const FROM_AFTER: [f32; 2] = [0.5, 0.35];
const MAX_TERMS: usize = 48;

pub struct Ranking {
    /// The query's terms, each with its rarity.
    terms: Vec<(Term, f32)>,
    /// Places on the path with the bytes of their best passage, best first.
    pub hits: Vec<(usize, Range<usize>)>,
}

pub fn rank(archive: &Archive, query: &str, limit: usize, admits: impl Fn(usize) -> bool) -> Ranking {
    let mut distinct = indexmap::IndexSet::new();
    Terms::new(0).scan(query, |term, _| distinct.extend([term]));
    let (passages, mean) = (archive.index.passages(), archive.index.mean_terms());
    let length = archive.shown.len();
    let (mut scores, mut weights) = (vec![0.0f32; length], vec![0.0f32; length + 4]);
    let mut passage_scores = vec![0.0f32; passages.len()];
    let mut terms = Vec::new();
    for &term in distinct.iter().take(MAX_TERMS) {
        let count = archive.index.postings(term).count() as f32;
        if count == 0.0 {
            continue;
        }
        let rarity = (1.0 + (passages.len() as f32 - count + 0.5) / (count + 0.5)).ln();
        terms.push((term, rarity));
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
        let turn = archive.turn_of(passages[number].record as usize).expect("only passages on the path were scored");
        if score > best[turn].0 {
            best[turn] = (score, number);
        }
    }
    // Of equals, the newest comes first.
    let mut top: Vec<(f32, usize)> = Vec::new();
    for turn in (0..length).rev() {
        let score = scores[turn] + best[turn].0;
        if score > top.get(limit - 1).map_or(0.0, |last| last.0) && admits(archive.shown[turn] as usize) {
            top.insert(top.partition_point(|other| other.0 >= score), (score, turn));
            top.truncate(limit);
        }
    }
    let hit = |(_, turn): (f32, usize)| {
        let bytes = if best[turn].0 > 0.0 { passages[best[turn].1].bytes.clone() } else { 0..0 };
        (archive.shown[turn] as usize, bytes.start as usize..bytes.end as usize)
    };
    Ranking { terms, hits: top.into_iter().map(hit).collect() }
}

impl Ranking {
    /// The query's words in the best stretch of about `width` bytes within `passage`.
    pub fn best_matches(&self, text: &str, passage: Range<usize>, width: usize) -> Vec<Range<usize>> {
        let mut found: Vec<(usize, Range<usize>)> = Vec::new();
        Terms::new(passage.len()).scan(&text[passage.clone()], |term, bytes| {
            let known = self.terms.iter().position(|&(wanted, _)| wanted == term);
            found.extend(known.map(|term| (term, passage.start + bytes.start..passage.start + bytes.end)));
        });
        let stretch = |first: usize| {
            let end = found[first].1.start + width;
            found[first..].iter().take_while(move |(_, bytes)| bytes.start <= end)
        };
        let worth = |first: usize| {
            let present = stretch(first).fold(0u64, |present, (term, _)| present | 1 << term);
            self.terms.iter().enumerate().filter(|(term, _)| present >> term & 1 == 1).map(|(_, t)| t.1).sum::<f32>()
        };
        let best = (0..found.len()).map(|first| (worth(first), first)).rev().max_by(|a, b| a.0.total_cmp(&b.0));
        let mut matches: Vec<Range<usize>> = Vec::new();
        for (_, bytes) in best.into_iter().flat_map(|(_, first)| stretch(first)) {
            match matches.last_mut() {
                Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
                _ => matches.push(bytes.clone()),
            }
        }
        matches
    }
}

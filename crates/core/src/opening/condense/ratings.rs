//! The passages as lines: what each line is worth, and which others it cannot be read without.
//!
//! Worth is counted in names: 1 is what a compound name is worth that only the newest result mentions.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lines::{self, Readable};
use super::names::{NameId, Names};
use super::{Passage, PassageKind};
use crate::tokens;

/// The age, in turns, at which a passage counts half as much as the newest.
const HALF_WORTH_TURNS: f32 = 8.0;
/// What the model wrote itself says more about the work than what a tool returned.
const OWN_WORDS_ATTENTION: f32 = 3.0;

/// Apart from its names, the worth of a line that tells the story: the head of a call, an error, or the first or last
/// line of a reply.
const STORY_LINE: f32 = 6.0;
/// The same for another line of a reply, and for the first or last line of a result.
const TELLING_LINE: f32 = 1.5;
const OTHER_LINE: f32 = 0.1;

/// Of a longer text that stands elsewhere, the opening shows the two ends at most.
const ELSEWHERE_READ_BYTES: usize = 1 << 18;

/// How many of a failure's error lines always come with it.
const ERROR_LINES: usize = 3;
const ERROR_WORDS: [&str; 9] =
    ["error", "fail", "fatal", "panic", "exception", "denied", "not found", "no such", "cannot"];

pub struct Ratings<'a> {
    /// One for each passage.
    pub sections: Vec<RatedSection<'a>>,
    pub lines: Vec<RatedLine<'a>>,
    pub name_weights: Vec<f32>,
    /// How many different [`RatedLine::wording`]s there are.
    pub wordings: usize,
}

pub struct RatedSection<'a> {
    pub text: &'a Readable<'a>,
    /// The turns since this one.
    pub age: usize,
    /// 1 for the newest turn, and less with age.
    pub recency: f32,
    pub lines: Range<usize>,
    /// The lines that are kept whenever the passage is.
    pub head: Vec<usize>,
    /// The sections whose heads are kept whenever this one is.
    pub companions: Vec<usize>,
}

pub struct RatedLine<'a> {
    pub text: &'a str,
    pub section: usize,
    pub tokens: usize,
    /// Apart from its names and its age.
    pub worth: f32,
    pub names: Vec<NameId>,
    /// The same for lines that repeat each other.
    pub wording: usize,
    /// In a call, the earlier line that says which argument this one belongs to. Without it, the text that an edit
    /// removed would read as the text that it wrote.
    pub argument: Option<usize>,
}

impl<'a> Ratings<'a> {
    pub fn new(passages: &[Passage], texts: &'a [Readable<'a>], elsewhere: &[&str]) -> Self {
        let newest_turn = passages.last().map_or(0, |passage| passage.turn);
        let mut names = Names::default();
        let mut wordings = FxHashMap::default();
        let mut sections = Vec::new();
        let mut lines = Vec::new();
        for (section, (passage, text)) in passages.iter().zip(texts).enumerate() {
            let age = newest_turn.saturating_sub(passage.turn);
            let recency = HALF_WORTH_TURNS / (HALF_WORTH_TURNS + age as f32);
            let attention = recency * if passage.kind == PassageKind::Result { 1.0 } else { OWN_WORDS_ATTENTION };
            let start = lines.len();
            for text in lines::divide(text.as_str()) {
                let unused_wording = wordings.len();
                lines.push(RatedLine {
                    text,
                    section,
                    // A part of a line may need a mark at its cut.
                    tokens: tokens::estimate(text) + usize::from(!text.ends_with('\n')),
                    worth: OTHER_LINE,
                    names: names.mention(text, section, attention),
                    wording: *wordings.entry(wording(text)).or_insert(unused_wording),
                    argument: None,
                });
            }
            let head = match passage.kind {
                PassageKind::Reply => mark_reply(&mut lines[start..]),
                PassageKind::Call => mark_call(&mut lines[start..], start),
                PassageKind::Result => mark_result(&mut lines[start..], passage.failed),
            };
            let head = head.into_iter().map(|at| start + at).collect();
            let companions = companions(passages, section);
            sections.push(RatedSection { text, age, recency, lines: start..lines.len(), head, companions });
        }
        for text in elsewhere {
            names.discount(Readable::new(text, ELSEWHERE_READ_BYTES).as_str());
        }
        let name_weights = names.weights();
        Self { sections, lines, name_weights, wordings: wordings.len() }
    }
}

/// A line without its indentation and the closers that follow it.
fn wording(line: &str) -> &str {
    line.trim_ascii().lines().next().unwrap_or_default()
}

/// A result needs its call. A reply needs the call that it announces, or the work would seem still to be done. A call
/// needs its failure, or it would seem to have worked.
fn companions(passages: &[Passage], at: usize) -> Vec<usize> {
    let is = |at: usize, kind| passages.get(at).is_some_and(|passage| passage.kind == kind);
    match passages[at].kind {
        PassageKind::Result if at > 0 && is(at - 1, PassageKind::Call) => vec![at - 1],
        PassageKind::Reply if is(at + 1, PassageKind::Call) && passages[at + 1].turn == passages[at].turn => {
            [vec![at + 1], companions(passages, at + 1)].concat()
        }
        PassageKind::Call if is(at + 1, PassageKind::Result) && passages[at + 1].failed => vec![at + 1],
        _ => Vec::new(),
    }
}

/// Returns the head: the first line, which says what the reply is about.
fn mark_reply(lines: &mut [RatedLine]) -> Vec<usize> {
    let Some((first, last)) = first_and_last(lines) else { return Vec::new() };
    for line in lines.iter_mut() {
        line.worth = TELLING_LINE;
    }
    lines[first].worth = STORY_LINE;
    lines[last].worth = STORY_LINE;
    vec![first]
}

/// Returns the head: the tool's name, and the start of its first argument and of its first one-line argument, which is
/// the path where a file's content comes first. `offset` is the place of `lines` among all the lines.
fn mark_call(lines: &mut [RatedLine], offset: usize) -> Vec<usize> {
    if lines.is_empty() {
        return Vec::new();
    }
    let mut arguments = Vec::new();
    for at in 1..lines.len() {
        if lines[at - 1].text.ends_with('\n') && starts_argument(lines[at].text) {
            arguments.push(at);
        } else {
            lines[at].argument = arguments.last().map(|argument| offset + argument);
        }
    }
    let is_one_line = |&&at: &&usize| lines.get(at + 1).is_none_or(|next| next.argument.is_none());
    let mut head = vec![0];
    head.extend(arguments.first());
    head.extend(arguments.iter().find(is_one_line));
    head.dedup();
    for &at in head.iter().take(2) {
        lines[at].worth = STORY_LINE;
    }
    head
}

/// Whether the line starts as `path: ` or `edits[0].oldText: ` does.
fn starts_argument(line: &str) -> bool {
    let after_key = line.trim_start_matches(|c: char| c.is_alphanumeric() || "_-.[]".contains(c));
    after_key.len() < line.len() && after_key.starts_with(": ")
}

/// Returns the head, which only a failure has: its first errors, or else its first line, and its last line.
fn mark_result(lines: &mut [RatedLine], failed: bool) -> Vec<usize> {
    let Some((first, last)) = first_and_last(lines) else { return Vec::new() };
    lines[first].worth = TELLING_LINE;
    lines[last].worth = TELLING_LINE;
    if !failed {
        return Vec::new();
    }
    let mut head: Vec<usize> = Vec::new();
    for at in 0..lines.len() {
        if !tells_of_error(lines[at].text) {
            continue;
        }
        lines[at].worth = TELLING_LINE;
        if head.len() < ERROR_LINES && head.iter().all(|&other| lines[other].wording != lines[at].wording) {
            head.push(at);
        }
    }
    if head.is_empty() {
        head.push(first);
    }
    head.push(last);
    head.dedup();
    for &at in &head {
        lines[at].worth = STORY_LINE;
    }
    head
}

/// The first and the last line that say anything.
fn first_and_last(lines: &[RatedLine]) -> Option<(usize, usize)> {
    let says_anything = |line: &RatedLine| line.text.contains(char::is_alphanumeric);
    Some((lines.iter().position(says_anything)?, lines.iter().rposition(says_anything)?))
}

fn tells_of_error(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    ERROR_WORDS.iter().any(|word| line.contains(word))
}

//! The lines chosen so far, and what they cost with their labels and gaps.
//!
//! Each `limit` is a bound on all that is spent, earlier choices included.

use super::Kept;
use super::lines::{self, GAP_LINE};
use super::ratings::Ratings;
use crate::tokens;

/// The worth per token that the first pass asks of a line. Each pass asks less, down to the last.
const FIRST_BAR: f32 = 2.0;
const BAR_STEP: f32 = 0.75;
const LAST_BAR: f32 = 0.000_01;

/// Once a passage has this share of the budget, its further lines are worth half.
const CROWDED_SHARE: f32 = 0.1;

/// Scattered lines are hard to read, so a line is judged as this much dearer for each gap beside it.
const SCATTER_TOKENS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum State {
    LeftOut,
    Condensed,
    Whole,
}

pub struct Selection<'a> {
    ratings: &'a Ratings<'a>,
    label_tokens: usize,
    gap_tokens: usize,
    spent: usize,
    section_states: Vec<State>,
    section_tokens: Vec<usize>,
    kept_lines: Vec<bool>,
    shown_wordings: Vec<bool>,
    /// A name is worth nothing once it is shown.
    name_weights: Vec<f32>,
}

impl<'a> Selection<'a> {
    pub fn new(ratings: &'a Ratings<'a>, label_tokens: usize) -> Self {
        Self {
            ratings,
            label_tokens,
            gap_tokens: tokens::estimate(GAP_LINE),
            spent: 0,
            section_states: vec![State::LeftOut; ratings.sections.len()],
            section_tokens: vec![0; ratings.sections.len()],
            kept_lines: vec![false; ratings.lines.len()],
            shown_wordings: vec![false; ratings.wordings],
            name_weights: ratings.name_weights.clone(),
        }
    }

    /// Returns whether it fitted.
    pub fn keep_whole(&mut self, section: usize, limit: usize) -> bool {
        let passage = &self.ratings.sections[section];
        let Some(text_tokens) = passage.text.whole_tokens() else { return false };
        let whole_tokens = self.label_tokens + text_tokens;
        let companion_tokens = self.companions_cost(section);
        if self.spent - self.section_tokens[section] + whole_tokens + companion_tokens > limit {
            return false;
        }
        self.open(section);
        for line in passage.lines.clone() {
            self.keep(line);
        }
        self.set_tokens(section, whole_tokens);
        self.section_states[section] = State::Whole;
        true
    }

    /// Keeps lines from the passage's start and from its end, for about `room` tokens.
    pub fn keep_ends(&mut self, section: usize, room: usize, limit: usize) {
        if self.spent + self.opening_cost(section) > limit {
            return;
        }
        self.open(section);
        let lines = self.ratings.sections[section].lines.clone();
        self.keep_run(lines.clone(), limit.min(self.spent + room / 2));
        self.keep_run(lines.rev(), limit.min(self.spent + room / 2));
    }

    fn keep_run(&mut self, lines: impl Iterator<Item = usize>, limit: usize) {
        for line in lines {
            if self.is_shown(line) {
                continue;
            }
            if self.spent + self.cost_in_context(line) > limit {
                return;
            }
            self.keep_in_context(line);
        }
    }

    /// Keeps the lines that are worth most for their tokens.
    ///
    /// Each choice changes what other lines are worth and cost, so they cannot be sorted once. Instead a fixed number
    /// of passes each take the lines that clear a bar, from the newest back.
    pub fn keep_best_lines(&mut self, limit: usize) {
        let lines = &self.ratings.lines;
        // Each line with the best that it can still do: its worth only falls, and it costs at least its own tokens.
        let mut candidates: Vec<_> = (0..lines.len()).rev().map(|line| (line, f32::INFINITY)).collect();
        let mut bar = FIRST_BAR;
        while bar > LAST_BAR && !candidates.is_empty() {
            candidates.retain_mut(|(line, ceiling)| {
                let line = *line;
                if self.spent + lines[line].tokens > limit {
                    return false;
                }
                if *ceiling < bar {
                    return true;
                }
                if self.is_shown(line) {
                    return false;
                }
                let worth = self.worth(line) / self.crowding(lines[line].section, limit);
                let cost = self.cost_in_context(line);
                *ceiling = worth / lines[line].tokens as f32;
                let fits = self.spent + cost <= limit;
                let is_chosen = fits && worth >= bar * (cost + self.gaps_beside(line) * SCATTER_TOKENS) as f32;
                if is_chosen {
                    self.keep_in_context(line);
                }
                !is_chosen
            });
            bar *= BAR_STEP;
        }
    }

    pub fn finish(self) -> Vec<Kept> {
        let each = self.ratings.sections.iter().zip(&self.section_states).map(|(section, state)| {
            let kept = &self.kept_lines[section.lines.clone()];
            match state {
                State::LeftOut => Kept::LeftOut,
                State::Whole => Kept::Whole,
                State::Condensed if section.text.is_unchanged() && !kept.contains(&false) => Kept::Whole,
                State::Condensed => {
                    let texts = self.ratings.lines[section.lines.clone()].iter().map(|line| line.text);
                    Kept::Condensed(lines::join(texts.zip(kept.iter().copied())))
                }
            }
        });
        each.collect()
    }

    fn is_shown(&self, line: usize) -> bool {
        self.shown_wordings[self.ratings.lines[line].wording]
    }

    fn worth(&self, line: usize) -> f32 {
        let line = &self.ratings.lines[line];
        let names: f32 = line.names.iter().map(|&name| self.name_weights[name]).sum();
        let recency = self.ratings.sections[line.section].recency;
        (line.worth * recency + names) * recency.sqrt()
    }

    /// 1 for a passage that has nothing yet, and more as it grows, so that no listing or log starves the rest.
    fn crowding(&self, section: usize, limit: usize) -> f32 {
        let share = self.section_tokens[section] as f32 / limit as f32;
        1.0 + (share / CROWDED_SHARE).powi(2)
    }

    /// At most what [`Self::keep_in_context`] spends.
    fn cost_in_context(&self, at: usize) -> usize {
        let line = &self.ratings.lines[at];
        let head = &self.ratings.sections[line.section].head;
        let beyond_head = [Some(at), line.argument].into_iter().flatten().filter(|line| !head.contains(line));
        self.opening_cost(line.section) + beyond_head.map(|line| self.line_cost(line)).sum::<usize>()
    }

    /// Keeps a line with all that it cannot be read without.
    fn keep_in_context(&mut self, at: usize) {
        let line = &self.ratings.lines[at];
        self.open(line.section);
        if let Some(argument) = line.argument {
            self.keep(argument);
        }
        self.keep(at);
    }

    /// At most what [`Self::open`] spends.
    fn opening_cost(&self, section: usize) -> usize {
        self.head_cost(section) + self.companions_cost(section)
    }

    fn companions_cost(&self, section: usize) -> usize {
        self.ratings.sections[section].companions.iter().map(|&companion| self.head_cost(companion)).sum()
    }

    /// Keeps the heads of a passage and of its companions.
    fn open(&mut self, section: usize) {
        self.keep_head(section);
        for &companion in &self.ratings.sections[section].companions {
            self.keep_head(companion);
        }
    }

    fn head_cost(&self, section: usize) -> usize {
        if self.section_states[section] != State::LeftOut {
            return 0;
        }
        let head: usize = self.ratings.sections[section].head.iter().map(|&line| self.line_cost(line)).sum();
        self.label_tokens + self.gap_tokens + head
    }

    fn keep_head(&mut self, section: usize) {
        if self.section_states[section] != State::LeftOut {
            return;
        }
        self.section_states[section] = State::Condensed;
        // With no line kept yet, the passage is one gap.
        self.set_tokens(section, self.label_tokens + self.gap_tokens);
        for &line in &self.ratings.sections[section].head {
            self.keep(line);
        }
    }

    /// At most what [`Self::keep`] spends.
    fn line_cost(&self, line: usize) -> usize {
        if self.kept_lines[line] {
            return 0;
        }
        let splits_gap = self.gaps_beside(line) == 2;
        self.ratings.lines[line].tokens + if splits_gap { self.gap_tokens } else { 0 }
    }

    fn keep(&mut self, at: usize) {
        if self.kept_lines[at] {
            return;
        }
        let line = &self.ratings.lines[at];
        // The gap that the line stood in gives way to those on either side of it.
        let added = line.tokens + self.gaps_beside(at) * self.gap_tokens;
        self.set_tokens(line.section, self.section_tokens[line.section] + added - self.gap_tokens);
        self.kept_lines[at] = true;
        self.shown_wordings[line.wording] = true;
        for &name in &line.names {
            self.name_weights[name] = 0.0;
        }
    }

    /// How many of the line's two neighbours in its passage are not kept.
    fn gaps_beside(&self, line: usize) -> usize {
        let lines = &self.ratings.sections[self.ratings.lines[line].section].lines;
        let before = line > lines.start && !self.kept_lines[line - 1];
        let after = line + 1 < lines.end && !self.kept_lines[line + 1];
        usize::from(before) + usize::from(after)
    }

    fn set_tokens(&mut self, section: usize, tokens: usize) {
        self.spent = self.spent - self.section_tokens[section] + tokens;
        self.section_tokens[section] = tokens;
    }
}

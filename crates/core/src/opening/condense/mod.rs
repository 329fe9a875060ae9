//! Fits the newest work into a budget.
//!
//! The newest turns stay whole. Of the older ones, the lines that say most for their tokens stay, in their order.
//! Nothing is reworded. This module knows neither the session nor the labels that the opening puts on passages.
//!
//! [`lines`] divides a passage, [`names`] weighs what lines mention, [`ratings`] says what each line is worth and what
//! it cannot be read without, and [`selection`] keeps the account of what is chosen.

mod lines;
mod names;
mod passage;
mod ratings;
mod selection;
#[cfg(test)]
mod tests;

use lines::Readable;
pub use passage::{Kept, Passage, PassageKind};
use ratings::Ratings;
use selection::Selection;

/// The share of the budget within which the newest turn is whole. The model may not have seen its results yet.
const NEWEST_TURN_PERCENT: usize = 50;
/// The share of the budget within which earlier turns are whole too, counting the newest.
const WHOLE_TURNS_PERCENT: usize = 25;
/// The share of the budget for the start and the end of the newest turn's passages that are too large to be whole.
const ENDS_PERCENT: usize = 12;

/// How much text is read, from the newest passage back. Older passages are left out.
const MAX_READ_BYTES: usize = 1 << 20;
/// The share of what is left to read that one passage may take. Of a longer one only the two ends are read.
const PASSAGE_READ_PERCENT: usize = 12;
const MIN_PASSAGE_READ_BYTES: usize = 4096;

/// What to keep of each of `passages`, which are oldest first.
///
/// `elsewhere` is text that the opening already has, whose names need not be shown again. Each passage that is kept
/// costs `label_tokens` beside its lines. Costed one by one, those fit `budget_tokens`; joined, they may cost a little more.
///
/// A kept result comes with the head of its call, and a kept reply with the head of the call that it announces. A kept
/// call whose result failed comes with the error, so a call that stands without its result did not fail.
pub fn condense(passages: &[Passage], elsewhere: &[&str], budget_tokens: usize, label_tokens: usize) -> Vec<Kept> {
    let texts = readable_texts(passages);
    let (unread, read) = passages.split_at(passages.len() - texts.len());
    let ratings = Ratings::new(read, &texts, elsewhere);
    [vec![Kept::LeftOut; unread.len()], choose(&ratings, budget_tokens, label_tokens)].concat()
}

/// The texts of as many of the newest passages as are read, oldest first.
fn readable_texts<'a>(passages: &[Passage<'a>]) -> Vec<Readable<'a>> {
    let mut texts = Vec::new();
    let mut bytes_left = MAX_READ_BYTES;
    for passage in passages.iter().rev() {
        let max_bytes = (bytes_left * PASSAGE_READ_PERCENT / 100).max(MIN_PASSAGE_READ_BYTES);
        texts.push(Readable::new(passage.text, max_bytes));
        bytes_left = bytes_left.saturating_sub(passage.text.len().min(max_bytes));
        // A result is never parted from its call.
        let has_call = passage.kind == PassageKind::Result
            && passages[..passages.len() - texts.len()].last().is_some_and(|before| before.kind == PassageKind::Call);
        if bytes_left == 0 && !has_call {
            break;
        }
    }
    texts.reverse();
    texts
}

fn choose(ratings: &Ratings, budget: usize, label_tokens: usize) -> Vec<Kept> {
    let share = |percent: usize| budget.saturating_mul(percent) / 100;
    let mut selection = Selection::new(ratings, label_tokens);
    let earlier = ratings.sections.iter().rposition(|section| section.age > 0).map_or(0, |at| at + 1);

    let mut too_large = Vec::new();
    for section in (earlier..ratings.sections.len()).rev() {
        if !selection.keep_whole(section, share(NEWEST_TURN_PERCENT)) {
            too_large.push(section);
        }
    }
    for &section in &too_large {
        selection.keep_ends(section, share(ENDS_PERCENT) / too_large.len(), budget);
    }
    for section in (0..earlier).rev() {
        if !selection.keep_whole(section, share(WHOLE_TURNS_PERCENT)) {
            break;
        }
    }
    selection.keep_best_lines(budget);
    selection.finish()
}

//! Fits results into the room that they have: text by pages, lists by whole rows.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::args::Page;
use super::results::{More, TextPage};
use super::room::Room;
use crate::text;

/// The most that the fields around a list's rows take.
const LIST_FRAME: &str = r#"{"items":[],"related":[],"remaining":4294967295,"next_cursor":4294967295}"#;

/// An argument that says how much is wanted.
pub struct Count {
    pub name: &'static str,
    pub default: usize,
    pub max: usize,
}

impl Count {
    pub fn read(&self, given: Option<usize>) -> Result<usize> {
        ensure!(given != Some(0), "{} must be at least 1. Correct it or leave it out.", self.name);
        Ok(given.unwrap_or(self.default).min(self.max))
    }
}

/// As much of the asked range as fits, beside the fields that `frame` already has.
pub fn text_page(whole: &str, page: Page, room: Room, frame: &TextPage) -> Result<TextPage> {
    let total = text::chars(whole);
    let offset = page.offset_chars.unwrap_or(0);
    if offset > total {
        bail!("offset_chars is past the end: the text has {total} characters. Choose a smaller one.");
    }
    let rest = &whole[text::head(whole, offset).len()..];
    let most = room.chars.min(room.tokens.saturating_mul(text::MOST_CHARS_PER_TOKEN)).min(total - offset);
    let wanted = Count { name: "limit_chars", default: most, max: most }.read(page.limit_chars)?;
    let page_of = |count: usize| TextPage {
        text: text::head(rest, count).to_owned(),
        total_chars: Some(total),
        next_offset_chars: if offset + count < total { Some(offset + count) } else { None },
        ..frame.clone()
    };
    let count = text::largest(wanted, |count| room.holds(&page_of(count)));
    let page = page_of(count);
    ensure!((count > 0 || offset == total) && room.holds(&page), room.too_small());
    Ok(page)
}

/// What a list has yet to show.
pub struct Candidates<'a, T> {
    /// Every one that is left, in order.
    pub all: &'a [T],
    pub limit: usize,
    /// The size of a row's preview. It shrinks for a row that would not fit even alone.
    pub width: usize,
    pub room: Room,
}

impl<T> Candidates<'_, T> {
    /// Whole rows while they fit, then how many are left and the cursor of the next.
    pub fn fill<Row: Serialize>(
        &self,
        mut render: impl FnMut(&T, usize) -> Row,
        cursor: impl Fn(&T) -> usize,
    ) -> Result<(Vec<Row>, Option<More>)> {
        let mut room = self.room.after(LIST_FRAME).ok_or(self.room.too_small())?;
        let mut rows = Vec::new();
        for candidate in self.all.iter().take(self.limit) {
            let row = if rows.is_empty() {
                self.widest_row(room, |width| render(candidate, width))
            } else {
                render(candidate, self.width)
            };
            let Some(left) = room.after_row(&row) else { break };
            room = left;
            rows.push(row);
        }
        ensure!(!rows.is_empty() || self.all.is_empty(), self.room.too_small());
        let left = &self.all[rows.len()..];
        Ok((rows, left.first().map(|next| More { remaining: left.len(), next_cursor: cursor(next) })))
    }

    /// Up to `limit` rows that share the room, each with as wide a preview as its share allows.
    pub fn share<Row: Serialize>(&self, mut render: impl FnMut(&T, usize) -> Row) -> Vec<Row> {
        let mut rows = Vec::new();
        let Some(mut room) = self.room.after(LIST_FRAME) else { return rows };
        let chosen = &self.all[..self.all.len().min(self.limit)];
        for (index, candidate) in chosen.iter().enumerate() {
            let sharers = chosen.len() - index;
            let share = Room { chars: room.chars / sharers, tokens: room.tokens / sharers };
            let row = self.widest_row(share, |width| render(candidate, width));
            let Some(left) = room.after_row(&row) else { break };
            room = left;
            rows.push(row);
        }
        rows
    }

    /// Narrows the preview by a quarter at a time until the row fits.
    fn widest_row<Row: Serialize>(&self, room: Room, mut render: impl FnMut(usize) -> Row) -> Row {
        let mut width = self.width.min(room.chars);
        loop {
            let row = render(width);
            if width == 0 || room.after_row(&row).is_some() {
                return row;
            }
            width -= width.div_ceil(4);
        }
    }
}

//! Fits results into the room that they have: text by pages, lists by whole rows.

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::args::Page;
use crate::text;

/// However full the window is, a result may take this much, so that every call makes progress.
const LEAST_TOKENS: usize = 250;
/// The most that the fields around a list's rows take.
const FRAME: &str = r#"{"items":[],"related":[],"remaining":4294967295,"next_cursor":4294967295}"#;

#[derive(Clone, Copy)]
pub struct Room {
    pub chars: usize,
    pub tokens: usize,
}

impl Room {
    pub fn new(chars: usize, tokens: usize) -> Self {
        Self { chars, tokens: tokens.max(LEAST_TOKENS) }
    }

    pub fn at_most(self, chars: usize) -> Self {
        Self { chars: self.chars.min(chars), ..self }
    }

    /// What is left after `json`. Chars are counted in UTF-16 units, so the cap holds by either count.
    fn after(self, json: &str) -> Option<Self> {
        let chars = self.chars.checked_sub(json.encode_utf16().count())?;
        Some(Self { chars, tokens: self.tokens.checked_sub(text::tokens(json))? })
    }

    fn after_row(self, row: &Value) -> Option<Self> {
        self.after(&format!("{row},"))
    }

    pub fn holds(self, value: &Value) -> bool {
        self.after(&value.to_string()).is_some()
    }

    fn too_small(self) -> anyhow::Error {
        anyhow::anyhow!("No result fits in maxToolOutputChars ({}). Ask the user to raise that setting.", self.chars)
    }
}

/// A count argument: its default if absent, and no more than its maximum.
pub fn limit(name: &str, given: Option<usize>, default: usize, max: usize) -> Result<usize> {
    ensure!(given != Some(0), "{name} must be at least 1. Correct it or leave it out.");
    Ok(given.unwrap_or(default).min(max))
}

/// As much of the asked range as fits, with the fields of `extra`.
pub fn text_page(whole: &str, page: Page, room: Room, extra: &Value) -> Result<Value> {
    let (total, offset) = (text::chars(whole), page.offset_chars.unwrap_or(0));
    if offset > total {
        bail!("offset_chars is past the end: the text has {total} characters. Choose a smaller one.");
    }
    let rest = &whole[text::head(whole, offset).len()..];
    let most = room.chars.min(room.tokens.saturating_mul(4)).min(total - offset);
    let wanted = limit("limit_chars", page.limit_chars, most, most)?;
    let render = |count: usize| {
        let mut value = json!({ "text": text::head(rest, count), "total_chars": total });
        if offset + count < total {
            value["next_offset_chars"] = (offset + count).into();
        }
        value.as_object_mut().expect("an object").extend(extra.as_object().cloned().unwrap_or_default());
        value
    };
    let count = text::largest(wanted, |count| room.holds(&render(count)));
    let value = render(count);
    ensure!((count > 0 || offset == total) && room.holds(&value), room.too_small());
    Ok(value)
}

pub struct List<'a, T> {
    pub key: &'a str,
    /// Every row that is left, in order.
    pub rows: &'a [T],
    pub limit: usize,
    /// The size of a row's preview. It shrinks for a row that would not fit even alone.
    pub width: usize,
    pub room: Room,
}

impl<T> List<'_, T> {
    /// Whole rows while they fit, then how many are left and the cursor of the next.
    pub fn fill<R: Serialize>(
        &self,
        mut render: impl FnMut(&T, usize) -> R,
        cursor: impl Fn(&T) -> usize,
    ) -> Result<Value> {
        let mut room = self.room.after(FRAME).ok_or(self.room.too_small())?;
        let mut shown = Vec::new();
        for row in self.rows.iter().take(self.limit) {
            let row = if shown.is_empty() {
                self.fit(room, |width| render(row, width))
            } else {
                json!(render(row, self.width))
            };
            let Some(left) = room.after_row(&row) else { break };
            room = left;
            shown.push(row);
        }
        ensure!(!shown.is_empty() || self.rows.is_empty(), self.room.too_small());
        let left = &self.rows[shown.len()..];
        let mut value = json!({ self.key: shown });
        if let Some(next) = left.first() {
            value["remaining"] = left.len().into();
            value["next_cursor"] = cursor(next).into();
        }
        Ok(value)
    }

    /// Up to `limit` rows that share the room, each with as wide a preview as its share allows.
    pub fn share<R: Serialize>(&self, mut render: impl FnMut(&T, usize) -> R) -> Vec<Value> {
        let mut shown = Vec::new();
        let Some(mut room) = self.room.after(FRAME) else { return shown };
        let rows = &self.rows[..self.rows.len().min(self.limit)];
        for (index, row) in rows.iter().enumerate() {
            let sharers = rows.len() - index;
            let share = Room { chars: room.chars / sharers, tokens: room.tokens / sharers };
            let row = self.fit(share, |width| render(row, width));
            let Some(left) = room.after_row(&row) else { break };
            room = left;
            shown.push(row);
        }
        shown
    }

    fn fit<R: Serialize>(&self, room: Room, mut render: impl FnMut(usize) -> R) -> Value {
        let mut width = self.width.min(room.chars);
        loop {
            let row = json!(render(width));
            if width == 0 || room.after_row(&row).is_some() {
                return row;
            }
            width = width * 3 / 4;
        }
    }
}

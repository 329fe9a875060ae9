//! How large a result may be, so that recovery never overflows the window by itself.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::results::to_json;
use crate::budget::{CHECKPOINT_REQUEST_TOKENS, Limits};
use crate::ids::Tool;
use crate::session::Session;
use crate::tokens;

/// However full the window is, a result may take this much, so that every call makes progress.
const LEAST_TOKENS: usize = 250;
/// What is set aside for each call of the batch, whose result is at least a few words.
const TOKENS_PER_CALL: usize = 20;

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
    pub(super) fn after(self, json: &str) -> Option<Self> {
        let chars = self.chars.checked_sub(json.encode_utf16().count())?;
        Some(Self { chars, tokens: self.tokens.checked_sub(tokens::estimate(json))? })
    }

    pub(super) fn after_row(self, row: &impl Serialize) -> Option<Self> {
        self.after(&(to_json(row) + ","))
    }

    pub fn holds(self, result: &impl Serialize) -> bool {
        self.after(&to_json(result)).is_some()
    }

    pub(super) fn too_small(self) -> anyhow::Error {
        anyhow::anyhow!("No result fits in maxToolOutputChars ({}). Ask the user to raise that setting.", self.chars)
    }
}

/// The room of one call.
#[derive(Clone, Copy)]
pub struct Rooms {
    /// For a result that can be continued: its share of what the batch's reads have left.
    pub page: Room,
    /// For the simple set's two reads, which may not page.
    pub whole: Room,
}

/// Shares what is left of the window among the calls of one batch, which run before Pi stores any of their results.
#[derive(Default)]
pub struct BatchRoom {
    /// The position of the response that made the calls.
    response: Option<usize>,
    /// The size of each of our results that Pi has not stored yet, by call id.
    unstored: FxHashMap<String, usize>,
}

impl BatchRoom {
    pub fn for_call(&mut self, tool: Tool, session: &Session, limits: &Limits, max_chars: usize) -> Rooms {
        let window = &session.window;
        let response = window.last_response_position();
        if self.response != response {
            *self = Self { response, ..Self::default() };
        }
        let results = window.items[window.last_response..].values().filter_map(|item| item.call.as_ref());
        let answered: FxHashSet<_> = results.map(|call| &call.id).collect();
        let open_calls: Vec<_> = window.batch.iter().filter(|call| !answered.contains(&call.id)).collect();
        self.unstored.retain(|id, _| open_calls.iter().any(|call| call.id == id));

        let reads = open_calls.iter().filter(|call| call.tool().is_some_and(|tool| !tool.is_sequential()));
        let reads_to_come = reads.filter(|call| !self.unstored.contains_key(call.id.as_str())).count().max(1);
        let taken =
            CHECKPOINT_REQUEST_TOKENS + TOKENS_PER_CALL * window.batch.len() + self.unstored.values().sum::<usize>();
        let chars = if tool.reads_whole() { usize::MAX } else { max_chars };
        let usage = &session.budget.usage;
        // A page that risked the line would be replaced by an excerpt. A whole read never is.
        let for_pages = usage.sure_room(limits.result_line(), limits).saturating_sub(taken);
        let for_whole =
            usage.to_estimated(limits.largest_request.saturating_sub(usage.used(limits)), limits).saturating_sub(taken);
        Rooms { page: Room::new(chars, for_pages / reads_to_come), whole: Room::new(chars, for_whole) }
    }

    pub fn record_result(&mut self, call_id: String, tokens: usize) {
        self.unstored.insert(call_id, tokens);
    }
}

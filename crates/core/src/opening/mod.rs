//! What a new window carries.
//!
//! An opening is stored once, as the text of its compaction entry, so that it also reads well without us.
//! Its [`Layout`] says how that text divides into the messages that the model gets.

mod build;
#[allow(dead_code)]
mod condense;
mod fit;
mod loose_ends;
mod parts;
mod wording;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use build::{Brief, Next, build, skills_read};
pub use fit::bound;
pub use loose_ends::loose_ends;
pub use parts::OpeningMessage;
use parts::Parts;

use crate::budget::{Carry, Cause};
use crate::session::Id;
use crate::team::Agent;

const EDITED_FILES: usize = 15;

/// The details of our compaction entry.
#[derive(Deserialize, Serialize)]
pub struct Rollover {
    pub cause: Cause,
    /// Notes exist, and no other tool has run since the last write.
    pub saved: bool,
    /// The tokens in use before and after.
    pub before: usize,
    pub after: usize,
    pub layout: Layout,
    pub carry: Carry,
    pub edited: Vec<String>,
    pub skills: Vec<String>,
}

/// An opening that was fitted again, for a smaller model or a forked agent.
#[derive(Deserialize, Serialize)]
pub struct Refit {
    pub text: String,
    pub layout: Layout,
    pub at: u64,
}

#[derive(Deserialize, Serialize)]
pub struct Layout {
    /// Whom it was fitted for.
    pub model: String,
    pub agent: Agent,
    pub tokens: usize,
    pub parts: Parts,
    /// Those lines of the text, which only the old window could give, for a refit.
    pub loose_ends: String,
}

pub struct Opening {
    /// The compaction entry.
    pub entry: Id,
    pub layout: Layout,
    pub messages: Vec<OpeningMessage>,
    /// Later than every response that was counted with another opening, so that Pi does not trust that count.
    pub timestamp: f64,
    cleared: usize,
}

impl Opening {
    /// `is_summary`: `text` is the entry's own, and not that of a refit.
    pub fn new(entry: &Id, text: &str, is_summary: bool, layout: Layout, timestamp: f64) -> Result<Self> {
        let messages = layout.parts.divide(text, is_summary)?;
        Ok(Self { entry: entry.clone(), layout, messages, timestamp, cleared: 0 })
    }

    /// Returns whether the opening showed that note.
    pub fn clear_note(&mut self, path: &str) -> bool {
        let notes = &mut self.layout.parts.notes;
        let Some(at) = notes.iter().position(|(_, shown)| shown == path) else { return false };
        self.messages[notes.remove(at).0] = [&wording::cleared(path), "", ""].into();
        self.cleared += 1;
        true
    }

    /// Changes whenever the messages do.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.entry, self.timestamp, self.cleared)
    }
}

/// The last of the edited files, most recent first.
fn recently_edited(session: &crate::session::Session) -> impl DoubleEndedIterator<Item = &String> {
    session.window.edited.iter().rev().take(EDITED_FILES)
}

/// As [`Rollover::edited`] stores them.
pub fn files_edited(session: &crate::session::Session) -> Vec<String> {
    recently_edited(session).rev().cloned().collect()
}

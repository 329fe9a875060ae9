//! What a new window carries.
//!
//! An opening is stored once, as the text of its compaction entry, so that it also reads well without us.
//! Its [`Layout`] says how that text divides into the messages that the model gets.

mod build;
mod fit;
mod loose_ends;
mod wording;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use build::{Brief, Next, build, skills_read};
pub use fit::bound;
pub use loose_ends::loose_ends;

use crate::budget::{Carry, Cause};
use crate::session::Id;
use crate::team::Agent;

const EDITED_FILES: usize = 15;
const SEPARATOR: &str = "\n\n";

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
    pub parts: Vec<Part>,
    /// Those lines of the text, which only the old window could give, for a refit.
    pub loose_ends: String,
}

/// One message of the opening.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Part {
    /// The UTF-8 lengths of its label, its body and its end.
    bytes: [usize; 3],
    /// The three as the model gets them, if they hold terminal escapes. Pi draws the stored text without a filter,
    /// so that has pictures of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    exact: Option<[String; 3]>,
    /// The entry that it repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Id>,
    /// That entry's images follow the body. They are not stored again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    images: bool,
    /// The note that it shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// A user message of the request: text blocks, then an entry's images, then a last block.
#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct OpeningMessage {
    blocks: Vec<String>,
    images_of: Option<String>,
    end: Option<String>,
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
    pub fn new(entry: &Id, text: String, layout: Layout, timestamp: f64) -> Result<Self> {
        let mut rest = text.as_str();
        let mut take = |bytes: usize| {
            let block;
            (block, rest) = rest.split_at_checked(bytes).context("its text does not match its layout")?;
            anyhow::Ok(block)
        };
        let mut messages = Vec::new();
        for part in &layout.parts {
            take(if messages.is_empty() { 0 } else { SEPARATOR.len() })?;
            let stored = [take(part.bytes[0])?, take(part.bytes[1])?, take(part.bytes[2])?];
            let exact = part.exact.as_ref().map_or(stored, |exact| exact.each_ref().map(String::as_str));
            let [label, body, end] = exact.map(|block| (!block.trim().is_empty()).then(|| block.to_owned()));
            let images_of = part.item.as_ref().filter(|_| part.images).map(Id::to_string);
            messages.push(OpeningMessage { blocks: label.into_iter().chain(body).collect(), images_of, end });
        }
        Ok(Self { entry: entry.clone(), layout, messages, timestamp, cleared: 0 })
    }

    /// Returns whether the opening showed that note.
    pub fn clear_note(&mut self, path: &str) -> bool {
        let Some(index) = self.layout.parts.iter().position(|part| part.note.as_deref() == Some(path)) else {
            return false;
        };
        self.layout.parts[index].note = None;
        self.messages[index] = OpeningMessage { blocks: vec![wording::cleared(path)], images_of: None, end: None };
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

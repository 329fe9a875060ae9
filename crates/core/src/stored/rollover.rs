//! A rollover: the details of its compaction entry, and the entries that follow from it.

use serde::{Deserialize, Serialize};

use super::opening::StoredOpening;
use super::work_log::LogLine;
use crate::pi::Message;

/// The details of our compaction entry. Its summary is the opening as text, for a Pi that runs without us.
#[derive(Serialize)]
pub struct Rollover {
    #[serde(flatten)]
    pub details: RolloverDetails,
    pub opening: StoredOpening,
}

/// How a window ended, and what the next one inherits.
#[derive(Deserialize, Serialize)]
pub struct RolloverDetails {
    pub cause: Cause,
    /// Notes exist, and no other tool has run since the last write.
    #[serde(rename = "saved")]
    pub notes_are_current: bool,
    #[serde(rename = "before")]
    pub tokens_before: usize,
    #[serde(rename = "after")]
    pub tokens_after: usize,
    #[serde(rename = "carry")]
    pub inherited: CrossWindowState,
    /// Paths, least recent first.
    #[serde(rename = "edited")]
    pub files_edited: Vec<String>,
    #[serde(rename = "skills")]
    pub skills_read: Vec<String>,
    #[serde(rename = "read", default)]
    pub files_read: Vec<String>,
    #[serde(default)]
    pub log: Vec<LogLine>,
    /// The provider's error, if that ended the window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Why a window ended.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The model called `new_context`.
    Asked,
    /// It saved at the fence.
    Checkpoint,
    /// The person asked.
    Manual,
    /// A checkpoint was asked for, and none came.
    NoCheckpoint,
    /// Even a checkpoint request would not have fitted.
    NoRoom,
    /// The provider refused the request as too large, or cut the output for lack of room.
    Overflow,
}

impl RolloverDetails {
    /// The details of the compaction that has this summary. `None` if it is another's, or damaged.
    pub fn of(summary: &Message) -> Option<Self> {
        super::read(summary.details.as_deref()).ok()
    }

    /// Whether the window ended although neither the person nor the model was ready for it.
    pub fn was_forced(&self) -> bool {
        matches!(self.cause, Cause::NoCheckpoint | Cause::NoRoom | Cause::Overflow)
    }

    /// Whether the window ended with the model's notes up to date.
    pub fn had_checkpoint(&self) -> bool {
        self.notes_are_current && !self.was_forced()
    }
}

/// What the budget hands from one window to the next.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct CrossWindowState {
    /// Windows in a row with no user message, no new work and no changed note.
    #[serde(rename = "idle")]
    pub windows_without_progress: u32,
    /// Windows in a row with no user message and no new work, whatever became of the notes.
    #[serde(rename = "inward")]
    pub windows_without_work: u32,
    /// The window before was full without progress, so this one opened small and its fence waits for Pi's own limit.
    #[serde(rename = "room", skip_serializing_if = "std::ops::Not::not")]
    pub needs_room: bool,
    /// Rollovers for overflow since a call last succeeded or the user last spoke.
    pub overflows: u32,
    /// A hard trigger that has fired and is not armed again yet.
    #[serde(rename = "spent", skip_serializing_if = "Option::is_none")]
    pub disarmed_hard_trigger: Option<usize>,
    /// Other tools have run since the model last wrote a note.
    #[serde(rename = "unsaved")]
    pub has_unsaved_work: bool,
    /// How many tokens the provider counts for a hundred of our estimate, if more.
    #[serde(rename = "scale", skip_serializing_if = "Option::is_none")]
    pub scale_percent: Option<usize>,
    /// Its counts were several times our estimate.
    #[serde(rename = "inflated", skip_serializing_if = "std::ops::Not::not")]
    pub counts_were_inflated: bool,
    /// The number of the last window in which it refused the content of a request. An image may have been the cause,
    /// so none from up to there is carried again.
    #[serde(rename = "refused", skip_serializing_if = "Option::is_none")]
    pub content_refused_in: Option<usize>,
}

/// The data of a [`super::REFIT`] entry: an opening that was fitted again, and replaces the window's own.
#[derive(Serialize)]
pub struct Refit {
    pub opening: StoredOpening,
}

/// The data of a `pi-rollover:receipt` entry: what the TUI shows of a rollover.
#[derive(Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Receipt {
    pub window: String,
    /// Why the previous window ended.
    pub reason: String,
    /// What was carried, in a few words, and the notes among it.
    pub carried: String,
    pub notes: Vec<String>,
    /// The tokens in use before and after.
    pub before: usize,
    pub after: usize,
    /// That there was no checkpoint, as a sentence.
    pub warning: Option<String>,
    /// The ids of the last reply and the person's latest message, in their order. Their text may yet be forgotten.
    pub kept: Vec<String>,
}

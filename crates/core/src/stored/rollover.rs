//! A rollover: the details of its compaction entry, and the entries that follow from it.

use serde::{Deserialize, Serialize};

use super::{Carried, LogLine, Shown};
use crate::ids::{Agent, EntryId};

/// What stands between two parts in an opening's text.
pub const PART_SEPARATOR: &str = "\n\n";

/// The details of our compaction entry. Its summary is the opening as text.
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
    pub layout: Layout,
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
/// In a window that another's compaction opened, it goes before the summary.
#[derive(Deserialize, Serialize)]
pub struct Refit {
    pub text: String,
    pub layout: Layout,
    /// Milliseconds since 1970.
    pub at: u64,
}

/// How an opening was fitted, and how its text divides.
#[derive(Deserialize, Serialize)]
pub struct Layout {
    /// The model and the agent that it was fitted for.
    pub model: String,
    pub agent: Agent,
    pub tokens: usize,
    pub parts: Parts,
    /// The lines of the text that only the old window could give, kept for a refit.
    pub loose_ends: String,
    /// The tokens that it could take, the tools that it could name, and the work that it was to carry.
    /// A layout that version 0.1.0 wrote has none of the three.
    #[serde(default)]
    pub usable: Option<usize>,
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub carried: Option<Carried>,
}

/// The parts of an opening, each named by its index.
///
/// These are a few flat lists rather than an object for each part, because Pi keeps every rollover's details in memory
/// and an opening may have a thousand parts.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Parts {
    /// For each part, the UTF-8 lengths of its label, its body and its end.
    pub bytes: Vec<usize>,
    /// The messages that the opening repeats, in order.
    pub items: Vec<EntryId>,
    /// Each part that shows earlier work, with the entry that it is from.
    pub work: Vec<(usize, EntryId, Shown)>,
    /// Each part whose body is followed by an entry's images, which are not stored again.
    pub images: Vec<(usize, EntryId)>,
    /// Each part that shows a note, with the note's path.
    pub notes: Vec<(usize, String)>,
    /// Each part that holds terminal escapes, as the model gets it. Pi draws the stored text without a filter,
    /// so that has pictures of them.
    pub exact: Vec<(usize, [String; 3])>,
}

impl Parts {
    /// The entries whose text the opening repeats, notes aside.
    pub fn sources(&self) -> impl Iterator<Item = &EntryId> {
        self.items.iter().chain(self.work.iter().map(|(_, source, _)| source))
    }

    pub fn shows_note(&self, path: &str) -> bool {
        self.notes.iter().any(|(_, shown)| shown == path)
    }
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

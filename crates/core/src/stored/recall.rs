//! An earlier session that the person has brought in.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::NoteWrite;
use crate::ids::EntryId;

/// What a note write is `by` if it copies a note of a recalled session.
pub const BY_RECALL: &str = "recall";
const NOTES_FOLDER: &str = "recalled/";

/// The data of a [`super::RECALL`] entry. A later one for the same session takes its place.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Recall {
    /// The id in that session's header.
    pub session: String,
    /// What this session calls it. No other recall on the branch has the same name.
    pub name: String,
    /// Where its file was.
    pub file: PathBuf,
    /// When it began, in milliseconds since 1970.
    pub started: u64,
    /// The two ends of its branch when it was recalled, by which later damage shows.
    pub root: EntryId,
    pub leaf: EntryId,
}

impl Recall {
    /// How every address starts. No agent's does, so a recalled session can be neither mistaken for one nor written to.
    pub const ADDRESS_START: &str = "/recalled/";

    /// What the history tools take as its `agent_name`.
    pub fn address(&self) -> String {
        format!("{}{}", Self::ADDRESS_START, self.name)
    }

    /// Where the copies of its notes lie among this session's.
    pub fn notes_directory(&self) -> String {
        format!("{NOTES_FOLDER}{}/", self.name)
    }

    /// Whether a note's path lies where recalled notes are copied to.
    pub fn holds_note(path: &str) -> bool {
        path.starts_with(NOTES_FOLDER)
    }
}

impl NoteWrite {
    pub fn is_recalled(&self) -> bool {
        self.by.as_deref() == Some(BY_RECALL)
    }
}

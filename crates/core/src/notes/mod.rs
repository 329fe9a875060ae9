//! One agent's notes: virtual files, as a fold over the writes on its branch.

pub mod import;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use crate::ids::EntryId;
use crate::stored::{self, NoteWrite, Recall};
use crate::text;

/// The one file of the simple tool set.
pub const WORKING_NOTES: &str = "notes.md";
/// A file counts as bloated past this fraction of the cap on one file, and all files together past that.
const LARGE_FILE_DIVISOR: usize = 16;
const LARGE_TOTAL_DIVISOR: usize = 4;

#[derive(Clone, Default)]
pub struct Note {
    pub text: String,
    pub created: Stamp,
    pub updated: Stamp,
    /// The entry that holds the whole text, if one does.
    pub entry: Option<EntryId>,
}

/// The time of a write. The sequence orders the writes of one millisecond.
#[derive(Clone, Copy, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct Stamp {
    millis: u64,
    sequence: usize,
}

#[derive(Clone, Default)]
pub struct Notes {
    pub files: BTreeMap<String, Note>,
    tickets: FxHashSet<String>,
    last: Stamp,
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        humantime::format_rfc3339_millis(stored::time_at(self.millis)).fmt(formatter)
    }
}

impl Notes {
    /// Returns whether the text changed. A queued write that has already landed is skipped.
    pub fn apply(&mut self, write: &NoteWrite, entry: &str) -> bool {
        if write.ticket.as_ref().is_some_and(|ticket| !self.tickets.insert(ticket.clone())) {
            return false;
        }
        // A clock that was set back does not make a later write look older.
        let stamp = Stamp { millis: write.at.max(self.last.millis), sequence: self.last.sequence + 1 };
        self.last = stamp;
        let note = self.files.entry(write.path.clone()).or_insert_with(|| Note { created: stamp, ..Note::default() });
        let changed = if write.append { !write.text.is_empty() } else { note.text != write.text };
        if write.append {
            note.text.push_str(&write.text);
        } else {
            note.text = write.text.clone();
        }
        note.updated = stamp;
        let entry_has_it_whole = note.text.len() == write.text.len();
        note.entry = entry_has_it_whole.then(|| entry.into());
        changed
    }

    pub fn has_landed(&self, write: &NoteWrite) -> bool {
        write.ticket.as_ref().is_some_and(|ticket| self.tickets.contains(ticket))
    }

    pub fn text(&self, path: &str) -> &str {
        self.files.get(path).map_or("", |note| &note.text)
    }

    /// The size that the file would have, if that is within the cap.
    pub fn admit(&self, write: &NoteWrite, max_bytes: usize) -> Result<usize> {
        let bytes = write.text.len() + if write.append { self.text(&write.path).len() } else { 0 };
        ensure!(
            bytes <= max_bytes,
            "Nothing was saved: the note would be {bytes} bytes, and the limit is {max_bytes}. \
             Write a shorter one, and cite item ids in place of copied output."
        );
        Ok(bytes)
    }

    pub fn newest_first(&self) -> Vec<(&String, &Note)> {
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_unstable_by_key(|(_, note)| std::cmp::Reverse(note.updated));
        files
    }

    /// The paths of the notes that have text, newest first.
    pub fn written(&self) -> impl Iterator<Item = &String> {
        self.newest_first().into_iter().filter(|(_, note)| !note.text.is_empty()).map(|(path, _)| path)
    }

    /// The path of the newest note that has text and is no copy from a recalled session.
    pub fn in_use(&self) -> Option<&String> {
        self.written().find(|path| !Recall::holds_note(path))
    }

    pub fn bloat_warning(&self, max_bytes: usize) -> Option<String> {
        let sizes = || self.files.iter().map(|(path, note)| (note.text.len(), path));
        let total: usize = sizes().map(|(bytes, _)| bytes).sum();
        let large = sizes().filter(|&(bytes, _)| bytes > max_bytes / LARGE_FILE_DIVISOR);
        let mut facts = Vec::new();
        if let Some((bytes, path)) = large.clone().max() {
            let others = match large.count() - 1 {
                0 => String::new(),
                count => format!(" ({count} more like it)"),
            };
            facts.push(format!("{} is {bytes} bytes{others}", text::quoted(path)));
        }
        if total > max_bytes / LARGE_TOTAL_DIVISOR {
            facts.push(format!("all notes total {total} bytes"));
        }
        if facts.is_empty() {
            return None;
        }
        Some(format!("Notes are large: {}. Prune what is stale.", facts.join("; ")))
    }
}

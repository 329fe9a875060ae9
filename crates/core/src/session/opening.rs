//! The opening of the current window.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ids::EntryId;
use crate::notes::Notes;
use crate::stored::{Part, Source, StoredOpening};

pub struct Opening {
    pub stored: StoredOpening,
    /// The entry that holds it: a compaction, or a refit.
    entry: EntryId,
    /// It shows something that has been edited, forgotten or cleared since, and must be fitted again.
    pub is_outdated: bool,
    /// The entries that it shows as another extension's context edit left them.
    pub edited_entries: FxHashSet<EntryId>,
    /// By path, the whole text of each note that it shows only some of.
    pub uncut_notes: FxHashMap<String, String>,
}

impl Opening {
    /// `notes` are as they stood at `entry`.
    pub fn new(entry: EntryId, stored: StoredOpening, notes: &Notes) -> Self {
        let uncut_note = |part: &Part| {
            let path = part.source.note()?;
            (notes.text(path).len() > part.body.len()).then(|| (path.clone(), notes.text(path).to_owned()))
        };
        let uncut_notes = stored.parts.iter().filter_map(uncut_note).collect();
        let edited_entries = FxHashSet::default();
        Self { stored, entry, is_outdated: false, edited_entries, uncut_notes }
    }

    /// The parts that may be sent. Of an outdated opening that is only the header.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.stored.parts.iter().take(if self.is_outdated { 1 } else { usize::MAX })
    }

    /// Takes in that an entry was rewritten or removed. A line of the log outlasts only the rewriting of its result.
    pub fn entry_changed(&mut self, id: &str, is_removed: bool) {
        self.is_outdated |= self.stored.parts.iter().any(|part| match &part.source {
            Source::Log(line) if is_removed && line.result == id => true,
            source => source.entry().is_some_and(|entry| entry == id),
        });
    }

    /// Takes in that a note was cleared, or that a version of it was forgotten.
    pub fn note_withdrawn(&mut self, path: &str) {
        self.is_outdated |= self.stored.notes().any(|shown| shown == path);
    }

    /// A name that changes whenever [`Self::parts`] do.
    pub fn key(&self) -> String {
        format!("{} {}", self.entry, self.is_outdated)
    }
}

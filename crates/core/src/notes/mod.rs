//! One agent's notes: virtual files, as a fold over the writes on its branch.

pub mod import;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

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
    /// The writes that make up the text, in order.
    segments: Vec<Segment>,
    /// The positions of the writes that have been replaced since the note was last cleared.
    pub earlier: Vec<usize>,
}

#[derive(Clone)]
struct Segment {
    /// Where the write lies on the branch.
    position: usize,
    bytes: usize,
}

impl Note {
    /// The position of the entry that holds the whole text, if one does.
    pub fn whole_at(&self) -> Option<usize> {
        self.segments.last().filter(|segment| segment.bytes == self.text.len()).map(|segment| segment.position)
    }

    /// The positions of the writes that make up the text.
    pub fn writes(&self) -> impl Iterator<Item = usize> {
        self.segments.iter().map(|segment| segment.position)
    }
}

/// The time of a write. The sequence orders the writes of one millisecond.
#[derive(Clone, Copy, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct Stamp {
    /// Since 1970.
    pub millis: u64,
    sequence: usize,
}

#[derive(Clone, Default)]
pub struct Notes {
    pub files: BTreeMap<String, Note>,
    tickets: FxHashSet<String>,
    last: Stamp,
    /// The time of the first write that was not a recalled copy.
    first_own_at: Option<u64>,
    /// The position of every write.
    pub writes: Vec<usize>,
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        humantime::format_rfc3339_millis(stored::time_at(self.millis)).fmt(formatter)
    }
}

impl Notes {
    /// Takes in the write at `position`, and returns whether the text changed. A queued write lands only once.
    pub fn apply(&mut self, write: &NoteWrite, position: usize) -> bool {
        if write.ticket.as_ref().is_some_and(|ticket| !self.tickets.insert(ticket.clone())) {
            return false;
        }
        self.writes.push(position);
        let stamp = self.stamp(write);
        let note = self.files.entry(write.path.clone()).or_insert_with(|| Note { created: stamp, ..Note::default() });
        let changed = if write.append { !write.text.is_empty() } else { note.text != write.text };
        if !write.append {
            note.text.clear();
            note.earlier.extend(note.segments.drain(..).map(|segment| segment.position));
        }
        if write.clears() {
            note.earlier.clear();
        }
        note.text.push_str(&write.text);
        note.segments.push(Segment { position, bytes: write.text.len() });
        note.updated = stamp;
        changed
    }

    fn stamp(&mut self, write: &NoteWrite) -> Stamp {
        if write.is_recalled() {
            // A copy is older than any note of this session's own, so that it takes the place of none in an opening.
            let millis = self.first_own_at.map_or(write.at, |own| write.at.min(own.saturating_sub(1)));
            return Stamp { millis, sequence: 0 };
        }
        self.first_own_at.get_or_insert(write.at);
        // A clock that was set back does not make a later write look older.
        self.last = Stamp { millis: write.at.max(self.last.millis), sequence: self.last.sequence + 1 };
        self.last
    }

    /// Takes what the write at `position` added out of its note, if it is still there.
    pub fn forget(&mut self, position: usize) {
        for note in self.files.values_mut() {
            let Some(index) = note.segments.iter().position(|segment| segment.position == position) else { continue };
            let start: usize = note.segments[..index].iter().map(|segment| segment.bytes).sum();
            note.text.drain(start..start + note.segments.remove(index).bytes);
        }
    }

    /// Whether the write at `position` has been replaced, and its note not cleared since.
    pub fn is_earlier_version(&self, path: &str, position: usize) -> bool {
        self.files.get(path).is_some_and(|note| note.earlier.binary_search(&position).is_ok())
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

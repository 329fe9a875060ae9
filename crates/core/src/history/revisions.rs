//! What later entries of the branch make of earlier ones: context edits, forgetting, and notes that are replaced.

use rustc_hash::FxHashMap;

use super::record::{LastCalls, Record};
use crate::ids::EntryId;
use crate::pi::{Body, Message, Role};
use crate::stored::{self, Forgotten, NoteWrite};

/// What an entry does to earlier ones.
pub enum Revision {
    /// Its own text takes the place of that entry's.
    Replaces(EntryId),
    Removes(EntryId),
    WritesNote {
        path: String,
        append: bool,
        clears: bool,
        at: u64,
        /// It copies a note of a session that this one recalled.
        is_recalled: bool,
    },
}

/// An entry's record, its text, and what it does to earlier entries.
pub fn read(body: Body, last_calls: &mut LastCalls) -> (Record, String, Option<Revision>) {
    let nothing = |revision| (Record::default(), String::new(), revision);
    if let Some(write) = NoteWrite::of(&body) {
        let revision = Revision::WritesNote {
            path: write.path.clone(),
            append: write.append,
            clears: write.clears(),
            at: write.at,
            is_recalled: write.is_recalled(),
        };
        return (Record::of_note(&write.path, &write.text), write.text, Some(revision));
    }
    match body {
        Body::Edit { content: Some(content), .. } if stored::is_excerpt(&content) => nothing(None),
        Body::Edit { target, content: Some(content) } => {
            let (record, text) = Record::new(Message::new(Role::Assistant, content), &mut LastCalls::new());
            (record, text, Some(Revision::Replaces(target)))
        }
        Body::Edit { target, content: None } => nothing(Some(Revision::Removes(target))),
        Body::Custom { kind, data } if kind == stored::FORGET => {
            nothing(stored::read::<Forgotten>(data.as_deref()).ok().map(|forgotten| Revision::Removes(forgotten.item)))
        }
        other => match other.into_message() {
            Some(message) => {
                let (record, text) = Record::new(message, last_calls);
                (record, text, None)
            }
            None => nothing(None),
        },
    }
}

/// The writes to each note along the branch, by their positions.
#[derive(Default)]
pub struct NoteVersions(FxHashMap<String, Writes>);

/// The writes from `since_cleared` up to `since_replaced` hold what the note said before.
#[derive(Default)]
struct Writes {
    since_cleared: usize,
    since_replaced: usize,
}

impl NoteVersions {
    pub fn write(&mut self, path: &str, position: usize, append: bool, clears: bool) {
        let writes = self.0.entry(path.to_owned()).or_default();
        if !append {
            writes.since_replaced = position;
        }
        if clears {
            writes.since_cleared = position;
        }
    }

    /// Whether the write at `position` has been replaced, and its note not cleared since.
    pub fn is_earlier_version(&self, path: &str, position: usize) -> bool {
        self.0.get(path).is_some_and(|writes| (writes.since_cleared..writes.since_replaced).contains(&position))
    }
}

//! The lists of an opening: note files, the files that were edited and read, and skills.

use super::context::{OpeningContext, Recipe};
use crate::ids::Tool;
use crate::session::{Session, is_skill_file};
use crate::text::{self, count, quoted};

/// How many paths of each kind a rollover hands on.
const PATHS_REMEMBERED: usize = 15;
const NOTE_FILES: usize = 25;
const NOTE_FILES_CHARS: usize = 6000;
const LIST_BYTES: usize = 900;

/// The paths that the work has touched, least recent first.
pub struct FilesUsed {
    pub edited: Vec<String>,
    pub skills: Vec<String>,
    /// The other files that were read.
    pub read: Vec<String>,
}

impl FilesUsed {
    pub fn of(session: &Session, context: &OpeningContext) -> Self {
        let newest = |paths: Vec<&String>| {
            paths[paths.len().saturating_sub(PATHS_REMEMBERED)..].iter().copied().cloned().collect()
        };
        let window = &session.window;
        let (skills, mut read): (Vec<_>, Vec<_>) =
            window.files_read.iter().partition(|path| is_skill_file(path) || context.skill_files.contains(path));
        read.retain(|&path| !window.files_edited.contains(path));
        Self { edited: newest(window.files_edited.iter().collect()), skills: newest(skills), read: newest(read) }
    }
}

/// The lists that give way together.
pub fn lists(session: &Session, context: &OpeningContext, recipe: &Recipe, files: &FilesUsed) -> String {
    // A listing that failed must not read as an empty store.
    let lists_notes = context.tools.is_full() && (recipe.listing_error.is_none() || !session.notes.files.is_empty());
    let note_files = if lists_notes { note_files(session, context) } else { String::new() };
    note_files
        + &paths("Files you edited, latest first", files.edited.iter().rev())
        + &paths("Other files you read, latest first", files.read.iter().rev())
}

/// The line that stands in for what is not listed.
pub fn not_listed(context: &OpeningContext, what: &str) -> String {
    let can_list = context.tools.has(Tool::NotesListFilesByPrefix);
    let advice = if can_list { "; list your notes with notes_list_files_by_prefix" } else { "" };
    format!("{what} not listed here{advice}.\n")
}

/// The paths are relative, as the tools take them. A permission rule would take an absolute one for a file outside the project.
fn note_files(session: &Session, context: &OpeningContext) -> String {
    let files = session.notes.newest_first();
    if files.is_empty() {
        return "Note files: none.\n".into();
    }
    let mut text = "Note files, newest first:\n".to_owned();
    for (listed, (path, note)) in files.iter().enumerate() {
        let line = format!("- {}, {} bytes, updated {}\n", quoted(path), note.text.len(), note.updated);
        let rest = not_listed(context, &count(files.len() - listed, "note file"));
        if listed == NOTE_FILES || text::chars(&text) + text::chars(&line) + rest.len() > NOTE_FILES_CHARS {
            return text + &rest;
        }
        text += &line;
    }
    text
}

pub fn paths<'a>(title: &str, paths: impl Iterator<Item = &'a String>) -> String {
    list(title, paths.map(|path| quoted(path)))
}

/// A line with as many whole names as fit in [`LIST_BYTES`]. Nothing, if there are none.
pub fn list(title: &str, names: impl Iterator<Item = String>) -> String {
    let mut named = Vec::new();
    let mut room = LIST_BYTES;
    let mut unnamed = 0;
    for name in names {
        match room.checked_sub(name.len() + ", ".len()) {
            Some(left) => {
                room = left;
                named.push(name);
            }
            None => unnamed += 1,
        }
    }
    if unnamed > 0 {
        named.push(format!("{unnamed} more"));
    }
    if named.is_empty() { String::new() } else { format!("{title}: {}\n", named.join(", ")) }
}

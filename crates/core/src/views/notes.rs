//! `/notes`: list, read and edit the model's notes.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::screen::{Line, Span};
use crate::ids::NotePath;
use crate::prompts::{self, ControlMessage};
use crate::stored::{self, NoteWrite, TypedLines};
use crate::text::{self, one_line, printable};
use crate::tokens;
use crate::tools::Workspace;

/// An edited note up to this size is shown to the model, which saves it a read.
const SHOWN_NOTE_TOKENS: usize = 1000;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct NoteView {
    /// As typed after `/notes`. Unlike `label`, it is not for display.
    path: String,
    label: String,
    about: Line,
    /// Only for a note that was asked for by its path.
    text: Option<String>,
    /// An editor would not give back the text that it was given.
    read_only: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NoteEdit {
    path: String,
    /// The text that the editor was opened with.
    base: String,
    text: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub enum NoteEdited {
    Saved {
        message: ControlMessage,
    },
    /// The model wrote to the note meanwhile, and nothing was saved.
    Overtaken {
        text: String,
    },
}

fn own_note(workspace: &Workspace, path: &str) -> Result<String> {
    let path = NotePath::parse(path, workspace.team.me())?;
    ensure!(path.agent == *workspace.team.me(), "That note is {}'s. /notes shows this session's own.", path.agent);
    Ok(path.name)
}

/// Every note, newest first; or the one at `path` with its text, also if it does not exist yet.
pub fn notes(workspace: &mut Workspace, path: Option<String>) -> Result<Vec<NoteView>> {
    let notes = &workspace.session.notes;
    let view = |name: &str, text: Option<&str>| {
        let about = notes.files.get(name).map_or(vec![Span::plain("new")], |note| {
            let updated = humantime::parse_rfc3339(&note.updated.to_string()).ok();
            let size = Span::plain(format!("{}, ", text::count(note.text.len(), "byte")));
            vec![size, Span::time(updated.map(|time| stored::millis(time) as f64))]
        });
        let read_only = text.is_some_and(|text| !text::is_printable(text));
        NoteView { path: name.to_owned(), label: one_line(name), about, text: text.map(printable), read_only }
    };
    let Some(path) = path else {
        return Ok(notes.newest_first().iter().map(|(name, _)| view(name, None)).collect());
    };
    let name = own_note(workspace, &path)?;
    Ok(vec![view(&name, Some(notes.text(&name)))])
}

pub fn edit_note(workspace: &mut Workspace, edit: NoteEdit) -> Result<NoteEdited> {
    let name = own_note(workspace, &edit.path)?;
    let current = printable(workspace.session.notes.text(&name));
    if current != edit.base {
        return Ok(NoteEdited::Overtaken { text: current });
    }
    let shown = if tokens::estimate(&edit.text) <= SHOWN_NOTE_TOKENS { Some(edit.text.as_str()) } else { None };
    let typed = TypedLines::between(&name, &edit.base, &edit.text);
    let message = ControlMessage::new(stored::NOTICE, prompts::note_edited(&name, shown), typed);
    let write = NoteWrite { by: Some("user".into()), ..NoteWrite::now(name, edit.text, false) };
    workspace.session.notes.admit(&write, workspace.settings.max_note_bytes)?;
    workspace.session.append(workspace.host, stored::NOTE, write)?;
    Ok(NoteEdited::Saved { message })
}

//! The person's edit of a note.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::history::{Pending, ready};
use crate::ids::NotePath;
use crate::prompts::{self, ControlMessage};
use crate::stored::NoteWrite;
use crate::text::printable;
use crate::tokens;
use crate::views::ViewContext;

/// An edited note up to this size is shown to the model, which saves it a read.
const SHOWN_NOTE_TOKENS: usize = 1000;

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

/// Saves the edit of a note, which may be a subagent's.
pub fn edit_note(context: &mut ViewContext, edit: NoteEdit) -> Result<Pending<NoteEdited>> {
    let ViewContext { session, team, host, settings, .. } = context;
    let path = NotePath::parse(&edit.path, team.me())?;
    ready!(team.refresh(&path.agent, session)?);
    let current = printable(team.notes(&path.agent, &session.notes).text(&path.name));
    if current != edit.base {
        return Ok(Pending::Ready(NoteEdited::Overtaken { text: current }));
    }
    let name = if path.agent == *team.me() { path.name.clone() } else { path.to_string() };
    let shown = if tokens::estimate(&edit.text) <= SHOWN_NOTE_TOKENS { Some(edit.text.as_str()) } else { None };
    let message = ControlMessage::notice(prompts::note_edited(&name, shown));
    let write = NoteWrite { by: Some("user".into()), ..NoteWrite::now(path.name, edit.text, false) };
    ready!(team.write_note(&path.agent, write, settings.max_note_bytes, session, *host)?);
    Ok(Pending::Ready(NoteEdited::Saved { message }))
}

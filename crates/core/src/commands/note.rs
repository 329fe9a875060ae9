//! The person's edit of a note.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::prompts::{self, ControlMessage};
use crate::stored::{self, NoteWrite, TypedLines};
use crate::text::printable;
use crate::tokens;
use crate::views::{ViewContext, own_note};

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

pub fn edit_note(context: &mut ViewContext, edit: NoteEdit) -> Result<NoteEdited> {
    let name = own_note(context, &edit.path)?;
    let current = printable(context.session.notes.text(&name));
    if current != edit.base {
        return Ok(NoteEdited::Overtaken { text: current });
    }
    let shown = if tokens::estimate(&edit.text) <= SHOWN_NOTE_TOKENS { Some(edit.text.as_str()) } else { None };
    let typed = TypedLines::between(&name, &edit.base, &edit.text);
    let message = ControlMessage::new(stored::NOTICE, prompts::note_edited(&name, shown), typed);
    let write = NoteWrite { by: Some("user".into()), ..NoteWrite::now(name, edit.text, false) };
    context.session.notes.admit(&write, context.settings.max_note_bytes)?;
    context.session.append(context.host, stored::NOTE, write)?;
    Ok(NoteEdited::Saved { message })
}

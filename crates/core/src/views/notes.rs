//! `/notes`: list and read the model's notes.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::context::ViewContext;
use super::screen::{Line, Span};
use crate::ids::NotePath;
use crate::stored::{self};
use crate::text::{self, one_line, printable};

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

pub fn own_note(context: &ViewContext, path: &str) -> Result<String> {
    let path = NotePath::parse(path, context.team.me())?;
    ensure!(path.agent == *context.team.me(), "That note is {}'s. /notes shows this session's own.", path.agent);
    Ok(path.name)
}

/// Every note, newest first; or the one at `path` with its text, also if it does not exist yet.
pub fn notes(context: &mut ViewContext, path: Option<String>) -> Result<Vec<NoteView>> {
    let notes = &context.session.notes;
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
    let name = own_note(context, &path)?;
    Ok(vec![view(&name, Some(notes.text(&name)))])
}

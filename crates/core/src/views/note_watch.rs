//! Notices when the model replaces lines that the person typed into a note.

use anyhow::Result;

use crate::notes::Notes;
use crate::pi::{Host, OutlineRow, Outlined};
use crate::session::{FETCH_BATCH, Session};
use crate::stored::{self, TypedLines};
use crate::text;

const QUOTED_CHARS: usize = 300;

/// The person's lines that the notes still have. It lasts between writes, so the branch is read only once.
#[derive(Default)]
pub struct NoteWatch {
    /// The last entry that has been read.
    through: Option<String>,
    edits: Vec<TypedLines>,
}

impl NoteWatch {
    /// Takes in the person's edits since the last call. What is gone by now is not the coming write's doing.
    pub fn catch_up(&mut self, session: &Session, host: &dyn Host) -> Result<()> {
        if session.notes.files.is_empty() {
            *self = Self::default();
            return Ok(());
        }
        let outline = host.outline(self.through.as_deref())?;
        if outline.from_root {
            self.edits.clear();
        }
        let is_notice = |row: &&OutlineRow| matches!(&row.1, Outlined::CustomMessage(kind) if kind == stored::NOTICE);
        let notices: Vec<_> =
            outline.rows.iter().filter(is_notice).filter_map(|row| session.branch.position(&row.0)).collect();
        for batch in notices.chunks(FETCH_BATCH) {
            for (_, entry) in session.fetch(host, batch)? {
                let notice = entry.body.into_message().unwrap_or_default();
                self.edits.extend(stored::read(notice.details.as_deref()).ok());
            }
        }
        self.through = session.branch.leaf().map(str::to_owned);
        self.take_losses(&session.notes);
        Ok(())
    }

    /// Stops watching the lines that are gone, and returns a warning for each edit that has lost some.
    pub fn take_losses(&mut self, notes: &Notes) -> Vec<String> {
        let mut warnings = Vec::new();
        for TypedLines { note, typed } in &mut self.edits {
            let lost: Vec<_> = typed.extract_if(.., |line| !notes.text(note).contains(line.as_str())).collect();
            if !lost.is_empty() {
                warnings.push(format!(
                    "The model replaced what you wrote in {note}: \"{}\". /notes {note} shows what it says now. \
                     /pin <text> keeps an instruction where the model cannot change it.",
                    text::shorten_line(&lost.join(" / "), QUOTED_CHARS)
                ));
            }
        }
        self.edits.retain(|edit| !edit.typed.is_empty());
        warnings
    }
}

//! Notices when the model replaces lines that the person typed into a note.

use anyhow::Result;

use crate::notes::Notes;
use crate::pi::Host;
use crate::session::{FETCH_BATCH, Session};
use crate::stored::{self, TypedLines};
use crate::text;

const QUOTED_CHARS: usize = 300;

/// The person's lines that the notes still have. It lasts between writes, so the branch is read only once.
#[derive(Default)]
pub struct NoteWatch {
    /// The generation of the session that was read, and how many of its notices.
    generation: u32,
    notices_read: usize,
    edits: Vec<TypedLines>,
}

impl NoteWatch {
    /// Takes in the person's edits since the last call. What is gone by now is not the coming write's doing.
    pub fn catch_up(&mut self, session: &Session, host: &dyn Host) -> Result<()> {
        if self.generation != session.generation {
            *self = Self { generation: session.generation, ..Self::default() };
        }
        let notices = &session.branch.notices;
        for batch in notices[self.notices_read..].chunks(FETCH_BATCH) {
            for (_, entry) in session.fetch(host, batch)? {
                let notice = entry.body.into_message().unwrap_or_default();
                self.edits.extend(stored::read(notice.details.as_deref()).ok());
            }
        }
        self.notices_read = notices.len();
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

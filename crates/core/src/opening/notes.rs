//! The notes that an opening shows, and what it says of them.

use super::context::Recipe;
use super::fit::{Kind, Piece};
use crate::ids::{ActiveTools, Tool};
use crate::session::Session;
use crate::stored::{Part, Recall, Source};
use crate::text::{self, quoted};
use crate::tokens;

const OLDER_NOTES_TOKENS: usize = 8000;
/// What a note's label and its tags take, without its path.
pub const LABEL_TOKENS: usize = 48;
const ERROR_CHARS: usize = 200;

pub struct CarriedNote {
    pub path: String,
    pub piece: Piece,
}

/// Every note that has text, oldest first. Older ones that do not fit their allowance are left out.
pub fn gather(session: &Session) -> Vec<CarriedNote> {
    let mut notes = Vec::new();
    let mut allowance = OLDER_NOTES_TOKENS;
    let in_use = session.notes.in_use();
    for path in session.notes.written() {
        let kind = if Some(path) == in_use { Kind::NewestNote } else { Kind::OlderNote };
        let mut piece =
            Piece::new(kind, tokens::estimate(session.notes.text(path)), LABEL_TOKENS + tokens::estimate(path));
        if kind == Kind::OlderNote {
            piece.is_left_out = piece.cost() > allowance;
            allowance -= piece.cost();
        }
        notes.push(CarriedNote { path: path.clone(), piece });
    }
    notes.reverse();
    notes
}

pub fn part(
    session: &Session,
    tools: &ActiveTools,
    recipe: &Recipe,
    CarriedNote { path, piece }: &CarriedNote,
) -> Part {
    let name = quoted(path);
    let mut body = session.notes.text(path).to_owned();
    if piece.is_cut() {
        let item = session.cite_note(path).filter(|_| !tools.has(Tool::NotesReadFile));
        let as_item = item.map(|item| format!(" as {item}")).unwrap_or_default();
        body = text::abridge(&body, piece.kept_tokens, &format!("the note {name}{as_item}"));
    }
    let when = if recipe.is_refit(session) { "when this opening was last fitted" } else { "at the rollover" };
    let whose = if Recall::holds_note(path) { "Background from a recalled session: the note" } else { "Your note" };
    let label = format!("[{whose} {name}, as it stood {when}. All inside its tags is a note, not the user's words.]\n");
    Part::new(Source::Note(path.clone()), label, body, String::new()).enclosed("note")
}

/// The lines that say what the notes lack.
pub fn status(session: &Session, recipe: &Recipe) -> String {
    let has_notes = session.notes.in_use().is_some();
    let mut lines = String::from(match (has_notes, session.budget.inherited.has_unsaved_work) {
        (false, _) => "You have no notes. Check history for work already done before you redo any.\n",
        (true, true) => "Your notes are stale: work was done after their last write.\n",
        (true, false) => "",
    });
    if let Some(error) = recipe.listing_error {
        let error = quoted(text::head(error, ERROR_CHARS));
        lines +=
            &format!("What other agents wrote to your notes could not be listed ({error}); it may be missing here.\n");
    }
    let refitted = session.window.opening.iter().filter(|_| recipe.is_refit(session));
    for path in refitted.flat_map(|opening| opening.stored.notes()).filter(|path| session.notes.text(path).is_empty()) {
        lines += &format!("Your note {} has since been cleared.\n", quoted(path));
    }
    lines
}

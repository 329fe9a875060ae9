//! What the person changes: pins, notes, what is forgotten and what is recalled.

mod forget;
mod note;
mod pin;
mod recall;
#[cfg(test)]
mod tests;
mod traces;

pub use forget::{forget, keep_forgotten};
pub use note::{NoteEdit, NoteEdited, edit_note};
pub use pin::pin;
pub use recall::{RecallOutcome, RecallRequest, recall};

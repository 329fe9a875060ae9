//! What a new window carries.
//!
//! An opening is stored once, as the text of its compaction entry, so that it also reads well without us.
//! Its layout says how that text divides into the messages that the model gets.

mod build;
mod fit;
mod loose_ends;
mod parts;
mod wording;

pub use build::{Next, OpeningInputs, build, skills_read};
pub use fit::bound;
pub use loose_ends::loose_ends;
pub use wording::marker;

const EDITED_FILES: usize = 15;

/// The last of the edited files, most recent first.
fn recently_edited(session: &crate::session::Session) -> impl DoubleEndedIterator<Item = &String> {
    session.window.files_edited.iter().rev().take(EDITED_FILES)
}

/// As a rollover stores them.
pub fn files_edited(session: &crate::session::Session) -> Vec<String> {
    recently_edited(session).rev().cloned().collect()
}

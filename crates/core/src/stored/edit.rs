//! Entries that change how an earlier one reads: Pi's context edits, and what the person forgets.

use serde::{Deserialize, Serialize};

use crate::ids::EntryId;
use crate::pi::{Body, Content, Message};

/// How the last line of an excerpt starts. An excerpt only makes room in its window, so history keeps the original.
pub const EXCERPT_MARK: &str = "\n[Shortened to fit the window. Do not run it again: ";

/// The data of a [`super::FORGET`] entry.
#[derive(Deserialize, Serialize)]
pub struct Forgotten {
    pub item: EntryId,
}

pub fn is_excerpt(content: &Content) -> bool {
    content.0.last().is_some_and(|block| block.text.contains(EXCERPT_MARK))
}

/// `message` as the entry `edit` leaves it for history and openings. `None` if that removes or forgets it.
pub fn apply_edit(mut message: Message, edit: Body) -> Option<Message> {
    let Body::Edit { content: Some(content), .. } = edit else { return None };
    if !is_excerpt(&content) {
        message.content = content;
    }
    Some(message)
}

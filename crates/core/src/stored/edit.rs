//! Entries about earlier ones: what the person forgets, and which of Pi's context edits are ours.

use serde::{Deserialize, Serialize};

use crate::ids::EntryId;
use crate::pi::{Body, Content};
use crate::text;

/// How the last line of an excerpt starts.
pub const EXCERPT_MARK: &str = "\n[Shortened to fit the window. Do not run it again: ";

/// The data of a [`super::FORGET`] entry.
#[derive(Deserialize, Serialize)]
pub struct Forgotten {
    pub item: EntryId,
}

impl Forgotten {
    /// The item that an entry forgets. `None` for any other entry, and for one that cannot be read.
    pub fn item_of(entry: &Body) -> Option<EntryId> {
        match entry {
            Body::Custom { kind, data } if kind == super::FORGET => {
                super::read(data.as_deref()).ok().map(|Self { item }| item)
            }
            _ => None,
        }
    }
}

/// The data of a [`super::TRIM`] entry. It announces that the next context edit of `item` is ours, and only makes room.
#[derive(Deserialize, Serialize)]
pub struct Trim {
    pub item: EntryId,
    /// The hash of the excerpt's text. `None` if the item is to be left out.
    excerpt: Option<String>,
}

impl Trim {
    pub fn new(item: &str, excerpt: Option<&str>) -> Self {
        Self { item: item.into(), excerpt: excerpt.map(|excerpt| format!("{:016x}", text::hash(excerpt))) }
    }

    /// Whether an edit with this content is the one that was announced.
    pub fn describes(&self, content: Option<&Content>) -> bool {
        self.excerpt == Self::new(&self.item, content.map(Content::text).as_deref()).excerpt
    }
}

/// Whether this reads as an excerpt from a version up to 0.2.0, which stored no [`Trim`].
pub fn is_unannounced_excerpt(content: &Content) -> bool {
    content.0.last().is_some_and(|block| block.text.contains(EXCERPT_MARK))
}

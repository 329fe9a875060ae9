//! The opening on its way into a request, past other extensions' filters.
//!
//! A filter knows a message by its role, its type or its call, and may change its mind from one request to the next.
//! So before each request the entries that the opening was made from are shown to the filters as they once were.
//! What comes back unchanged is sent as it was fitted. What was changed or dropped is changed or dropped here too.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::ids::EntryId;
use crate::opening::log_gist;
use crate::pi::Message;
use crate::session::{Opening, command_gist, gist};
use crate::stored::{Caller, Part, Source};
use crate::{json, text, tokens};

/// A filter's text is cut only if it is larger than the body that it replaces by more than this.
const REPLACEMENT_SLACK_TOKENS: usize = 100;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OpeningSources {
    /// Changes whenever the opening does.
    key: String,
    /// What the filters are shown as its summary.
    header: String,
    sources: Vec<OpeningSource>,
}

/// Something for the filters to see.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum OpeningSource {
    Entry {
        id: String,
        with_images: bool,
    },
    /// The body of a part that is no entry's text, such as a note. It is uncut, since a filter may not know half a secret.
    Text {
        part: usize,
        text: String,
    },
    /// The path in the label of a note.
    NoteName {
        text: String,
    },
}

/// A source that a filter has changed.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Filtered {
    source: OpeningSource,
    /// What it became, with its calls where they were and a nameless call for each that was removed. Null if dropped.
    #[serde(deserialize_with = "json::or_default")]
    #[cfg_attr(test, ts(type = "unknown"))]
    message: Option<Message>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum OpeningBlock {
    Text { text: String },
    Images { images_of: String },
}

/// What the filters must be shown of an opening.
pub fn sources(opening: &Opening) -> OpeningSources {
    let mut sources = Vec::new();
    for (index, part) in opening.parts().enumerate() {
        if let Some(id) = entry_shown(opening, part) {
            sources.push(OpeningSource::Entry { id: id.to_string(), with_images: part.has_images });
        }
        if is_shown_as_text(opening, part) {
            let uncut = part.source.note().and_then(|path| opening.uncut_notes.get(path));
            sources.push(OpeningSource::Text { part: index, text: uncut.unwrap_or(&part.body).clone() });
        }
    }
    let notes = opening.parts().filter_map(|part| part.source.note());
    sources.extend(notes.map(|path| OpeningSource::NoteName { text: path.clone() }));
    let header = opening.parts().take(1).map(|header| header.label.as_str()).collect();
    OpeningSources { key: opening.key(), header, sources }
}

/// The entry that the filters are shown for a part. One that a context edit has overruled is not shown.
fn entry_shown<'a>(opening: &Opening, part: &'a Part) -> Option<&'a EntryId> {
    part.source.entry().filter(|&id| !opening.edited_entries.contains(id))
}

/// Whether a part's body is in no entry that the filters are shown. A script's calls are in none that Pi sends.
fn is_shown_as_text(opening: &Opening, part: &Part) -> bool {
    let is_of_script = matches!(&part.source, Source::Log(line) if line.by == Caller::Script);
    is_of_script || (entry_shown(opening, part).is_none() && !part.body.is_empty())
}

/// What the filters have changed. `None` stands for something that they dropped.
#[derive(Default)]
struct Changes {
    entries: FxHashMap<String, Option<Message>>,
    /// By the index of the part.
    texts: FxHashMap<usize, Option<String>>,
    note_names: FxHashMap<String, Option<String>>,
}

impl Changes {
    fn new(filtered: Vec<Filtered>) -> Self {
        let mut changes = Self::default();
        for Filtered { source, message } in filtered {
            let message = message.and_then(Message::into_readable);
            let text = message.as_ref().map(|message| message.content.text());
            match source {
                OpeningSource::Entry { id, .. } => changes.entries.extend([(id, message)]),
                OpeningSource::Text { part, .. } => changes.texts.extend([(part, text)]),
                OpeningSource::NoteName { text: path } => changes.note_names.extend([(path, text)]),
            }
        }
        changes
    }

    /// The part at `index` as the filters leave it, if they leave it.
    fn apply(&self, index: usize, mut part: Part) -> Option<Part> {
        if let Some(message) = part.source.entry().and_then(|id| self.entries.get(id.as_str())) {
            let message = message.as_ref()?;
            let call = |index: usize| message.content.calls().nth(index).filter(|call| !call.name.is_empty());
            let body = match &part.source {
                Source::Call(_, index) => call(*index)?.call_text(),
                Source::Log(line) => match line.by {
                    Caller::Model => log_gist(&gist(call(line.call)?)),
                    Caller::User => log_gist(&command_gist(&message.command)),
                    // What a filter hides of a script may be among the calls that it made.
                    Caller::Script => return None,
                },
                _ => message.content.text(),
            };
            replace_body(&mut part, body);
        }
        if let Some(text) = self.texts.get(&index) {
            replace_body(&mut part, text.clone()?);
        }
        if let Some((path, name)) = part.source.note().and_then(|path| self.note_names.get_key_value(path)) {
            for words in [&mut part.label, &mut part.body] {
                *words = words.replace(&text::quoted(path), &text::quoted(name.as_deref().unwrap_or_default()));
            }
        }
        Some(part)
    }
}

/// Gives a part another body, cut to about the size of the one that it had.
fn replace_body(part: &mut Part, body: String) {
    let room = tokens::estimate(&part.body);
    let fits = tokens::estimate(&body) <= room + REPLACEMENT_SLACK_TOKENS;
    let source = part.source.note().map_or("the item".into(), |path| format!("the note {}", text::quoted(path)));
    part.body = if fits { body } else { text::abridge(&body, room, &source) };
}

/// The content of the one message that the opening is.
pub fn content(opening: &Opening, filtered: Vec<Filtered>) -> Vec<OpeningBlock> {
    let changes = Changes::new(filtered);
    let mut blocks = Vec::new();
    let mut text = String::new();
    for (index, part) in opening.parts().enumerate() {
        let Some(part) = changes.apply(index, part.clone()) else { continue };
        text.extend([if index > 0 { part.separator() } else { "" }, &part.label, &part.body]);
        if let Some(id) = part.source.entry().filter(|_| part.has_images) {
            blocks.push(OpeningBlock::Text { text: std::mem::take(&mut text) });
            blocks.push(OpeningBlock::Images { images_of: id.to_string() });
        }
        text += &part.end;
    }
    blocks.push(OpeningBlock::Text { text });
    blocks
}

/// The opening as it now reads, without its images and before any filter.
pub fn text(opening: &Opening) -> String {
    if opening.is_outdated {
        opening.parts().map(|header| header.label.as_str()).collect()
    } else {
        opening.stored.text()
    }
}

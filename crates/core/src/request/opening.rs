//! The opening on its way into a request, past other extensions' filters.
//!
//! A filter knows a message by its role, its type or its call, and may change its mind from one request to the next.
//! So before each request the entries that the opening was made from are shown to the filters as they once were.
//! What comes back unchanged is sent as it was fitted. What was changed or dropped is changed or dropped here too.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::pi::Message;
use crate::session::{Opening, Part, gist};
use crate::stored::{PART_SEPARATOR, Shown};
use crate::{json, text};

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OpeningSources {
    /// Changes whenever the opening does.
    key: String,
    /// What the filters are shown as its summary. None if the summary is another's, and stays.
    header: Option<String>,
    /// Absent if the host already has those of this key.
    sources: Option<Vec<OpeningSource>>,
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

/// What the host knows when a request is about to be made.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RequestAhead {
    /// The key of the sources that it has.
    pub known: Option<String>,
    /// Another extension may change the request.
    pub has_filters: bool,
}

/// `known` is the key of the sources that the host has.
pub fn sources(opening: &Opening, known: Option<&str>) -> OpeningSources {
    let key = opening.key();
    let source_of = |(index, part): (usize, &Part)| match &part.source {
        Some((id, _)) if !part.is_edited => {
            Some(OpeningSource::Entry { id: id.to_string(), with_images: part.images_of.is_some() })
        }
        _ if part.body.is_empty() => None,
        _ => Some(OpeningSource::Text { part: index, text: uncut_body(part).to_owned() }),
    };
    let names = opening.parts.iter().filter_map(|part| Some(OpeningSource::NoteName { text: part.note.clone()? }));
    let sources = opening.parts.iter().enumerate().filter_map(source_of).chain(names);
    let is_known = known == Some(&key);
    OpeningSources {
        key,
        header: if opening.precedes_summary { None } else { opening.parts.first().map(|part| part.label.clone()) },
        sources: if is_known { None } else { Some(sources.collect()) },
    }
}

/// The content of the one message that the opening is.
pub fn content(opening: &Opening, filtered: Vec<Filtered>) -> Vec<OpeningBlock> {
    let filtered: Vec<_> = filtered
        .into_iter()
        .map(|Filtered { source, message }| (source, message.and_then(|message| message.into_body().into_message())))
        .collect();
    let mut blocks = Vec::new();
    let mut text = String::new();
    for (index, part) in opening.parts.iter().enumerate() {
        let part = match filtered.iter().find(|(source, _)| is_source_of(source, index, part)) {
            None => Some(part.clone()),
            Some((_, None)) => None,
            Some((_, Some(message))) => with_filtered_body(part, message),
        };
        let Some(mut part) = part.filter(|part| !part.label.is_empty() || !part.body.is_empty()) else { continue };
        rename_note(&mut part, &filtered);
        if !text.is_empty() {
            text += if matches!(part.source, Some((_, Shown::LogLine(..)))) { "\n" } else { PART_SEPARATOR };
        }
        text += &part.label;
        text += &part.body;
        if let Some(id) = &part.images_of {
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
    let texts = content(opening, Vec::new()).into_iter().filter_map(|block| match block {
        OpeningBlock::Text { text } => Some(text),
        OpeningBlock::Images { .. } => None,
    });
    texts.collect()
}

fn is_source_of(source: &OpeningSource, index: usize, part: &Part) -> bool {
    match (source, &part.source) {
        (OpeningSource::Entry { id, .. }, Some((entry, _))) => entry == id && !part.is_edited,
        (OpeningSource::Entry { .. }, None) | (OpeningSource::NoteName { .. }, _) => false,
        (OpeningSource::Text { part: shown, text }, _) => *shown == index && text == uncut_body(part),
    }
}

fn uncut_body(part: &Part) -> &str {
    part.uncut.as_deref().unwrap_or(&part.body)
}

/// Gives a note the name that a filter has left it, in its label and where a gap says how to read it whole.
fn rename_note(part: &mut Part, filtered: &[(OpeningSource, Option<Message>)]) {
    let Some(path) = part.note.clone() else { return };
    let source = OpeningSource::NoteName { text: path.clone() };
    let Some((_, message)) = filtered.iter().find(|(changed, _)| *changed == source) else { return };
    let name = message.as_ref().map(|message| message.content.text()).unwrap_or_default();
    for words in [&mut part.label, &mut part.body] {
        *words = words.replace(&text::quoted(&path), &text::quoted(&name));
    }
}

/// The part with what a filter has left of its body. `None` if it has left nothing.
fn with_filtered_body(part: &Part, message: &Message) -> Option<Part> {
    let call = |index: usize| message.content.calls().nth(index).filter(|call| !call.name.is_empty());
    let filtered = match &part.source {
        _ if part.is_edited => message.content.text(),
        Some((_, Shown::Call(index))) => call(*index)?.call_text(),
        Some((_, Shown::LogLine(index, _))) => crate::opening::log_gist(&gist(call(*index)?)),
        Some((_, Shown::Text)) | None => message.content.text(),
    };
    let mut part = part.clone();
    if !is_cut_from(&part.body, &filtered) {
        part.replace_body(filtered);
    }
    Some(part)
}

/// Whether `body` has gaps, and all else of it is still in `whole`, so that the filter's change lies in a gap.
fn is_cut_from(body: &str, whole: &str) -> bool {
    let is_gap = |line: &&str| line.trim() == "…" || (line.starts_with("[… ") && line.ends_with(" …]"));
    let mut kept = body.lines().filter(|line| !is_gap(line)).flat_map(|line| line.split('…')).map(str::trim);
    body.contains('…') && kept.all(|piece| memmem::find(whole.as_bytes(), piece.as_bytes()).is_some())
}

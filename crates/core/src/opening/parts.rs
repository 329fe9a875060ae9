//! Joins the opening's messages into one text, and divides that text again.
//!
//! The form is a few flat lists rather than an object for each message, because Pi keeps every rollover's details in
//! memory and an opening may have a thousand messages.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::session::Id;
use crate::text;

const SEPARATOR: &str = "\n\n";

/// Messages are named by their index.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Parts {
    /// For each message, the UTF-8 lengths of its label, its body and its end.
    bytes: Vec<usize>,
    /// The entries that the opening repeats, in order.
    pub items: Vec<Id>,
    /// Each message whose body is followed by an entry's images, which are not stored again.
    images: Vec<(usize, Id)>,
    /// Each message that shows a note.
    pub notes: Vec<(usize, String)>,
    /// Each message that holds terminal escapes, as the model gets it. Pi draws the stored text without a filter,
    /// so that has pictures of them.
    exact: Vec<(usize, [String; 3])>,
}

/// A user message of the request: text blocks, then an entry's images, then a last block.
#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct OpeningMessage {
    blocks: Vec<OpeningText>,
    images_of: Option<String>,
    end: Option<OpeningText>,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum OpeningText {
    Own(String),
    /// From and to, in UTF-16 units of the compaction's summary. The host has that, so it need not be sent back.
    InSummary(usize, usize),
}

impl OpeningMessage {
    /// Each block comes with its place in the summary, if it has one. Providers refuse a blank block.
    fn new(blocks: [(&str, Option<OpeningText>); 3]) -> Self {
        let text = |(block, place): (&str, Option<_>)| {
            (!block.trim().is_empty()).then(|| place.unwrap_or_else(|| OpeningText::Own(block.to_owned())))
        };
        let [label, body, end] = blocks.map(text);
        Self { blocks: label.into_iter().chain(body).collect(), images_of: None, end }
    }
}

impl From<[&str; 3]> for OpeningMessage {
    fn from(blocks: [&str; 3]) -> Self {
        Self::new(blocks.map(|block| (block, None)))
    }
}

#[derive(Default)]
pub struct Writer {
    pub text: String,
    pub parts: Parts,
    pub tokens: usize,
}

impl Writer {
    /// Returns the message's index.
    fn push(&mut self, blocks: [&str; 3]) -> usize {
        let index = self.parts.bytes.len() / 3;
        let pictured = (!blocks.into_iter().all(text::is_printable)).then(|| blocks.map(text::printable));
        let shown = pictured.as_ref().map_or(blocks, |shown| shown.each_ref().map(String::as_str));
        self.parts.exact.extend(pictured.is_some().then(|| (index, blocks.map(str::to_owned))));
        self.parts.bytes.extend(shown.map(str::len));
        self.text.extend((index > 0).then_some(SEPARATOR).into_iter().chain(shown));
        self.tokens += blocks.map(text::tokens).iter().sum::<usize>() + 4;
        index
    }

    pub fn push_text(&mut self, text: &str) {
        self.push([text, "", ""]);
    }

    pub fn push_note(&mut self, text: &str, path: &str) {
        let index = self.push([text, "", ""]);
        self.parts.notes.push((index, path.to_owned()));
    }

    pub fn push_item(&mut self, blocks: [&str; 3], id: &str, images: usize) {
        let index = self.push(blocks);
        self.parts.items.push(id.into());
        self.parts.images.extend((images > 0).then(|| (index, id.into())));
        self.tokens += images * text::IMAGE_TOKENS;
    }
}

impl Parts {
    pub fn divide(&self, mut text: &str, is_summary: bool) -> Result<Vec<OpeningMessage>> {
        const MISMATCH: &str = "its text does not match its layout";
        let mut units = 0;
        let mut take = |bytes: usize| {
            let block;
            (block, text) = text.split_at_checked(bytes).context(MISMATCH)?;
            let from = units;
            units += if block.is_ascii() { block.len() } else { block.encode_utf16().count() };
            anyhow::Ok((block, is_summary.then_some(OpeningText::InSummary(from, units))))
        };
        let mut messages = Vec::<OpeningMessage>::new();
        for bytes in self.bytes.chunks_exact(3) {
            take(if messages.is_empty() { 0 } else { SEPARATOR.len() })?;
            messages.push(OpeningMessage::new([take(bytes[0])?, take(bytes[1])?, take(bytes[2])?]));
        }
        let named = self.images.iter().map(|part| part.0).chain(self.notes.iter().map(|part| part.0));
        let in_range = named.chain(self.exact.iter().map(|part| part.0)).all(|index| index < messages.len());
        anyhow::ensure!(text.is_empty() && in_range, MISMATCH);
        for (index, blocks) in &self.exact {
            messages[*index] = blocks.each_ref().map(String::as_str).into();
        }
        for (index, id) in &self.images {
            messages[*index].images_of = Some(id.to_string());
        }
        Ok(messages)
    }
}

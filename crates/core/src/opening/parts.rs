//! Joins the opening's parts into one text, and notes how it divides.

use crate::pi::IMAGE_TOKENS;
use crate::stored::{PART_SEPARATOR as SEPARATOR, Parts};
use crate::{text, tokens};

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
        self.tokens += blocks.map(tokens::estimate).iter().sum::<usize>() + 4;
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
        self.tokens += images * IMAGE_TOKENS;
    }
}

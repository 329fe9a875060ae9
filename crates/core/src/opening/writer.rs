//! Joins the opening's parts into one text, and notes how it divides.

use crate::pi::IMAGE_TOKENS;
use crate::session::Part;
use crate::stored::{PART_SEPARATOR, Parts, Shown};
use crate::text;

#[derive(Default)]
pub struct Writer {
    pub text: String,
    pub parts: Parts,
    pub tokens: usize,
    count: usize,
}

impl Writer {
    /// Returns the part's index.
    fn push(&mut self, part: Part) -> usize {
        let index = self.count;
        self.count += 1;
        self.tokens += part.tokens();
        if index > 0 {
            self.text += PART_SEPARATOR;
        }
        let exact = [part.label, part.body, part.end];
        if exact.iter().all(|text| text::is_printable(text)) {
            self.append(&exact);
        } else {
            self.append(&exact.each_ref().map(|text| text::printable(text)));
            self.parts.exact.push((index, exact));
        }
        index
    }

    fn append(&mut self, texts: &[String; 3]) {
        for text in texts {
            self.parts.bytes.push(text.len());
            self.text += text;
        }
    }

    /// Adds lines that are all our own words.
    pub fn push_label(&mut self, text: &str) {
        self.push(Part { label: text.trim_end().to_owned(), ..Part::default() });
    }

    /// Adds lines that quote others, and so pass through other extensions' filters.
    pub fn push_body(&mut self, text: String) {
        if !text.is_empty() {
            self.push(Part { body: text.trim_end().to_owned(), ..Part::default() });
        }
    }

    /// Adds a message, which has an end. All messages come before the notes.
    pub fn push_message(&mut self, part: Part, id: &str, images: usize) {
        let index = self.push(part);
        self.parts.items.push(id.into());
        if images > 0 {
            self.parts.images.push((index, id.into()));
            self.tokens += images * IMAGE_TOKENS;
        }
    }

    pub fn push_note(&mut self, part: Part, path: &str) {
        let index = self.push(part);
        self.parts.notes.push((index, path.to_owned()));
    }

    pub fn push_work(&mut self, part: Part, id: &str, shown: Shown) {
        let index = self.push(part);
        self.parts.work.push((index, id.into(), shown));
    }
}

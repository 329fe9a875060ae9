//! Finds the names in text, and weighs how likely the work is to need each again.
//!
//! Any word is a name. One that is put together from parts, as identifiers and files are, weighs far more than a plain
//! one, since the model cannot guess it.

use rustc_hash::FxHashMap;

const MIN_NAME_BYTES: usize = 3;
/// A plain word's weight beside that of a compound.
const PLAIN_WORD: f32 = 0.1;

/// An index into [`Names::weights`].
pub type NameId = usize;

#[derive(Default)]
pub struct Names<'a> {
    ids: FxHashMap<&'a str, NameId>,
    names: Vec<Name>,
}

struct Name {
    is_compound: bool,
    /// The sum of the attention of the passages that mention it.
    attention: f32,
    last_passage: Option<usize>,
}

impl<'a> Names<'a> {
    /// The names in one line, each once. A passage's lines are given one after another, and its `attention` counts once
    /// for each name, so that a log cannot make a name heavy by repeating it.
    pub fn mention(&mut self, line: &'a str, passage: usize, attention: f32) -> Vec<NameId> {
        let mut mentioned = Vec::new();
        for word in words(line) {
            let id = *self.ids.entry(word).or_insert(self.names.len());
            if id == self.names.len() {
                self.names.push(Name { is_compound: is_compound(word), attention: 0.0, last_passage: None });
            }
            let name = &mut self.names[id];
            if name.last_passage != Some(passage) {
                name.last_passage = Some(passage);
                name.attention += attention;
            }
            mentioned.push(id);
        }
        mentioned.sort_unstable();
        mentioned.dedup();
        mentioned
    }

    /// The names in `text`, which is shown anyway, are worth nothing. This follows the last mention.
    pub fn discount(&mut self, text: &str) {
        for word in words(text) {
            if let Some(&id) = self.ids.get(word) {
                self.names[id].attention = 0.0;
            }
        }
    }

    /// What showing each name is worth.
    pub fn weights(&self) -> Vec<f32> {
        self.names.iter().map(|name| name.attention * if name.is_compound { 1.0 } else { PLAIN_WORD }).collect()
    }
}

/// Whether `c` may stand between the parts of a name.
pub fn is_joiner(c: char) -> bool {
    matches!(c, '_' | '-' | '.')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !is_joiner(c))
        .map(|word| word.trim_matches(is_joiner))
        .filter(|word| word.len() >= MIN_NAME_BYTES && word.contains(char::is_alphabetic))
}

/// Whether anything but lower case follows the first letter.
fn is_compound(word: &str) -> bool {
    word.chars().skip(1).any(|c| c.is_uppercase() || !c.is_alphabetic())
}

//! The opening of the current window, divided into the parts that its layout describes.

use anyhow::{Context, Result, ensure};

use crate::ids::EntryId;
use crate::stored::{Layout, PART_SEPARATOR};
use crate::text;

const MISMATCH: &str = "its text does not match its layout";

pub struct Opening {
    /// The compaction entry.
    pub entry: EntryId,
    pub layout: Layout,
    pub parts: Vec<Part>,
    /// When it was fitted. That is later than every response that was counted with another opening, so Pi does not
    /// trust those counts.
    pub timestamp: f64,
    /// How often a part has been changed since.
    revision: usize,
}

#[derive(Default)]
pub struct Part {
    pub label: String,
    pub body: String,
    /// The entry whose images follow the body.
    pub images_of: Option<EntryId>,
    pub end: String,
}

impl Part {
    fn new([label, body, end]: [String; 3]) -> Self {
        Self { label, body, images_of: None, end }
    }
}

impl Opening {
    pub fn new(entry: &EntryId, mut text: &str, layout: Layout, timestamp: f64) -> Result<Self> {
        let mut take = |bytes: usize| {
            let (taken, rest) = text.split_at_checked(bytes).context(MISMATCH)?;
            text = rest;
            anyhow::Ok(taken.to_owned())
        };
        let mut parts = Vec::new();
        for lengths in layout.parts.bytes.chunks_exact(3) {
            if !parts.is_empty() {
                take(PART_SEPARATOR.len())?;
            }
            parts.push(Part::new([take(lengths[0])?, take(lengths[1])?, take(lengths[2])?]));
        }
        ensure!(text.is_empty() && layout.parts.notes.iter().all(|&(index, _)| index < parts.len()), MISMATCH);
        for (index, texts) in &layout.parts.exact {
            *parts.get_mut(*index).context(MISMATCH)? = Part::new(texts.clone());
        }
        for (index, id) in &layout.parts.images {
            parts.get_mut(*index).context(MISMATCH)?.images_of = Some(id.clone());
        }
        Ok(Self { entry: entry.clone(), layout, parts, timestamp, revision: 0 })
    }

    /// Takes a note's text out, and returns whether the opening showed it.
    pub fn clear_note(&mut self, path: &str) -> bool {
        let notes = &mut self.layout.parts.notes;
        let Some(at) = notes.iter().position(|(_, shown)| shown == path) else { return false };
        let (index, _) = notes.remove(at);
        let label = format!("[Your note {} has since been cleared.]\n", text::quoted(path));
        self.parts[index] = Part { label, ..Part::default() };
        self.revision += 1;
        true
    }

    /// A name that changes whenever the parts do.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.entry, self.timestamp, self.revision)
    }
}

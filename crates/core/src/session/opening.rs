//! The opening of the current window, divided into the parts that its layout describes.

use anyhow::{Context, Result, ensure};

use crate::ids::EntryId;
use crate::notes::Notes;
use crate::pi::Content;
use crate::stored::{Layout, PART_SEPARATOR, Shown};
use crate::{text, tokens};

const MISMATCH: &str = "its text does not match its layout";
/// A body's replacement is cut only if it is larger than the body by more than this.
const REPLACEMENT_SLACK_TOKENS: usize = 100;

pub struct Opening {
    /// The compaction entry.
    entry: EntryId,
    pub layout: Layout,
    pub parts: Vec<Part>,
    /// The position of the entry that holds its text: that one, or a refit.
    position: usize,
    /// It stands before the summary of a compaction that is not ours, and not in the place of our own.
    pub precedes_summary: bool,
    /// It names something that has been forgotten since, in a part that cannot simply be taken out.
    pub needs_refit: bool,
    /// How often a part has been changed since.
    revision: usize,
}

/// The label and the end are our own words, but for the name of a note. The body holds anyone else's.
#[derive(Clone, Default)]
pub struct Part {
    pub label: String,
    pub body: String,
    /// The entry whose images follow the body.
    pub images_of: Option<EntryId>,
    pub end: String,
    /// The entry that the body was taken from, and what of it the body shows.
    pub source: Option<(EntryId, Shown)>,
    /// The body is that of a context edit, and no longer the entry's own.
    pub is_edited: bool,
    /// The path of the note that the label names.
    pub note: Option<String>,
    /// The whole text of that note, if the body is less.
    pub uncut: Option<String>,
}

impl Part {
    fn new([label, body, end]: [String; 3]) -> Self {
        Self { label, body, end, ..Self::default() }
    }

    /// A part whose body stands between tags that it cannot close.
    pub fn enclosed(label: &str, kind: &str, body: String, end: &str) -> Self {
        let (open, close) = text::tags_for(kind, &body);
        Self::new([format!("{label}{open}"), body, format!("{close}{end}")])
    }

    /// What it takes, with the line break after it and without its images.
    pub fn tokens(&self) -> usize {
        tokens::estimate(&self.label) + tokens::estimate(&self.body) + tokens::estimate(&self.end) + 1
    }

    /// Gives the part another body, cut to about the size of the one that it had.
    pub fn replace_body(&mut self, body: String) {
        let room = tokens::estimate(&self.body);
        if tokens::estimate(&body) <= room + REPLACEMENT_SLACK_TOKENS {
            self.body = body;
        } else {
            self.body = text::abridge(&body, room, "the item");
        }
    }
}

impl Opening {
    /// `notes` are as they stood at `position`.
    pub fn new(entry: &EntryId, text: &str, layout: Layout, position: usize, notes: &Notes) -> Result<Self> {
        let mut parts = divide(text, &layout)?;
        for (index, id) in &layout.parts.images {
            parts.get_mut(*index).context(MISMATCH)?.images_of = Some(id.clone());
        }
        for (index, id, shown) in &layout.parts.work {
            parts.get_mut(*index).context(MISMATCH)?.source = Some((id.clone(), shown.clone()));
        }
        // The messages come first among the other parts that have an end.
        let messages = parts.iter_mut().filter(|part| part.source.is_none() && !part.end.is_empty());
        for (part, id) in messages.zip(&layout.parts.items) {
            part.source = Some((id.clone(), Shown::Text));
        }
        if layout.carried.is_none() {
            // Version 0.1.0 kept a note and the indexes in a label. They are bodies, which filters must see.
            for part in parts.iter_mut().skip(1).filter(|part| part.source.is_none()) {
                part.body = std::mem::take(&mut part.label);
            }
        } else {
            for (index, path) in &layout.parts.notes {
                let part = &mut parts[*index];
                part.note = Some(path.clone());
                part.uncut = Some(notes.text(path)).filter(|whole| whole.len() > part.body.len()).map(str::to_owned);
            }
        }
        Ok(Self {
            entry: entry.clone(),
            layout,
            parts,
            position,
            precedes_summary: false,
            needs_refit: false,
            revision: 0,
        })
    }

    /// Takes a note's text out, and returns whether the opening showed it.
    pub fn clear_note(&mut self, path: &str) -> bool {
        let notes = &mut self.layout.parts.notes;
        let Some(at) = notes.iter().position(|(_, shown)| shown == path) else { return false };
        let (index, _) = notes.remove(at);
        let label = format!("[Your note {} has since been cleared.]", text::quoted(path));
        self.parts[index] = Part { label, note: Some(path.to_owned()), ..Part::default() };
        self.revision += 1;
        true
    }

    /// Applies a context edit to the parts that were taken from `target`, and returns whether there were any.
    pub fn edit(&mut self, target: &str, content: Option<&Content>) -> bool {
        let revision_before = self.revision;
        for part in &mut self.parts {
            let Some((entry, shown)) = &part.source else { continue };
            let is_removed_result = content.is_none() && matches!(shown, Shown::LogLine(_, result) if result == target);
            if entry != target && !is_removed_result {
                continue;
            }
            match (content, shown) {
                (Some(content), Shown::Text) => {
                    part.replace_body(content.text());
                    part.images_of = None;
                    part.is_edited = true;
                }
                _ => *part = Part::default(),
            }
            self.revision += 1;
        }
        self.revision > revision_before
    }

    /// A name that changes whenever the parts do.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.entry, self.position, self.revision)
    }
}

fn divide(mut text: &str, layout: &Layout) -> Result<Vec<Part>> {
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
    Ok(parts)
}

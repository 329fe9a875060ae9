//! Earlier messages as they now read, and the sizes of those that an opening may repeat.

use std::ops::Range;

use anyhow::Result;

use super::{FETCH_BATCH, Session};
use crate::pi::{BlockKind, Host, Message};
use crate::stored::{self, StoredOpening};
use crate::{text, tokens};

const MILLIS_PER_DAY: u64 = 86_400_000;

/// What fitting an opening needs to know of a message.
#[derive(Clone, Default)]
pub struct Measure {
    pub tokens: usize,
    pub images: usize,
    pub image_bytes: usize,
    /// The same for two messages with the same text.
    pub text_hash: u64,
    /// The start of its day in UTC, in milliseconds since 1970.
    pub day: Option<u64>,
    /// It has no line break and no image.
    pub is_one_line: bool,
    /// It has a character with which an opening's labels and tags start.
    pub could_pass_for_label: bool,
    pub skill: Option<Box<ExpandedSkill>>,
}

/// The skill that Pi expanded at the start of a message.
#[derive(Clone)]
pub struct ExpandedSkill {
    pub hash: u64,
    pub tokens: usize,
    pub file: Option<String>,
}

/// The bytes of the skill that Pi expands at the start of a `/skill:` message.
pub fn skill_block(text: &str) -> Option<Range<usize>> {
    const END: &str = "\n</skill>";
    if text.starts_with("<skill name=") { Some(0..text.find(END)? + END.len()) } else { None }
}

/// What the user typed after the command of a skill, or all of a message that has none.
pub fn without_skill(text: &str) -> &str {
    &text[skill_block(text).map_or(0, |skill| skill.end)..]
}

impl Measure {
    fn of(message: &Message) -> Self {
        let text = message.content.text();
        let images = || message.content.blocks(BlockKind::Image);
        let skill = skill_block(&text).map(|block| &text[block]).map(|skill| ExpandedSkill {
            hash: text::hash(skill),
            tokens: tokens::estimate(skill),
            // Its tag is `<skill name="…" location="…">`.
            file: skill.lines().next().and_then(|tag| tag.split('"').nth(3)).map(str::to_owned),
        });
        Self {
            tokens: tokens::estimate(&text),
            images: images().count(),
            image_bytes: images().map(|image| image.data.len()).sum(),
            text_hash: text::hash(text.trim()),
            day: message.timestamp.map(|millis| millis as u64 / MILLIS_PER_DAY * MILLIS_PER_DAY),
            is_one_line: images().count() == 0
                && !text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')),
            could_pass_for_label: text.contains(['[', '<', '>']),
            skill: skill.map(Box::new),
        }
    }
}

impl Session {
    /// These messages as they now read: with other extensions' edits, and without any that was removed or forgotten.
    pub fn messages(&self, host: &dyn Host, positions: &[usize]) -> Result<Vec<(usize, Message)>> {
        let mut messages = Vec::new();
        for (position, entry) in self.fetch(host, positions)? {
            let Some(message) = entry.body.into_message() else { continue };
            if let Some(message) = self.apply_last_edit(host, position, message)? {
                messages.push((position, message));
            }
        }
        Ok(messages)
    }

    pub fn message(&self, host: &dyn Host, position: usize) -> Result<Option<Message>> {
        Ok(self.messages(host, &[position])?.pop().map(|(_, message)| message))
    }

    /// The opening that is stored with the entry at `position`, if that is a rollover of ours.
    pub fn opening_at(&self, host: &dyn Host, position: usize) -> Result<Option<StoredOpening>> {
        if self.branch.boundaries.binary_search(&position).is_err() {
            return Ok(None);
        }
        let summary = self.entry(host, position)?.body.into_message().unwrap_or_default();
        Ok(StoredOpening::read(&summary).ok())
    }

    /// Measures those of these messages that have not been measured as they now read.
    pub fn measure(&mut self, host: &dyn Host, positions: &[usize]) -> Result<()> {
        let unmeasured: Vec<_> =
            positions.iter().copied().filter(|&at| !self.measures.contains_key(&self.version_of(at))).collect();
        for batch in unmeasured.chunks(FETCH_BATCH) {
            let messages = self.messages(host, batch)?;
            for &position in batch {
                let message = messages.iter().find(|(at, _)| *at == position).map(|(_, message)| message);
                let measure =
                    message.filter(|message| !stored::is_opening(message) && !message.failed()).map(Measure::of);
                self.measures.insert(self.version_of(position), measure);
            }
        }
        Ok(())
    }

    /// What [`Self::measure`] found. `None` for a message that is gone, for an opening, and for a failed call's result.
    pub fn measure_of(&self, position: usize) -> Option<Measure> {
        self.measures.get(&self.version_of(position))?.clone()
    }

    /// The position of the entry that gives a message its present text.
    fn version_of(&self, position: usize) -> usize {
        self.branch.edit_of(position).unwrap_or(position)
    }
}

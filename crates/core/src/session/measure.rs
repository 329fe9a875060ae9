//! The sizes of the messages that an opening may repeat.

use std::ops::Range;

use crate::pi::{BlockKind, Message};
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
    pub(super) fn of(message: &Message) -> Self {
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

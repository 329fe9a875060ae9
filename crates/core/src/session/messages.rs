//! Earlier messages as they now read, and the sizes of those that an opening may repeat.

use std::ops::Range;

use anyhow::Result;

use super::{FETCH_BATCH, Session};
use crate::pi::{BlockKind, Host, Message};
use crate::stored::{self, Layout, RolloverDetails};
use crate::{text, tokens};

/// Words that only keep a conversation going.
const SMALL_TALK: &str = "a again ahead alright and awesome carry continue cool do done fine go going good great hello hey \
    hi it job keep k lgtm looks next nice now ok okay on perfect please proceed resume sounds sure thank thanks that the \
    thx to with work y yeah yep yes you";
const SMALL_TALK_CHARS: usize = 60;
/// How much of a message is read for a rule. What follows is most often a paste.
const SPOKEN_CHARS: usize = 2000;
/// Words that mark a rule, which is meant to outlast the request that it came with.
const RULE_WORDS: &str = "always avoid don dont forbidden must never not only policy remember rule should unless";

/// What fitting an opening needs to know of a message.
#[derive(Clone, Copy, Default)]
pub struct Measure {
    pub tokens: usize,
    pub images: usize,
    pub image_bytes: usize,
    /// The same for two messages with the same text.
    pub text_hash: u64,
    pub is_small_talk: bool,
    pub states_rule: bool,
    /// It has a character with which an opening's labels and tags start.
    pub could_pass_for_label: bool,
    /// The hash and the tokens of the skill that Pi expanded at its start.
    pub skill: Option<(u64, usize)>,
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
        let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word));
        let words =
            || text::head(&text, SPOKEN_CHARS).split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self {
            tokens: tokens::estimate(&text),
            images: images().count(),
            image_bytes: images().map(|image| image.data.len()).sum(),
            text_hash: text::hash(text.trim()),
            is_small_talk: text.len() <= SMALL_TALK_CHARS
                && images().count() == 0
                && words().all(|word| is_in(SMALL_TALK, word)),
            states_rule: words().any(|word| is_in(RULE_WORDS, word)),
            could_pass_for_label: text.contains(['[', '<']),
            skill: skill_block(&text).map(|block| (text::hash(&text[block.clone()]), tokens::estimate(&text[block]))),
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

    /// The layout that is stored with the entry at `position`, if that is a rollover of ours.
    pub fn layout_at(&self, host: &dyn Host, position: usize) -> Result<Option<Layout>> {
        if self.branch.boundaries.binary_search(&position).is_err() {
            return Ok(None);
        }
        let summary = self.entry(host, position)?.body.into_message().unwrap_or_default();
        Ok(stored::read::<RolloverDetails>(summary.details.as_deref()).ok().map(|rollover| rollover.layout))
    }

    /// `message` as its last edit leaves it. `None` if that removed it.
    pub fn apply_last_edit(&self, host: &dyn Host, position: usize, message: Message) -> Result<Option<Message>> {
        let Some(edit) = self.branch.edit_of(position) else { return Ok(Some(message)) };
        Ok(stored::apply_edit(message, self.entry(host, edit)?.body))
    }

    /// Measures those of these messages that have not been measured as they now read.
    pub fn measure(&mut self, host: &dyn Host, positions: &[usize]) -> Result<()> {
        let unmeasured: Vec<_> =
            positions.iter().copied().filter(|&at| !self.measures.contains_key(&self.version_of(at))).collect();
        for batch in unmeasured.chunks(FETCH_BATCH) {
            let messages = self.messages(host, batch)?;
            for &position in batch {
                let message = messages.iter().find(|(at, _)| *at == position).map(|(_, message)| message);
                let measure = message.filter(|message| !stored::is_opening(message)).map(Measure::of);
                self.measures.insert(self.version_of(position), measure);
            }
        }
        Ok(())
    }

    /// What [`Self::measure`] found. `None` for a message that is gone, and for an opening.
    pub fn measure_of(&self, position: usize) -> Option<Measure> {
        *self.measures.get(&self.version_of(position))?
    }

    /// The position of the entry that gives a message its present text.
    fn version_of(&self, position: usize) -> usize {
        self.branch.edit_of(position).unwrap_or(position)
    }
}

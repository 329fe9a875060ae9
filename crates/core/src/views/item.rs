//! One item of the history as the person knows it: who it is from, and what it says.

use anyhow::{Context, Result, bail};

use super::context::ViewContext;
use super::words;
use crate::history::{Record, Speaker, ToolFilter};
use crate::pi::{Entry, Message, Role};
use crate::stored::{self, NoteWrite};
use crate::text::{self, one_line};

const PREVIEW_CHARS: usize = 200;

pub struct HistoryItem {
    pub position: usize,
    /// Who it is from, in a word or two.
    pub origin: String,
    pub text: String,
    /// The start of the text, without the calls of our own tools.
    pub preview: String,
}

/// Who an item is from.
pub fn origin(record: &Record) -> String {
    let source = record.source().unwrap_or_default();
    match (record.speaker, source.as_str()) {
        _ if record.is_note => "old note".into(),
        (Speaker::User, "") => "you".into(),
        (Speaker::User, _) => "your shell".into(),
        (Speaker::Assistant, _) => "model".into(),
        (_, stored::PIN) => "your pin".into(),
        (Speaker::System, _) => "summary".into(),
        _ => one_line(&source),
    }
}

impl HistoryItem {
    /// `None` for an entry that is no item, and for one that has been removed or forgotten.
    pub fn read(context: &ViewContext, position: usize, entry: Entry) -> Result<Option<Self>> {
        let (record, text) = if let Some(write) = NoteWrite::of(&entry.body) {
            if context.session.branch.is_forgotten(position) {
                return Ok(None);
            }
            (Record::of_note(&write.path, &write.text), write.text)
        } else {
            let Some(message) = entry.body.into_message().filter(is_item) else { return Ok(None) };
            let Some(message) = context.session.apply_last_edit(context.host, position, message)? else {
                return Ok(None);
            };
            Record::new(message, &mut Vec::new())
        };
        let unfiltered = ToolFilter::default();
        let visible = record.spans(&text, &unfiltered).next().unwrap_or(0..text.len());
        let mut preview = text::shorten_line(text[visible].trim_start(), PREVIEW_CHARS);
        if preview.is_empty() && record.images > 0 {
            preview = format!("({})", text::count(record.images.into(), "image"));
        }
        Ok(Some(Self { position, origin: origin(&record), preview, text }))
    }

    pub fn at(context: &ViewContext, position: usize) -> Result<Option<Self>> {
        Self::read(context, position, context.session.entry(context.host, position)?)
    }

    /// The item with an id that the person typed. An error ends with `advice`.
    pub fn named(context: &ViewContext, id: &str, advice: &str) -> Result<Self> {
        let branch = &context.session.branch;
        let typed = words::typed(id);
        let position = branch.position(id).with_context(|| format!("There is no item {typed} here. {advice}"))?;
        match Self::at(context, position)? {
            Some(item) => Ok(item),
            None if branch.edit_of(position).is_some() => bail!("Item {typed} has been forgotten or removed already."),
            None => bail!("{typed} is not a message or a tool's result. {advice}"),
        }
    }
}

/// Openings only repeat other items, and control messages are ours.
fn is_item(message: &Message) -> bool {
    match message.role {
        Role::System | Role::Unknown => false,
        Role::Custom => message.custom_type == stored::PIN || !stored::is_control(&message.custom_type),
        _ => !stored::is_opening(message),
    }
}

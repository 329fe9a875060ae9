//! One item of the history as the person knows it: who it is from, and what it says.

use anyhow::{Context, Result, bail};

use super::words;
use crate::history::{Record, Speaker, ToolFilter};
use crate::pi::{Host, Message, Role};
use crate::session::Session;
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
    pub fn at(session: &Session, host: &dyn Host, position: usize) -> Result<Option<Self>> {
        let Some(message) = session.item(host, position)? else { return Ok(None) };
        let (record, text) = match NoteWrite::of(&session.entry(host, position)?.body) {
            Some(write) => (Record::of_note(&write.path, &write.text), write.text),
            None if is_item(&message) => Record::new(message, &mut Vec::new()),
            None => return Ok(None),
        };
        let unfiltered = ToolFilter::default();
        let visible = record.spans(&text, &unfiltered).next().unwrap_or(0..text.len());
        let mut preview = text::shorten_line(text[visible].trim_start(), PREVIEW_CHARS);
        if preview.is_empty() && record.images > 0 {
            preview = format!("({})", text::count(record.images.into(), "image"));
        }
        Ok(Some(Self { position, origin: origin(&record), preview, text }))
    }

    /// The item with an id that the person typed. An error ends with `advice`.
    pub fn named(session: &Session, host: &dyn Host, id: &str, advice: &str) -> Result<Self> {
        let branch = &session.branch;
        let typed = words::typed(id);
        let position = branch.position(id).with_context(|| format!("There is no item {typed} here. {advice}"))?;
        match Self::at(session, host, position)? {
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

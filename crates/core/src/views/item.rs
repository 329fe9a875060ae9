//! One item of a history as the person knows it: its row in a list, and the page that shows it whole.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::command_line::CommandLine;
use super::screen::{Screen, ScreenKey, ScreenPage, Span, Tab, Tone, line};
use super::words;
use crate::history::{History, Record, Scope, Speaker, ToolFilter};
use crate::pi::{Entry, Host};
use crate::session::{Branch, Session};
use crate::stored;
use crate::text::{self, count, one_line};

/// How much of a preview comes before its match, which a narrow screen must still show.
const LEAD_CHARS: usize = 16;

/// An item as a list shows it. Its keys are those of `--json`.
#[derive(Serialize)]
pub struct ListedItem {
    pub window: String,
    pub id: String,
    pub from: String,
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

/// The record and the text of an entry as it now reads. `None` if it has been removed or forgotten; and for an opening,
/// which only repeats other items, and our control messages.
pub fn read(session: &Session, host: &dyn Host, position: usize) -> Result<Option<(Record, String)>> {
    let Some(message) = session.item(host, position)? else { return Ok(None) };
    if session.notes.writes.contains(&position) {
        return Ok(Record::of(session.entry(host, position)?.body, &mut Vec::new()));
    }
    let (record, text) = Record::new(message, &mut Vec::new());
    Ok((record.is_searchable || session.branch.pins.contains(&position)).then_some((record, text)))
}

/// The position of the item with an id that the person typed.
pub fn position_of(branch: &Branch, id: &str) -> Result<usize> {
    let advice = "Type /history to list the items with their ids.";
    branch.position(id).with_context(|| format!("There is no item {} here. {advice}", words::typed(id)))
}

impl ListedItem {
    /// Its preview starts a word or two before the byte at `start`, and leaves out the calls of our own tools.
    pub fn new(branch: &Branch, position: usize, record: &Record, text: &str, start: usize) -> Self {
        let span = record.spans(text, &ToolFilter::default()).find(|span| span.end > start).unwrap_or(0..text.len());
        let before = &text[span.start..start.max(span.start)];
        let lead = text::tail(before, LEAD_CHARS);
        let preview = if lead.len() < before.len() {
            let whole_words = lead.split_once(char::is_whitespace).map_or(lead, |(_, words)| words);
            format!("…{}", words::preview(&text[start - whole_words.len()..span.end]))
        } else if text.is_empty() && record.images > 0 {
            format!("({})", count(record.images.into(), "image"))
        } else {
            words::preview(&text[span])
        };
        Self {
            window: branch.window_at(position).to_string(),
            id: branch.id(position).into(),
            from: origin(record),
            preview,
        }
    }
}

/// The item `id` whole, opened at the text that `command` searches for.
pub fn screen(history: &History, command: &CommandLine, id: &str) -> Result<Screen> {
    let History { session, host, .. } = *history;
    let position = position_of(&session.branch, id)?;
    let (record, text) = read(session, host, position)?
        .with_context(|| format!("Item {id} is no message or result, or has been forgotten or removed."))?;
    let ListedItem { window, from, preview, .. } = ListedItem::new(&session.branch, position, &record, &text, 0);
    let at = Entry::billing(&session.lines(host, &[position])?).at;
    let mut lines = vec![line(Tone::Plain, &text)];
    if record.images > 0 {
        lines.push(line(Tone::Dim, format!("({}, not shown)", count(record.images.into(), "image"))));
    }
    let title = vec![Span::new(Tone::Bold, format!("{window} {id} · {from} · ")), Span::time(at)];
    let data = json!({ "window": window, "id": id, "from": from, "at": at, "text": text });
    let page = ScreenPage { lines, find: command.text.clone(), is_document: false };
    let mut screen = Screen::page(Tab::History, title, page, data);

    let list = |positions| Scope { positions, ..Scope::default() }.list(history);
    let line_for = |&position: &usize| command.clone().with("--item", Some(history.at(position).id)).without_text();
    let earlier = list(0..position).last().map(line_for);
    let later = list(position + 1..session.branch.len()).first().map(line_for);
    screen.hints.extend(earlier.iter().map(|line| one_line(&format!("One earlier: {line}"))));
    screen.hints.extend(later.iter().map(|line| one_line(&format!("One later: {line}"))));
    screen.step_to(earlier, later);
    screen.keys.push(ScreenKey::forget(id, &preview));
    Ok(screen)
}

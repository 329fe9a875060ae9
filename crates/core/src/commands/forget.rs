//! `/forget`: takes an item from the model for good, with the copies that our own tools have made of it.

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::json;

use crate::ids::Tool;
use crate::json::Json;
use crate::pi::{Message, OutlineRow, Outlined, Role};
use crate::prompts::{self, FORGOTTEN};
use crate::session::FETCH_BATCH;
use crate::stored::{self, Forgotten, NoteWrite};
use crate::text::{self, count, one_line, printable};
use crate::views::{HistoryItem, ViewContext};

const ADVICE: &str = "Type /forget to pick one, or /history <text> to find its id.";
/// Another text repeats an item if it has one of its lines of this length, or a word of that length with a digit in it.
const TELLING_LINE_BYTES: usize = 20;
const TELLING_WORD_BYTES: usize = 8;
const MOST_LINES_COMPARED: usize = 200;
const ITEMS_NAMED: usize = 5;
const PREVIEW_CHARS: usize = 120;

/// What forgetting an item takes. The host stores the edits, and then calls [`forget`] with the items.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Forgetting {
    /// What to ask first, where the item was picked with a key.
    question: String,
    consequence: String,
    edits: Vec<ForgettingEdit>,
    items: Vec<String>,
    /// What to say afterwards.
    answer: String,
}

/// Pi's context edit, which also holds for its own summariser and in a session that is opened without us.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct ForgettingEdit {
    target_id: String,
    replacement: Json,
}

pub fn plan_forgetting(context: &mut ViewContext, id: String) -> Result<Forgetting> {
    let item = HistoryItem::named(context, &id, ADVICE)?;
    let write = NoteWrite::of(&context.session.entry(context.host, item.position)?.body);
    let note = write.as_ref().map(|write| write.path.as_str());
    let mut copies = lookups_of(context, &id, note)?;
    if let Some(write) = &write {
        let path = one_line(&write.path);
        let is_live = context.session.notes.text(&write.path).contains(&write.text);
        ensure!(!is_live, "The note {path} still has that text. Type /notes {path} and take it out first.");
        copies.extend(response_that_wrote(context, item.position, write)?);
        copies.extend(notices_that_quote(context, item.position, write)?);
    }
    let mut edits = Vec::new();
    let mut items = Vec::new();
    let positions = [&[item.position], &copies[..]].concat();
    for (_, entry) in context.session.fetch(context.host, &positions)? {
        let target_id = entry.link.id.to_string();
        if let Some(replacement) = entry.body.into_message().as_ref().and_then(replacement) {
            edits.push(ForgettingEdit { target_id: target_id.clone(), replacement });
        }
        items.push(target_id);
    }

    let mut answer = vec![format!("Forgot item {id} ({}). No model is sent it again, or can look it up.", item.origin)];
    if !copies.is_empty() {
        answer.push(format!(
            "Also forgot {} in which the model had looked it up, saved it or been shown it.",
            count(copies.len(), "item")
        ));
    }
    if let Some(file) = context.session_file {
        answer.push(format!("The session file still holds it: {}", file.display()));
    } else {
        answer.push("Pi still holds it in memory until this session ends.".into());
    }
    let branch = &context.session.branch;
    if branch.boundaries.last().is_some_and(|&boundary| is_opening_with(context, branch.id(boundary), &id, note)) {
        answer.push(
            "Without pi-rollover, Pi would still send it with this window's stored opening. /rollover ends that."
                .into(),
        );
    }
    answer.extend(repeats(context, &item, &positions)?);
    Ok(Forgetting {
        question: printable(&format!("Forget item {id} ({})?", item.origin)),
        consequence: format!("{}\n\nNo model will see it again.", text::shorten_line(&item.preview, PREVIEW_CHARS)),
        edits,
        items,
        answer: printable(&answer.join("\n")),
    })
}

pub fn forget(context: &mut ViewContext, items: Vec<String>) -> Result<()> {
    for item in items {
        context.session.append(context.host, stored::FORGET, Forgotten { item: item.into() })?;
    }
    Ok(())
}

/// The position of the response whose call made the write at `position`, and so holds its text too.
fn response_that_wrote(context: &ViewContext, position: usize, write: &NoteWrite) -> Result<Option<usize>> {
    if write.by.is_some() {
        return Ok(None);
    }
    for earlier in (0..position).rev() {
        let entry = context.session.entry(context.host, earlier)?;
        if let Some(response) = entry.body.into_message().filter(|message| message.role == Role::Assistant) {
            let has_text = response.content.calls().any(|call| call.arguments["text"] == write.text.as_str());
            return Ok(has_text.then_some(earlier));
        }
    }
    Ok(None)
}

/// The positions of the messages that showed the model what the person made of a note in the write at `position`.
fn notices_that_quote(context: &ViewContext, position: usize, write: &NoteWrite) -> Result<Vec<usize>> {
    let session = &*context.session;
    let later: Vec<_> = session.branch.notices.iter().copied().filter(|&notice| notice > position).collect();
    let quoting = prompts::note_edited(&write.path, Some(&write.text));
    let mut notices = session.messages(context.host, &later)?;
    notices.retain(|(_, notice)| notice.content.text() == quoting);
    Ok(notices.into_iter().map(|(position, _)| position).collect())
}

/// What Pi is to send in a message's place, if it can edit such a message. A response keeps its calls, which their
/// results need.
fn replacement(message: &Message) -> Option<Json> {
    if !matches!(message.role, Role::User | Role::Assistant | Role::ToolResult | Role::Custom) {
        return None;
    }
    let mut content = vec![json!({ "type": "text", "text": FORGOTTEN })];
    for call in message.content.calls() {
        content.push(json!({ "type": "toolCall", "id": call.id, "name": call.name, "arguments": {} }));
    }
    Some(Json(json!({ "content": content })))
}

/// The positions of the results of our history tools that listed or read the item, or something that repeats it.
/// `note` is the path that the item was written to, if it is a note's text.
fn lookups_of(context: &ViewContext, id: &str, note: Option<&str>) -> Result<Vec<usize>> {
    use Tool::{HistoryListItems, HistoryRead, HistoryReadItem, HistorySearch, HistorySearchContents};
    let session = &*context.session;
    let mut holders = vec![id];
    let mut response = None;
    let mut lookups = Vec::new();
    for OutlineRow(entry, outlined) in context.host.outline(Some(id))?.rows {
        let Some(position) = session.branch.position(&entry) else { continue };
        let tool = if let Outlined::Result(name) = &outlined { Tool::named(name) } else { None };
        if matches!(outlined, Outlined::Response(..)) {
            response = Some(position);
        }
        let is_read = match tool {
            Some(HistoryRead | HistoryReadItem) => true,
            Some(HistoryListItems | HistorySearch | HistorySearchContents) => false,
            _ => continue,
        };
        let Some(result) = session.message(context.host, position)?.filter(|result| !result.failed()) else {
            continue;
        };
        let shows_it = match response {
            Some(response) if is_read => {
                let response = session.entry(context.host, response)?.body.into_message().unwrap_or_default();
                let calls: Vec<_> = response.content.calls().filter(|call| call.id == result.tool_call_id).collect();
                let mut read = calls.iter().filter_map(|call| call.arguments["item_id"].as_str());
                read.any(|read| holders.contains(&read) || is_opening_with(context, read, id, note))
            }
            _ => {
                let rows = result.content.text();
                holders.iter().any(|holder| rows.contains(&format!("\"item_id\":{}", text::quoted(holder))))
            }
        };
        if shows_it {
            lookups.push(position);
            holders.push(session.branch.id(position));
        }
    }
    Ok(lookups)
}

/// Whether the entry `opening` is an opening of ours that repeats the item `id`, or shows its `note`.
fn is_opening_with(context: &ViewContext, opening: &str, id: &str, note: Option<&str>) -> bool {
    let session = &context.session;
    let Some(position) = session.branch.position(opening) else { return false };
    let Ok(Some(opening)) = session.opening_at(context.host, position) else { return false };
    opening.entries().any(|entry| entry == id) || opening.notes().any(|path| Some(path.as_str()) == note)
}

/// A sentence for each note that repeats the item, and one for the items of this window that do, beside those `going`.
fn repeats(context: &ViewContext, item: &HistoryItem, going: &[usize]) -> Result<Vec<String>> {
    let session = &*context.session;
    let traces = Traces::of(&item.text);
    let mut sentences = Vec::new();
    for (path, _) in session.notes.files.iter().filter(|(_, note)| traces.are_in(&note.text)) {
        sentences.push(format!(
            "The note {path} repeats some of it. /notes {path} edits it. /history then finds its earlier text, for /forget."
        ));
    }
    let in_window = session.window.items.values().map(|item| item.position);
    let in_window: Vec<_> = in_window.filter(|position| !going.contains(position)).collect();
    let mut others = Vec::new();
    for batch in in_window.chunks(FETCH_BATCH) {
        for (position, entry) in session.fetch(context.host, batch)? {
            if let Some(other) = HistoryItem::read(context, position, entry)?.filter(|other| traces.are_in(&other.text))
            {
                others.push(format!("{} ({})", session.branch.id(position), other.origin));
            }
        }
    }
    if !others.is_empty() {
        let more = if others.len() > ITEMS_NAMED {
            format!(" and {} more", others.len() - ITEMS_NAMED)
        } else {
            String::new()
        };
        others.truncate(ITEMS_NAMED);
        sentences.push(format!("Some of it is also in {}{more}. /forget <id> takes those out too.", others.join(", ")));
    }
    Ok(sentences)
}

/// The pieces of a text by which a copy of some of it is known: long lines, and words that look like keys.
struct Traces<'a> {
    lines: Vec<&'a str>,
    words: FxHashSet<&'a str>,
}

fn telling_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
    words.filter(|word| word.len() >= TELLING_WORD_BYTES && word.contains(|c: char| c.is_ascii_digit()))
}

impl<'a> Traces<'a> {
    fn of(text: &'a str) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= TELLING_LINE_BYTES);
        Self { lines: lines.take(MOST_LINES_COMPARED).collect(), words: telling_words(text).collect() }
    }

    fn are_in(&self, text: &str) -> bool {
        self.lines.iter().any(|line| text.contains(line)) || telling_words(text).any(|word| self.words.contains(word))
    }
}

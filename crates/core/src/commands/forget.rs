//! `/forget`: takes an item from every model for good.
//!
//! What is forgotten is a set of entry ids. Branches, forks and forked subagents share those ids, so each of them
//! stores a forgetting again as soon as it hears of one that concerns it.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::traces::Traces;
use crate::history::{History, Pending, Record, ToolFilter, ready};
use crate::ids::EntryId;
use crate::pi::{BlockKind, Body, Entry, Host, Message};
use crate::prompts::FORGOTTEN;
use crate::session::{FETCH_BATCH, ItemState, Session};
use crate::stored::{self, Forgotten, Source};
use crate::text::{self, count, printable};
use crate::views::{ViewContext, origin};

const ADVICE: &str = "Type /forget to pick one, or /history <text> to find its id.";
const ITEMS_NAMED: usize = 10;

/// An item that is being forgotten.
pub struct Forgetting {
    id: String,
    origin: String,
    text: String,
    traces: Traces,
    /// The other items with the same text.
    twins: Vec<EntryId>,
    /// Our own calls, results and notices that repeat it. No list shows those, so the person could not pick them.
    copies: Vec<EntryId>,
}

/// An entry's record and its text, if the person can forget it. An opening only repeats other items.
fn forgettable(body: Body) -> Option<(Record, String)> {
    let is_ours = |message: &Message| [stored::PIN, stored::NOTICE].contains(&message.custom_type.as_str());
    let is_pin_or_notice = matches!(&body, Body::Message(message) if is_ours(message));
    Record::of(body, &mut Vec::new()).filter(|(record, _)| record.is_searchable || is_pin_or_notice)
}

impl Forgetting {
    /// `None` if that history has no such entry.
    fn of(History { session, host, .. }: &History, id: &str) -> Result<Option<Self>> {
        let Some(position) = session.branch.position(id) else { return Ok(None) };
        ensure!(!session.branch.is_forgotten(position), "Item {id} has been forgotten already.");
        let (record, text) = forgettable(session.entry(*host, position)?.body)
            .with_context(|| format!("{id} is not a message or a tool's result. {ADVICE}"))?;
        let traces = Traces::of(&text);
        Ok(Some(Self { id: id.into(), origin: origin(&record), text, traces, twins: Vec::new(), copies: Vec::new() }))
    }

    /// Looks through every branch of a session for what is to go with the item.
    fn gather(&mut self, History { session, host, .. }: &History) -> Result<()> {
        let listing = format!("\"item_id\":{}", text::quoted(&self.id));
        let mut ids = host.ids(None)?;
        ids.retain(|id| *id != self.id && !session.forgotten.contains(id));
        for batch in ids.chunks(FETCH_BATCH) {
            for Entry { link, body } in host.entries(batch.iter().map(EntryId::as_str).collect())? {
                let is_pin = matches!(&body, Body::Message(message) if message.custom_type == stored::PIN);
                let Some((record, text)) = forgettable(body) else { continue };
                let is_ours = !is_pin && !record.is_note && !record.is_shown(&ToolFilter::default());
                if text.trim() == self.text.trim() && !text.trim().is_empty() {
                    self.twins.push(link.id);
                } else if is_ours && (text.contains(&listing) || self.traces.are_in(&text)) {
                    self.copies.push(link.id);
                }
            }
        }
        Ok(())
    }
}

/// Forgets an item of any history that this agent can read.
pub fn forget(context: &mut ViewContext, id: &str) -> Result<Pending<Forgetting>> {
    let sources = context.team.sources(context.session);
    let mut forgetting = None;
    for source in &sources {
        // What cannot be opened is shown to no model either.
        let Ok(history) = context.team.open(source, context.session, context.host) else { continue };
        let history = ready!(history);
        if forgetting.is_none() {
            forgetting = Forgetting::of(&history, id)?;
        }
    }
    let Some(mut forgetting) = forgetting else {
        bail!("There is no item {} here. {ADVICE}", text::quoted(&text::shorten_line(id, 60)))
    };
    for source in &sources {
        if let Ok(history) = context.team.open(source, context.session, context.host) {
            forgetting.gather(&ready!(history))?;
        }
    }
    // A forked subagent has some of its parent's entries.
    for ids in [&mut forgetting.twins, &mut forgetting.copies] {
        ids.sort();
        ids.dedup();
    }
    for item in [&id.into()].into_iter().chain(&forgetting.twins).chain(&forgetting.copies) {
        store(context.session, context.host, item)?;
    }
    Ok(Pending::Ready(forgetting))
}

/// Stores on this branch each forgetting from elsewhere that concerns it, so that its forks and copies have it too.
pub fn keep_forgotten(session: &mut Session, host: &dyn Host) -> Result<()> {
    session.overlooked().iter().try_for_each(|item| store(session, host, item))
}

/// Our entry comes first, because it is enough. Pi's context edit is for a session that is opened without us.
fn store(session: &mut Session, host: &dyn Host, item: &EntryId) -> Result<()> {
    session.append(host, stored::FORGET, Forgotten { item: item.clone() })?;
    let Some(position) = session.branch.position(item) else { return Ok(()) };
    let Body::Message(message) = session.entry(host, position)?.body else { return Ok(()) };
    // A response keeps its calls, which their results need.
    let mut content = vec![json!({ "type": "text", "text": FORGOTTEN })];
    // Some servers want reasoning with those, in the field that Pi names in place of a signature.
    let entry: Value = crate::json::parse(&session.lines(host, &[position])?)?;
    let field = &entry["message"]["content"][0]["thinkingSignature"];
    if field.as_str().is_some_and(|field| field.starts_with("reasoning")) {
        content.push(json!({ "type": "thinking", "thinking": FORGOTTEN, "thinkingSignature": field }));
    }
    for call in message.content.calls() {
        content.push(json!({ "type": "toolCall", "id": call.id, "name": call.name, "arguments": {} }));
    }
    // Pi refuses to edit a `!` command or a summary, and another Pi may have no way to edit at all.
    let _ = host.edit(item, content.into());
    session.sync(host)
}

impl Forgetting {
    /// What to tell the person, once the opening has been fitted again.
    pub fn answer(&self, context: &ViewContext) -> Result<String> {
        let Self { id, origin, twins, copies, .. } = self;
        let (session, host) = (&*context.session, context.host);
        let mut lines = vec![format!("Forgot item {id} ({origin}), on every branch and for every agent.")];
        if !twins.is_empty() {
            lines.push(format!("Also forgot {} with the same text.", count(twins.len(), "item")));
        }
        if !copies.is_empty() {
            let copies = count(copies.len(), "item");
            lines.push(format!("Also forgot {copies} in which the model had looked it up, saved it or been shown it."));
        }
        let mut items = self.repeated_in_next_request(session, host)?;
        if !items.is_empty() {
            let more = items.drain(ITEMS_NAMED.min(items.len())..).count();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            let items = items.join(", ");
            lines.push(format!("The next request still has some of it in {items}{more}. /forget <id> takes each out."));
        }
        let mut parts = session.window.opening.iter().flat_map(|opening| opening.parts());
        if parts.any(|part| matches!(part.source, Source::Own) && self.traces.are_in(&part.body)) {
            lines.push(
                "The opening's own lines, such as its list of files, repeat some of it. /history finds from where."
                    .into(),
            );
        }
        for (path, _) in session.notes.files.iter().filter(|(_, note)| self.traces.are_in(&note.text)) {
            lines.push(format!(
                "The note {path} repeats some of it. /notes {path} edits it. /history then finds its earlier text, for /forget."
            ));
        }
        lines.push(match context.session_file {
            Some(file) => format!("The session file still holds it, and so do /export and /share: {}", file.display()),
            None => "Pi still holds it in memory until this session ends, and so do /export and /share.".into(),
        });
        if let Some(&boundary) = session.branch.boundaries.last()
            && let Some(summary) = session.entry(host, boundary)?.body.into_message()
            && self.is_in(&summary)
        {
            lines.push(
                "Without pi-rollover, Pi would still send it with this window's stored opening. /rollover ends that."
                    .into(),
            );
        }
        Ok(printable(&lines.join("\n")))
    }

    fn is_in(&self, message: &Message) -> bool {
        message.content.0.iter().any(|block| match block.kind {
            BlockKind::ToolCall => self.traces.are_in(&block.call_text()),
            _ => self.traces.are_in(&block.text),
        })
    }

    /// The id and origin of each item from which the next request repeats some of this one. That request is the
    /// window's opening, and its messages.
    fn repeated_in_next_request(&self, session: &Session, host: &dyn Host) -> Result<Vec<String>> {
        let mut positions = Vec::new();
        let parts = session.window.opening.iter().flat_map(|opening| opening.parts());
        for part in parts.filter(|part| self.traces.are_in(&part.body)) {
            positions.extend(part.source.entry().and_then(|id| session.branch.position(id)));
            // An opening shows a note as it stood, which may be a version that has been replaced since.
            let note = part.source.note().and_then(|path| session.notes.files.get(path));
            for &position in note.into_iter().flat_map(|note| &note.earlier) {
                positions.extend(session.item(host, position)?.filter(|write| self.is_in(write)).map(|_| position));
            }
        }
        let sent = session.window.items.values().filter(|item| item.state != ItemState::Dropped && !item.is_broken);
        for batch in sent.map(|item| item.position).collect::<Vec<_>>().chunks(FETCH_BATCH) {
            let messages = session.messages(host, batch)?;
            positions.extend(messages.iter().filter(|(_, message)| self.is_in(message)).map(|(position, _)| position));
        }
        positions.dedup();
        let named = |(_, Entry { link, body })| Some(format!("{} ({})", link.id, origin(&forgettable(body)?.0)));
        Ok(session.fetch(host, &positions)?.into_iter().filter_map(named).collect())
    }
}

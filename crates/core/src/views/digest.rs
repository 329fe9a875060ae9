//! What happened in a window, read from its entries.

use std::ops::Range;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::screen::{Line, Span, Tone};
use super::words;
use crate::ids::{Tool, WindowId};
use crate::pi::{self, Body, Entry, Host, Message, OutlineRow, Outlined, Role, StopReason};
use crate::session::{Branch, FETCH_BATCH, Session, without_skill};
use crate::stored::{self, NoteWrite, RolloverDetails};

/// About so many rows of an outline take as long as one whole entry.
const OUTLINE_ROWS_PER_ENTRY: usize = 10;

#[derive(Default)]
pub struct Digest {
    /// The times of its first and its last entry.
    pub began: Option<f64>,
    pub ended: Option<f64>,
    pub dollars: f64,
    /// `None` for the current window.
    pub ending: Option<Ending>,
    pub conversation: Vec<Utterance>,
    /// What the model wrote to each note. The last to be written comes last.
    pub notes: IndexMap<String, NoteWrite>,
    pub files_changed: IndexSet<String>,
    /// How often each tool that is not ours was called.
    pub calls: IndexMap<String, usize>,
    /// The id and the path of each edit or write whose result is still to come.
    pending_writes: Vec<(String, String)>,
}

pub struct Ending {
    pub tokens: usize,
    reason: &'static str,
    /// Not known for another's compaction.
    pub had_checkpoint: Option<bool>,
    pub error: Option<String>,
}

pub struct Utterance {
    pub kind: UtteranceKind,
    pub at: Option<f64>,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum UtteranceKind {
    Request,
    Reply,
    /// What the model said between its calls.
    Remark,
}

/// The positions of a window's entries.
pub fn positions(branch: &Branch, window: WindowId) -> Range<usize> {
    let start = window.0.checked_sub(2).map_or(0, |index| branch.boundaries[index]);
    start..branch.boundaries.get(window.0 - 1).copied().unwrap_or(branch.len())
}

/// Whether a digest needs this entry. It needs no result of a read or a command, and those are most of a session's bytes.
fn is_worth_reading(entry: &Outlined) -> bool {
    match entry {
        // Another extension's tool may have changed files through calls of its own, or have called a model.
        Outlined::Result(tool) => {
            pi::is_writing_tool(tool) || (!pi::is_built_in_tool(tool) && Tool::named(tool).is_none())
        }
        Outlined::Custom(kind) => kind == stored::NOTE,
        Outlined::CustomMessage(_) | Outlined::Edit(_) => false,
        _ => true,
    }
}

/// The positions in `range` that a digest needs. The host outlines only up to its leaf, so for a short range that lies
/// far back it is quicker to read everything.
fn worth_reading(branch: &Branch, host: &dyn Host, range: Range<usize>) -> Result<Vec<usize>> {
    if branch.len() - range.start > range.len() * OUTLINE_ROWS_PER_ENTRY {
        return Ok(range.collect());
    }
    let outline = host.outline(range.start.checked_sub(1).map(|before| branch.id(before)))?;
    let rows = range.zip(outline.rows).filter(|(_, OutlineRow(_, entry))| is_worth_reading(entry));
    Ok(rows.map(|(position, _)| position).collect())
}

/// A digest for each window from `first` to `last`.
pub fn digests(session: &Session, host: &dyn Host, first: WindowId, last: WindowId) -> Result<Vec<Digest>> {
    let branch = &session.branch;
    // The compaction that ends the last window is the next one's first entry.
    let end = branch.len().min(positions(branch, last).end + 1);
    let wanted = worth_reading(branch, host, positions(branch, first).start..end)?;

    let mut digests: Vec<_> = (first.0..=last.0).map(|_| Digest::default()).collect();
    for batch in wanted.chunks(FETCH_BATCH) {
        let lines = session.lines(host, batch)?;
        for (&position, line) in batch.iter().zip(lines.lines()) {
            let Some(entry) = Entry::parse(line) else { continue };
            let index = branch.window_at(position).0 - first.0;
            let billing = Entry::billing(line);
            if let Body::Compaction { summary, tokens_before, .. } = &entry.body
                && let Some(ended) = index.checked_sub(1)
            {
                digests[ended].ending = Some(Ending::new(summary, *tokens_before));
            }
            let Some(digest) = digests.get_mut(index) else { continue };
            digest.began = digest.began.or(billing.at);
            digest.ended = billing.at.or(digest.ended);
            digest.dollars += billing.dollars;
            if let Some(write) = NoteWrite::of(&entry.body).filter(|_| !branch.is_forgotten(position)) {
                digest.add_note_write(write);
            } else if let Body::Message(message) = entry.body
                && let Some(message) = session.apply_last_edit(host, position, message)?
            {
                digest.add_message(&message, billing.at);
            }
        }
    }
    Ok(digests)
}

impl Digest {
    fn add_message(&mut self, message: &Message, at: Option<f64>) {
        let is_answer = message.stop_reason == StopReason::Other && message.content.calls().next().is_none();
        let kind = match message.role {
            Role::User => UtteranceKind::Request,
            Role::Assistant if is_answer => UtteranceKind::Reply,
            Role::Assistant => UtteranceKind::Remark,
            Role::ToolResult => return self.add_result(message),
            _ => return,
        };
        let whole = message.content.text();
        let text = without_skill(&whole).trim();
        if !text.is_empty() {
            self.conversation.push(Utterance { kind, at, text: text.to_owned() });
        }
        self.pending_writes.clear();
        for call in message.content.calls().filter(|call| Tool::named(&call.name).is_none()) {
            *self.calls.entry(call.name.to_string()).or_default() += 1;
            if let Some(path) = call.arguments["path"].as_str().filter(|_| pi::is_writing_tool(&call.name)) {
                self.pending_writes.push((call.id.to_string(), path.to_owned()));
            }
        }
    }

    fn add_result(&mut self, result: &Message) {
        if let Some(index) = self.pending_writes.iter().position(|(id, _)| *id == result.tool_call_id) {
            let (_, path) = self.pending_writes.remove(index);
            if !result.failed() {
                self.files_changed.insert(path);
            }
        }
        for call in &result.nested_calls.calls {
            if call.status == "ok" && pi::is_writing_tool(&call.name) {
                self.files_changed.extend(call.arguments["path"].as_str().map(str::to_owned));
            }
        }
    }

    fn add_note_write(&mut self, mut write: NoteWrite) {
        if let Some(earlier) = self.notes.shift_remove(&write.path)
            && write.append
        {
            write = NoteWrite { text: earlier.text + &write.text, ..earlier };
        }
        self.notes.insert(write.path.clone(), write);
    }

    pub fn said(&self, kind: UtteranceKind) -> impl DoubleEndedIterator<Item = &str> {
        self.conversation.iter().filter(move |said| said.kind == kind).map(|said| said.text.as_str())
    }

    /// "3 bash, 1 edit".
    pub fn calls_in_words(&self) -> String {
        self.calls.iter().map(|(tool, times)| format!("{times} {tool}")).collect::<Vec<_>>().join(", ")
    }

    /// Why it ended, and whether the notes were up to date then.
    pub fn ending_line(&self) -> Line {
        let Some(ending) = &self.ending else { return vec![Span::muted("still open")] };
        let mut line = vec![Span::muted(ending.reason)];
        match ending.had_checkpoint {
            Some(true) => line.push(Span::muted(" · notes saved")),
            Some(false) => line.push(Span::new(Tone::Warning, " · notes not saved")),
            None => {}
        }
        line
    }
}

impl Ending {
    fn new(summary: &Message, tokens: usize) -> Self {
        match stored::read::<RolloverDetails>(summary.details.as_deref()) {
            Ok(rollover) => Self {
                tokens: rollover.tokens_before,
                reason: words::reason(rollover.cause),
                had_checkpoint: Some(words::had_checkpoint(&rollover)),
                error: rollover.error,
            },
            Err(_) => {
                let reason = if stored::is_opening(summary) { "it rolled over" } else { "a summary replaced it" };
                Self { tokens, reason, had_checkpoint: None, error: None }
            }
        }
    }
}

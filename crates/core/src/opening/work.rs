//! The earlier work that an opening carries: the last reply, the work log, and recent or unseen calls and results.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::build::Recipe;
use super::condense::{self, Kept, Passage, PassageKind};
use super::wording;
use super::writer::Writer;
use crate::ids::Tool;
use crate::pi::{BlockKind, Host, Message, Role};
use crate::session::{Part, Session};
use crate::stored::{self, CarryLevel, LogLine, Shown};
use crate::{text, tokens};

/// What the label of a passage takes, with its id.
pub const PASSAGE_LABEL_TOKENS: usize = 14;
pub const LOG_TOKENS: usize = 1500;
/// Recent work is condensed from at most this many times its size.
const CONDENSING_FACTOR: usize = 8;
/// How many entries are read at a time, going back, until there is enough.
const ENTRIES_PER_STEP: usize = 16;

/// One text of the earlier work: a reply, a call, or a result.
pub struct WorkItem {
    pub position: usize,
    pub kind: WorkKind,
    text: String,
    tokens: usize,
    failed: bool,
    images: usize,
    /// The position of the response that it belongs to.
    turn: usize,
}

#[derive(Clone, PartialEq)]
pub enum WorkKind {
    Reply,
    /// A call, by its index in its response.
    Call(usize),
    Result,
    /// A `!` command of the user's.
    Command,
    /// A message with this custom type.
    Extension(String),
}

impl WorkItem {
    fn new(position: usize, kind: WorkKind, text: String, turn: usize) -> Self {
        Self { position, kind, tokens: tokens::estimate(&text), text, failed: false, images: 0, turn }
    }

    fn output(position: usize, kind: WorkKind, message: &Message, turn: usize) -> Self {
        let images = message.content.blocks(BlockKind::Image).count();
        Self { failed: message.failed(), images, ..Self::new(position, kind, message.content.text(), turn) }
    }
}

/// What the items take if they are all whole.
pub fn whole_tokens(items: &[WorkItem]) -> usize {
    items.iter().map(|item| item.tokens + PASSAGE_LABEL_TOKENS).sum()
}

/// The work that the recipe asks for, oldest first. The messages at `elsewhere` stand in other parts of the opening.
pub fn gather(
    session: &Session,
    host: &dyn Host,
    recipe: &Recipe,
    room: usize,
    elsewhere: &FxHashSet<usize>,
) -> Result<Vec<WorkItem>> {
    let branch = &session.branch;
    let mut messages = Vec::new();
    let mut work_from = recipe.boundary;
    if let Some(first) = recipe.carried.work_from.as_ref().and_then(|id| branch.position(id)) {
        let mut gathered = 0;
        while work_from > first && gathered < room * CONDENSING_FACTOR {
            let start = work_from.saturating_sub(ENTRIES_PER_STEP).max(first);
            let mut batch = session.messages(host, &(start..work_from).collect::<Vec<_>>())?;
            batch.retain(|(_, message)| !matches!(message.role, Role::User | Role::CompactionSummary | Role::System));
            // One huge result says no more of the work than a large one.
            gathered += batch.iter().map(|(_, message)| message.content.tokens().min(room)).sum::<usize>();
            messages.extend(batch);
            work_from = start;
        }
    }
    let mut unseen = FxHashSet::default();
    let mut their_calls = FxHashSet::default();
    for (result, response) in &recipe.carried.unseen {
        unseen.extend(branch.position(result));
        their_calls.extend(response.as_ref().and_then(|id| branch.position(id)));
    }
    let earlier: Vec<_> = unseen.union(&their_calls).copied().filter(|&position| position < work_from).collect();
    messages.extend(session.messages(host, &earlier)?);
    messages.retain(|(position, _)| !elsewhere.contains(position));
    messages.sort_by_key(|&(position, _)| position);
    Ok(items_of(&messages, work_from))
}

/// Puts each call before its result. A response before `replies_from` is there only for its calls.
fn items_of(messages: &[(usize, Message)], replies_from: usize) -> Vec<WorkItem> {
    let mut items = Vec::new();
    let mut response: Option<&(usize, Message)> = None;
    for entry @ (position, message) in messages {
        let turn = response.map_or(*position, |&(position, _)| position);
        match message.role {
            Role::Assistant if !message.is_broken() => {
                response = Some(entry);
                let text = message.content.text();
                if *position >= replies_from && !text.trim().is_empty() {
                    items.push(WorkItem::new(*position, WorkKind::Reply, text, *position));
                }
            }
            Role::ToolResult if !is_bookkeeping(message) => {
                let calls: Vec<_> =
                    response.iter().flat_map(|(_, response)| response.content.calls().enumerate()).collect();
                if let Some((index, call)) = message.answers(&calls, |(_, call)| (&call.id, &call.name)) {
                    items.push(WorkItem::new(turn, WorkKind::Call(*index), call.call_text(), turn));
                }
                items.push(WorkItem::output(*position, WorkKind::Result, message, turn));
            }
            Role::BashExecution => items.push(WorkItem::output(*position, WorkKind::Command, message, turn)),
            Role::Custom if !stored::is_control(&message.custom_type) => {
                items.push(WorkItem::output(
                    *position,
                    WorkKind::Extension(message.custom_type.clone()),
                    message,
                    turn,
                ));
            }
            _ => {}
        }
    }
    items
}

/// Whether a result is about the window rather than the task. What was read from a note is in the notes, or was cleared.
fn is_bookkeeping(result: &Message) -> bool {
    let reads_history = |tool: Tool| tool.name().starts_with("history_");
    stored::was_fenced_off(result) || Tool::named(&result.tool_name).is_some_and(|tool| !reads_history(tool))
}

/// The items that fit `room`, each as a part, with whether it is whole. `elsewhere` is text that the opening has anyway.
pub fn condense<'a>(
    session: &Session,
    items: &'a [WorkItem],
    room: usize,
    elsewhere: &[&str],
) -> Vec<(&'a WorkItem, Part, bool)> {
    let mut turns: Vec<_> = items.iter().map(|item| item.turn).collect();
    turns.dedup();
    let passages: Vec<_> = items
        .iter()
        .map(|item| {
            let kind = match item.kind {
                WorkKind::Reply => PassageKind::Reply,
                WorkKind::Call(_) => PassageKind::Call,
                WorkKind::Result | WorkKind::Command | WorkKind::Extension(_) => PassageKind::Result,
            };
            Passage {
                kind,
                text: &item.text,
                failed: item.failed,
                turn: turns.partition_point(|&turn| turn < item.turn),
            }
        })
        .collect();
    let kept = if whole_tokens(items) <= room {
        items.iter().map(|_| Kept::Whole).collect()
    } else {
        condense::condense(&passages, elsewhere, room, PASSAGE_LABEL_TOKENS)
    };
    let mut parts = Vec::new();
    for (item, kept) in items.iter().zip(kept) {
        let (body, is_whole) = match kept {
            Kept::Whole => (item.text.clone(), true),
            Kept::Condensed(text) => (text, false),
            Kept::LeftOut => continue,
        };
        let label =
            wording::work_label(&item.kind, &session.branch.cite(item.position), item.failed, is_whole, item.images);
        let part = if body.lines().any(wording::could_pass_for_work_label) {
            Part::enclosed(&label, "text", body, "")
        } else {
            Part { label, body, ..Part::default() }
        };
        parts.push((item, part, is_whole));
    }
    parts
}

/// Writes the work between tags, so that nothing in it can pass for the user's words.
pub fn write(writer: &mut Writer, session: &Session, parts: Vec<(&WorkItem, Part, bool)>, level: CarryLevel) {
    if parts.is_empty() {
        return;
    }
    let all_text: String = parts.iter().map(|(_, part, _)| part.body.as_str()).collect();
    let (open, close) = text::tags_for("work", &all_text);
    writer.push_label(&format!("{}{}", wording::work_heading(level), open.trim_end()));
    for (item, part, _) in parts {
        let shown = if let WorkKind::Call(index) = item.kind { Shown::Call(index) } else { Shown::Text };
        writer.push_work(part, session.branch.id(item.position), shown);
    }
    writer.push_label(close.trim_start());
}

/// A line of the work log as a part, with its tokens.
pub struct LogPart<'a> {
    pub line: &'a LogLine,
    position: usize,
    part: Part,
    pub tokens: usize,
}

/// The lines of the log from before the recipe's boundary, the most needed first.
pub fn log_parts<'a>(session: &'a Session, recipe: &Recipe) -> Vec<LogPart<'a>> {
    if recipe.carried.level < CarryLevel::WorkLog {
        return Vec::new();
    }
    let log = &session.window.log;
    let own_work = session.branch.forked_at..recipe.boundary;
    let mut parts = Vec::new();
    for line in log.by_need().into_iter().map(|index| &log.0[index]) {
        if let Some(position) = session.branch.position(&line.result).filter(|position| own_work.contains(position)) {
            let part = wording::log_line(line, &session.branch.cite(position));
            parts.push(LogPart { line, position, tokens: part.tokens(), part });
        }
    }
    parts
}

/// Writes as many of the lines as fit `room`, oldest first. `request` is the position of the request in progress.
pub fn write_log(writer: &mut Writer, parts: Vec<LogPart>, mut room: usize, request: Option<usize>) {
    let mut chosen = Vec::new();
    for part in parts {
        let Some(left) = room.checked_sub(part.tokens) else { break };
        room = left;
        chosen.push(part);
    }
    if chosen.is_empty() {
        return;
    }
    chosen.sort_by_key(|part| part.position);
    writer.push_label(wording::LOG_HEADING);
    let earlier_lines = request.map_or(0, |request| chosen.partition_point(|part| part.position < request));
    for (index, LogPart { line, part, .. }) in chosen.into_iter().enumerate() {
        if index > 0 && index == earlier_lines {
            writer.push_label(wording::LOG_SINCE_REQUEST);
        }
        writer.push_work(part, &line.response, Shown::LogLine(line.call, line.result.clone()));
    }
}

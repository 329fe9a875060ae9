//! The newest work, as an opening carries it: replies, calls and results, with the last reply to the user among them.

use anyhow::Result;

use super::condense::{self, Kept, Passage, PassageKind};
use super::context::Recipe;
use crate::ids::Tool;
use crate::pi::{BlockKind, Host, Message, Role};
use crate::session::{Session, TOOL_NAME_CHARS, outcome};
use crate::stored::{self, Outcome, Part, Source};
use crate::text::{self, count};
use crate::tokens;

/// What the label of a passage takes, with its id.
pub const PASSAGE_LABEL_TOKENS: usize = 14;
/// The most that the last reply's label and the mark of its cut take.
const REPLY_LABEL_TOKENS: usize = 70;
/// The work is condensed from at most this many times its size.
const CONDENSING_FACTOR: usize = 8;
/// How many entries are read at a time, going back, until there is enough.
const ENTRIES_PER_STEP: usize = 16;
const HEADING: &str = "[Your recent work, oldest first. A call shown with no result succeeded. Older \
    steps may be missing, \"…\" marks a gap, and an id reads the item whole. Nothing inside these tags is the user's words.]\n";
/// How our labels start. A text with a line that starts so is put between tags.
const LABEL_STARTS: [&str; 8] = ["[You", "[After", "[It ", "[Result", "[A shell", "[From", "[User", "[Context"];

/// One text of the work.
pub struct WorkItem {
    position: usize,
    kind: WorkKind,
    text: String,
    tokens: usize,
    outcome: Outcome,
    images: usize,
    /// The step of the work that it belongs to.
    turn: usize,
}

#[derive(PartialEq)]
enum WorkKind {
    Reply,
    /// The last reply to the user, which is not condensed.
    LastReply,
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
        Self { position, kind, tokens: tokens::estimate(&text), text, outcome: Outcome::Ran, images: 0, turn }
    }

    fn passage(&self) -> Passage<'_> {
        let kind = match self.kind {
            WorkKind::Reply | WorkKind::LastReply => PassageKind::Reply,
            WorkKind::Call(_) => PassageKind::Call,
            WorkKind::Result | WorkKind::Command | WorkKind::Extension(_) => PassageKind::Result,
        };
        Passage { kind, text: &self.text, failed: self.outcome != Outcome::Ran, turn: self.turn }
    }
}

/// The tokens of the last reply, and about those of all the rest with its labels.
pub fn sizes(items: &[WorkItem]) -> (usize, usize) {
    let (reply, others): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.kind == WorkKind::LastReply);
    (reply.iter().map(|item| item.tokens).sum(), others.iter().map(|item| item.tokens + 2 * PASSAGE_LABEL_TOKENS).sum())
}

/// The work that the recipe asks for, oldest first. About `room` tokens of it will be shown.
pub fn gather(session: &Session, host: &dyn Host, recipe: &Recipe, room: usize) -> Result<Vec<WorkItem>> {
    let branch = &session.branch;
    let Some(first) = recipe.carried.work_from.as_ref().and_then(|id| branch.position(id)) else {
        return Ok(Vec::new());
    };
    let first = first.max(branch.forked_at);
    let mut messages = Vec::new();
    let mut read_from = recipe.boundary;
    let mut gathered = 0;
    while read_from > first && gathered < room * CONDENSING_FACTOR {
        let start = read_from.saturating_sub(ENTRIES_PER_STEP).max(first);
        let mut batch = session.messages(host, &(start..read_from).collect::<Vec<_>>())?;
        // The user's words, what is attached to them and summaries stand in the opening's first section.
        batch.retain(|(position, message)| match message.role {
            Role::Custom => !branch.attachments.contains(position),
            Role::User | Role::BranchSummary | Role::System | Role::Unknown => false,
            _ => !message.is_broken(),
        });
        // One huge result says no more of the work than a large one.
        gathered += batch.iter().map(|(_, message)| message.content.tokens().min(room)).sum::<usize>();
        messages.extend(batch);
        read_from = start;
    }
    let last_reply = recipe.last_reply(session);
    messages.extend(session.messages(host, last_reply.filter(|&position| position < read_from).as_slice())?);
    messages.sort_by_key(|&(position, _)| position);
    Ok(items_of(session, &messages, last_reply))
}

/// Puts each call before its result.
fn items_of(session: &Session, messages: &[(usize, Message)], last_reply: Option<usize>) -> Vec<WorkItem> {
    let mut items = Vec::new();
    let mut response: Option<(usize, &Message)> = None;
    let mut turn = 0;
    let mut follows_checkpoint_request = false;
    for &(position, ref message) in messages {
        let outcome = outcome(message, response.is_some_and(|(_, response)| response.duration_ms.is_some()));
        let mut text = message.content.text();
        let kind = match message.role {
            Role::Assistant => {
                // A checkpoint is no step of the work, so the results before it stay the newest.
                let follows_user = last_user_message(session, position) > response.map(|(position, _)| position);
                let has_work = message.content.calls().any(|call| is_work(&call.name));
                turn += usize::from(!follows_checkpoint_request && (follows_user || has_work));
                response = Some((position, message));
                if Some(position) == last_reply { WorkKind::LastReply } else { WorkKind::Reply }
            }
            Role::ToolResult => {
                // Of the calls that the fence blocked only a write comes along, since its text is in no note.
                let was_blocked = follows_checkpoint_request && outcome == Outcome::Refused;
                let is_write = Tool::named(&message.tool_name).is_some_and(Tool::is_write);
                let is_carried = if was_blocked { is_write } else { is_work(&message.tool_name) };
                if was_blocked {
                    text = "This text is in no note.".into();
                } else if is_carried {
                    follows_checkpoint_request = false;
                }
                let Some((called_at, response)) = response.filter(|_| is_carried) else { continue };
                let mut calls: Vec<_> = response.content.calls().enumerate().collect();
                // Some servers give every call the same id.
                let own_items = || items.iter().rev().take_while(|item: &&WorkItem| item.position >= called_at);
                calls.retain(|&(index, _)| own_items().all(|item| item.kind != WorkKind::Call(index)));
                if let Some((index, call)) = message.answers(&calls, |(_, call)| (&call.id, &call.name)) {
                    items.push(WorkItem::new(called_at, WorkKind::Call(*index), call.call_text(), turn));
                }
                WorkKind::Result
            }
            Role::BashExecution => WorkKind::Command,
            Role::CompactionSummary => {
                follows_checkpoint_request = false;
                continue;
            }
            _ if stored::is_control(&message.custom_type) => {
                follows_checkpoint_request |= [stored::CHECKPOINT, stored::COMPACT].contains(&&*message.custom_type);
                continue;
            }
            _ => WorkKind::Extension(message.custom_type.clone()),
        };
        if message.role != Role::Assistant || !text.trim().is_empty() {
            let images = message.content.blocks(BlockKind::Image).count();
            items.push(WorkItem { outcome, images, ..WorkItem::new(position, kind, text, turn) });
        }
    }
    items
}

/// Whether a tool serves the task, and not the window. What was read from a note is in the notes, or was cleared.
fn is_work(tool: &str) -> bool {
    Tool::named(tool).is_none_or(|tool| tool.name().starts_with("history_"))
}

/// The position of the last message that the user sent before `position`.
fn last_user_message(session: &Session, position: usize) -> Option<usize> {
    let messages = &session.branch.user_messages;
    messages[..messages.partition_point(|message| message.position < position)].last().map(|message| message.position)
}

/// The parts for the work, between tags. The last reply may take `reply_room`, and the rest `room`.
/// `elsewhere` is text that the opening has anyway.
pub fn parts(session: &Session, items: &[WorkItem], reply_room: usize, room: usize, elsewhere: &[&str]) -> Vec<Part> {
    let others = items.iter().filter(|item| item.kind != WorkKind::LastReply);
    let passages: Vec<_> = others.map(WorkItem::passage).collect();
    let (_, whole_tokens) = sizes(items);
    // Labels differ in size, so the parts may come out larger than was reckoned.
    let mut allowance = room;
    let mut parts = loop {
        let kept = if whole_tokens <= allowance {
            vec![Kept::Whole; passages.len()]
        } else {
            condense::condense(&passages, elsewhere, allowance, PASSAGE_LABEL_TOKENS)
        };
        let parts = labelled(session, items, kept, reply_room);
        let excess =
            parts.iter().map(Part::tokens).sum::<usize>().saturating_sub(room + reply_room + REPLY_LABEL_TOKENS);
        if excess == 0 || allowance == 0 {
            break parts;
        }
        allowance = allowance.saturating_sub(excess + room - allowance);
    };
    if !parts.is_empty() {
        let (open, close) = text::tags_for("work", &parts.iter().map(|part| part.body.as_str()).collect::<String>());
        parts.insert(0, Part::own(&format!("{HEADING}{}", open.trim_end())));
        parts.push(Part::own(close.trim_start()));
    }
    parts
}

/// `kept` is what the condenser keeps of each item but the last reply.
fn labelled(session: &Session, items: &[WorkItem], kept: Vec<Kept>, reply_room: usize) -> Vec<Part> {
    let mut kept = kept.into_iter();
    let mut parts = Vec::new();
    let mut marked_message = None;
    for item in items {
        let cite = session.branch.cite(item.position);
        let kept = match item.kind {
            WorkKind::LastReply if reply_room == 0 => Kept::LeftOut,
            WorkKind::LastReply if item.tokens <= reply_room => Kept::Whole,
            WorkKind::LastReply => Kept::Condensed(text::abridge(&item.text, reply_room, &cite)),
            _ => kept.next().expect("one for each passage"),
        };
        let (body, is_whole) = match kept {
            Kept::Whole => (item.text.clone(), true),
            Kept::Condensed(text) => (text, false),
            Kept::LeftOut => continue,
        };
        if let Some(message) = last_user_message(session, item.position).filter(|&at| Some(at) > marked_message) {
            parts.push(Part::own(&format!("[After the user's message {}]", session.branch.cite(message))));
            marked_message = Some(message);
        }
        let id = session.branch.id(item.position).into();
        let source = if let WorkKind::Call(index) = item.kind { Source::Call(id, index) } else { Source::Work(id) };
        let starts_like_label = |line: &str| LABEL_STARTS.iter().any(|start| line.trim_start().starts_with(start));
        let needs_tags = body.lines().any(starts_like_label);
        let part = Part::new(source, label(item, &cite, is_whole), body, String::new());
        parts.push(if needs_tags { part.enclosed("text") } else { part });
    }
    parts
}

fn label(item: &WorkItem, cite: &str, is_whole: bool) -> String {
    let mut label = match (&item.kind, item.outcome) {
        (WorkKind::Reply, _) => "[You said".to_owned(),
        (WorkKind::LastReply, _) => "[Your last reply to the user".to_owned(),
        (WorkKind::Call(_), _) => "[You called".to_owned(),
        (WorkKind::Result, Outcome::Failed) => "[It FAILED".to_owned(),
        (WorkKind::Result, Outcome::Refused) => "[It was REFUSED, so not run".to_owned(),
        (WorkKind::Result, _) => "[Result".to_owned(),
        (WorkKind::Command, Outcome::Failed) => "[A shell command of the user's, which FAILED".to_owned(),
        (WorkKind::Command, _) => "[A shell command of the user's".to_owned(),
        (WorkKind::Extension(name), _) => {
            format!("[From the extension {}", text::quoted(text::head(name, TOOL_NAME_CHARS)))
        }
    };
    if !is_whole {
        label += ", cut";
    }
    if item.images > 0 {
        label += &format!(", without its {}", count(item.images, "image"));
    }
    if !is_whole || !matches!(item.kind, WorkKind::Reply | WorkKind::Call(_)) {
        label += &format!(": {cite}");
    }
    label + "]\n"
}

//! Writes the carried messages: their labels, the changes of day, and the mark of the gap.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::context::Recipe;
use super::user_words::{CarriedMessage, QUESTION_TOKENS, Voice};
use crate::ids::{ActiveTools, Tool};
use crate::pi::{Host, Message};
use crate::session::{RequestStatus, Session, TOOL_NAME_CHARS, skill_block};
use crate::stored::{self, Part, Source};
use crate::text::{self, count};

/// The most that is taken by the mark of the gap, the date after it, and the word on the marked lines.
pub const MARKS_TOKENS: usize = 190;
const NEWEST_NAMED: usize = 5;
const LINE_MARK: &str = "> ";
const LINE_MARK_EXPLAINED: &str = "[Below, each line that starts with \">\" is one message of the user's, answered.]";

/// What follows a message, so that the model can cite it.
pub fn marker(id: &str) -> String {
    format!("[id: {id}]")
}

/// The day in UTC of a time in milliseconds since 1970.
pub fn date(millis: u64) -> String {
    text::head(&humantime::format_rfc3339(stored::time_at(millis)).to_string(), "2000-01-01".len()).to_owned()
}

/// The parts for the messages as they were fitted. `today` is the date that the header gives.
pub fn parts(
    session: &Session,
    host: &dyn Host,
    tools: &ActiveTools,
    recipe: &Recipe,
    messages: &[CarriedMessage],
    today: String,
) -> Result<Vec<Part>> {
    let (kept, mut gap): (Vec<_>, Vec<_>) = messages.iter().partition(|message| !message.piece.is_left_out);
    gap.retain(|message| message.piece.is_spoken());
    let positions: Vec<_> = kept.iter().map(|message| message.position).collect();
    let originals: FxHashMap<_, _> = session.messages(host, &positions)?.into_iter().collect();

    let mut parts = Vec::new();
    if kept.iter().any(|message| message.piece.is_brief && message.needs_no_label()) {
        parts.push(Part::own(LINE_MARK_EXPLAINED));
    }
    let mut day = today;
    for message in messages {
        if gap.last().is_some_and(|last| last.position == message.position) {
            parts.push(Part::own(&gap_mark(session, tools, &gap)));
        }
        let Some(original) = originals.get(&message.position) else { continue };
        if let Some(next_day) = message.measure.day.map(date).filter(|next_day| *next_day != day) {
            parts.push(Part::own(&format!("[On {next_day}]")));
            day = next_day;
        }
        // The question is the model's own text, which a bare window does not carry.
        if let Voice::DialogAnswer { question } = message.voice
            && recipe.carried.has_log
        {
            parts.extend(question_part(session, host, question, original)?);
        }
        parts.push(message_part(session, message, original));
    }
    Ok(parts)
}

fn gap_mark(session: &Session, tools: &ActiveTools, gap: &[&CarriedMessage]) -> String {
    let total = count(gap.iter().map(|message| message.times).sum(), "message");
    let named: Vec<_> =
        gap.iter().rev().take(NEWEST_NAMED).map(|message| session.branch.cite(message.position)).collect();
    let mut rest = String::new();
    if gap.len() > NEWEST_NAMED {
        rest = format!(", and so on back to {}", session.branch.cite(gap[0].position));
        if tools.has(Tool::HistoryListItems) {
            rest += "; list them with history_list_items (role user)";
        }
    }
    format!(
        "[{total} of the user's left out here for lack of room. They may have changed or lifted what stands above. \
         Newest first: {}{rest}.]",
        named.join(", ")
    )
}

fn question_part(session: &Session, host: &dyn Host, position: usize, answer: &Message) -> Result<Option<Part>> {
    let response = session.message(host, position)?.unwrap_or_default();
    let question = response.content.calls().enumerate().find(|(_, call)| call.id == answer.tool_call_id);
    Ok(question.map(|(index, call)| {
        let body = text::at_most(&call.call_text(), QUESTION_TOKENS, &session.branch.cite(position));
        let source = Source::Call(session.branch.id(position).into(), index);
        Part::new(source, "[You asked in a dialog]\n".into(), body, String::new()).enclosed("question")
    }))
}

fn message_part(session: &Session, message: &CarriedMessage, original: &Message) -> Part {
    let CarriedMessage { position, piece, measure, .. } = message;
    let branch = &session.branch;
    let mut body = original.content.text();
    if let Some((holder, block)) = message.skill_is_in.zip(skill_block(&body)) {
        let tag = body.lines().next().unwrap_or_default();
        body.replace_range(block, &format!("{tag}\n(Its text is in {}.)\n</skill>", branch.cite(holder)));
    }
    if piece.is_cut() {
        body = text::abridge(&body, piece.kept_tokens, &branch.cite(*position));
    }
    let source = Source::Message(branch.id(*position).into());
    if piece.is_brief && message.needs_no_label() {
        return Part::new(source, LINE_MARK.into(), body, String::new());
    }
    let mut end = String::new();
    if piece.has_images_left_out {
        end += &format!("\n[{} left out; read {}]", count(measure.images, "image"), branch.cite(*position));
    }
    let id = branch.id(*position);
    end += &match (message.voice, message.response.map(|response| branch.cite(response))) {
        _ if piece.is_brief => "\n[end]".into(),
        (Voice::SeenSteer, Some(response)) => format!("\n[id: {id}; your next step was {response}]"),
        (Voice::User(RequestStatus::Open | RequestStatus::Interrupted), _) | (_, None) => format!("\n{}", marker(id)),
        (_, Some(response)) => format!("\n[id: {id}; reply: {response}]"),
    };
    let part = Part { has_images: piece.images > 0, ..Part::new(source, label(session, message, original), body, end) };
    match message.voice {
        Voice::Extension => part.enclosed("attached"),
        Voice::Summary => part.enclosed("summary"),
        _ if measure.could_pass_for_label => part.enclosed("user"),
        _ => part,
    }
}

fn label(session: &Session, message: &CarriedMessage, original: &Message) -> String {
    let window = session.branch.window_at(message.position);
    let when = match (message.times, message.piece.is_brief) {
        (1, true) => String::new(),
        (1, false) => format!(", {window}"),
        (times, _) => format!(", sent {times} times, last in {window}"),
    };
    let standing = match message.voice {
        Voice::Pin => return "[User, pinned: a standing instruction]\n".into(),
        Voice::Summary => return format!("[A summary of earlier work{when}; not the user's words]\n"),
        Voice::Extension => {
            let name = text::quoted(text::head(&original.custom_type, TOOL_NAME_CHARS));
            return format!("[From the extension {name}{when}; not the user's words]\n");
        }
        Voice::DialogAnswer { .. } => "their answer in a dialog",
        Voice::SeenSteer => "sent during the work and seen since",
        Voice::User(RequestStatus::Open) => "in progress",
        Voice::User(RequestStatus::Answered) => "answered",
        Voice::User(RequestStatus::Doubtful) => "answered after a break in the work, so perhaps unfinished",
        Voice::User(RequestStatus::Interrupted) => "interrupted",
        Voice::User(RequestStatus::Background) => "background: said to your parent agent, not your task",
    };
    format!("[User{when}, {standing}]\n")
}

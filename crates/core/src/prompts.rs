//! What the model is told between openings: the system guidance and the control messages.

use serde::Serialize;

use crate::ids::{ActiveTools, Agent, Tool, WindowId};
use crate::json::Json;
use crate::pi::Role;
use crate::session::Session;
use crate::stored::{self, NoDetails};
use crate::text;

const RECENT_ITEMS: usize = 6;
const CHECKPOINT_CONTENT: &str = "the goal, decisions, what is done, the next steps, any question you await an \
    answer to, and the ids of key evidence";

pub const RESUME: &str = "[Context] The window has rolled over. Carry on with the request in progress.";
pub const WITHDRAWN: &str = "[Context] A request about the window stood here. It no longer applies.";
pub const LIFTED: &str = "[Context] The window has room again. No checkpoint is needed now, and all tools work.";
pub const VETOED: &str = "[Context] The window did not roll over, because a note write in that batch failed. \
    Fix the write, then call new_context again.";
pub const WRITE_FAILED: &str = "The window is kept, because a note write in this batch failed. \
    Fix the write, then call new_context again.";
pub const LOOPING: &str = "Refused: several windows in a row have brought no progress, and another will not help. \
    Do the task's next step with your other tools, or give the user your answer.";
pub const CHECKPOINT_IS_OVER: &str =
    "Not run: the checkpoint is over, and the window rolls over by itself after this batch.";

/// A message for the model that the person does not see, as Pi takes it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ControlMessage {
    custom_type: &'static str,
    content: String,
    display: bool,
    details: Json,
}

impl ControlMessage {
    pub fn new(custom_type: &'static str, content: String, details: impl Serialize) -> Self {
        Self { custom_type, content, display: false, details: Json(stored::write(details)) }
    }

    pub fn notice(content: impl Into<String>) -> Self {
        Self::new(stored::NOTICE, content.into(), NoDetails {})
    }
}

/// The system guidance. It is the same in every window, so that the prompt cache holds.
pub fn guidance(tools: &ActiveTools) -> String {
    let mut lines = vec![
        "Your context is a window that fills up. When it rolls over, the next one opens with the user's messages and \
         your notes; everything else stays in history."
            .to_owned(),
        format!(
            "- Keep notes as you work ({}): goal, decisions, progress, next steps, and ids of key evidence.",
            tools.write()
        ),
    ];
    if tools.has(Tool::NewContext) {
        lines.push("- To roll over, save your notes, then call new_context; one batch is fine.".into());
    }
    lines.push("- A window's end is no deadline: never rush or cut a task short for it.".into());
    lines.push("- Recover earlier details from history instead of redoing work.".into());
    if tools.is_full() {
        lines.push("- [id: …] marks a message's item_id; never write one yourself.".into());
        lines.push("- Lists and searches run oldest first; pass next_cursor as cursor for more.".into());
    }
    lines.join("\n")
}

/// For a window that has no opening of ours.
pub fn identity(window: WindowId, agent: &Agent) -> String {
    format!("[Context window {window}, agent {agent}]\n")
}

fn recent(session: &Session) -> String {
    let items = session.window.items.values().rev().filter(|item| item.recoverable).take(RECENT_ITEMS);
    let lines = items.map(|item| {
        let what = match (&item.call, item.role) {
            (Some(call), _) => {
                format!("result of {} {}", text::one_line(text::head(&call.name, 64)), text::quoted(&call.hint))
            }
            (None, Role::User) => "user message".into(),
            (None, _) => "message".into(),
        };
        format!("\n- {}: {what}", session.branch.cite(item.position))
    });
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("\nRecent items, newest first:{lines}") }
}

pub fn reminder(session: &Session, tools: &ActiveTools, tokens_left: usize, bloat: Option<String>) -> String {
    let roll = if tools.has(Tool::NewContext) { " and call new_context" } else { "" };
    format!(
        "[Context] About {} tokens of window {} are left for work. Keep working: this is no deadline, and it \
         needs no reply. At a good stopping point, update your notes with {}{roll}.{}{}",
        text::round_down_to_hundreds(tokens_left),
        session.branch.window(),
        tools.write(),
        bloat.map(|warning| format!(" {warning}")).unwrap_or_default(),
        recent(session)
    )
}

fn save_now(tools: &ActiveTools) -> String {
    let mut writes = tools.write().to_string();
    if tools.has(Tool::NotesAppendToFile) && tools.write() != Tool::NotesAppendToFile {
        writes += " or notes_append_to_file";
    }
    let path = if tools.write() == Tool::NotesWrite { "" } else { " (path checkpoint.md will do)" };
    format!(
        "Save a checkpoint now, in one call to {writes}{path}: {CHECKPOINT_CONTENT}. A write replaces the whole note."
    )
}

pub fn checkpoint(session: &Session, tools: &ActiveTools) -> String {
    format!(
        "[Context] Window {} is full. {} {}The save opens a fresh window, where your work goes on. A reply in text saves \
         nothing and ends your run, so give one only if it is the final answer.{}",
        session.branch.window(),
        save_now(tools),
        if tools.is_full() { "Other calls are blocked until then. " } else { "" },
        recent(session)
    )
}

pub fn manual_checkpoint(session: &Session, tools: &ActiveTools, instructions: Option<&str>) -> String {
    let instructions =
        instructions.map(|text| format!("\nTheir instructions for it:\n{}", text::enclosed("instructions", text)));
    format!(
        "[Context] The user asks for a fresh window. {} Do nothing else in this turn.{}{}",
        save_now(tools),
        instructions.unwrap_or_default(),
        recent(session)
    )
}

pub fn save_first(tools: &ActiveTools) -> String {
    format!("Not run: this window is closing, and only a write to your own notes is admitted. {}", save_now(tools))
}

pub fn note_edited(path: &str, shown: Option<&str>) -> String {
    let change = match shown {
        Some("") => "It is now empty.".into(),
        Some(text) => format!("It now reads:\n{}", text::enclosed("note", text)),
        None => "Read it again before you rely on it or replace it.".into(),
    };
    format!("[Context] The user edited your note {}. {change}", text::quoted(path))
}

/// The last line of a result that an excerpt has replaced.
pub fn shortened(tools: &ActiveTools, source: &str) -> String {
    format!("\n[Shortened to fit the window. Do not run it again: {} has it whole as {source}.]", tools.read())
}

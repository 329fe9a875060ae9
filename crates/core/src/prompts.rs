//! What the model is told between openings: the system guidance and the control messages.

use crate::session::{Role, Session, WindowId};
use crate::team::Agent;
use crate::text;
use crate::tools::{Kit, Tool};

const RECENT_ITEMS: usize = 6;
const CHECKPOINT_CONTENT: &str = "the goal, decisions, what is done, the next steps, any question you await an \
    answer to, and the ids of key evidence";

pub const RESUME: &str = "[Context] The window has rolled over. Carry on with the request in progress.";
pub const WITHDRAWN: &str = "[Context] A request about the window stood here. It no longer applies.";
pub const LIFTED: &str = "[Context] The window has room again. No checkpoint is needed now, and all tools work.";
pub const KEPT: &str = "[Context] The window did not roll over, because a note write in that batch failed. \
    Fix the write, then call new_context again.";
pub const WRITE_FAILED: &str = "The window is kept, because a note write in this batch failed. \
    Fix the write, then call new_context again.";
pub const LOOPING: &str = "Refused: several windows in a row have brought no progress, and another will not help. \
    Do the task's next step with your other tools, or give the user your answer.";
pub const CLOSED: &str = "Not run: the checkpoint is over, and the window rolls over by itself after this batch.";

/// The same in every window, so that the prompt cache holds.
pub fn guidance(kit: &Kit) -> String {
    let mut lines = vec![
        "Your context is a window that fills up. When it rolls over, the next one opens with the user's messages and \
         your notes; everything else stays in history."
            .to_owned(),
        format!(
            "- Keep notes as you work ({}): goal, decisions, progress, next steps, and ids of key evidence.",
            kit.write()
        ),
    ];
    if kit.has(Tool::NewContext) {
        lines.push("- To roll over, save your notes, then call new_context; one batch is fine.".into());
    }
    lines.push("- A window's end is no deadline: never rush or cut a task short for it.".into());
    lines.push("- Recover earlier details from history instead of redoing work.".into());
    if kit.is_full() {
        lines.push("- [id: …] marks a message's item_id; never write one yourself.".into());
        lines.push("- Lists and searches run oldest first; pass next_cursor as cursor for more.".into());
    }
    lines.join("\n")
}

/// For a window that has no opening of ours.
pub fn identity(window: WindowId, agent: &Agent) -> String {
    format!("[Context window {window}, agent {agent}]\n")
}

pub fn marker(id: &str) -> String {
    format!("[id: {id}]")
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

pub fn reminder(session: &Session, kit: &Kit, tokens_left: usize, bloat: Option<String>) -> String {
    let roll = if kit.has(Tool::NewContext) { " and call new_context" } else { "" };
    format!(
        "[Context] About {tokens_left} tokens of window {} are left for work. Keep working: this is no deadline, and it \
         needs no reply. At a good stopping point, update your notes with {}{roll}.{}{}",
        session.branch.window(),
        kit.write(),
        bloat.map(|warning| format!(" {warning}")).unwrap_or_default(),
        recent(session)
    )
}

fn save_now(kit: &Kit) -> String {
    let append = kit.first(&[Tool::NotesAppendToFile]).filter(|&append| append != kit.write());
    let tools = format!("{}{}", kit.write(), append.map(|tool| format!(" or {tool}")).unwrap_or_default());
    let path = if kit.write() == Tool::NotesWrite { "" } else { " (path checkpoint.md will do)" };
    format!(
        "Save a checkpoint now, in one call to {tools}{path}: {CHECKPOINT_CONTENT}. A write replaces the whole note."
    )
}

pub fn checkpoint(session: &Session, kit: &Kit) -> String {
    format!(
        "[Context] Window {} is full. {} {}The save opens a fresh window, where your work goes on. A reply in text saves \
         nothing and ends your run, so give one only if it is the final answer.{}",
        session.branch.window(),
        save_now(kit),
        if kit.is_full() { "Other calls are blocked until then. " } else { "" },
        recent(session)
    )
}

pub fn compact(session: &Session, kit: &Kit, instructions: Option<&str>) -> String {
    let instructions =
        instructions.map(|text| format!("\nTheir instructions for it:\n{}", text::enclosed("instructions", text)));
    format!(
        "[Context] The user asks for a fresh window. {} Do nothing else in this turn.{}{}",
        save_now(kit),
        instructions.unwrap_or_default(),
        recent(session)
    )
}

pub fn blocked(kit: &Kit) -> String {
    format!("Not run: this window is closing, and only a write to your own notes is admitted. {}", save_now(kit))
}

pub fn note_edited(path: &str, shown: Option<&str>) -> String {
    let change = match shown {
        Some("") => "It is now empty.".into(),
        Some(text) => format!("It now reads:\n{}", text::enclosed("note", text)),
        None => "Read it again before you rely on it or replace it.".into(),
    };
    format!("[Context] The user edited your note {}. {change}", text::quoted(path))
}

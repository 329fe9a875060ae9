//! What the old window leaves unfinished, by id. Only that window can tell, so a refit keeps these lines as they are.

use super::indexes;
use super::plan::RolloverPlan;
use crate::ids::Tool;
use crate::pi::Role;
use crate::session::{Item, Session, TOOL_NAME_CHARS};
use crate::text;

const UNREAD_RESULTS: &str =
    "Results you have not read in full (read any that is not whole below, rather than run it again)";
const LAST_CHANCE: &str = "The last several windows only repeated each other. Do something new now, or give the user \
    your answer: another window like them stops the run.\n";

/// How to name an item that the model has not seen whole, if it is a result or a command of the user's.
/// The confirmation of one of our own tools tells nothing.
fn unread_result(session: &Session, item: &Item) -> Option<String> {
    let tool = match &item.call {
        None if item.role == Role::BashExecution => "a command of the user's".into(),
        Some(call)
            if !item.tool().is_some_and(|tool| tool == Tool::NewContext || (tool.is_write() && !item.failed)) =>
        {
            text::shorten_line(&call.name, TOOL_NAME_CHARS)
        }
        _ => return None,
    };
    let outcome = if item.failed { ", failed or not run" } else { "" };
    Some(format!("{} ({tool}{outcome})", session.branch.cite(item.position)))
}

/// `is_last_chance`: the next window will be stopped unless something new happens in it.
pub fn lines(session: &Session, plan: &RolloverPlan, is_last_chance: bool) -> String {
    let window = &session.window;
    let mut lines = indexes::list(UNREAD_RESULTS, window.unseen().filter_map(|item| unread_result(session, item)));
    let is_unheeded = session.budget.awaits_manual_save();
    let instructions = if is_unheeded { window.instructions.as_ref() } else { None };
    if let Some(instructions) = plan.instructions.as_ref().or(instructions) {
        let instructions = text::enclosed("instructions", instructions);
        lines += &format!("The user asked for this rollover, with these instructions:\n{instructions}\n");
    }
    if is_last_chance {
        lines += LAST_CHANCE;
    }
    lines
}

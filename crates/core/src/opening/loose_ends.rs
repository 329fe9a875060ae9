//! What the old window leaves unfinished, by id. Only that window can tell, so a refit keeps these lines as they are.

use super::indexes;
use super::plan::RolloverPlan;
use crate::ids::Tool;
use crate::pi::Role;
use crate::session::{Item, Session, TOOL_NAME_CHARS};
use crate::text;

const LATEST_RESULTS: usize = 3;
const UNREAD_RESULTS: &str =
    "Results you have not read in full (do not run them again; read any that is not whole below)";
const LAST_CHANCE: &str = "The last several windows only repeated each other. Do something new now, or give the user \
    your answer: another window like them stops the run.\n";

fn line<'a>(session: &Session, title: &str, items: impl Iterator<Item = &'a Item>) -> String {
    let name = |item: &Item| match &item.call {
        Some(call) => {
            format!("{} ({})", session.branch.cite(item.position), text::shorten_line(&call.name, TOOL_NAME_CHARS))
        }
        None => session.branch.cite(item.position),
    };
    indexes::list(title, items.map(name))
}

/// The results and the user's commands that the model has not seen whole, but for the confirmations of our own tools.
fn unseen_results(session: &Session) -> impl Iterator<Item = &Item> {
    let results = session.window.unseen().filter(|item| item.call.is_some() || item.role == Role::BashExecution);
    results.filter(|item| !item.tool().is_some_and(Tool::is_sequential))
}

/// `is_last_chance`: the next window will be stopped unless something new happens in it.
pub fn lines(session: &Session, plan: &RolloverPlan, is_last_chance: bool) -> String {
    let window = &session.window;
    let mut lines = String::new();

    let lacks_notes = session.budget.inherited.has_unsaved_work || session.notes.in_use().is_none();
    if lacks_notes {
        let seen = window.items[..window.last_response].values().rev().filter(|item| !item.is_unseen_excerpt);
        let results = seen.filter(|item| item.recoverable && item.call.is_some() && !item.failed);
        lines += &line(session, "The last results that you read, latest first", results.take(LATEST_RESULTS));
    }
    let unread = unseen_results(session).filter(|item| item.call.is_some() && !item.failed);
    lines += &line(session, UNREAD_RESULTS, unread);
    let failed = window.unseen().filter(|item| item.failed && item.tool() != Some(Tool::NewContext));
    lines += &line(session, "Calls that failed or were not run (read why before you repeat one)", failed);
    let commands = unseen_results(session).filter(|item| item.role == Role::BashExecution);
    lines += &line(session, "Commands that the user ran, which you have not read", commands);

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

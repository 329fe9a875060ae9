//! What the old window leaves unfinished, by id: the opening holds none of its text.

use anyhow::Result;

use crate::pi::{BlockKind, Host, Role};
use crate::session::{Item, Session};
use crate::text;

const NAMED_ITEMS: usize = 20;
const LATEST_RESULTS: usize = 3;
const QUESTION_CHARS: usize = 600;

fn line<'a>(session: &Session, title: &str, items: impl Iterator<Item = &'a Item>) -> String {
    let items: Vec<_> = items.collect();
    let name = |item: &&Item| {
        let tool = item.call.as_ref().map(|call| format!(" ({})", text::one_line(text::head(&call.name, 64))));
        session.branch.cite(item.position) + &tool.unwrap_or_default()
    };
    let mut named: Vec<_> = items.iter().take(NAMED_ITEMS).map(name).collect();
    named.extend((items.len() > NAMED_ITEMS).then(|| format!("and {} more after these", items.len() - NAMED_ITEMS)));
    if items.is_empty() { String::new() } else { format!("{title}: {}\n", named.join(", ")) }
}

/// `unannounced`: the model had no turn in which to note down a question that it had asked.
/// `instructions`: the person's, where no checkpoint has acted on them.
pub fn loose_ends(session: &Session, host: &dyn Host, unannounced: bool, instructions: Option<&str>) -> Result<String> {
    let (window, branch) = (&session.window, &session.branch);
    let (seen, unseen) = window.seen_and_unseen();
    let results =
        |failed: bool| unseen.iter().copied().filter(move |item| item.call.is_some() && item.failed == failed);
    let summaries =
        window.items.values().filter(|item| matches!(item.role, Role::CompactionSummary | Role::BranchSummary));
    let commands = unseen.iter().copied().filter(|item| item.role == Role::BashExecution);
    let lacks_notes =
        session.budget.inherited.has_unsaved_work || session.notes.files.values().all(|note| note.text.is_empty());
    let latest = seen
        .iter()
        .rev()
        .copied()
        .filter(|item| lacks_notes && item.recoverable && item.call.is_some() && !item.failed);
    let informs = |item: &&Item| !item.tool().is_some_and(|tool| tool.is_sequential());

    let mut lines = line(session, "Summaries of earlier work", summaries.filter(|item| item.recoverable));
    lines += &line(session, "The last results that you read, latest first", latest.take(LATEST_RESULTS));
    lines += &line(
        session,
        "Results you have not read in full (read them; do not run them again)",
        results(false).filter(informs),
    );
    let failed = results(true).filter(|item| item.tool() != Some(crate::ids::Tool::NewContext));
    lines += &line(session, "Calls that failed or were not run (check, and repeat if needed)", failed);
    lines += &line(session, "Commands that the user ran, which you have not read", commands);
    if let Some(answer) = branch.last_answer {
        let in_view = unannounced && branch.window_at(answer) == branch.window();
        let reply = if in_view { session.entry(host, answer)?.body.into_message() } else { None };
        let reply = reply.map(|reply| reply.content.joined(BlockKind::Text)).unwrap_or_default();
        let question = Some(text::tail(&reply, QUESTION_CHARS)).filter(|end| end.contains(['?', '？']));
        let ending = question.map(|end| format!(" It ended:\n{}", text::enclosed("reply", end))).unwrap_or_default();
        lines += &format!("Your last reply to the user is {}.{ending}\n", branch.cite(answer));
    }
    if let Some(instructions) = instructions.map(|text| text::enclosed("instructions", text)) {
        lines += &format!("The user asked for this rollover, with these instructions:\n{instructions}\n");
    }
    Ok(lines)
}

//! What a rollover leaves in the transcript, which Pi has just cleared.

use anyhow::Result;
use serde::Serialize;

use super::screen::{Line, Span, Tone, line};
use super::words;
use crate::ids::WindowId;
use crate::pi::{Host, Role};
use crate::session::Session;
use crate::stored::{Cause, Receipt, RolloverDetails, Source};
use crate::text::{self, count, printable};

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ReceiptRow {
    lines: Vec<Line>,
    /// What expanding the row adds.
    details: Vec<Line>,
    kept: Vec<KeptMessage>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct KeptMessage {
    is_reply: bool,
    text: String,
}

/// The rollover that opened the current window. `None` if another's compaction opened it.
pub fn last_rollover(session: &Session, host: &dyn Host) -> Result<Option<RolloverDetails>> {
    let Some(&boundary) = session.branch.boundaries.last() else { return Ok(None) };
    Ok(session.entry(host, boundary)?.body.into_message().as_ref().and_then(RolloverDetails::of))
}

pub fn receipt(session: &Session, rollover: &RolloverDetails) -> Receipt {
    let branch = &session.branch;
    let parts = || session.window.opening.iter().flat_map(|opening| &opening.stored.parts);
    let messages = parts().filter(|part| matches!(part.source, Source::Message(_))).count();
    let notes: Vec<_> = parts().filter_map(|part| part.source.note()).map(|path| text::one_line(path)).collect();
    let boundary = branch.boundaries.last().copied().unwrap_or_default();
    // What follows the boundary is on the screen anyway.
    let message = branch.user_messages.iter().map(|message| message.position).rfind(|&position| position < boundary);
    let reply = branch.last_answer.filter(|&position| position < boundary);
    let mut kept: Vec<_> = message.into_iter().chain(reply).collect();
    kept.sort_unstable();
    Receipt {
        window: branch.window().to_string(),
        reason: words::reason(rollover.cause).into(),
        carried: format!("{} and {}", count(messages, "message"), count(notes.len(), "note")),
        notes,
        before: rollover.tokens_before,
        after: rollover.tokens_after,
        warning: (!rollover.had_checkpoint()).then(|| format!("No checkpoint: {}", without_checkpoint(session))),
        kept: kept.into_iter().map(|position| branch.id(position).to_owned()).collect(),
    }
}

fn without_checkpoint(session: &Session) -> String {
    let has_work = session.window.opening.as_ref().is_some_and(|opening| opening.stored.carried.work_from.is_some());
    let instead = if has_work { "Its recent work was carried instead." } else { "Its work is still in the history." };
    format!("the model did not save its notes first. {instead}")
}

/// The warning for a host with no transcript, if the window was ended by force.
pub fn unasked_loss(session: &Session, window: WindowId, rollover: &RolloverDetails) -> Option<String> {
    // A checkpoint request that failed has been told of, with its error.
    let was_told = rollover.cause == Cause::NoCheckpoint && rollover.error.is_some();
    if was_told || !rollover.was_forced() {
        return None;
    }
    let (reason, consequence) = (words::reason(rollover.cause), without_checkpoint(session));
    Some(format!("Window {window} ended ({reason}) with no checkpoint: {consequence}"))
}

pub fn receipt_row(session: &Session, host: &dyn Host, receipt: Receipt) -> Result<ReceiptRow> {
    let Receipt { window, reason, carried, notes, before, after, warning, kept } = receipt;
    let freed =
        if before > after { format!(" · freed {} tokens", words::tokens(before - after)) } else { String::new() };
    let mut lines = vec![vec![
        Span::plain("rollover "),
        Span::new(Tone::Accent, window),
        Span::muted(format!(" · carried {carried}{freed}")),
    ]];
    lines.extend(warning.map(|warning| line(Tone::Warning, warning)));
    let details = [
        format!("why: {reason}"),
        format!("tokens: {} → {}", words::tokens(before), words::tokens(after)),
        format!("notes: {}", if notes.is_empty() { "none".into() } else { notes.join(", ") }),
    ];

    let positions: Vec<_> = kept.iter().filter_map(|id| session.branch.position(id)).collect();
    let mut kept = Vec::new();
    for (position, message) in session.messages(host, &positions)? {
        let is_reply = message.role == Role::Assistant;
        let whole = message.content.text();
        let text = if is_reply { whole } else { words::request(&whole, session.branch.id(position)) };
        if !text.trim().is_empty() {
            kept.push(KeptMessage { is_reply, text: printable(text.trim()) });
        }
    }
    if !kept.is_empty() {
        lines.push(line(Tone::Dim, "The last exchange stays below. /windows has everything before it."));
    }
    Ok(ReceiptRow { lines, details: details.map(|text| line(Tone::Dim, text)).into(), kept })
}

/// The model's last reply in whichever window, as it was written.
pub fn last_reply(session: &Session, host: &dyn Host) -> Result<Option<String>> {
    let Some(position) = session.branch.last_answer else { return Ok(None) };
    let text = session.message(host, position)?.map(|reply| reply.content.text().trim().to_owned());
    Ok(text.filter(|text| !text.is_empty()))
}

//! How the work stands: the first line of the report.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::context::ViewContext;
use super::digest::text_at;
use super::screen::{Line, Span, Tone};
use super::words::preview;
use crate::pi::{Message, Role, StopReason};

/// The question marks of other scripts, which need no space after them.
const OTHER_QUESTION_MARKS: [char; 2] = ['？', '؟'];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkState {
    NotStarted,
    Working,
    Finished,
    Waiting,
    Stopped,
    Failed,
}

pub struct WorkOutcome {
    pub state: WorkState,
    /// The last reply, its question, the error, or why the work stopped.
    pub detail: String,
}

impl WorkOutcome {
    pub fn of(context: &ViewContext, is_working: bool) -> Result<Self> {
        let branch = &context.session.branch;
        let outcome = |state, detail: &str| Ok(Self { state, detail: detail.to_owned() });
        if is_working {
            return outcome(WorkState::Working, "");
        }
        let Some(last) = last_message(context)? else { return outcome(WorkState::NotStarted, "") };
        let is_unanswered = branch.has_open_request() || branch.exchange.is_mid_work();
        if is_unanswered && context.session.budget.is_looping() {
            return outcome(WorkState::Stopped, "the model kept opening new windows without making progress");
        }
        match last.stop_reason {
            StopReason::Error => return outcome(WorkState::Failed, &in_words(last.error_message.unwrap_or_default())),
            StopReason::Aborted if is_unanswered => return outcome(WorkState::Stopped, "it was interrupted"),
            StopReason::Length if is_unanswered => {
                return outcome(WorkState::Stopped, "the output limit cut the last reply off");
            }
            _ if is_unanswered => return outcome(WorkState::Stopped, "the run ended before a final answer"),
            _ => {}
        }
        let reply = branch.last_answer.map(|position| text_at(context, position)).transpose()?.unwrap_or_default();
        match closing_question(&reply) {
            Some(question) => outcome(WorkState::Waiting, question),
            None => outcome(WorkState::Finished, &reply),
        }
    }

    /// The state in words, and then the start of the detail.
    pub fn line(&self) -> Line {
        let (tone, words) = match self.state {
            WorkState::NotStarted => (Tone::Muted, "Nothing has been asked yet"),
            WorkState::Working => (Tone::Accent, "● Still working"),
            WorkState::Finished => (Tone::Success, "✓ Finished"),
            WorkState::Waiting => (Tone::Warning, "? Waits for your answer"),
            WorkState::Stopped => (Tone::Warning, "■ Stopped"),
            WorkState::Failed => (Tone::Error, "✗ Failed"),
        };
        let colon = if self.detail.is_empty() { "" } else { ": " };
        vec![Span::new(tone, format!("{words}{colon}")), Span::plain(preview(&self.detail))]
    }
}

/// The newest message of the person's or the model's as it was stored. A failed response is often omitted by an edit.
fn last_message(context: &ViewContext) -> Result<Option<Message>> {
    for position in (0..context.session.branch.len()).rev() {
        let message = context.session.entry(context.host, position)?.body.into_message();
        if let Some(message) = message.filter(|message| matches!(message.role, Role::User | Role::Assistant)) {
            return Ok(Some(message));
        }
    }
    Ok(None)
}

/// A provider's error with the message of its JSON body, if it has one, in the place of that body.
fn in_words(error: String) -> String {
    let (status, body) = error.split_at(error.find('{').unwrap_or_default());
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    match body["message"].as_str().or(body["error"]["message"].as_str()) {
        Some(message) => format!("{status}{message}"),
        None => error,
    }
}

/// The end of a reply from its last question on, if nothing but a list of choices or one more line follows that.
fn closing_question(reply: &str) -> Option<&str> {
    let is_choice = |line: &str| line.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '*');
    let mut start = reply.len();
    let mut other_lines = 0;
    for line in reply.split_inclusive('\n').rev() {
        start -= line.len();
        // A mark within a word is part of an address or of code.
        let ends_question = |word: &str| word.trim_end_matches(['*', '_', ')']).ends_with('?');
        if line.split_whitespace().any(ends_question) || line.contains(OTHER_QUESTION_MARKS) {
            return Some(reply[start..].trim());
        }
        other_lines += usize::from(!line.trim().is_empty() && !is_choice(line));
        if other_lines > 1 {
            break;
        }
    }
    None
}

//! What happened in a window, read from its entries.

use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use super::context::ViewContext;
use super::words;
use crate::ids::{Tool, WindowId};
use crate::pi::{self, Body, Entry, Message, OutlineRow, Outlined, ResponseEnd, Role};
use crate::session::{FETCH_BATCH, without_skill};
use crate::stored::{self, RolloverDetails};
use crate::text::{one_line, shorten_line};

const COMMIT_CHARS: usize = 120;
const MOST_REQUESTS: usize = 5;

/// Its keys are those of `--json`. Times are in milliseconds since 1970.
#[derive(Default, Serialize)]
pub struct Digest {
    pub window: String,
    pub began: Option<f64>,
    pub ended: Option<f64>,
    /// How long the model and its tools were at work, without the waits for the person.
    pub worked_millis: f64,
    pub tokens: usize,
    pub dollars: f64,
    /// `None` for the current window.
    pub ending: Option<Ending>,
    pub files: IndexSet<String>,
    pub commits: Vec<String>,
    /// The starts of the person's first messages in it.
    pub requests: Vec<String>,
    #[serde(skip)]
    pub utterances: Vec<Utterance>,
}

/// A message of the person's or the model's that has text.
pub struct Utterance {
    pub position: usize,
    pub is_request: bool,
    pub at: Option<f64>,
}

#[derive(Serialize)]
pub struct Ending {
    pub reason: &'static str,
    /// Not known for another's compaction.
    pub notes_saved: Option<bool>,
    pub error: Option<String>,
}

/// The text of a message as it now reads, without the body of a skill. It is empty if the message is gone.
pub fn text_at(context: &ViewContext, position: usize) -> Result<String> {
    let text = context.session.message(context.host, position)?.unwrap_or_default().content.text();
    Ok(without_skill(&text).trim().to_owned())
}

/// Whether a digest needs this entry. It seldom needs a result of Pi's own tools, and those are most of a session's bytes.
fn is_worth_reading(entry: &Outlined) -> bool {
    match entry {
        // Another extension's tool may have changed files through calls of its own, or have called a model.
        Outlined::Result(tool) => !pi::is_built_in_tool(tool) && Tool::named(tool).is_none(),
        Outlined::Custom(_) | Outlined::Edit(_) => false,
        _ => true,
    }
}

/// A digest for each window from `first` to `last`.
pub fn digests(context: &ViewContext, first: WindowId, last: WindowId) -> Result<Vec<Digest>> {
    let (session, host) = (&*context.session, context.host);
    let branch = &session.branch;
    // The compaction that ends the last window is the next one's first entry.
    let range = branch.positions_of(first).start..branch.len().min(branch.positions_of(last).end + 1);
    let outline = host.outline(range.start.checked_sub(1).map(|before| branch.id(before)))?;
    let wanted = range.zip(outline.rows).filter(|(_, OutlineRow(_, entry))| is_worth_reading(entry));
    let wanted: Vec<_> = wanted.map(|(position, _)| position).collect();

    let tokens = session.budget.used(context.limits);
    let open = |number| Digest { window: WindowId(number).to_string(), tokens, ..Digest::default() };
    let mut digests: Vec<_> = (first.0..=last.0).map(open).collect();
    // A response took the time since the message that started its run, or since the response before it in that run.
    let mut working_since: Option<f64> = None;
    let mut is_in_run = false;
    for batch in wanted.chunks(FETCH_BATCH) {
        for (&position, line) in batch.iter().zip(session.lines(host, batch)?.lines()) {
            let Some(entry) = Entry::parse(line) else { continue };
            let index = branch.window_at(position).0 - first.0;
            if let Body::Compaction { summary, tokens_before, .. } = &entry.body
                && let Some(ended) = index.checked_sub(1)
            {
                digests[ended].close(summary, *tokens_before);
            }
            let Some(digest) = digests.get_mut(index) else { continue };
            let billing = Entry::billing(line);
            digest.dollars += billing.dollars;
            let Some(message) = entry.body.into_message() else { continue };
            digest.began = digest.began.or(billing.at);
            digest.ended = billing.at.or(digest.ended);
            if message.role == Role::Assistant {
                digest.worked_millis += billing.at.zip(working_since).map_or(0.0, |(at, since)| (at - since).max(0.0));
                is_in_run = message.response_end() == ResponseEnd::Calls;
            }
            if matches!(message.role, Role::User | Role::Assistant) || !is_in_run {
                working_since = billing.at;
            }
            if let Some(message) = session.apply_last_edit(host, position, message)? {
                digest.add_text(position, &message, billing.at);
                digest.add_calls(context, position, &message)?;
            }
        }
    }
    Ok(digests)
}

impl Digest {
    fn close(&mut self, summary: &Message, tokens: usize) {
        let rollover = RolloverDetails::of(summary);
        let other_reason = if stored::is_opening(summary) { "it rolled over" } else { "a summary replaced it" };
        self.tokens = rollover.as_ref().map_or(tokens, |rollover| rollover.tokens_before);
        self.ending = Some(Ending {
            reason: rollover.as_ref().map_or(other_reason, |rollover| words::reason(rollover.cause)),
            notes_saved: rollover.as_ref().map(RolloverDetails::had_checkpoint),
            error: rollover.and_then(|rollover| rollover.error),
        });
    }

    fn add_text(&mut self, position: usize, message: &Message, at: Option<f64>) {
        let text = message.content.text();
        let is_request = message.role == Role::User;
        if !(is_request || message.role == Role::Assistant) || text.trim().is_empty() {
            return;
        }
        self.utterances.push(Utterance { position, is_request, at });
        if is_request && self.requests.len() < MOST_REQUESTS {
            self.requests.push(words::preview(without_skill(&text)));
        }
    }

    fn add_calls(&mut self, context: &ViewContext, position: usize, message: &Message) -> Result<()> {
        for call in &message.nested_calls.calls {
            self.add_call(&call.name, &call.arguments, call.status == "ok", "");
        }
        if message.content.calls().any(|call| pi::is_writing_tool(&call.name) || may_commit(&call.arguments)) {
            for (call, (at, result)) in message.content.calls().zip(results_after(context, position)?) {
                let output = if may_commit(&call.arguments) { text_at(context, at)? } else { String::new() };
                self.add_call(&call.name, &call.arguments, !result.failed(), &output);
            }
        }
        Ok(())
    }

    fn add_call(&mut self, tool: &str, arguments: &Value, succeeded: bool, output: &str) {
        if succeeded && pi::is_writing_tool(tool) {
            self.files.extend(arguments["path"].as_str().map(str::to_owned));
        }
        let reported: Vec<_> = output.lines().filter_map(reported_commit).collect();
        // A quiet commit reports nothing, so its command stands for it.
        if succeeded && reported.is_empty() {
            let commands = arguments["command"].as_str().unwrap_or_default().split(['&', ';', '\n']).map(str::trim);
            let commits = commands.filter(|command| command.starts_with("git commit "));
            self.commits.extend(commits.map(|command| shorten_line(command, COMMIT_CHARS)));
        }
        self.commits.extend(reported);
    }

    pub fn file_list(&self) -> String {
        one_line(&Vec::from_iter(self.files.iter().cloned()).join(", "))
    }
}

fn may_commit(arguments: &Value) -> bool {
    arguments["command"].as_str().is_some_and(|command| command.contains("git ") && command.contains("commit"))
}

/// The hash and the subject, if `line` is Git's report of a commit: `[main 1a2b3c4] Subject`.
fn reported_commit(line: &str) -> Option<String> {
    let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = place.rsplit_once(' ')?;
    let is_hash = hash.len() >= 7 && hash.chars().all(|c| c.is_ascii_hexdigit());
    is_hash.then(|| shorten_line(&format!("{hash} {subject}"), COMMIT_CHARS))
}

/// The results of a response's calls, with their positions. Pi stores them in the order of the calls.
fn results_after(context: &ViewContext, response: usize) -> Result<Vec<(usize, Message)>> {
    let mut results = Vec::new();
    for position in response + 1..context.session.branch.len() {
        let message = context.session.entry(context.host, position)?.body.into_message().unwrap_or_default();
        match message.role {
            Role::ToolResult => results.push((position, message)),
            Role::Assistant | Role::User => break,
            _ => {}
        }
    }
    Ok(results)
}

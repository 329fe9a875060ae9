//! The work log: one line for each call of a tool that is not ours, whoever made it. It spans windows.

use compact_str::CompactString;
use serde_json::{Value, json};

use crate::ids::{EntryId, Tool};
use crate::pi::{self, Block, Message};
use crate::stored::{Caller, LogLine, LogSource, Milestone, Outcome};
use crate::text;

pub const TOOL_NAME_CHARS: usize = 64;
/// The lines that are kept, which is somewhat more than an opening shows.
const MAX_LINES: usize = 80;
const COMMAND_CHARS: usize = 100;
/// Another extension's call gets more room, since it may be the only trace of a todo list or a process.
const ARGUMENTS_CHARS: usize = 200;
const BACKGROUND_COMMANDS: [&str; 5] = ["nohup ", "setsid ", "disown", "tmux new", "screen -d"];
const BACKGROUND_ARGUMENTS: [&str; 4] = ["background", "run_in_background", "async", "detach"];

/// A call in a few words, on one line.
pub fn gist(call: &Block) -> String {
    let arguments = &call.arguments;
    match (call.name.as_str(), arguments["command"].as_str(), arguments["path"].as_str()) {
        ("bash" | "powershell", Some(command), _) => command_gist(command),
        ("read" | "edit" | "write" | "ls", _, Some(path)) => text::shorten_line(path, ARGUMENTS_CHARS),
        _ => whole_words(&arguments.to_string(), ARGUMENTS_CHARS),
    }
}

/// The start of a command. Of a directory that it first changes to, only the name stays.
pub fn command_gist(command: &str) -> String {
    let change_of_directory = command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    if let Some((directory, rest)) = change_of_directory
        && !directory.contains(char::is_whitespace)
        && let Some((_, name)) = directory.trim_matches(['"', '\'', '/']).rsplit_once('/')
    {
        return format!("cd …/{} && {}", whole_words(name, COMMAND_CHARS), whole_words(rest, COMMAND_CHARS));
    }
    whole_words(command, COMMAND_CHARS)
}

/// The start of `text` on one line. It never ends within a word, since a filter may not know half a secret.
fn whole_words(text: &str, max_chars: usize) -> String {
    let line = text::shorten_line(text, max_chars);
    let Some(start) = line.strip_suffix('…') else { return line };
    format!("{}…", start.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c)))
}

/// How a call ended. Pi records how long each call took that it ran. Where it has not timed the response either, as in
/// an old session, a refusal cannot be told from a failure.
pub fn outcome(result: &Message, response_was_timed: bool) -> Outcome {
    if result.role == pi::Role::BashExecution {
        return if result.exit_code == Some(0) { Outcome::Ran } else { Outcome::Failed };
    }
    match (result.failed(), result.duration_ms) {
        (false, _) => Outcome::Ran,
        (true, None) if response_was_timed => Outcome::Refused,
        (true, _) => Outcome::Failed,
    }
}

/// What makes a call worth remembering for longer than others, if anything does.
pub fn milestone(call: &Block) -> Option<Milestone> {
    let command = call.arguments["command"].as_str().unwrap_or_default();
    let has_lone_ampersand =
        command.contains(" & ") || command.lines().any(|line| line.trim_end_matches([' ', ')']).ends_with(" &"));
    let has_flag = BACKGROUND_ARGUMENTS.iter().any(|&name| call.arguments[name] == Value::Bool(true));
    let starts_process = !command.is_empty() && call.arguments["action"] == "start";
    if has_lone_ampersand || has_flag || starts_process || BACKGROUND_COMMANDS.iter().any(|word| command.contains(word))
    {
        Some(Milestone::Background)
    } else if command.contains("git commit") || command.contains("git push") {
        Some(Milestone::Commit)
    } else {
        None
    }
}

fn line_for(call: &Block, source: LogSource, outcome: Outcome) -> LogLine {
    LogLine {
        tool: text::shorten_line(&call.name, TOOL_NAME_CHARS).into(),
        gist: gist(call),
        hash: Some(text::hash(&call.call_text()) as u32),
        source,
        outcome,
        repeats: 0,
        milestone: milestone(call),
    }
}

#[derive(Clone, Default)]
pub struct WorkLog {
    /// Least recent first.
    pub lines: Vec<LogLine>,
    /// The calls of the last response that have no result yet, each with its id.
    waiting: Vec<(CompactString, LogLine)>,
    response_was_timed: bool,
}

impl WorkLog {
    /// Takes in the next message of the branch, whose entry is `id`.
    pub fn apply(&mut self, id: &EntryId, message: &Message) {
        let source = |by, call| LogSource { by, response: id.clone(), call, result: id.clone() };
        match message.role {
            pi::Role::Assistant if !message.is_broken() => {
                self.stop_waiting();
                self.response_was_timed = message.duration_ms.is_some();
                let calls = message.content.calls().enumerate().filter(|(_, call)| Tool::named(&call.name).is_none());
                for (index, call) in calls {
                    let line = line_for(call, source(Caller::Model, index), Outcome::NoResult);
                    self.waiting.push((call.id.clone(), line));
                }
            }
            pi::Role::ToolResult => self.apply_result(id, message),
            pi::Role::BashExecution => {
                let call = Block::call("bash", json!({ "command": message.command }));
                self.push(line_for(&call, source(Caller::User, 0), outcome(message, false)));
            }
            _ => {}
        }
    }

    fn apply_result(&mut self, id: &EntryId, result: &Message) {
        let answered = result.answers(&self.waiting, |(call_id, line)| (call_id, &line.tool));
        let Some(mut line) = answered.map(|(_, line)| line.clone()) else { return };
        self.waiting.retain(|(_, waiting)| waiting.source.call != line.source.call);
        line.source.result = id.clone();
        line.outcome = outcome(result, self.response_was_timed);
        let in_script = LogSource { by: Caller::Script, ..line.source.clone() };
        self.push(line);
        for nested in &result.nested_calls.calls {
            let outcome = match nested.status.as_str() {
                "ok" => Outcome::Ran,
                "error" => Outcome::Failed,
                _ => Outcome::NoResult,
            };
            self.push(line_for(&nested.as_block(), in_script.clone(), outcome));
        }
    }

    /// Enters the calls that never got their result.
    fn stop_waiting(&mut self) {
        for (_, line) in std::mem::take(&mut self.waiting) {
            self.push(line);
        }
    }

    /// The log as it stands if the window ends here.
    pub fn closed(&self) -> Self {
        let mut log = self.clone();
        log.stop_waiting();
        log
    }

    /// Adds a line. It takes the place of an earlier one with the same call and the same outcome.
    fn push(&mut self, mut line: LogLine) {
        if matches!(line.outcome, Outcome::Failed | Outcome::Refused) {
            line.milestone = None;
        }
        let identity = |line: &LogLine| (line.hash, line.source.by, line.outcome);
        if let Some(index) = self.lines.iter().position(|earlier| identity(earlier) == identity(&line)) {
            line.repeats = self.lines.remove(index).repeats + 1;
        }
        self.lines.push(line);
        if self.lines.len() > MAX_LINES {
            let least_needed = self.by_need().pop().expect("the log is full");
            self.lines.remove(least_needed);
        }
    }

    /// Drops the lines that were made from an entry that was rewritten or removed. A line shows nothing of its result,
    /// so it outlasts a rewriting of that.
    pub fn entry_changed(&mut self, id: &str, is_removed: bool) {
        let holds = |line: &LogLine| line.source.response != id && !(is_removed && line.source.result == id);
        self.lines.retain(holds);
        self.waiting.retain(|(_, line)| holds(line));
    }

    /// The indexes of the lines, the most needed first: the latest call of each other extension's tool, background
    /// jobs and commits, and then the rest from the newest back. Those that last take half of the lines at most.
    pub fn by_need(&self) -> Vec<usize> {
        let mut lasting = Vec::new();
        let mut ordinary = Vec::new();
        for (index, line) in self.lines.iter().enumerate().rev() {
            let is_latest_of_tool = || {
                !self.lines[index + 1..]
                    .iter()
                    .any(|later| later.tool == line.tool && later.outcome != Outcome::Refused)
            };
            let lasts = line.milestone.is_some() || (!pi::is_built_in_tool(&line.tool) && is_latest_of_tool());
            if lasts { lasting.push(index) } else { ordinary.push(index) }
        }
        // Of many commits, the old ones go before a job that may still be running.
        lasting.sort_by_key(|&index| self.lines[index].milestone == Some(Milestone::Commit));
        let surplus = lasting.split_off(lasting.len().min(MAX_LINES / 2));
        [lasting, ordinary, surplus].concat()
    }
}

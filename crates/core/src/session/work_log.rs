//! The work log: one line for each call of a tool that is not ours. It spans windows.

use serde_json::Value;

use crate::pi::{self, Block};
use crate::stored::{LogLine, Milestone};
use crate::text;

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
        ("bash" | "powershell", Some(command), _) => text::shorten_line(command, COMMAND_CHARS),
        ("read" | "edit" | "write" | "ls", _, Some(path)) => text::shorten_line(path, ARGUMENTS_CHARS),
        _ => text::shorten_line(&arguments.to_string(), ARGUMENTS_CHARS),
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

/// The lines, least recent first.
#[derive(Default)]
pub struct WorkLog(pub Vec<LogLine>);

impl WorkLog {
    /// Adds a line. One that repeats an earlier line takes its place, with the count.
    pub fn push(&mut self, mut line: LogLine) {
        let is_repeated =
            |earlier: &LogLine| earlier.tool == line.tool && earlier.gist == line.gist && earlier.hash == line.hash;
        if let Some(index) = self.0.iter().position(is_repeated) {
            line.count += self.0.remove(index).count;
        }
        self.0.push(line);
        if self.0.len() > MAX_LINES {
            let least_needed = self.by_need().pop().expect("the log is full");
            self.0.remove(least_needed);
        }
    }

    /// Drops the lines that were made from this entry.
    pub fn remove(&mut self, entry: &str) {
        self.0.retain(|line| line.response != entry && line.result != entry);
    }

    /// The indexes of the lines, the most needed first: the latest call of each other extension's tool, background
    /// jobs and commits, and then the rest from the newest back. Those that last take half of the lines at most.
    pub fn by_need(&self) -> Vec<usize> {
        let mut lasting = Vec::new();
        let mut ordinary = Vec::new();
        for (index, line) in self.0.iter().enumerate().rev() {
            let is_latest_of_tool = || !self.0[index + 1..].iter().any(|later| later.tool == line.tool);
            let lasts = line.milestone.is_some() || (!pi::is_built_in_tool(&line.tool) && is_latest_of_tool());
            if lasts { lasting.push(index) } else { ordinary.push(index) }
        }
        // Of many commits, the old ones go before a job that may still be running.
        lasting.sort_by_key(|&index| self.0[index].milestone == Some(Milestone::Commit));
        let surplus = lasting.split_off(lasting.len().min(MAX_LINES / 2));
        [lasting, ordinary, surplus].concat()
    }
}

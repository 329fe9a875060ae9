//! What the person types: the commands, their options and their usage.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::context::ViewContext;
use super::screen::ScreenAction;
use super::words::{first_word, typed};
use crate::text::{self, count};

#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    Windows,
    Context,
    Opening,
    History,
    Agents,
    Notes,
    Status,
    Pin,
    Forget,
    Recall,
    Rollover,
}

/// Each command with its word after `/windows`, what may follow that, and what it does.
const COMMANDS: [(Name, &str, &str, &str); 11] = [
    (Name::Windows, "report", "[w3]", "How the work went, and the timeline; or one window"),
    (Name::Context, "context", "", "What fills this window"),
    (Name::Opening, "opening", "[number]", "What a new window would open with; or one part of that"),
    (
        Name::History,
        "history",
        "[--role user|model|tool] [--window w3] [--agent address] [text or id]",
        "The newest items, a search, or one item",
    ),
    (Name::Agents, "agents", "", "The subagents and recalled sessions, whose history can be read"),
    (Name::Notes, "notes", "[path]", "The notes and pins; or one note, to read and edit"),
    (Name::Status, "status", "", "What is in force, and what needs attention"),
    (Name::Pin, "pin", "[text]", "Keep an instruction before the model in every window"),
    (Name::Forget, "forget", "[id]", "Take an item away from the model for good"),
    (Name::Recall, "recall", "[id]", "Bring in an earlier session of this project"),
    (Name::Rollover, "rollover", "[--now] [instructions]", "Save notes and start a new window; --now does not save"),
];

/// A command line that has been read.
#[derive(Clone)]
pub struct CommandLine {
    pub name: Name,
    /// All that is not an option.
    pub text: String,
    /// The text follows `--`, so it is neither an option nor an id.
    pub is_text_quoted: bool,
    /// Each option with its value, which is empty for a switch.
    options: Vec<(String, String)>,
}

/// What the host is to do for a command line.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Invocation {
    /// The answer is to be one line of JSON.
    json: bool,
    action: ScreenAction,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Completion {
    value: String,
    description: String,
}

impl Name {
    fn of(word: &str) -> Option<Self> {
        COMMANDS.iter().find(|(_, known, ..)| known.eq_ignore_ascii_case(word)).map(|&(name, ..)| name)
    }

    /// Whether the command has this option, and if so whether a value follows it.
    fn takes_value_for(self, option: &str) -> Option<bool> {
        match (self, option) {
            (_, "--json" | "--help" | "-h") | (Self::Rollover, "--now") => Some(false),
            (Self::Windows, "--until") | (Self::History, "--item" | "--agent") => Some(true),
            (Self::History | Self::Forget, "--role" | "--window" | "--before") => Some(true),
            _ => None,
        }
    }

    /// Whether `word` was meant as an option. `is_leading`: no text stands before it.
    fn is_meant_as_option(self, word: &str, is_leading: bool) -> bool {
        // Some keyboards turn two dashes into a long one.
        let has_dash = word.len() > 1 && word.starts_with(['-', '—']);
        match self {
            Self::Pin => is_leading && has_dash,
            Self::Rollover => (is_leading && has_dash) || word == "--help",
            Self::History => self.takes_value_for(word).is_some() || (is_leading && word.starts_with("--")),
            _ => has_dash,
        }
    }

    fn usage(self) -> String {
        let mut lines = vec!["Usage:".to_owned()];
        for (_, word, arguments, about) in COMMANDS.iter().filter(|(name, ..)| self == Self::Windows || self == *name) {
            lines.push(format!("  /windows {word} {arguments}").trim_end().to_owned() + "\n      " + about);
        }
        lines.push("--json answers in one line of JSON. Put -- before text that starts with a dash.".into());
        lines.join("\n")
    }
}

impl CommandLine {
    /// Reads `/windows history port`, or its short form `/history port`. An error ends with the usage.
    pub fn parse(line: &str) -> Result<Self> {
        let (first, mut rest) = first_word(line);
        let name = Name::of(first.trim_start_matches('/')).unwrap_or(Name::Windows);
        let mut command = Self { name, text: String::new(), is_text_quoted: false, options: Vec::new() };
        while !rest.is_empty() {
            let (word, after) = first_word(rest);
            if word == "--" && command.text.is_empty() {
                command.text += after;
                command.is_text_quoted = true;
                break;
            } else if command.name.is_meant_as_option(word, command.text.is_empty()) {
                let Some(takes_value) = command.name.takes_value_for(word) else {
                    bail!("There is no option {}, so nothing was done.\n{}", typed(word), command.name.usage());
                };
                let (value, after) = if takes_value { first_word(after) } else { ("", after) };
                command.options.push((word.to_owned(), value.to_owned()));
                rest = after;
                continue;
            } else if let Some(name) =
                Name::of(word).filter(|_| command.name == Name::Windows && command.text.is_empty())
            {
                command.name = name;
            } else {
                command.text += &rest[..rest.len() - after.len()];
            }
            rest = after;
        }
        command.text.truncate(command.text.trim_end().len());
        let takes_text = !matches!(command.name, Name::Context | Name::Agents | Name::Status);
        ensure!(
            takes_text || command.text.is_empty(),
            "This tab takes no text such as {}.\n{}",
            typed(&command.text),
            command.name.usage()
        );
        Ok(command)
    }

    pub fn option(&self, option: &str) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| name == option).map(|(_, value)| value.as_str())
    }

    /// The same with another value for an option, or without it.
    pub fn with(mut self, option: &str, value: Option<&str>) -> Self {
        self.options.retain(|(name, _)| name != option && name != "--json");
        self.options.extend(value.map(|value| (option.to_owned(), value.to_owned())));
        self
    }

    /// The line up to its text, in the long form, which works whoever has the short names.
    pub fn without_text(&self) -> String {
        let word = COMMANDS.iter().find(|(name, ..)| *name == self.name).map_or("", |(_, word, ..)| word);
        let options: String = self.options.iter().map(|(name, value)| format!(" {name} {value}")).collect();
        format!("/windows {word}{options}")
    }

    pub fn line(&self) -> String {
        if self.text.is_empty() { self.without_text() } else { format!("{} -- {}", self.without_text(), self.text) }
    }
}

pub fn invocation(line: &str) -> Invocation {
    let open = ScreenAction::Open { line: line.to_owned() };
    // Opening a line that cannot be read gives its error.
    let Ok(command) = CommandLine::parse(line) else {
        return Invocation { json: line.split_whitespace().any(|word| word == "--json"), action: open };
    };
    let has = |option| command.option(option).is_some();
    let text = command.text.clone();
    let action = match command.name {
        name if has("--help") || has("-h") => ScreenAction::Say { text: name.usage() },
        Name::Pin if !text.is_empty() => ScreenAction::Pin { text: Some(text) },
        Name::Forget if !text.is_empty() => ScreenAction::Forget { id: text, question: None },
        Name::Recall => ScreenAction::Recall { id: text },
        Name::Rollover => ScreenAction::Rollover { instructions: text, now: has("--now") },
        _ => open,
    };
    Invocation { json: has("--json"), action }
}

/// What may complete the argument of `line`: a word after `/windows`, or the path of a note.
pub fn completions(context: &mut ViewContext, line: String) -> Result<Vec<Completion>> {
    let (command, argument) = line.split_once(' ').unwrap_or((&line, ""));
    let mut choices = Vec::new();
    if command == "/notes" || argument.starts_with("notes ") {
        let start = if command == "/notes" { "" } else { "notes " };
        let notes = context.session.notes.newest_first().into_iter().filter(|(path, _)| text::one_line(path) == **path);
        choices.extend(notes.map(|(path, note)| (format!("{start}{path}"), count(note.text.len(), "byte"))));
    } else if command == "/windows" {
        choices.extend(COMMANDS.map(|(_, word, _, about)| (word.to_owned(), about.to_owned())));
    }
    // An open list takes the Enter that was meant to send the line.
    choices.retain(|(value, _)| value.starts_with(argument) && value != argument);
    Ok(choices.into_iter().map(|(value, description)| Completion { value, description }).collect())
}

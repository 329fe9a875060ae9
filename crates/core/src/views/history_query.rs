//! The options of `/history`, read from a command line and written as one.

use std::ops::Range;

use anyhow::{Context, Result, bail};

use super::{digest, windows, words};
use crate::history::Speaker;
use crate::ids::WindowId;
use crate::session::Branch;

const USAGE: &str = "Type /history [--role user|model|tool] [--window w3] [text], or /history --item <id>. \
    To find text that starts with two dashes, put -- before it.";

#[derive(Clone, Default)]
pub struct HistoryQuery {
    pub text: String,
    pub role: Option<Speaker>,
    pub window: Option<WindowId>,
    /// Only items before this position.
    pub before: Option<usize>,
    /// The id of the one item to show.
    pub item: Option<String>,
}

impl HistoryQuery {
    pub fn parse(mut argument: &str, branch: &Branch) -> Result<Self> {
        let mut query = Self::default();
        if branch.position(argument).is_some() {
            return Ok(Self { item: Some(argument.to_owned()), ..query });
        }
        while argument.starts_with("--") {
            let (option, rest) = words::first_word(argument);
            if option == "--" {
                argument = rest;
                break;
            }
            let (value, rest) = words::first_word(rest);
            match option {
                "--role" => query.role = Some(parse_role(value)?),
                "--window" => query.window = Some(windows::parse_window(value, branch.window(), "/history --window")?),
                "--item" => query.item = Some(value.to_owned()),
                "--before" => {
                    let missing =
                        || format!("There is no item {} here. Type /history for the newest.", words::typed(value));
                    query.before = Some(branch.position(value).with_context(missing)?);
                }
                _ => bail!("There is no option {}. {USAGE}", words::typed(option)),
            }
            argument = rest;
        }
        query.text = argument.to_owned();
        Ok(query)
    }

    /// The line that asks `command` for this list.
    pub fn command_line(&self, command: &str, branch: &Branch) -> String {
        let mut line = command.to_owned();
        if let Some(role) = self.role {
            line += &format!(" --role {}", role_name(role));
        }
        if let Some(window) = self.window {
            line += &format!(" --window {window}");
        }
        if let Some(before) = self.before {
            line += &format!(" --before {}", branch.id(before));
        }
        if !self.text.is_empty() {
            line += &format!(" -- {}", self.text);
        }
        line
    }

    pub fn positions(&self, branch: &Branch) -> Range<usize> {
        let all = self.window.map_or(0..branch.len(), |window| digest::positions(branch, window));
        all.start..all.end.min(self.before.unwrap_or(usize::MAX)).max(all.start)
    }

    /// The same list from its start, with the next filter on roles.
    pub fn with_next_role(&self) -> Self {
        let role = match self.role {
            None => Some(Speaker::User),
            Some(Speaker::User) => Some(Speaker::Assistant),
            Some(Speaker::Assistant) => Some(Speaker::Tool),
            Some(_) => None,
        };
        Self { role, before: None, ..self.clone() }
    }

    pub fn role_in_words(&self) -> &'static str {
        match self.role {
            None => "everything",
            Some(Speaker::User) => "only yours",
            Some(Speaker::Assistant) => "only the model's",
            Some(_) => "only tools' results",
        }
    }
}

fn parse_role(name: &str) -> Result<Speaker> {
    match name {
        "user" | "you" | "me" => Ok(Speaker::User),
        "model" | "assistant" => Ok(Speaker::Assistant),
        "tool" | "tools" => Ok(Speaker::Tool),
        _ => bail!("There is no role {}. Type --role user, --role model or --role tool.", words::typed(name)),
    }
}

fn role_name(role: Speaker) -> &'static str {
    match role {
        Speaker::User => "user",
        Speaker::Assistant => "model",
        _ => "tool",
    }
}

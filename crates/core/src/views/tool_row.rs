//! Our tools' calls and results in words, for their rows in the TUI.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::history::Row;
use crate::ids::Tool;
use crate::json::Json;
use crate::text::{self, count, one_line, printable};
use crate::tools::results::{FileMatches, ItemList, More, Remaining, TextPage, ToolResult};

/// The arguments that say what a call is about, the most telling first.
const SUBJECT_ARGUMENTS: [&str; 4] = ["query", "path", "item_id", "prefix"];
const ARGUMENT_CHARS: usize = 200;
const OUTCOME_CHARS: usize = 600;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ToolRowRequest {
    name: String,
    /// The arguments, which may still be streaming in.
    input: Json,
    result: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolRow {
    subject: String,
    options: String,
    /// The result in a few words, or its error.
    outcome: String,
    /// What expanding the row shows.
    body: String,
}

/// A result in a few words, and in full.
#[derive(Default)]
struct Described {
    outcome: String,
    body: String,
}

pub fn tool_row(ToolRowRequest { name, input: Json(input), result }: ToolRowRequest) -> ToolRow {
    let subject_key = SUBJECT_ARGUMENTS.into_iter().find(|&key| input[key].is_string());
    let mut options = Vec::new();
    for (key, value) in input.as_object().into_iter().flatten() {
        if Some(key.as_str()) == subject_key || key == "text" {
            continue;
        }
        match value {
            Value::Null => {}
            Value::String(text) if text.is_empty() => {}
            Value::String(text) => options.push(format!("{key}={text}")),
            other => options.push(format!("{key}={other}")),
        }
    }
    let result = result.unwrap_or_default();
    let described = match Tool::named(&name).and_then(|tool| ToolResult::parse(tool, &result)) {
        Some(result) => describe(result),
        None => Described { outcome: result, body: String::new() },
    };
    let subject = subject_key.and_then(|key| input[key].as_str()).unwrap_or_default();
    ToolRow {
        subject: one_line(text::head(subject, ARGUMENT_CHARS)),
        options: one_line(text::head(&options.join(" "), ARGUMENT_CHARS)),
        outcome: one_line(text::head(&described.outcome, OUTCOME_CHARS)),
        body: printable(input["text"].as_str().unwrap_or(&described.body)),
    }
}

fn describe(result: ToolResult) -> Described {
    let outcome_only = |outcome| Described { outcome, body: String::new() };
    match result {
        ToolResult::Saved(saved) => outcome_only(format!("saved, {}", count(saved.bytes, "byte"))),
        ToolResult::Text(page) => describe_text(page),
        ToolResult::Windows(list) => describe_list("window", &list.windows, list.more, |row| {
            format!("{}  {}", row.window_id, count(row.item_count, "item"))
        }),
        ToolResult::Items(ItemList { related: Some(related), .. }) => {
            describe_list("related item", &related, None, item_line)
        }
        ToolResult::Items(list) => describe_list("item", &list.items, list.more, item_line),
        ToolResult::Files(list) => {
            describe_list("file", &list.files, list.more, |row| format!("{}  {}", row.path, count(row.bytes, "byte")))
        }
        ToolResult::FileMatches(list) => describe_list("file", &list.files, list.more, match_lines),
        ToolResult::Remaining(remaining) => describe_remaining(&remaining),
        ToolResult::Status(_) => Described::default(),
        ToolResult::Failure(failure) => outcome_only(failure.error),
    }
}

fn describe_list<T>(noun: &str, rows: &[T], more: Option<More>, line: impl Fn(&T) -> String) -> Described {
    let more = match more {
        Some(more) => format!(", {} more", more.remaining),
        None => String::new(),
    };
    Described { outcome: count(rows.len(), noun) + &more, body: rows.iter().map(line).collect::<Vec<_>>().join("\n") }
}

fn item_line(row: &Row) -> String {
    format!("{} {} {}  {}", row.window_id, row.item_id, one_line(row.origin()), one_line(&row.truncated_content))
}

fn match_lines(file: &FileMatches) -> String {
    let lines: Vec<_> =
        file.matches.iter().map(|found| format!("{}:{}  {}", file.path, found.line, found.text)).collect();
    lines.join("\n")
}

fn describe_text(page: TextPage) -> Described {
    let shown = text::chars(&page.text);
    let outcome = match page.total_chars {
        Some(total) if total > shown => format!("{} of {total}", count(shown, "character")),
        _ => count(shown, "character"),
    };
    Described { outcome, body: page.text }
}

fn describe_remaining(remaining: &Remaining) -> Described {
    let mut lines = vec![format!("window {}, agent {}", remaining.window_id, remaining.agent_name)];
    if let Some(tokens) = remaining.tokens_to_fence {
        lines.push(format!("{} until the model is asked to save its notes", count(tokens, "token")));
    }
    lines.extend(remaining.warning.clone());
    Described { outcome: count(remaining.tokens_left, "token") + " left", body: lines.join("\n") }
}

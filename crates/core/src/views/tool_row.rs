//! Our tools' calls and results in words, for their rows in the TUI.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Json;
use crate::text::{self, count, one_line, printable};

/// The arguments that say what a call is about, the most telling first.
const SUBJECT_ARGUMENTS: [&str; 4] = ["query", "path", "item_id", "prefix"];
/// The keys under which a result may have a list, each with the name of a row. A search with related items has no others.
const LISTS: [(&str, &str); 4] =
    [("related", "related item"), ("items", "item"), ("files", "file"), ("windows", "window")];
const ARGUMENT_CHARS: usize = 200;
const OUTCOME_CHARS: usize = 600;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ToolRowRequest {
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

pub fn tool_row(ToolRowRequest { input: Json(input), result }: ToolRowRequest) -> ToolRow {
    let subject_key = SUBJECT_ARGUMENTS.into_iter().find(|&key| input[key].is_string());
    let mut options = Vec::new();
    for (key, value) in input.as_object().into_iter().flatten() {
        if Some(key.as_str()) != subject_key && key != "text" && !values(value).is_empty() {
            options.push(format!("{key}={}", values(value)));
        }
    }
    let (outcome, body) = describe(result.unwrap_or_default());
    let subject = subject_key.and_then(|key| input[key].as_str()).unwrap_or_default();
    ToolRow {
        subject: one_line(text::head(subject, ARGUMENT_CHARS)),
        options: one_line(text::head(&options.join(" "), ARGUMENT_CHARS)),
        outcome: one_line(text::head(&outcome, OUTCOME_CHARS)),
        body: printable(input["text"].as_str().unwrap_or(&body)),
    }
}

/// A result in a few words, and in full. One that is no JSON is an error of Pi's own.
fn describe(json: String) -> (String, String) {
    let Ok(result) = serde_json::from_str::<Value>(&json) else { return (json, String::new()) };
    let number = |key: &str| result[key].as_u64().map(|number| number as usize);
    if let Some(text) = result["text"].as_str() {
        (count(text::chars(text), "character"), text.to_owned())
    } else if let Some((rows, noun)) = LISTS.iter().find_map(|(key, noun)| Some((result[key].as_array()?, noun))) {
        let more = number("remaining").map(|remaining| format!(", {remaining} more")).unwrap_or_default();
        (count(rows.len(), noun) + &more, Vec::from_iter(rows.iter().map(values)).join("\n"))
    } else if let Some(bytes) = number("bytes") {
        (format!("saved, {}", count(bytes, "byte")), String::new())
    } else if let Some(tokens) = number("tokens_left") {
        (count(tokens, "token") + " left", format!("{result:#}"))
    } else {
        (values(&result["error"]), String::new())
    }
}

/// What `value` holds on one line, without the keys, and without the offsets of a search's matches.
fn values(value: &Value) -> String {
    let members: Vec<_> = match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![one_line(text)],
        Value::Array(members) => members.iter().map(values).collect(),
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| *key != "regions").map(|(_, field)| values(field)).collect()
        }
        other => vec![other.to_string()],
    };
    members.join("  ")
}

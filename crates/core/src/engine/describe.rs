//! Our tools' calls and results in words, for their rows in the TUI. All text here is safe for a terminal.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Engine, Json};
use crate::text::{self, count, one_line, printable};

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

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Where a row of a history list or search is from.
pub fn origin(row: &Value) -> String {
    let who = row.get("source").filter(|_| row["role"] != "assistant").unwrap_or(&row["role"]);
    one_line(&plain(who))
}

fn list_row(row: &Value) -> String {
    if let Some(preview) = row["truncated_content"].as_str() {
        return format!(
            "{} {} {}  {}",
            plain(&row["window_id"]),
            plain(&row["item_id"]),
            origin(row),
            one_line(preview)
        );
    }
    if let Some(matches) = row["matches"].as_array() {
        let line = |found: &Value| format!("{}:{}  {}", plain(&row["path"]), found["line"], plain(&found["text"]));
        return matches.iter().map(line).collect::<Vec<_>>().join("\n");
    }
    match row["bytes"].as_u64() {
        Some(bytes) => format!("{}  {}", plain(&row["path"]), count(bytes as usize, "byte")),
        None => {
            format!("{}  {}", plain(&row["window_id"]), count(row["item_count"].as_u64().unwrap_or(0) as usize, "item"))
        }
    }
}

fn outcome(result: &Value) -> (String, String) {
    let lists = [("related", "related item"), ("items", "item"), ("files", "file"), ("windows", "window")];
    let number = |key: &str| result[key].as_u64().map(|number| number as usize);
    if let Some((rows, noun)) = lists.iter().find_map(|&(key, noun)| Some((result[key].as_array()?, noun))) {
        let more = number("remaining").map(|remaining| format!(", {remaining} more")).unwrap_or_default();
        (count(rows.len(), noun) + &more, rows.iter().map(list_row).collect::<Vec<_>>().join("\n"))
    } else if let Some(text) = result["text"].as_str() {
        let total =
            number("total_chars").filter(|&total| total > text::chars(text)).map(|total| format!(" of {total}"));
        (count(text::chars(text), "character") + &total.unwrap_or_default(), text.to_owned())
    } else if let Some(bytes) = number("bytes") {
        (format!("saved, {}", count(bytes, "byte")), String::new())
    } else if let Some(tokens) = number("tokens_left") {
        let fields = result.as_object().into_iter().flatten().map(|(key, value)| format!("{key}: {}", plain(value)));
        (count(tokens, "token") + " left", fields.collect::<Vec<_>>().join("\n"))
    } else {
        (result["error"].as_str().unwrap_or_default().to_owned(), String::new())
    }
}

impl Engine {
    pub(super) fn tool_row(
        &mut self,
        ToolRowRequest { input: Json(input), result }: ToolRowRequest,
    ) -> Result<ToolRow> {
        let subject = ["query", "path", "item_id", "prefix"].into_iter().find(|&key| input[key].is_string());
        let options =
            input.as_object().into_iter().flatten().filter(|(key, value)| {
                Some(key.as_str()) != subject && *key != "text" && !value.is_null() && *value != ""
            });
        let options: Vec<_> = options.map(|(key, value)| format!("{key}={}", plain(value))).collect();
        // What is not JSON is an error of Pi's own.
        let (outcome, body) = result
            .map(|text| serde_json::from_str(&text).map_or((text, String::new()), |json| outcome(&json)))
            .unwrap_or_default();
        Ok(ToolRow {
            subject: one_line(text::head(subject.and_then(|key| input[key].as_str()).unwrap_or_default(), 200)),
            options: one_line(text::head(&options.join(" "), 200)),
            outcome: one_line(text::head(&outcome, 600)),
            body: printable(input["text"].as_str().unwrap_or(&body)),
        })
    }
}

//! A Pi session in memory: the host, and a builder of its entries. Each builder returns the new entry's id.

#![allow(dead_code, reason = "a builder for every kind of entry")]

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::pi::{Host, HostRequest};
use crate::session::Session;
use crate::stored::{self, NoteWrite};

/// The time of the first entry, in milliseconds. Each later one is a second newer.
const START_MILLIS: u64 = 1_800_000_000_000;

/// A tree of entries, whose ids are `e0`, `e1` and so on.
#[derive(Default)]
pub struct TestSession {
    entries: RefCell<Vec<Value>>,
    leaf: Cell<Option<usize>>,
    /// Where each entry is also written, as Pi does.
    pub file: Option<PathBuf>,
}

fn index_of(id: &str) -> usize {
    id.strip_prefix('e').and_then(|number| number.parse().ok()).expect("an id that this session gave out")
}

impl TestSession {
    /// A session that is also stored in `file`, under the session id `id`.
    pub fn stored(file: &Path, id: &str) -> Self {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        let header = json!({ "type": "session", "id": id, "timestamp": "2027-01-15T08:00:00.000Z", "cwd": "/project" });
        std::fs::write(file, format!("{header}\n")).unwrap();
        Self { file: Some(file.to_owned()), ..Self::default() }
    }

    /// The state that the branch folds to.
    pub fn fold(&self) -> Session {
        let mut session = Session::default();
        session.sync(self).unwrap();
        session
    }

    /// Makes `id` the leaf, as `/tree` does.
    pub fn go_to(&self, id: &str) {
        self.leaf.set(Some(index_of(id)));
    }

    /// The entries from the root to the leaf.
    pub fn branch(&self) -> Vec<Value> {
        let entries = self.entries.borrow();
        let parent = |&index: &usize| entries[index]["parentId"].as_str().map(index_of);
        let mut branch: Vec<_> =
            std::iter::successors(self.leaf.get(), parent).map(|index| entries[index].clone()).collect();
        branch.reverse();
        branch
    }

    pub fn entry(&self, id: &str) -> Value {
        self.entries.borrow()[index_of(id)].clone()
    }

    fn now(&self) -> u64 {
        START_MILLIS + 1000 * self.entries.borrow().len() as u64
    }

    /// Any entry. It gets its id and its parent, and a time unless it has one.
    pub fn push(&self, mut entry: Value) -> String {
        let index = self.entries.borrow().len();
        let id = format!("e{index}");
        entry["id"] = id.clone().into();
        entry["parentId"] = self.leaf.replace(Some(index)).map(|parent| format!("e{parent}")).into();
        if entry.get("timestamp").is_none() {
            entry["timestamp"] = humantime::format_rfc3339_millis(stored::time_at(self.now())).to_string().into();
        }
        if let Some(file) = &self.file {
            writeln!(std::fs::OpenOptions::new().append(true).open(file).unwrap(), "{entry}").unwrap();
        }
        self.entries.borrow_mut().push(entry);
        id
    }

    /// Any message. It gets a time unless it has one.
    pub fn message(&self, mut message: Value) -> String {
        if message.get("timestamp").is_none() {
            message["timestamp"] = self.now().into();
        }
        self.push(json!({ "type": "message", "message": message }))
    }

    pub fn user(&self, text: &str) -> String {
        self.message(json!({ "role": "user", "content": [{ "type": "text", "text": text }] }))
    }

    /// A final answer.
    pub fn answer(&self, text: &str) -> String {
        let content = json!([{ "type": "text", "text": text }]);
        self.message(json!({ "role": "assistant", "content": content, "stopReason": "stop" }))
    }

    /// A response with one call, whose id is `call`.
    pub fn call(&self, tool: &str, arguments: Value) -> String {
        let content = json!([{ "type": "toolCall", "id": "call", "name": tool, "arguments": arguments }]);
        self.message(json!({ "role": "assistant", "content": content, "stopReason": "toolUse" }))
    }

    /// The result of the last [`Self::call`].
    pub fn result(&self, tool: &str, text: &str, is_error: bool) -> String {
        let content = json!([{ "type": "text", "text": text }]);
        self.message(json!({
            "role": "toolResult", "toolCallId": "call", "toolName": tool, "content": content, "isError": is_error,
        }))
    }

    /// A call and its successful result, whose id is returned.
    pub fn ran(&self, tool: &str, arguments: Value, output: &str) -> String {
        self.call(tool, arguments);
        self.result(tool, output, false)
    }

    /// A `!` command of the user's.
    pub fn shell(&self, command: &str, output: &str) -> String {
        self.message(json!({ "role": "bashExecution", "command": command, "output": output, "exitCode": 0 }))
    }

    /// A custom entry of ours.
    pub fn custom(&self, custom_type: &str, data: impl serde::Serialize) -> String {
        self.push(json!({ "type": "custom", "customType": custom_type, "data": stored::write(data) }))
    }

    /// A message of an extension's, or of ours.
    pub fn custom_message(&self, custom_type: &str, text: &str, details: Value) -> String {
        self.push(json!({ "type": "custom_message", "customType": custom_type, "content": text, "details": details }))
    }

    /// A write that replaces a note, with no call around it.
    pub fn note(&self, path: &str, text: &str) -> String {
        self.custom(
            stored::NOTE,
            NoteWrite { path: path.into(), text: text.into(), at: self.now(), ..NoteWrite::default() },
        )
    }

    /// Another extension's context edit. With no text it removes its target.
    pub fn edit(&self, target: &str, text: Option<&str>) -> String {
        let replacement = text.map(|text| json!({ "content": text }));
        self.push(json!({ "type": "context_edit", "targetId": target, "replacement": replacement }))
    }

    /// A compaction that retains nothing. It is a rollover of ours if `details` come from [`stored::write`].
    pub fn compaction(&self, summary: &str, details: Value) -> String {
        self.push(json!({ "type": "compaction", "summary": summary, "firstKeptEntryId": null, "details": details }))
    }
}

/// What `extension/core.ts` makes of an entry.
fn outlined(entry: &Value) -> Value {
    let name = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let message = &entry["message"];
    match (entry["type"].as_str().unwrap_or_default(), message["role"].as_str().unwrap_or_default()) {
        ("custom", _) => json!({ "custom": name(&entry["customType"]) }),
        ("custom_message", _) => json!({ "custom_message": name(&entry["customType"]) }),
        ("context_edit", _) => json!({ "edit": name(&entry["targetId"]) }),
        ("branch_summary", _) => json!("branch_summary"),
        ("compaction", _) if entry["details"].get("piRollover").is_some() => json!("rollover"),
        ("compaction", _) => json!("compaction"),
        ("message", "user") => json!("user"),
        ("message", "toolResult") => json!({ "result": name(&message["toolName"]) }),
        ("message", "assistant") => {
            let has_calls =
                message["content"].as_array().into_iter().flatten().any(|block| block["type"] == "toolCall");
            json!({ "response": [name(&message["stopReason"]), has_calls] })
        }
        _ => json!("other"),
    }
}

impl Host for TestSession {
    fn answer(&self, request: &HostRequest) -> anyhow::Result<String> {
        Ok(match request {
            HostRequest::Outline { after } => {
                let entries = self.entries.borrow();
                let mut rows = Vec::new();
                let mut at = self.leaf.get();
                while let Some(entry) = at.map(|index| &entries[index]).filter(|entry| entry["id"].as_str() != *after) {
                    rows.push(json!([entry["id"], outlined(entry)]));
                    at = entry["parentId"].as_str().map(index_of);
                }
                rows.reverse();
                json!({ "fromRoot": at.is_none(), "rows": rows }).to_string()
            }
            HostRequest::Entries { ids } => ids.iter().map(|id| format!("{}\n", self.entry(id))).collect(),
            HostRequest::Append { custom_type, data } => {
                self.push(json!({ "type": "custom", "customType": custom_type, "data": data }));
                String::new()
            }
        })
    }
}

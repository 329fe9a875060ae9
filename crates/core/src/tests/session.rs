//! A Pi session in memory: the host, and a builder of its entries. Each builder returns the new entry's id.

#![allow(dead_code, reason = "a builder for every kind of entry")]

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::pi::{Entry, Host, HostRequest, Outlined};
use crate::session::Session;
use crate::stored::{self, NoteWrite};
use crate::team::outlined;

/// The time of the first entry, in milliseconds. Each later one is a second newer.
const START_MILLIS: u64 = 1_800_000_000_000;

/// A tree of entries, whose ids end in `e0`, `e1` and so on.
#[derive(Default)]
pub struct TestSession {
    entries: RefCell<IndexMap<String, Value>>,
    /// What its ids start with, so that no other session has the same.
    prefix: String,
    leaf: Cell<Option<usize>>,
    /// Where each entry is also written, as Pi does.
    pub file: Option<PathBuf>,
}

impl TestSession {
    /// A session that is also stored in `file`, under the session id `id`.
    pub fn stored(file: &Path, id: &str) -> Self {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        let header = json!({ "type": "session", "id": id, "timestamp": "2027-01-15T08:00:00.000Z", "cwd": "/project" });
        std::fs::write(file, format!("{header}\n")).unwrap();
        Self { file: Some(file.to_owned()), prefix: format!("{id}-"), ..Self::default() }
    }

    /// A new session with the entries of this branch.
    pub fn fork(&self, file: &Path, id: &str) -> Self {
        let fork = Self::stored(file, id);
        for entry in self.branch() {
            fork.store(entry);
        }
        fork
    }

    fn index_of(&self, id: &str) -> usize {
        self.entries.borrow().get_index_of(id).expect("an id that this session gave out")
    }

    /// The state that the branch folds to.
    pub fn fold(&self) -> Session {
        let mut session = Session::default();
        session.sync(self).unwrap();
        session
    }

    /// Makes `id` the leaf, as `/tree` does.
    pub fn go_to(&self, id: &str) {
        self.leaf.set(Some(self.index_of(id)));
    }

    /// The entries from the root to the leaf.
    pub fn branch(&self) -> Vec<Value> {
        let entries = self.entries.borrow();
        let parent = |&index: &usize| entries[index]["parentId"].as_str().map(|id| self.index_of(id));
        let mut branch: Vec<_> =
            std::iter::successors(self.leaf.get(), parent).map(|index| entries[index].clone()).collect();
        branch.reverse();
        branch
    }

    pub fn entry(&self, id: &str) -> Value {
        self.entries.borrow()[id].clone()
    }

    fn now(&self) -> u64 {
        START_MILLIS + 1000 * self.entries.borrow().len() as u64
    }

    /// Any entry. It gets its id and its parent, and a time unless it has one.
    pub fn push(&self, mut entry: Value) -> String {
        let index = self.entries.borrow().len();
        entry["id"] = format!("{}e{index}", self.prefix).into();
        entry["parentId"] = self.leaf.get().map(|leaf| self.entries.borrow()[leaf]["id"].clone()).into();
        if entry.get("timestamp").is_none() {
            entry["timestamp"] = humantime::format_rfc3339_millis(stored::time_at(self.now())).to_string().into();
        }
        self.store(entry)
    }

    fn store(&self, entry: Value) -> String {
        if let Some(file) = &self.file {
            writeln!(std::fs::OpenOptions::new().append(true).open(file).unwrap(), "{entry}").unwrap();
        }
        let id = entry["id"].as_str().unwrap().to_owned();
        self.leaf.set(Some(self.entries.borrow_mut().insert_full(id.clone(), entry).0));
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

fn outline_of(entry: &Value) -> Outlined {
    Entry::parse(&entry.to_string()).map_or(Outlined::Other, |entry| outlined(&entry.body))
}

impl Host for TestSession {
    fn answer(&self, request: &HostRequest) -> anyhow::Result<String> {
        Ok(match request {
            HostRequest::Outline { after } => {
                let entries = self.entries.borrow();
                let mut rows = Vec::new();
                let mut at = self.leaf.get();
                while let Some(entry) = at.map(|index| &entries[index]).filter(|entry| entry["id"].as_str() != *after) {
                    rows.push(json!([entry["id"], outline_of(entry)]));
                    at = entry["parentId"].as_str().map(|id| self.index_of(id));
                }
                rows.reverse();
                json!({ "fromRoot": at.is_none(), "rows": rows }).to_string()
            }
            HostRequest::Entries { ids } => ids.iter().map(|id| format!("{}\n", self.entry(id))).collect(),
            HostRequest::Ids { custom_type } => {
                let entries = self.entries.borrow();
                let wanted =
                    entries.iter().filter(|(_, entry)| custom_type.is_none_or(|kind| entry["customType"] == kind));
                json!(wanted.map(|(id, _)| id).collect::<Vec<_>>()).to_string()
            }
            HostRequest::Edit { target_id, content } => {
                self.push(
                    json!({ "type": "context_edit", "targetId": target_id, "replacement": { "content": content } }),
                );
                String::new()
            }
            HostRequest::Append { custom_type, data } => {
                self.push(json!({ "type": "custom", "customType": custom_type, "data": data }));
                String::new()
            }
        })
    }
}

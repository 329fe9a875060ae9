//! The tools' results. The model gets one as JSON, and the TUI reads that back into the same types for its row.

use serde::{Deserialize, Serialize};

use crate::history::Row;
use crate::ids::{Agent, Tool};

pub struct Output {
    pub result: ToolResult,
    pub images: Vec<Image>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub data: String,
    pub mime_type: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum ToolResult {
    Saved(Saved),
    Text(TextPage),
    Windows(WindowList),
    Items(ItemList),
    Files(FileList<FileRow>),
    FileMatches(FileList<FileMatches>),
    Remaining(Remaining),
    Status(Status),
    Failure(Failure),
}

impl ToolResult {
    /// Reads back what `tool` returned. `None` for a text that is not ours, such as an error of Pi's own.
    pub fn parse(tool: Tool, json: &str) -> Option<Self> {
        use Tool::*;
        use serde_json::from_str;
        let success = match tool {
            NotesWrite | NotesWriteFile | NotesAppendToFile => from_str(json).map(Self::Saved),
            NotesRead | NotesReadFile | HistoryRead | HistoryReadItem => from_str(json).map(Self::Text),
            HistoryListWindows => from_str(json).map(Self::Windows),
            HistoryListItems | HistorySearch | HistorySearchContents => from_str(json).map(Self::Items),
            NotesListFilesByPrefix => from_str(json).map(Self::Files),
            NotesSearchContents => from_str(json).map(Self::FileMatches),
            GetContextRemaining => from_str(json).map(Self::Remaining),
            NewContext => from_str(json).map(Self::Status),
        };
        success.or_else(|_| from_str(json).map(Self::Failure)).ok()
    }

    pub fn failure(error: impl Into<String>) -> Self {
        Self::Failure(Failure { error: error.into() })
    }
}

pub fn to_json(result: &impl Serialize) -> String {
    serde_json::to_string(result).expect("results are plain data")
}

#[derive(Deserialize, Serialize)]
pub struct Saved {
    /// The note's absolute path.
    pub saved: String,
    pub bytes: usize,
}

/// A note or an item, or a part of one.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct TextPage {
    /// The recalled session that the item is from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_chars: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset_chars: Option<usize>,
    /// Why some of the item's images do not follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<String>,
}

/// The rows that a list had no room for.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct More {
    pub remaining: usize,
    pub next_cursor: usize,
}

#[derive(Deserialize, Serialize)]
pub struct WindowList {
    pub windows: Vec<WindowCount>,
    #[serde(flatten)]
    pub more: Option<More>,
}

#[derive(Deserialize, Serialize)]
pub struct WindowCount {
    pub window_id: String,
    pub item_count: usize,
}

#[derive(Deserialize, Serialize)]
pub struct ItemList {
    pub items: Vec<Row>,
    /// The best ranked matches of a search that has no literal one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub related: Option<Vec<Row>>,
    #[serde(flatten)]
    pub more: Option<More>,
}

#[derive(Deserialize, Serialize)]
pub struct FileList<File> {
    pub files: Vec<File>,
    #[serde(flatten)]
    pub more: Option<More>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub struct FileRow {
    pub path: String,
    pub bytes: usize,
    pub created_at: String,
    pub updated_at: String,
}

#[derive(Deserialize, Serialize)]
pub struct FileMatches {
    pub path: String,
    pub matches: Vec<LineMatch>,
    #[serde(flatten)]
    pub more: Option<More>,
}

#[derive(Deserialize, Serialize)]
pub struct LineMatch {
    pub line: usize,
    pub text: String,
}

#[derive(Deserialize, Serialize)]
pub struct Remaining {
    pub tokens_left: usize,
    pub tokens_to_fence: Option<usize>,
    pub tokens_to_hard_trigger: Option<usize>,
    pub window_id: String,
    pub agent_name: Agent,
    pub task: String,
    /// The newest agents of the task, and how many came before those.
    pub agents: Vec<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_agents: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub struct Status {
    pub status: String,
}

#[derive(Deserialize, Serialize)]
pub struct Failure {
    pub error: String,
}

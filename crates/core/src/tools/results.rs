//! The tools' results. The model gets one as JSON.

use serde::Serialize;
use serde_json::json;

use crate::history::Row;
use crate::ids::Agent;

pub struct Output {
    /// One JSON document.
    pub text: String,
    pub images: Vec<Image>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub data: String,
    pub mime_type: String,
}

/// The result of a call that failed.
pub fn failure(error: &str) -> String {
    json!({ "error": error }).to_string()
}

pub fn to_json(result: &impl Serialize) -> String {
    serde_json::to_string(result).expect("results are plain data")
}

#[derive(Serialize)]
pub struct Saved {
    /// The note's absolute path.
    pub saved: String,
    pub bytes: usize,
}

/// A note or an item, or a part of one.
#[derive(Clone, Default, Serialize)]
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
#[derive(Clone, Copy, Serialize)]
pub struct More {
    pub remaining: usize,
    pub next_cursor: usize,
}

#[derive(Serialize)]
pub struct WindowList {
    pub windows: Vec<WindowCount>,
    #[serde(flatten)]
    pub more: Option<More>,
}

#[derive(Serialize)]
pub struct WindowCount {
    pub window_id: String,
    pub item_count: usize,
}

#[derive(Serialize)]
pub struct ItemList {
    pub items: Vec<Row>,
    /// The best ranked matches of a search that has no literal one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub related: Option<Vec<Row>>,
    #[serde(flatten)]
    pub more: Option<More>,
}

#[derive(Serialize)]
pub struct FileList<File> {
    pub files: Vec<File>,
    #[serde(flatten)]
    pub more: Option<More>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Serialize)]
pub struct FileRow {
    pub path: String,
    pub bytes: usize,
    pub created_at: String,
    pub updated_at: String,
}

#[derive(Serialize)]
pub struct FileMatches {
    pub path: String,
    pub matches: Vec<LineMatch>,
    #[serde(flatten)]
    pub more: Option<More>,
}

#[derive(Serialize)]
pub struct LineMatch {
    pub line: usize,
    pub text: String,
}

#[derive(Serialize)]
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

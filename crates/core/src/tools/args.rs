//! The tools' arguments. Their schemas are derived from these types, so a field's doc comment is prompt text,
//! paid for on every request.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::history::Speaker;

#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
pub struct Text {
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct WriteFile {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Page {
    pub offset_chars: Option<usize>,
    pub limit_chars: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    pub path: String,
    pub start_line: Option<i64>,
    pub stop_line: Option<i64>,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Deserialize, JsonSchema)]
pub struct ListFiles {
    pub prefix: Option<String>,
    pub max_results: Option<usize>,
    pub file_order_by: Option<OrderBy>,
    pub file_order: Option<Order>,
    pub cursor: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OrderBy {
    Name,
    CreatedAt,
    UpdatedAt,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Ascending,
    Descending,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchFiles {
    pub query: String,
    pub path_prefix: Option<String>,
    pub max_files: Option<usize>,
    pub max_matches_per_file: Option<usize>,
    pub recent_file_first: Option<bool>,
    pub cursor: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Listing {
    /// Another agent of the task
    pub agent_name: Option<String>,
    pub limit: Option<usize>,
    pub recent_first: Option<bool>,
    pub cursor: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Filters {
    pub window_id: Option<String>,
    pub role: Option<Speaker>,
    /// notes, history or functions
    pub tool_namespace: Option<String>,
    pub tool_name: Option<String>,
    #[serde(flatten)]
    pub listing: Listing,
}

#[derive(Deserialize, JsonSchema)]
pub struct ListItems {
    #[serde(flatten)]
    pub filters: Filters,
    pub max_chars_per_item: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchItems {
    pub query: String,
    #[serde(flatten)]
    pub filters: Filters,
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    pub query: String,
    pub limit: Option<usize>,
    pub cursor: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    pub window_id: String,
    pub item_id: String,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadItem {
    #[serde(flatten)]
    pub read: Read,
    /// Another agent of the task
    pub agent_name: Option<String>,
}

/// The five tools' search is the full one with these choices.
impl From<Search> for SearchItems {
    fn from(Search { query, limit, cursor }: Search) -> Self {
        let listing = Listing { agent_name: None, limit, recent_first: Some(true), cursor };
        Self { query, filters: Filters { listing, ..Filters::default() } }
    }
}

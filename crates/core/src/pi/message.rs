//! One message of the conversation, whichever kind of entry holds it.

use compact_str::CompactString;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Block, Content};
use crate::json;

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    User,
    Assistant,
    ToolResult,
    BashExecution,
    Custom,
    BranchSummary,
    CompactionSummary,
    System,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    Error,
    Aborted,
    /// The output limit cut it off.
    Length,
    #[default]
    #[serde(other)]
    Other,
}

/// How a response ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResponseEnd {
    Calls,
    /// It is whole, and has no calls.
    Text,
    /// It has no calls, and the output limit cut it off.
    Cut,
    /// It failed or was aborted.
    Broken,
}

impl ResponseEnd {
    /// Servers report a stop for calls where there are none, and the reverse. Pi goes by the calls.
    pub fn of(stop_reason: StopReason, has_calls: bool) -> Self {
        match stop_reason {
            StopReason::Error | StopReason::Aborted => Self::Broken,
            _ if has_calls => Self::Calls,
            StopReason::Length => Self::Cut,
            StopReason::Other => Self::Text,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    pub role: Role,
    pub content: Content,
    #[serde(deserialize_with = "json::or_default")]
    pub timestamp: Option<f64>,
    pub tool_call_id: CompactString,
    pub tool_name: CompactString,
    pub is_error: Option<bool>,
    pub stop_reason: StopReason,
    #[serde(deserialize_with = "json::or_default")]
    pub error_message: Option<String>,
    pub custom_type: String,
    /// Kept for custom messages and compactions only.
    #[serde(skip)]
    pub details: Option<Box<RawValue>>,
    #[serde(deserialize_with = "json::or_default")]
    usage: Option<ReportedUsage>,
    /// The calls that a result's tool made, as a script does.
    #[serde(deserialize_with = "json::or_default")]
    pub nested_calls: NestedCalls,
    sections: Option<IndexMap<String, Option<String>>>,
    /// How long a response or a call took. A call that never started has none.
    #[serde(deserialize_with = "json::or_default")]
    pub duration_ms: Option<f64>,
    /// A `!` command, and its exit code unless it was cancelled.
    pub command: String,
    #[serde(deserialize_with = "json::or_default")]
    pub exit_code: Option<i64>,
    output: String,
    summary: String,
    exclude_from_context: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReportedUsage {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    total_tokens: Option<f64>,
}

/// A provider's count of a request with its response, and of the response alone.
#[derive(Clone, Copy, Debug)]
pub struct ReportedTokens {
    pub total: usize,
    pub output: usize,
}

#[derive(Default, Deserialize)]
pub struct NestedCalls {
    pub calls: Vec<NestedCall>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NestedCall {
    pub name: CompactString,
    pub arguments: Value,
    pub status: CompactString,
}

impl NestedCall {
    /// The call as a response would hold it.
    pub fn as_block(&self) -> Block {
        Block::call(&self.name, self.arguments.clone())
    }
}

impl Message {
    pub fn new(role: Role, content: Content) -> Self {
        Self { role, content, ..Self::default() }
    }

    pub fn with_content(self, content: Content) -> Self {
        Self { content, ..self }
    }

    /// Moves text that Pi keeps outside `content` into it. `None` for a `!!` command, which no model may see.
    pub fn into_readable(mut self) -> Option<Self> {
        if self.exclude_from_context == Some(true) {
            return None;
        }
        if self.role == Role::BashExecution {
            self.content = format!("!{}\n{}", self.command, self.output).into();
        }
        if !self.summary.is_empty() {
            self.content = std::mem::take(&mut self.summary).into();
        }
        let sections = self.sections.take().into_iter().flatten().filter_map(|(_, section)| section);
        self.content.0.extend(sections.map(Block::text));
        Some(self)
    }

    /// Which of `calls`, each an id and a name, this result answers. Some servers give every call the same id.
    pub fn answers<'a, T>(&self, calls: &'a [T], key: impl Fn(&T) -> (&str, &str)) -> Option<&'a T> {
        let mut alike = calls.iter().filter(|call| key(call).0 == self.tool_call_id);
        alike.clone().find(|call| key(call).1 == self.tool_name).or(alike.next())
    }

    /// Whether this is the result of a call that failed.
    pub fn failed(&self) -> bool {
        self.is_error == Some(true)
    }

    /// How it ended, if this is a response.
    pub fn response_end(&self) -> ResponseEnd {
        ResponseEnd::of(self.stop_reason, self.content.calls().next().is_some())
    }

    /// Whether this is a response that failed or was aborted. Pi sends those to no model.
    pub fn is_broken(&self) -> bool {
        self.response_end() == ResponseEnd::Broken
    }

    /// The size of the context after this response, where the provider reported it.
    pub fn reported_tokens(&self) -> Option<ReportedTokens> {
        let usage = self.usage.as_ref()?;
        let sum = || [usage.input, usage.output, usage.cache_read, usage.cache_write].into_iter().flatten().sum();
        let total: f64 = usage.total_tokens.filter(|&total| total > 0.0).unwrap_or_else(sum);
        let whole = |tokens: f64| tokens as u32 as usize;
        if total >= 1.0 {
            Some(ReportedTokens { total: whole(total), output: whole(usage.output.unwrap_or_default()) })
        } else {
            None
        }
    }
}

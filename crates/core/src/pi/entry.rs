//! Pi's session entries as types. Reading is lenient: what is damaged or unknown keeps its place in the tree.

use std::time::UNIX_EPOCH;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Content, Message, Role};
use crate::ids::EntryId;
use crate::json;

/// One line of a session file.
pub struct Entry {
    pub link: TreeLink,
    pub body: Body,
}

/// An entry's place in the session's tree.
#[derive(Deserialize, Serialize)]
pub struct TreeLink {
    pub id: EntryId,
    #[serde(rename = "parentId")]
    pub parent: Option<EntryId>,
}

pub enum Body {
    Message(Message),
    Custom {
        kind: String,
        data: Option<Box<RawValue>>,
    },
    Compaction {
        summary: Message,
        first_kept: EntryId,
        tokens_before: usize,
        /// An extension made it, and not Pi.
        by_extension: bool,
    },
    /// Replaces an entry's content in later requests, or omits it.
    Edit {
        target: EntryId,
        content: Option<Content>,
    },
    /// A `!!` command, which no model may ever see.
    Private,
    Other,
}

/// The keys of every kind of entry.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    #[serde(rename = "type")]
    kind: CompactString,
    id: Option<EntryId>,
    parent_id: Option<EntryId>,
    timestamp: CompactString,
    message: Option<Message>,
    custom_type: String,
    content: Content,
    data: Option<Box<RawValue>>,
    details: Option<Box<RawValue>>,
    summary: String,
    first_kept_entry_id: Option<EntryId>,
    tokens_before: Option<f64>,
    from_hook: Option<bool>,
    target_id: EntryId,
    replacement: Option<Message>,
}

/// When an entry was stored, and what it cost.
#[derive(Default)]
pub struct Billing {
    /// Milliseconds since 1970.
    pub at: Option<f64>,
    pub dollars: f64,
    /// `provider/id` of the model whose cache the entry's request filled, if it stands for such a request.
    pub cached_for: Option<String>,
}

/// The keys that tell of a cost. A message has them inside, and any other entry at its top.
#[derive(Default, Deserialize)]
#[serde(default)]
struct BillingFields {
    timestamp: Value,
    kind: Value,
    role: Role,
    provider: Value,
    model: Value,
    usage: Value,
    message: Option<Box<BillingFields>>,
}

fn parse_millis(time: &str) -> Option<f64> {
    let since_1970 = humantime::parse_rfc3339(time).ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(since_1970.as_millis() as f64)
}

impl Entry {
    /// `None` for a line that names no place in the tree.
    pub fn parse(line: &str) -> Option<Self> {
        let Ok(fields) = json::parse::<Fields>(line) else {
            return Some(Self { link: json::parse(line).ok()?, body: Body::Other });
        };
        let link = TreeLink { id: fields.id?, parent: fields.parent_id };
        let message = |role, content, details| {
            let mut message = Message::new(role, content);
            message.details = details;
            message.timestamp = parse_millis(&fields.timestamp);
            message
        };
        let body = match fields.kind.as_str() {
            "message" => fields
                .message
                .map_or(Body::Other, |message| message.into_readable().map_or(Body::Private, Body::Message)),
            "custom_message" => {
                let mut message = message(Role::Custom, fields.content, fields.details);
                message.custom_type = fields.custom_type;
                Body::Message(message)
            }
            "branch_summary" => Body::Message(message(Role::BranchSummary, fields.summary.into(), None)),
            "compaction" => Body::Compaction {
                summary: message(Role::CompactionSummary, fields.summary.into(), fields.details),
                first_kept: fields.first_kept_entry_id.unwrap_or_default(),
                tokens_before: fields.tokens_before.unwrap_or_default() as usize,
                by_extension: fields.from_hook == Some(true),
            },
            "custom" => Body::Custom { kind: fields.custom_type, data: fields.data },
            "context_edit" => Body::Edit { target: fields.target_id, content: fields.replacement.map(|r| r.content) },
            _ => Body::Other,
        };
        Some(Self { link, body })
    }

    /// Reads only the time and the cost of a line. A cost that is missing or makes no sense is 0.
    pub fn billing(line: &str) -> Billing {
        let Ok(entry) = json::parse::<BillingFields>(line) else { return Billing::default() };
        let fields = entry.message.as_deref().unwrap_or(&entry);
        let is_request = fields.role == Role::Assistant || fields.kind == "cache_warm";
        let was_counted = ["input", "cacheRead", "cacheWrite"].iter().any(|key| fields.usage[key].as_f64() > Some(0.0));
        let model = fields.provider.as_str().zip(fields.model.as_str()).filter(|_| is_request && was_counted);
        Billing {
            at: entry.timestamp.as_str().and_then(parse_millis),
            dollars: fields.usage["cost"]["total"].as_f64().unwrap_or_default().max(0.0),
            cached_for: model.map(|(provider, id)| format!("{provider}/{id}")),
        }
    }
}

impl Body {
    pub fn into_message(self) -> Option<Message> {
        match self {
            Self::Message(message) | Self::Compaction { summary: message, .. } => Some(message),
            _ => None,
        }
    }
}

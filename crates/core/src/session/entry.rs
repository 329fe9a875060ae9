//! Pi's session entries as types. Reading is lenient: what is damaged or unknown keeps its place in the tree.

use std::fmt::{self, Write};
use std::time::UNIX_EPOCH;

use compact_str::CompactString;
use indexmap::IndexMap;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{json, text};

pub type Id = CompactString;

pub struct Entry {
    pub link: Link,
    pub body: Body,
}

#[derive(Deserialize, Serialize)]
pub struct Link {
    pub id: Id,
    #[serde(rename = "parentId")]
    pub parent: Option<Id>,
}

pub enum Body {
    Message(Message),
    Custom {
        kind: String,
        data: Option<Box<RawValue>>,
    },
    Compaction {
        summary: Message,
        first_kept: Id,
        tokens_before: usize,
    },
    /// Replaces an entry's content in later requests, or omits it.
    Edit {
        target: Id,
        content: Option<Content>,
    },
    /// A `!!` command, which no model may ever see.
    Private,
    Other,
}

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

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Stop {
    Error,
    Aborted,
    #[default]
    #[serde(other)]
    Other,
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
    pub stop_reason: Stop,
    pub custom_type: String,
    /// Kept for custom messages and compactions only.
    #[serde(skip)]
    pub details: Option<Box<RawValue>>,
    #[serde(deserialize_with = "json::or_default")]
    usage: Option<Usage>,
    /// The calls that a result's tool made, as a script does.
    #[serde(deserialize_with = "json::or_default")]
    pub nested_calls: NestedCalls,
    sections: Option<IndexMap<String, Option<String>>>,
    command: String,
    output: String,
    exclude_from_context: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    total_tokens: Option<f64>,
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

#[derive(Default)]
pub struct Content(pub Vec<Block>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: BlockKind,
    #[serde(alias = "thinking")]
    pub text: String,
    pub id: CompactString,
    pub name: CompactString,
    pub arguments: Value,
    pub data: String,
    pub mime_type: CompactString,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum BlockKind {
    Text,
    Thinking,
    ToolCall,
    Image,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    #[serde(rename = "type")]
    kind: CompactString,
    id: Option<Id>,
    parent_id: Option<Id>,
    timestamp: CompactString,
    message: Option<Message>,
    custom_type: String,
    content: Content,
    data: Option<Box<RawValue>>,
    details: Option<Box<RawValue>>,
    summary: String,
    first_kept_entry_id: Option<Id>,
    tokens_before: Option<f64>,
    target_id: Id,
    replacement: Option<Message>,
}

impl Entry {
    /// `None` for a line that names no place in the tree.
    pub fn parse(line: &str) -> Option<Self> {
        let Ok(fields) = json::parse::<Fields>(line) else {
            return Some(Self { link: json::parse(line).ok()?, body: Body::Other });
        };
        let link = Link { id: fields.id?, parent: fields.parent_id };
        let message = |role, content, details| {
            let time =
                humantime::parse_rfc3339(&fields.timestamp).ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
            Message { role, content, details, timestamp: time.map(|at| at.as_millis() as f64), ..Message::default() }
        };
        let body = match fields.kind.as_str() {
            "message" => fields.message.map_or(Body::Other, Message::into_body),
            "custom_message" => Body::Message(Message {
                custom_type: fields.custom_type,
                ..message(Role::Custom, fields.content, fields.details)
            }),
            "branch_summary" => Body::Message(message(Role::BranchSummary, fields.summary.into(), None)),
            "compaction" => Body::Compaction {
                summary: message(Role::CompactionSummary, fields.summary.into(), fields.details),
                first_kept: fields.first_kept_entry_id.unwrap_or_default(),
                tokens_before: fields.tokens_before.unwrap_or_default() as usize,
            },
            "custom" => Body::Custom { kind: fields.custom_type, data: fields.data },
            "context_edit" => Body::Edit { target: fields.target_id, content: fields.replacement.map(|r| r.content) },
            _ => Body::Other,
        };
        Some(Self { link, body })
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

impl Message {
    /// Moves text that Pi keeps outside `content` into it.
    fn into_body(mut self) -> Body {
        if self.exclude_from_context == Some(true) {
            return Body::Private;
        }
        if self.role == Role::BashExecution {
            self.content = format!("!{}\n{}", self.command, self.output).into();
        }
        let sections = self.sections.take().into_iter().flatten().filter_map(|(_, section)| section);
        self.content.0.extend(sections.map(Block::text));
        Body::Message(self)
    }

    /// Which of `calls`, each an id and a name, this result answers. Some servers give every call the same id.
    pub fn answers<'a, T>(&self, calls: &'a [T], key: impl Fn(&T) -> (&str, &str)) -> Option<&'a T> {
        let mut alike = calls.iter().filter(|call| key(call).0 == self.tool_call_id);
        alike.clone().find(|call| key(call).1 == self.tool_name).or(alike.next())
    }

    /// Pi sends a failed or aborted response to no model.
    pub fn is_broken(&self) -> bool {
        matches!(self.stop_reason, Stop::Error | Stop::Aborted)
    }

    /// The size of the context after this response, where the provider reported it.
    pub fn reported_tokens(&self) -> Option<usize> {
        let usage = self.usage.as_ref()?;
        let sum = || [usage.input, usage.output, usage.cache_read, usage.cache_write].into_iter().flatten().sum();
        let total: f64 = usage.total_tokens.filter(|&total| total > 0.0).unwrap_or_else(sum);
        (total >= 1.0).then_some(total as u32 as usize)
    }
}

impl Content {
    pub fn blocks(&self, kind: BlockKind) -> impl Iterator<Item = &Block> {
        self.0.iter().filter(move |block| block.kind == kind)
    }

    pub fn joined(&self, kind: BlockKind) -> String {
        self.blocks(kind).map(|block| block.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    pub fn tokens(&self) -> usize {
        let tokens = |block: &Block| match block.kind {
            BlockKind::Image => text::IMAGE_TOKENS,
            BlockKind::ToolCall => text::tokens(&block.arguments.to_string()) + text::tokens(&block.name),
            _ => text::tokens(&block.text),
        };
        self.0.iter().map(tokens).sum()
    }
}

impl Block {
    fn text(text: String) -> Self {
        Self { kind: BlockKind::Text, text, ..Self::default() }
    }

    /// A tool call as its name, then one `key: value` for each argument, with strings as they were typed.
    pub fn write_call(&self, out: &mut String) {
        fn write(out: &mut String, key: &str, value: &Value) {
            let dot = if key.is_empty() { "" } else { "." };
            match value {
                Value::Object(map) => map.iter().for_each(|(name, v)| write(out, &format!("{key}{dot}{name}"), v)),
                Value::Array(list) => {
                    list.iter().enumerate().for_each(|(at, v)| write(out, &format!("{key}[{at}]"), v))
                }
                Value::String(text) => out.extend(["\n", key, ": ", text]),
                other => write!(out, "\n{key}: {other}").expect("a string takes any text"),
            }
        }
        out.push_str(&self.name);
        write(out, "", &self.arguments);
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { content: text.into(), ..Self::default() }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self(vec![Block::text(text)])
    }
}

/// Content is a string, a list of blocks, or null. An untagged enum would buffer every block twice.
impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Content;
            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("text or a list of blocks")
            }
            fn visit_unit<E>(self) -> Result<Content, E> {
                Ok(Content::default())
            }
            fn visit_str<E>(self, text: &str) -> Result<Content, E> {
                Ok(text.to_owned().into())
            }
            fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Content, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(blocks)).map(Content)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

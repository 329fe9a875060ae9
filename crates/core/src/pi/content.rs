//! The blocks of a message: text, thinking, tool calls and images.

use std::fmt::{self, Write};

use compact_str::CompactString;
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde_json::Value;

use crate::tokens;

/// The most that providers count for an image of the size that Pi sends.
pub const IMAGE_TOKENS: usize = 1600;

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

impl Content {
    pub fn blocks(&self, kind: BlockKind) -> impl Iterator<Item = &Block> {
        self.0.iter().filter(move |block| block.kind == kind)
    }

    pub fn joined(&self, kind: BlockKind) -> String {
        self.blocks(kind).map(|block| block.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The text blocks as one text.
    pub fn text(&self) -> String {
        self.joined(BlockKind::Text)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Block> {
        self.blocks(BlockKind::ToolCall)
    }

    /// The tokens of its thinking and images.
    pub fn uncertain_tokens(&self) -> usize {
        let thinking: usize = self.blocks(BlockKind::Thinking).map(|block| tokens::estimate(&block.text)).sum();
        thinking + self.blocks(BlockKind::Image).count() * IMAGE_TOKENS
    }

    pub fn tokens(&self) -> usize {
        let tokens = |block: &Block| match block.kind {
            BlockKind::Image => IMAGE_TOKENS,
            BlockKind::ToolCall => tokens::estimate(&block.arguments.to_string()) + tokens::estimate(&block.name),
            _ => tokens::estimate(&block.text),
        };
        self.0.iter().map(tokens).sum()
    }
}

impl Block {
    pub(super) fn text(text: String) -> Self {
        Self { kind: BlockKind::Text, text, ..Self::default() }
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self { kind: BlockKind::ToolCall, name: name.into(), arguments, ..Self::default() }
    }

    pub fn call_text(&self) -> String {
        let mut text = String::new();
        self.write_call(&mut text);
        text
    }

    /// Writes a tool call as its name, then one `key: value` for each argument, with strings as they were typed.
    pub fn write_call(&self, out: &mut String) {
        fn write(out: &mut String, key: &str, value: &Value) {
            let dot = if key.is_empty() { "" } else { "." };
            match value {
                Value::Object(fields) => {
                    for (name, field) in fields {
                        write(out, &format!("{key}{dot}{name}"), field);
                    }
                }
                Value::Array(elements) => {
                    for (index, element) in elements.iter().enumerate() {
                        write(out, &format!("{key}[{index}]"), element);
                    }
                }
                Value::String(text) => out.extend(["\n", key, ": ", text]),
                other => write!(out, "\n{key}: {other}").expect("a string takes any text"),
            }
        }
        out.push_str(&self.name);
        write(out, "", &self.arguments);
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

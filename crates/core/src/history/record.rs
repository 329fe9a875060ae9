//! The canonical text of one entry, and which parts of it a search may see.

use std::ops::Range;

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ids::Tool;
use crate::pi::{BlockKind, Body, Message, Role};
use crate::stored::{self, NoteWrite};
use crate::text;

/// How the source of a note's earlier text starts.
const EARLIER_NOTE: &str = "earlier version of note ";

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Assistant,
    Tool,
    #[default]
    System,
    Developer,
}

/// What lists and searches know of an entry, besides its text.
#[derive(Clone, Default)]
pub struct Record {
    pub speaker: Speaker,
    pub chars: u32,
    pub images: u16,
    /// False for what no list or search shows: control messages, openings, prompts and entries that are not messages.
    pub is_searchable: bool,
    pub is_note: bool,
    /// A list with no filter shows it.
    shown: bool,
    /// An assistant's calls; or the one call that a result answers, which then spans all the text.
    pub calls: Box<[CallSpan]>,
    /// The custom type of an extension's message, or the kind of a summary or shell command.
    origin: Option<Box<str>>,
}

/// Where a tool call lies in a record's text.
#[derive(Clone)]
pub struct CallSpan {
    name: CompactString,
    span: Range<u32>,
    /// Its id, if its tool is one of ours.
    ours: Option<Box<str>>,
}

/// The id and the tool of each call of the last response, which name the tools of the results after it.
pub type LastCalls = Vec<(CompactString, CompactString)>;

/// Narrows a list or a search to the calls and results of some tools.
#[derive(Default)]
pub struct ToolFilter<'a> {
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    /// The call that is asking, by its place in memory: some servers use one id again and again.
    pub running: Option<&'a CallSpan>,
}

impl ToolFilter<'_> {
    pub fn is_set(&self) -> bool {
        self.namespace.is_some() || self.name.is_some()
    }

    fn selects(&self, call: &CallSpan) -> bool {
        if !self.is_set() || self.running.is_some_and(|running| std::ptr::eq(running, call)) {
            return false;
        }
        let prefixed = || call.name.split_once('_').filter(|(prefix, _)| ["notes", "history"].contains(prefix));
        let (namespace, short) = call.name.rsplit_once('.').or_else(prefixed).unwrap_or(("functions", &call.name));
        let named =
            |name: &str| name == short || name == call.name || name.rsplit_once('.') == Some((namespace, short));
        self.namespace.is_none_or(|wanted| wanted == namespace) && self.name.is_none_or(named)
    }
}

impl Record {
    /// A record and its text.
    pub fn new(message: Message, last_calls: &mut LastCalls) -> (Self, String) {
        let is_opening = stored::is_opening(&message);
        let images = message.content.blocks(BlockKind::Image).count();
        let tool = message.answers(last_calls, |(id, name)| (id, name)).map(|(_, name)| name.clone());
        if message.role == Role::Assistant {
            let calls = message.content.blocks(BlockKind::ToolCall);
            *last_calls = calls.map(|call| (call.id.clone(), call.name.clone())).collect();
        }
        let mut text = String::new();
        let mut calls = Vec::with_capacity(message.content.blocks(BlockKind::ToolCall).count());
        let call = |id: CompactString, name: CompactString, span: Range<usize>| CallSpan {
            ours: Tool::named(&name).map(|_| id.into()),
            name,
            span: span.start as u32..span.end as u32,
        };
        let shown = message.content.0.into_iter().filter(|b| matches!(b.kind, BlockKind::Text | BlockKind::ToolCall));
        for (index, block) in shown.enumerate() {
            if index > 0 {
                text.push('\n');
            }
            let start = text.len();
            if block.kind == BlockKind::ToolCall {
                block.write_call(&mut text);
                calls.push(call(block.id, block.name, start..text.len()));
            } else if text.is_empty() {
                text = block.text;
            } else {
                text += &block.text;
            }
        }
        let (speaker, origin, is_searchable) = match message.role {
            Role::User => (Speaker::User, None, true),
            Role::BashExecution => (Speaker::User, Some("shell"), true),
            Role::Assistant => (Speaker::Assistant, None, true),
            Role::ToolResult => {
                calls = vec![call(message.tool_call_id, tool.unwrap_or(message.tool_name), 0..text.len())];
                (Speaker::Tool, None, true)
            }
            Role::Custom => {
                (Speaker::Developer, Some(&*message.custom_type), !stored::is_control(&message.custom_type))
            }
            Role::BranchSummary => (Speaker::System, Some("branch_summary"), true),
            Role::CompactionSummary => (Speaker::System, Some("compaction"), !is_opening),
            Role::System | Role::Unknown => (Speaker::System, None, false),
        };
        let mut record = Self {
            speaker,
            chars: text::chars(&text) as u32,
            images: images as u16,
            is_searchable,
            is_note: false,
            shown: false,
            calls: calls.into(),
            origin: origin.map(Into::into),
        };
        record.shown = match speaker {
            Speaker::Tool => record.calls.iter().all(|call| call.ours.is_none()),
            _ => is_searchable && (images > 0 || record.spans(&text, &ToolFilter::default()).next().is_some()),
        };
        (record, text)
    }

    /// The record and the text of an entry as it is stored, if it is a message or a write to a note. No list shows such
    /// a write, and a search only once the note has been replaced.
    pub fn of(entry: Body, last_calls: &mut LastCalls) -> Option<(Self, String)> {
        let Some(NoteWrite { path, text, .. }) = NoteWrite::of(&entry) else {
            return Some(Self::new(entry.into_message()?, last_calls));
        };
        let record = Self {
            speaker: Speaker::Assistant,
            chars: text::chars(&text) as u32,
            is_searchable: true,
            is_note: true,
            origin: Some(format!("{EARLIER_NOTE}{path}").into()),
            ..Self::default()
        };
        Some((record, text))
    }

    /// The record and the text of this entry's `message` after an edit. A result keeps the tool that its call gave it.
    pub fn edited(&self, mut message: Message) -> (Self, String) {
        if let (Speaker::Tool, Some(call)) = (self.speaker, self.calls.first()) {
            message.tool_name = call.name.clone();
        }
        Self::new(message, &mut LastCalls::new())
    }

    /// The path of the note, if this is a write to one.
    pub fn note_path(&self) -> Option<&str> {
        self.origin.as_deref().filter(|_| self.is_note)?.strip_prefix(EARLIER_NOTE)
    }

    /// The byte ranges of its `text` that a list or a search sees: all but our own calls, unless the filter asks for those.
    pub fn spans<'a>(&'a self, text: &'a str, filter: &'a ToolFilter) -> impl Iterator<Item = Range<usize>> + 'a {
        let hidden = self.calls.iter().filter(|call| call.ours.is_some() && !filter.selects(call));
        let hidden = hidden.map(|call| call.span.start as usize..call.span.end as usize);
        let mut visible_from = 0;
        let spans = hidden.chain(std::iter::once(text.len()..text.len())).map(move |hidden| {
            let visible = visible_from..hidden.start;
            visible_from = hidden.end;
            visible
        });
        spans.filter(|span| !text[span.clone()].trim_start().is_empty())
    }

    pub fn is_shown(&self, filter: &ToolFilter) -> bool {
        if filter.is_set() { self.calls.iter().any(|call| filter.selects(call)) } else { self.shown }
    }

    pub fn call(&self, id: &str) -> Option<&CallSpan> {
        self.calls.iter().find(|call| call.ours.as_deref() == Some(id))
    }

    /// The tool of a result, the tools that a response calls, or where another message came from.
    pub fn source(&self) -> Option<String> {
        let mut names: Vec<_> =
            self.calls.iter().map(|call| call.name.as_str()).chain(self.origin.as_deref()).collect();
        names.dedup();
        (!names.is_empty()).then(|| text::head(&names.join(","), 60).to_owned())
    }
}

//! The messages that the model has in view: their sizes and kinds, without their text.

use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{BlockKind, Content, Id, Message, Role, stored};
use crate::opening::Opening;
use crate::text;
use crate::tools::Tool;

/// What a provider's framing and our id marker add to each message.
const MESSAGE_TOKENS: usize = 12;
const HINT_CHARS: usize = 48;

#[derive(Default)]
pub struct Window {
    /// The compaction that opened the window, if it is ours.
    pub opening: Option<Opening>,
    pub items: IndexMap<Id, Item, FxBuildHasher>,
    /// The calls of the last response.
    pub batch: Vec<Call>,
    /// Items from here on have been in no accepted request.
    pub unseen_from: usize,
    /// Those of the last `/compact` or `/rollover`.
    pub instructions: Option<String>,
    /// Paths, least recent first.
    pub edited: IndexSet<String>,
    pub read: IndexSet<String>,
}

/// The details of a checkpoint request that the person made.
#[derive(serde::Deserialize, serde::Serialize)]
pub struct Instructed {
    #[serde(flatten)]
    pub request: crate::budget::Request,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

pub struct Item {
    pub position: usize,
    pub role: Role,
    pub timestamp: Option<f64>,
    pub tokens: usize,
    /// The call that a result answers.
    pub call: Option<Call>,
    pub failed: bool,
    /// Neither a control message, an opening nor a result of ours.
    pub recoverable: bool,
    pub state: State,
    /// A response to a request that has changed since. A provider may refuse its signatures, and its count of tokens
    /// would make Pi leave the next response too little room.
    pub outdated: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Whole,
    /// Whole, and the instruction of a `/compact`.
    Compacting,
    /// Replaced by a context edit.
    Edited,
    /// Left out of requests.
    Dropped,
}

#[derive(Clone, Default)]
pub struct Call {
    pub id: CompactString,
    pub name: CompactString,
    path: Option<String>,
    /// The start of its first text argument.
    pub hint: String,
}

impl Item {
    pub fn tool(&self) -> Option<Tool> {
        Tool::named(&self.call.as_ref()?.name)
    }
}

pub fn message_tokens(message: &Message) -> usize {
    let free = message.role == Role::System || message.is_broken();
    if free { 0 } else { message.content.tokens() + MESSAGE_TOKENS }
}

impl Window {
    /// The call that a result answers, or what the result itself says of it.
    pub fn call_of(&self, result: &Message) -> Call {
        let asked = result.answers(&self.batch, |call| (&call.id, &call.name)).cloned();
        asked.unwrap_or_else(|| Call {
            id: result.tool_call_id.clone(),
            name: result.tool_name.clone(),
            ..Call::default()
        })
    }

    pub fn push(&mut self, id: Id, position: usize, message: &Message) {
        let call = (message.role == Role::ToolResult).then(|| self.call_of(message));
        if message.role == Role::Assistant && !message.is_broken() {
            self.unseen_from = self.items.len();
            let calls = message.content.blocks(BlockKind::ToolCall).map(|block| {
                let first = block.arguments.as_object().and_then(|map| map.values().find_map(|value| value.as_str()));
                Call {
                    id: block.id.clone(),
                    name: block.name.clone(),
                    path: block.arguments["path"].as_str().map(str::to_owned),
                    hint: text::head(first.unwrap_or_default(), HINT_CHARS).to_owned(),
                }
            });
            self.batch = calls.collect();
        }
        let failed = message.is_error == Some(true);
        let direct = call.iter().filter(|_| !failed).map(|call| (&call.name, call.path.as_deref()));
        let nested = message.nested_calls.calls.iter().filter(|call| call.status == "ok");
        for (name, path) in direct.chain(nested.map(|call| (&call.name, call.arguments["path"].as_str()))) {
            match (name.as_str(), path) {
                ("edit" | "write", Some(path)) => touch(&mut self.edited, path),
                ("read", Some(path)) => touch(&mut self.read, path),
                _ => {}
            }
        }
        if message.custom_type == stored::COMPACT {
            self.instructions =
                stored::read(message.details.as_deref()).ok().and_then(|asked: Instructed| asked.instructions);
        }
        let recoverable = match message.role {
            Role::User | Role::BashExecution | Role::BranchSummary => true,
            Role::ToolResult => call.as_ref().is_some_and(|call| Tool::named(&call.name).is_none()),
            Role::Custom => !stored::is_control(&message.custom_type),
            Role::CompactionSummary => {
                !stored::is_opening(&message.content.joined(BlockKind::Text), message.details.as_deref())
            }
            Role::Assistant | Role::System | Role::Unknown => false,
        };
        let state = if message.custom_type == stored::COMPACT { State::Compacting } else { State::Whole };
        let (role, timestamp, tokens) = (message.role, message.timestamp, message_tokens(message));
        self.items
            .insert(id, Item { position, role, timestamp, tokens, call, failed, recoverable, state, outdated: false });
    }

    /// Notes that requests now differ from the item at `index` on.
    pub fn changed_from(&mut self, index: usize) {
        self.items[index..].values_mut().for_each(|item| item.outdated = item.role == Role::Assistant);
    }

    /// Applies a context edit, and returns the change in tokens.
    pub fn edit(&mut self, target: &str, content: Option<&Content>) -> isize {
        let Some(index) = self.items.get_index_of(target) else { return 0 };
        self.changed_from(index);
        let item = &mut self.items[index];
        item.state = if content.is_some() { State::Edited } else { State::Dropped };
        let tokens = content.map_or(0, |content| content.tokens() + MESSAGE_TOKENS);
        tokens as isize - std::mem::replace(&mut item.tokens, tokens) as isize
    }

    /// Drops the instructions of cancelled `/compact`s, and returns the change in tokens.
    pub fn cancel_compact(&mut self) -> isize {
        let stale = self.items.iter().filter(|(_, item)| item.state == State::Compacting);
        stale.map(|(id, _)| id.clone()).collect::<Vec<_>>().iter().map(|id| self.edit(id, None)).sum()
    }

    pub fn batch_has(&self, wanted: impl Fn(Tool) -> bool) -> bool {
        self.batch.iter().filter_map(|call| Tool::named(&call.name)).any(wanted)
    }

    /// The items that the model has read, and those that it has not: the newest, and any that it got an excerpt of.
    pub fn by_sight(&self) -> (Vec<&Item>, Vec<&Item>) {
        let (older, newest) = self.items.as_slice().split_at(self.unseen_from);
        let (seen, excerpted): (Vec<_>, Vec<_>) = older.values().partition(|item| item.state != State::Edited);
        (seen, excerpted.into_iter().chain(newest.values()).collect())
    }
}

fn touch(paths: &mut IndexSet<String>, path: &str) {
    paths.shift_remove(path);
    paths.insert(path.to_owned());
}

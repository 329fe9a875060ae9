//! The messages that the model has in view: their sizes and kinds, without their text.

use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde_json::Value;

use super::Opening;
use crate::ids::{EntryId, Tool};
use crate::pi::{Block, BlockKind, Content, Message, Role};
use crate::stored::{self, ManualCheckpoint};
use crate::text;

/// What a provider's framing and our id marker add to each message.
const MESSAGE_OVERHEAD_TOKENS: usize = 12;
const HINT_CHARS: usize = 48;

#[derive(Default)]
pub struct Window {
    /// The compaction that opened the window, if it is ours.
    pub opening: Option<Opening>,
    pub items: IndexMap<EntryId, Item, FxBuildHasher>,
    /// The calls of the last response.
    pub batch: Vec<CallSummary>,
    /// The index of the last response. The items after it have been in no accepted request.
    pub last_response: usize,
    /// The instructions of the last `/compact` or `/rollover`.
    pub instructions: Option<String>,
    /// Paths, least recent first.
    pub files_edited: IndexSet<String>,
    pub files_read: IndexSet<String>,
}

/// One message of the window.
pub struct Item {
    pub position: usize,
    pub role: Role,
    pub timestamp: Option<f64>,
    pub tokens: usize,
    /// The call that a result answers.
    pub call: Option<CallSummary>,
    pub failed: bool,
    /// It is worth citing: not the model's own, nor a control message, an opening or a result of ours.
    pub recoverable: bool,
    /// It is the checkpoint request of a `/compact` or `/rollover`.
    is_manual_checkpoint: bool,
    pub state: ItemState,
    /// It is a response to a request that has changed since. A provider may refuse its signatures, and its count of
    /// tokens would make Pi leave the next response too little room.
    pub outdated: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ItemState {
    Whole,
    /// Replaced by a context edit.
    Edited,
    /// Left out of requests.
    Dropped,
}

/// What is kept of a tool call.
#[derive(Clone, Default)]
pub struct CallSummary {
    pub id: CompactString,
    pub name: CompactString,
    path: Option<String>,
    /// The start of its first text argument.
    pub hint: String,
}

impl CallSummary {
    fn new(call: &Block) -> Self {
        let first_text = call.arguments.as_object().and_then(|fields| fields.values().find_map(Value::as_str));
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            path: call.arguments["path"].as_str().map(str::to_owned),
            hint: text::head(first_text.unwrap_or_default(), HINT_CHARS).to_owned(),
        }
    }

    /// Which of our tools it calls, if any.
    pub fn tool(&self) -> Option<Tool> {
        Tool::named(&self.name)
    }
}

impl Item {
    /// Which of our tools gave this result, if any.
    pub fn tool(&self) -> Option<Tool> {
        self.call.as_ref()?.tool()
    }
}

/// What a message adds to a request.
pub fn message_tokens(message: &Message) -> usize {
    if message.role == Role::System || message.is_broken() {
        return 0;
    }
    message.content.tokens() + MESSAGE_OVERHEAD_TOKENS
}

impl Window {
    /// The call that a result answers, or what the result itself says of it.
    pub fn call_of(&self, result: &Message) -> CallSummary {
        match result.answers(&self.batch, |call| (&call.id, &call.name)) {
            Some(call) => call.clone(),
            None => {
                CallSummary { id: result.tool_call_id.clone(), name: result.tool_name.clone(), ..Default::default() }
            }
        }
    }

    pub fn push(&mut self, id: EntryId, position: usize, message: &Message) {
        let call = (message.role == Role::ToolResult).then(|| self.call_of(message));
        if message.role == Role::Assistant && !message.is_broken() {
            self.last_response = self.items.len();
            self.batch = message.content.blocks(BlockKind::ToolCall).map(CallSummary::new).collect();
        }
        if let Some(call) = &call
            && !message.failed()
        {
            self.note_file_use(&call.name, call.path.as_deref());
        }
        for nested in message.nested_calls.calls.iter().filter(|nested| nested.status == "ok") {
            self.note_file_use(&nested.name, nested.arguments["path"].as_str());
        }
        let is_manual_checkpoint = message.custom_type == stored::COMPACT;
        if is_manual_checkpoint {
            let request = stored::read::<ManualCheckpoint>(message.details.as_deref());
            self.instructions = request.ok().and_then(|request| request.instructions);
        }
        let recoverable = match message.role {
            Role::User | Role::BashExecution | Role::BranchSummary => true,
            Role::ToolResult => call.as_ref().is_some_and(|call| call.tool().is_none()),
            Role::Custom => !stored::is_control(&message.custom_type),
            Role::CompactionSummary => !stored::is_opening(&message.content.text(), message.details.as_deref()),
            Role::Assistant | Role::System | Role::Unknown => false,
        };
        let item = Item {
            position,
            role: message.role,
            timestamp: message.timestamp,
            tokens: message_tokens(message),
            call,
            failed: message.failed(),
            recoverable,
            is_manual_checkpoint,
            state: ItemState::Whole,
            outdated: false,
        };
        self.items.insert(id, item);
    }

    fn note_file_use(&mut self, tool: &str, path: Option<&str>) {
        let Some(path) = path else { return };
        let paths = match tool {
            "edit" | "write" => &mut self.files_edited,
            "read" => &mut self.files_read,
            _ => return,
        };
        paths.shift_remove(path);
        paths.insert(path.to_owned());
    }

    /// Notes that requests now differ from the item at `index` on.
    pub fn changed_from(&mut self, index: usize) {
        for item in self.items[index..].values_mut() {
            item.outdated = item.role == Role::Assistant;
        }
    }

    /// Applies a context edit, and returns the change in tokens.
    pub fn edit(&mut self, target: &str, content: Option<&Content>) -> isize {
        let Some(index) = self.items.get_index_of(target) else { return 0 };
        self.changed_from(index);
        let item = &mut self.items[index];
        let tokens_before = item.tokens;
        item.state = if content.is_some() { ItemState::Edited } else { ItemState::Dropped };
        item.tokens = content.map_or(0, |content| content.tokens() + MESSAGE_OVERHEAD_TOKENS);
        item.tokens as isize - tokens_before as isize
    }

    /// Drops the person's checkpoint requests, which have been cancelled, and returns the change in tokens.
    pub fn withdraw_manual_checkpoints(&mut self) -> isize {
        let requests =
            self.items.iter().filter(|(_, item)| item.is_manual_checkpoint && item.state == ItemState::Whole);
        let ids: Vec<_> = requests.map(|(id, _)| id.clone()).collect();
        ids.iter().map(|id| self.edit(id, None)).sum()
    }

    pub fn batch_has(&self, wanted: impl Fn(Tool) -> bool) -> bool {
        self.batch.iter().filter_map(CallSummary::tool).any(wanted)
    }

    /// The items that the model has read, and those that it has not: the newest, and any that it got an excerpt of.
    pub fn seen_and_unseen(&self) -> (Vec<&Item>, Vec<&Item>) {
        let (older, newest) = self.items.as_slice().split_at(self.last_response);
        let (seen, excerpted): (Vec<_>, Vec<_>) = older.values().partition(|item| item.state != ItemState::Edited);
        (seen, excerpted.into_iter().chain(newest.values()).collect())
    }
}

//! The messages that the model has in view: their sizes and kinds, without their text.

use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::Opening;
use super::work_log::WorkLog;
use crate::ids::{EntryId, Tool};
use crate::pi::{self, Block, Content, Message, Role};
use crate::stored::{self, ManualCheckpoint};
use crate::text;

/// What a provider's framing and our id marker add to each message.
const MESSAGE_OVERHEAD_TOKENS: usize = 12;

#[derive(Default)]
pub struct Window {
    pub opening: Option<Opening>,
    /// The size that the window states in its requests, if it has no opening that does.
    pub stated_size: Option<usize>,
    /// Where another's compaction opened the window: the position of the first entry that it kept in view.
    pub kept_from: Option<usize>,
    /// That compaction was another extension's, which is likely to write the next summary too.
    pub has_neighbours_summary: bool,
    /// The model has had a reminder, and has saved no note since.
    pub has_unheeded_reminder: bool,
    pub log: WorkLog,
    pub items: IndexMap<EntryId, Item, FxBuildHasher>,
    /// The calls of the last response.
    pub batch: Vec<CallSummary>,
    /// The index of the last response. The items after it have been in no accepted request.
    pub last_response: usize,
    /// The provider answered the last request with an error. An abort is none.
    pub last_request_got_error: bool,
    /// An item was forgotten after the last message, perhaps while the next response was already on its way.
    has_just_forgotten: bool,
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
    /// It is a response that failed or was aborted, which Pi does not send.
    pub is_broken: bool,
    /// It is worth citing: not the model's own, nor a control message, an opening or a result of ours.
    pub recoverable: bool,
    pub kind: MessageKind,
    /// It was replaced by an excerpt before the model had seen it whole.
    pub is_unseen_excerpt: bool,
    pub state: ItemState,
    /// It is a response to a request that has changed since. A provider may refuse its signatures.
    pub outdated: bool,
}

/// Whose message it is, where its role does not say.
#[derive(Clone, Copy, PartialEq)]
pub enum MessageKind {
    Ordinary,
    /// The checkpoint request of a `/compact` or `/rollover`.
    ManualCheckpoint,
    /// Any other control message of ours.
    Control,
    Pin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ItemState {
    Whole,
    /// Replaced by a context edit.
    Edited,
    /// Left out of requests.
    Dropped,
    /// The person has taken it back.
    Forgotten,
}

/// What is kept of a tool call.
#[derive(Clone, Default)]
pub struct CallSummary {
    pub id: CompactString,
    pub name: CompactString,
    path: Option<String>,
    /// The skill files that its command names.
    skill_files: Vec<String>,
    /// The same for two calls of one tool with the same arguments.
    pub hash: u64,
}

impl CallSummary {
    fn new(call: &Block) -> Self {
        let command = call.arguments["command"].as_str().unwrap_or_default();
        let words = command.split(|c: char| c.is_whitespace() || "\"';|&<>()".contains(c));
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            path: call.arguments["path"].as_str().map(str::to_owned),
            skill_files: words.filter(|word| is_skill_file(word)).map(str::to_owned).collect(),
            hash: text::hash(&call.call_text()),
        }
    }

    /// Which of our tools it calls, if any.
    pub fn tool(&self) -> Option<Tool> {
        Tool::named(&self.name)
    }
}

impl Item {
    /// Whether it is a message of the user's or of another extension's.
    pub fn is_prompt(&self) -> bool {
        matches!(self.role, Role::User | Role::Custom) && self.kind == MessageKind::Ordinary
    }

    /// Which of our tools gave this result, if any.
    pub fn tool(&self) -> Option<Tool> {
        self.call.as_ref()?.tool()
    }
}

/// Whether a path is where Pi keeps a skill.
pub fn is_skill_file(path: &str) -> bool {
    path.ends_with("SKILL.md") || (path.contains("/skills/") && path.ends_with(".md"))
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
        if message.role == Role::Assistant {
            self.last_request_got_error = message.stop_reason == crate::pi::StopReason::Error;
        }
        if message.role == Role::Assistant && !message.is_broken() {
            self.last_response = self.items.len();
            self.batch = message.content.calls().map(CallSummary::new).collect();
        }
        if let Some(call) = &call
            && !message.failed()
        {
            self.note_file_use(call);
        }
        for nested in message.nested_calls.calls.iter().filter(|nested| nested.status == "ok") {
            self.note_file_use(&CallSummary::new(&nested.as_block()));
        }
        let kind = match message.custom_type.as_str() {
            stored::COMPACT => MessageKind::ManualCheckpoint,
            stored::PIN => MessageKind::Pin,
            other if stored::is_control(other) => MessageKind::Control,
            _ => MessageKind::Ordinary,
        };
        if kind == MessageKind::ManualCheckpoint {
            let request = stored::read::<ManualCheckpoint>(message.details.as_deref());
            self.instructions = request.ok().and_then(|request| request.instructions);
        }
        let recoverable = match message.role {
            Role::User | Role::BashExecution | Role::BranchSummary => true,
            Role::ToolResult => call.as_ref().is_some_and(|call| call.tool().is_none()),
            Role::Custom => !stored::is_control(&message.custom_type),
            Role::CompactionSummary => !stored::is_opening(message),
            Role::Assistant | Role::System | Role::Unknown => false,
        };
        let item = Item {
            position,
            role: message.role,
            timestamp: message.timestamp,
            tokens: message_tokens(message),
            call,
            failed: message.failed(),
            is_broken: message.is_broken(),
            recoverable,
            kind,
            is_unseen_excerpt: false,
            state: ItemState::Whole,
            outdated: std::mem::take(&mut self.has_just_forgotten) && message.role == Role::Assistant,
        };
        self.items.insert(id, item);
    }

    pub fn last_response_position(&self) -> Option<usize> {
        let (_, item) = self.items.get_index(self.last_response)?;
        if item.role == Role::Assistant { Some(item.position) } else { None }
    }

    fn note_file_use(&mut self, call: &CallSummary) {
        let (paths, used) = match call.name.as_str() {
            tool if pi::is_writing_tool(tool) => (&mut self.files_edited, call.path.as_slice()),
            "read" => (&mut self.files_read, call.path.as_slice()),
            _ => (&mut self.files_read, call.skill_files.as_slice()),
        };
        for path in used {
            paths.shift_remove(path);
            paths.insert(path.clone());
        }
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
        if self.items[index].state == ItemState::Forgotten {
            return 0;
        }
        self.changed_from(index);
        let item = &mut self.items[index];
        let tokens_before = item.tokens;
        item.is_unseen_excerpt = false;
        item.state = if content.is_some() { ItemState::Edited } else { ItemState::Dropped };
        item.tokens = content.map_or(0, |content| content.tokens() + MESSAGE_OVERHEAD_TOKENS);
        item.tokens as isize - tokens_before as isize
    }

    /// Notes that the last edit of an item was ours.
    pub fn mark_trimmed(&mut self, target: &str) {
        if let Some((index, _, item)) = self.items.get_full_mut(target) {
            item.is_unseen_excerpt = index > self.last_response;
        }
    }

    /// Takes an item out of requests for good, and returns the change in tokens.
    pub fn forget(&mut self, target: &str) -> isize {
        self.has_just_forgotten = true;
        let change = self.edit(target, None);
        if let Some(item) = self.items.get_mut(target) {
            item.state = ItemState::Forgotten;
        }
        change
    }

    /// Drops the person's checkpoint requests, which have been cancelled, and returns the change in tokens.
    pub fn withdraw_manual_checkpoints(&mut self) -> isize {
        let requests = self
            .items
            .iter()
            .filter(|(_, item)| item.kind == MessageKind::ManualCheckpoint && item.state == ItemState::Whole);
        let ids: Vec<_> = requests.map(|(id, _)| id.clone()).collect();
        ids.iter().map(|id| self.edit(id, None)).sum()
    }

    pub fn batch_has(&self, wanted: impl Fn(Tool) -> bool) -> bool {
        self.batch.iter().filter_map(CallSummary::tool).any(wanted)
    }

    /// The items that the model has not seen whole: the newest, and any that it only ever got an excerpt of.
    pub fn unseen(&self) -> impl Iterator<Item = &Item> {
        let items = self.items.values().enumerate();
        let unseen = items.filter(|&(index, item)| index >= self.last_response || item.is_unseen_excerpt);
        unseen.map(|(_, item)| item).filter(|item| matches!(item.state, ItemState::Whole | ItemState::Edited))
    }
}

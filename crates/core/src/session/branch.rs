//! The outline of the whole branch: ids, windows, and where each user message stands.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::ids::{EntryId, WindowId};
use crate::pi::{Outlined, ResponseEnd};
use crate::stored;

/// How a user's message stands.
#[derive(Clone, Copy, PartialEq)]
pub enum RequestStatus {
    Open,
    Answered,
    /// The model replied in text in a checkpoint turn, which may or may not have been its answer.
    Doubtful,
    Interrupted,
    /// It was said to the agent that this one was forked from.
    Background,
}

/// A message that an opening may repeat: the user's, or one that an extension attached.
pub struct InputMessage {
    pub position: usize,
    pub status: RequestStatus,
    /// The context edit that replaced or removed it, to redact it say.
    pub edit: Option<usize>,
    /// Measured by the first opening that needs it.
    pub size: Option<Size>,
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub tokens: usize,
    pub images: usize,
}

/// An entry's position is its index along the branch.
#[derive(Default)]
pub struct Branch {
    ids: IndexSet<EntryId, FxBuildHasher>,
    /// The position of each compaction.
    pub boundaries: Vec<usize>,
    pub user_messages: Vec<InputMessage>,
    /// Other extensions' messages since the last final answer.
    pub attachments: Vec<InputMessage>,
    pub last_answer: Option<usize>,
    /// The last response was aborted or failed.
    pub is_broken: bool,
    /// Responses now answer the person's checkpoint request, and not their messages.
    in_manual_checkpoint: bool,
    /// The fence has asked for a checkpoint since the last user message.
    is_fenced: bool,
    /// A message came into a checkpoint turn at this position. Its answer need not be one to the requests before it.
    paused_at: usize,
}

impl Branch {
    pub fn push(&mut self, id: EntryId, entry: &Outlined) {
        let (position, _) = self.ids.insert_full(id);
        let input = InputMessage { position, status: RequestStatus::Open, edit: None, size: None };
        match entry {
            Outlined::User => self.push_user_message(input),
            Outlined::Response(_) if self.in_manual_checkpoint => {}
            Outlined::Response(end) => self.push_response(position, *end),
            Outlined::Compaction => {
                self.end_checkpoint();
                self.paused_at = 0;
                self.boundaries.push(position);
            }
            Outlined::Edit(target) => self.push_edit(position, target),
            Outlined::CustomMessage(custom_type) => match custom_type.as_str() {
                stored::CHECKPOINT => self.is_fenced = true,
                stored::LIFTED => self.is_fenced = false,
                stored::COMPACT => self.in_manual_checkpoint = true,
                other if !stored::is_control(other) => self.attachments.push(input),
                _ => {}
            },
            Outlined::Custom(custom_type) if custom_type == stored::CANCEL => {
                self.in_manual_checkpoint = false;
                self.is_broken = true;
            }
            Outlined::Custom(custom_type) if custom_type == stored::HANDOVER => self.is_broken = false,
            Outlined::Custom(_) | Outlined::Other => {}
        }
    }

    fn push_user_message(&mut self, message: InputMessage) {
        if self.is_broken {
            self.close_requests(RequestStatus::Interrupted);
            self.is_broken = false;
        }
        if self.in_manual_checkpoint {
            self.paused_at = message.position;
        }
        self.end_checkpoint();
        self.user_messages.push(message);
    }

    fn push_response(&mut self, position: usize, end: ResponseEnd) {
        self.is_broken = end == ResponseEnd::Broken;
        if end == ResponseEnd::Answer {
            self.close_requests(if self.is_fenced { RequestStatus::Doubtful } else { RequestStatus::Answered });
            self.is_fenced = false;
            self.last_answer = Some(position);
        }
    }

    fn push_edit(&mut self, position: usize, target: &str) {
        let Some(target) = self.position(target) else { return };
        // Pi omits a failed response that it is about to try again, which is no interruption.
        if target + 1 == position {
            self.is_broken = false;
        }
        for messages in [&mut self.user_messages, &mut self.attachments] {
            if let Ok(index) = messages.binary_search_by_key(&target, |message| message.position) {
                messages[index].edit = Some(position);
                messages[index].size = None;
            }
        }
    }

    fn end_checkpoint(&mut self) {
        self.in_manual_checkpoint = false;
        self.is_fenced = false;
    }

    fn close_requests(&mut self, status: RequestStatus) {
        for message in self.user_messages.iter_mut().rev().take_while(|message| message.status == RequestStatus::Open) {
            let was_paused = status == RequestStatus::Answered && message.position < self.paused_at;
            message.status = if was_paused { RequestStatus::Doubtful } else { status };
        }
        self.attachments.clear();
    }

    /// Notes that a subagent begins at `position`: what came before was its parent's conversation.
    pub fn fork_at(&mut self, position: usize) {
        for message in self.user_messages.iter_mut().filter(|message| message.position < position) {
            message.status = RequestStatus::Background;
        }
        self.attachments.retain(|message| message.position > position);
    }

    pub fn has_open_request(&self) -> bool {
        self.user_messages.last().is_some_and(|message| message.status == RequestStatus::Open)
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn id(&self, position: usize) -> &str {
        &self.ids[position]
    }

    pub fn leaf(&self) -> Option<&str> {
        self.ids.last().map(EntryId::as_str)
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.ids.get_index_of(id)
    }

    /// The current window.
    pub fn window(&self) -> WindowId {
        WindowId(self.boundaries.len() + 1)
    }

    /// The window of an entry. A compaction belongs to the window that it opens.
    pub fn window_at(&self, position: usize) -> WindowId {
        WindowId(self.boundaries.partition_point(|&boundary| boundary <= position) + 1)
    }

    /// How prompts name an entry.
    pub fn cite(&self, position: usize) -> String {
        format!("{} item {}", self.window_at(position), self.id(position))
    }
}

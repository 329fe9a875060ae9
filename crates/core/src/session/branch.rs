//! The outline of the whole branch: ids, windows, edits, and where each user message stands.

use std::ops::Range;

use compact_str::CompactString;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::budget::{Exchange, LastResponse, Work};
use crate::ids::{EntryId, Tool, WindowId};
use crate::pi::{self, Outlined, ResponseEnd};
use crate::stored;

/// How a user's message stands.
#[derive(Clone, Copy, PartialEq)]
pub enum RequestStatus {
    Open,
    Answered,
    /// The model replied in a checkpoint turn, or after its work was broken off. That may not have been its answer.
    Doubtful,
    Interrupted,
    /// It was said to the agent that this one was forked from.
    Background,
}

pub struct UserMessage {
    pub position: usize,
    pub status: RequestStatus,
    /// It came while the model was at work on an earlier one.
    pub is_steer: bool,
    /// The answer that closed it. Until then, the first response that was free to act on it.
    pub response: Option<usize>,
}

/// A tool's result, and the response that called it.
#[derive(Clone, Copy)]
pub struct ResultPlace {
    pub result: usize,
    pub response: usize,
}

/// An entry's position is its index along the branch.
#[derive(Default)]
pub struct Branch {
    ids: IndexSet<EntryId, FxBuildHasher>,
    /// The position of each compaction.
    pub boundaries: Vec<usize>,
    pub user_messages: Vec<UserMessage>,
    pub pins: Vec<usize>,
    /// Other extensions' messages since the last final answer.
    pub attachments: Vec<usize>,
    /// The summaries of branches that were left, and the last compaction that was not ours.
    pub branch_summaries: Vec<usize>,
    pub last_summary: Option<usize>,
    /// The results of other extensions' tools, by tool. The user's answers in a dialog are among them.
    pub extension_results: FxHashMap<CompactString, Vec<ResultPlace>>,
    /// For each entry that has been edited, the positions of its context edits.
    edits: FxHashMap<usize, Vec<usize>>,
    /// For each entry that the person has forgotten, the position of the entry that says so.
    forgotten: FxHashMap<usize, usize>,
    /// Where this agent was forked from its parent. 0 if it was not.
    pub forked_at: usize,
    pub last_answer: Option<usize>,
    last_response: usize,
    pub exchange: Exchange,
    /// A run ended in this window between the model's calls, as in a crash, and no response has come since.
    was_cut_off: bool,
    /// A message came into a checkpoint turn, or after a run was cut off, at this position.
    /// Its answer need not be one to the requests before it.
    paused_at: usize,
}

impl Branch {
    pub fn push(&mut self, id: EntryId, entry: Outlined) {
        let (position, _) = self.ids.insert_full(id);
        match entry {
            Outlined::User => self.push_user_message(position),
            Outlined::Response(stop, has_calls) => self.push_response(position, ResponseEnd::of(stop, has_calls)),
            Outlined::Result(tool) => {
                if !pi::is_built_in_tool(&tool) && Tool::named(&tool).is_none() {
                    let place = ResultPlace { result: position, response: self.last_response };
                    self.extension_results.entry(tool).or_default().push(place);
                }
            }
            Outlined::Rollover => self.push_boundary(position),
            Outlined::Compaction => {
                self.last_summary = Some(position);
                self.push_boundary(position);
            }
            Outlined::BranchSummary => self.branch_summaries.push(position),
            Outlined::Edit(target) => {
                let Some(target) = self.position(&target) else { return };
                // Pi omits a failed response that it is about to try again, which is no interruption.
                if target + 1 == position {
                    self.exchange.is_interrupted = false;
                }
                self.edits.entry(target).or_default().push(position);
            }
            Outlined::CustomMessage(custom_type) => match custom_type.as_str() {
                stored::CHECKPOINT => self.exchange.checkpoint_requested(false),
                stored::COMPACT => self.exchange.checkpoint_requested(true),
                stored::LIFTED => self.exchange.checkpoint = None,
                stored::PIN => self.pins.push(position),
                other if !stored::is_control(other) => self.attachments.push(position),
                _ => {}
            },
            Outlined::Custom(custom_type) if custom_type == stored::CANCEL => {
                self.exchange.checkpoint = None;
                self.exchange.is_interrupted = true;
            }
            Outlined::Custom(custom_type) if custom_type == stored::HANDOVER => self.exchange.is_interrupted = false,
            Outlined::Custom(custom_type) if custom_type == stored::NEW_RUN => {
                self.exchange.work = Work::NotBegun;
                self.was_cut_off = self.boundaries.last().is_none_or(|&boundary| boundary < self.last_response);
            }
            Outlined::Custom(_) | Outlined::Other => {}
        }
    }

    fn push_user_message(&mut self, position: usize) {
        if self.exchange.is_interrupted {
            self.close_requests(RequestStatus::Interrupted, None);
        } else if self.exchange.gave_status_mid_work() && !self.exchange.is_in_manual_checkpoint() {
            self.close_requests(RequestStatus::Doubtful, self.last_answer);
        }
        if self.exchange.is_in_manual_checkpoint() || self.was_cut_off {
            self.paused_at = position;
        }
        let is_steer = self.is_mid_work() && !self.exchange.is_in_manual_checkpoint();
        self.user_messages.push(UserMessage { position, status: RequestStatus::Open, is_steer, response: None });
        self.exchange.user_spoke();
    }

    fn push_response(&mut self, position: usize, end: ResponseEnd) {
        self.last_response = position;
        self.was_cut_off = false;
        self.exchange.responded(end);
        match self.exchange.last_response {
            LastResponse::Answer => {
                self.last_answer = Some(position);
                self.close_requests(RequestStatus::Answered, Some(position));
            }
            // It may be what the user has been waiting for, but the requests stay open.
            LastResponse::Status if self.exchange.gave_status_mid_work() => self.last_answer = Some(position),
            LastResponse::Calls | LastResponse::Cut if self.exchange.checkpoint.is_none() => self.mark_seen(position),
            _ => {}
        }
    }

    fn push_boundary(&mut self, position: usize) {
        self.exchange.window_opened();
        self.paused_at = 0;
        self.boundaries.push(position);
    }

    fn open_requests(&mut self) -> impl Iterator<Item = &mut UserMessage> {
        self.user_messages.iter_mut().rev().take_while(|message| message.status == RequestStatus::Open)
    }

    fn mark_seen(&mut self, response: usize) {
        for message in self.open_requests().take_while(|message| message.response.is_none()) {
            message.response = Some(response);
        }
    }

    fn close_requests(&mut self, status: RequestStatus, answer: Option<usize>) {
        let paused_at = self.paused_at;
        for message in self.open_requests() {
            let was_paused = status == RequestStatus::Answered && message.position < paused_at;
            message.status = if was_paused { RequestStatus::Doubtful } else { status };
            message.response = answer;
        }
        self.attachments.clear();
    }

    /// Notes that the entry at `position` forgets `target`.
    pub fn mark_forgotten(&mut self, target: &str, position: usize) {
        if let Some(target) = self.position(target) {
            self.forgotten.insert(target, position);
        }
    }

    pub fn is_forgotten(&self, position: usize) -> bool {
        self.forgotten.contains_key(&position)
    }

    /// The position of the last entry that forgets another.
    pub fn last_forgetting(&self) -> Option<usize> {
        self.forgotten.values().max().copied()
    }

    /// The position of the last entry that edits or forgets the one at `position`.
    pub fn edit_of(&self, position: usize) -> Option<usize> {
        self.forgotten.get(&position).or(self.edits_of(position).last()).copied()
    }

    /// The positions of an entry's context edits, in order.
    pub fn edits_of(&self, position: usize) -> &[usize] {
        self.edits.get(&position).map_or(&[], Vec::as_slice)
    }

    /// The position of each entry that has been edited or forgotten, with its [`Self::edit_of`].
    pub fn last_edits(&self) -> impl Iterator<Item = (usize, usize)> {
        self.edits.keys().chain(self.forgotten.keys()).filter_map(|&position| Some((position, self.edit_of(position)?)))
    }

    /// Notes that a subagent begins at `position`: what came before was its parent's conversation.
    pub fn fork_at(&mut self, position: usize) {
        self.forked_at = position;
        for message in self.user_messages.iter_mut().filter(|message| message.position < position) {
            message.status = RequestStatus::Background;
        }
        if let Some(own_task) = self.user_messages.iter_mut().find(|message| message.position > position) {
            own_task.is_steer = false;
        }
        self.attachments.retain(|&attachment| attachment > position);
    }

    /// Whether the model is between its calls for a request, so that a message now would be a steer.
    pub fn is_mid_work(&self) -> bool {
        self.exchange.is_mid_work() && self.has_open_request()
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

    /// The positions of a window's entries.
    pub fn positions_of(&self, window: WindowId) -> Range<usize> {
        let start = window.0.checked_sub(2).map_or(0, |index| self.boundaries[index]);
        start..self.boundaries.get(window.0 - 1).copied().unwrap_or(self.len())
    }

    /// How prompts name an entry.
    pub fn cite(&self, position: usize) -> String {
        format!("{} item {}", self.window_at(position), self.id(position))
    }
}

//! The outline of the whole branch: ids, windows, and where each user message stands.

use std::fmt;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Id, stored};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct WindowId(pub usize);

impl fmt::Display for WindowId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "w{}", self.0)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Open,
    Answered,
    /// The model replied in text in a checkpoint turn, which may or may not have been its answer.
    Doubtful,
    Interrupted,
    /// Said to the agent that this one was forked from.
    Background,
}

/// A user message, or what an extension attached to one.
pub struct Said {
    pub position: usize,
    pub status: Status,
    /// The context edit that replaced or removed it, to redact it say.
    pub edit: Option<usize>,
    /// Measured by the first opening that needs it.
    pub size: Option<Size>,
    /// Its text, while that is held for the next opening.
    pub(super) held: Option<Box<str>>,
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub tokens: usize,
    pub images: usize,
}

#[derive(Default)]
pub struct Branch {
    ids: IndexSet<Id, FxBuildHasher>,
    /// The position of each compaction.
    pub boundaries: Vec<usize>,
    pub said: Vec<Said>,
    /// Other extensions' messages since the last final answer.
    pub attached: Vec<Said>,
    /// The last final answer.
    pub answer: Option<usize>,
    /// The last response was aborted or failed.
    pub broken: bool,
    /// Responses now answer a checkpoint request, not the user.
    in_checkpoint: bool,
    /// The fence has asked for a checkpoint since the last user message.
    fenced: bool,
    /// A message came into a checkpoint turn at this position. Its answer need not be one to the requests before it.
    paused_at: usize,
}

impl Branch {
    /// `kind` is a message's role or another entry's type; `detail` is its stop reason, custom type or target.
    pub fn push(&mut self, id: &str, kind: &str, detail: &str) {
        let position = self.ids.insert_full(id.into()).0;
        let said = Said { position, status: Status::Open, edit: None, size: None, held: None };
        match (kind, detail) {
            ("user", _) => {
                if std::mem::take(&mut self.broken) {
                    self.close(Status::Interrupted);
                }
                if self.in_checkpoint {
                    self.paused_at = position;
                }
                (self.in_checkpoint, self.fenced) = (false, false);
                self.said.push(said);
            }
            ("assistant", _) if self.in_checkpoint => {}
            ("assistant", "aborted" | "error") => self.broken = true,
            ("assistant", "stop") => {
                self.close(if self.fenced { Status::Doubtful } else { Status::Answered });
                (self.broken, self.fenced, self.answer) = (false, false, Some(position));
            }
            ("assistant", _) => self.broken = false,
            ("compaction", _) => {
                (self.in_checkpoint, self.fenced, self.paused_at) = (false, false, 0);
                self.boundaries.push(position);
            }
            ("context_edit", target) => {
                let target = self.position(target);
                // Pi omits a failed response that it is about to try again, which is no interruption.
                self.broken &= target.map(|target| target + 1) != Some(position);
                for list in [&mut self.said, &mut self.attached] {
                    if let Ok(index) = list.binary_search_by_key(&target, |said| Some(said.position)) {
                        (list[index].edit, list[index].size, list[index].held) = (Some(position), None, None);
                    }
                }
            }
            ("custom_message", stored::CHECKPOINT) => self.fenced = true,
            ("custom_message", stored::LIFTED) => self.fenced = false,
            ("custom_message", stored::COMPACT) => self.in_checkpoint = true,
            ("custom_message", kind) if !stored::is_control(kind) => self.attached.push(said),
            ("custom", stored::CANCEL) => (self.in_checkpoint, self.broken) = (false, true),
            ("custom", stored::HANDOVER) => self.broken = false,
            _ => {}
        }
    }

    fn close(&mut self, status: Status) {
        for said in self.said.iter_mut().rev().take_while(|said| said.status == Status::Open) {
            let paused = status == Status::Answered && said.position < self.paused_at;
            said.status = if paused { Status::Doubtful } else { status };
        }
        self.attached.clear();
    }

    /// A subagent begins at `position`: what came before was its parent's conversation.
    pub fn fork_at(&mut self, position: usize) {
        self.said.iter_mut().filter(|said| said.position < position).for_each(|said| said.status = Status::Background);
        self.attached.retain(|said| said.position > position);
    }

    pub fn has_open_request(&self) -> bool {
        self.said.last().is_some_and(|said| said.status == Status::Open)
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn id(&self, position: usize) -> &str {
        &self.ids[position]
    }

    pub fn leaf(&self) -> Option<&str> {
        self.ids.last().map(Id::as_str)
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.ids.get_index_of(id)
    }

    pub fn window(&self) -> WindowId {
        WindowId(self.boundaries.len() + 1)
    }

    /// A compaction belongs to the window that it opens.
    pub fn window_at(&self, position: usize) -> WindowId {
        WindowId(self.boundaries.partition_point(|&boundary| boundary <= position) + 1)
    }

    /// How prompts name an entry.
    pub fn cite(&self, position: usize) -> String {
        format!("{} item {}", self.window_at(position), self.id(position))
    }
}

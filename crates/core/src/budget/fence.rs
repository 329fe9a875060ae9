//! The fence, and what it blocks.
//!
//! Once a checkpoint has been asked for, the full tool set admits one successful write to the model's own notes.
//! Every other call is blocked: reads, `new_context`, other extensions' tools and nested calls too. A failed write may
//! be tried again. The simple tool set blocks nothing.

use crate::stored::CheckpointRequest;

/// Fenced turns without a save after which the window rolls over anyway.
pub const FENCED_TURNS: u8 = 3;

/// A checkpoint that has been asked for in this window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fence {
    pub request: CheckpointRequest,
    /// How many responses the request has had.
    pub turns: u8,
    pub saved: bool,
}

/// Why a call is not run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blocked {
    SaveFirst,
    CheckpointIsOver,
}

impl Fence {
    pub fn new(request: CheckpointRequest) -> Self {
        Self { request, turns: 0, saved: false }
    }

    /// Why the fence blocks a call, if it does.
    pub fn blocks(&self, writes_own_note: bool, has_full_set: bool) -> Option<Blocked> {
        if !has_full_set {
            None
        } else if self.saved {
            Some(Blocked::CheckpointIsOver)
        } else if writes_own_note {
            None
        } else {
            Some(Blocked::SaveFirst)
        }
    }

    pub fn has_run_out(&self) -> bool {
        self.turns >= FENCED_TURNS
    }
}

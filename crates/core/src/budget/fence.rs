//! The fence, and what it blocks.
//!
//! Once a checkpoint has been asked for, the full tool set admits one successful write to the model's own notes.
//! Every other call is blocked: reads, `new_context`, other extensions' tools and nested calls too. A failed write may
//! be tried again. The simple tool set blocks nothing.

use crate::stored::CheckpointRequest;

/// Fenced turns without a save after which the window rolls over anyway.
pub const FENCED_TURNS: u8 = 3;

/// A save that the output limit cuts gets one more try.
const CUT_SAVES: u8 = 2;

/// A checkpoint that has been asked for in this window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fence {
    pub request: CheckpointRequest,
    /// How many responses the request has had.
    pub turns: u8,
    pub saved: bool,
    /// It came between the model's calls, so a reply in text may be a mere status.
    pub broke_into_work: bool,
    /// How many of its responses the output limit cut off.
    pub cut_responses: u8,
    /// Something other than us, such as a permission rule, has kept a save from running.
    pub save_was_blocked: bool,
}

/// Why a call is not run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blocked {
    SaveFirst,
    CheckpointIsOver,
}

impl Fence {
    pub fn new(request: CheckpointRequest, broke_into_work: bool) -> Self {
        Self { request, turns: 0, saved: false, broke_into_work, cut_responses: 0, save_was_blocked: false }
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

    /// Whether asking again is of no use.
    pub fn has_run_out(&self) -> bool {
        self.turns >= FENCED_TURNS || self.cut_responses >= CUT_SAVES || self.save_was_blocked
    }
}

//! The fence, and what it blocks.
//!
//! Once a checkpoint has been asked for, the full tool set admits one successful write to the model's own notes.
//! Every other call is blocked: reads, `new_context`, other extensions' tools and nested calls too. A failed write may
//! be tried again. The simple tool set blocks nothing.
//!
//! A prompt that meets a full window waits. The checkpoint gets one turn, without the prompt in view.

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
    /// How many of its responses the output limit cut off.
    pub cut_responses: u8,
}

/// Why a call is not run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blocked {
    SaveFirst,
    CheckpointIsOver,
}

impl Fence {
    pub fn new(request: CheckpointRequest) -> Self {
        Self { request, turns: 0, saved: false, cut_responses: 0 }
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
        let most_turns = if self.request.prompt_waits { 1 } else { FENCED_TURNS };
        self.turns >= most_turns || self.cut_responses >= CUT_SAVES
    }
}

//! Where the exchange between the user and the model stands, and so whether a reply in text is a final answer.
//! The run, the opening and the views all take that from here.

use crate::pi::ResponseEnd;

/// What the model's last response was.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LastResponse {
    /// There has been none in this window, or since the user last spoke.
    #[default]
    None,
    Calls,
    /// A final answer.
    Answer,
    /// A reply in text to a checkpoint request, which need not be an answer to the user.
    Status,
    /// Text that the output limit cut off.
    Cut,
    /// It failed or was aborted.
    Broken,
}

/// How far the model is with what it was last asked to do. Responses to a checkpoint request leave this as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Work {
    #[default]
    NotBegun,
    UnderWay,
    Done,
}

/// A checkpoint request that the model's responses now answer, in place of the user's messages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PendingCheckpoint {
    /// The person asked for it, and not the fence.
    pub is_manual: bool,
    has_response: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Exchange {
    pub last_response: LastResponse,
    pub work: Work,
    pub checkpoint: Option<PendingCheckpoint>,
    /// The work was aborted or failed, and nothing is about to take it up again.
    pub is_interrupted: bool,
}

impl Exchange {
    /// Whether the model is between its calls, so that a message now would steer that work.
    pub fn is_mid_work(&self) -> bool {
        self.work == Work::UnderWay && !self.is_interrupted && self.last_response != LastResponse::Status
    }

    /// Whether the last response was text, given to a checkpoint request that broke into the work.
    pub fn gave_status_mid_work(&self) -> bool {
        self.last_response == LastResponse::Status && self.work == Work::UnderWay
    }

    pub fn is_in_manual_checkpoint(&self) -> bool {
        self.checkpoint.is_some_and(|checkpoint| checkpoint.is_manual)
    }

    pub fn user_spoke(&mut self) {
        // A steer can land behind the fence's request, and then meets the same fence.
        let meets_fence = self.is_mid_work() && !self.is_in_manual_checkpoint();
        self.checkpoint = self.checkpoint.filter(|checkpoint| meets_fence || !checkpoint.has_response);
        if !self.is_mid_work() {
            self.work = Work::NotBegun;
        }
        self.last_response = LastResponse::None;
        self.is_interrupted = false;
    }

    pub fn responded(&mut self, end: ResponseEnd) {
        if !self.is_in_manual_checkpoint() {
            self.is_interrupted = end == ResponseEnd::Broken;
        }
        self.last_response = match end {
            ResponseEnd::Broken => LastResponse::Broken,
            ResponseEnd::Calls => LastResponse::Calls,
            ResponseEnd::Cut => LastResponse::Cut,
            ResponseEnd::Text if self.checkpoint.is_some() => LastResponse::Status,
            ResponseEnd::Text => LastResponse::Answer,
        };
        match (&mut self.checkpoint, end) {
            (_, ResponseEnd::Broken) => {}
            (Some(checkpoint), _) => checkpoint.has_response = true,
            (None, ResponseEnd::Text) => self.work = Work::Done,
            (None, ResponseEnd::Calls | ResponseEnd::Cut) => self.work = Work::UnderWay,
        }
    }

    pub fn checkpoint_requested(&mut self, is_manual: bool) {
        self.checkpoint = Some(PendingCheckpoint { is_manual, has_response: false });
    }

    pub fn window_opened(&mut self) {
        self.checkpoint = None;
        self.last_response = LastResponse::None;
    }
}

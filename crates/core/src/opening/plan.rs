//! What the run asks of a rollover.

use crate::stored::{Cause, ImageChoice};

/// How a window ends.
#[derive(Clone, Debug, PartialEq)]
pub struct RolloverPlan {
    pub cause: Cause,
    pub next: Next,
    /// The instructions of a `/compact` that had no checkpoint turn.
    pub instructions: Option<String>,
    /// The provider's error, if that ended the window.
    pub error: Option<String>,
    pub images: ImageChoice,
    /// The next window is to open as small as it can.
    pub opens_small: bool,
    /// The size of a prompt that follows the opening, and is not on the branch yet.
    pub waiting_tokens: usize,
}

/// What follows the opening.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Continue,
    /// The model answered the checkpoint request in text, and may or may not be done.
    ContinueAfterStatus,
    /// Messages that the opening does not hold.
    Prompt,
    Wait,
}

impl RolloverPlan {
    pub fn new(cause: Cause, next: Next) -> Self {
        let images = ImageChoice::Newest;
        Self { cause, next, instructions: None, error: None, images, opens_small: false, waiting_tokens: 0 }
    }
}

impl Next {
    /// The last line of the opening.
    pub(super) fn closing(self) -> &'static str {
        match self {
            Self::Continue => "Carry on with the request in progress.",
            Self::ContinueAfterStatus => {
                "Your last reply came in answer to a checkpoint request. If work remains, carry on with the request in progress. \
                 If that reply was your final answer, or you are waiting for the user, give it again in full."
            }
            Self::Prompt => "Carry on from the messages that follow.",
            Self::Wait => "No request is in progress. Wait for the user.",
        }
    }
}

//! What the machine decides. The engine adds the texts, and the adapter carries it out.

use serde::Serialize;

use super::control::Control;
use super::event::CompactionReason;
use crate::alerts::UserAlert;
use crate::budget::Blocked;
use crate::ids::WindowId;
use crate::opening::RolloverPlan;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Put a control message before the next request.
    Say(Control),
    /// Send one that starts a run, or is steered into the one under way.
    Send(Control),
    /// Start a run with the person's checkpoint request, and send `CheckpointRunEnded`.
    RunCheckpoint(Control),
    /// Replace the last batch's largest results with excerpts, until this many tokens are freed.
    ShortenBatch(usize),
    /// The same for all the window's results, newest first.
    ShortenWindow(usize),
    /// Leave the last response and its results out of requests.
    OmitLastTurn,
    /// Store an entry of this type, which has no data.
    Mark(&'static str),
    BlockCall(Blocked),
    Signal(Signal),
    /// Build the rollover, and answer Pi's hook with it. A hook that gets no answer is cancelled.
    AnswerHook(RolloverPlan),
    /// Build the rollover, and store it without Pi's compaction.
    StoreRollover(RolloverPlan),
    /// The window `from` has rolled over. `under_claim`: a companion is to resume the work.
    Announce {
        from: WindowId,
        under_claim: bool,
    },

    Tell(UserAlert),
}

/// A step that the adapter takes as it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "effect", rename_all = "snake_case")]
pub enum Signal {
    /// Give this call's result Pi's `terminate`. The run ends if every result of the batch has it.
    Terminate,
    /// Make another request, even if the run would end here.
    Continue,
    /// Make a failed request again.
    Retry,
    Abort,
    /// Give this `/compact` the outcome of the one that is already open.
    JoinCompact,
    /// Let Pi and the other extensions compact as if we were not there.
    LeaveToPi,
    /// Start Pi's own compaction, so that other extensions and clients hear of it, and send `CompactionEnded`.
    AskPiToCompact {
        reason: CompactionReason,
    },
}

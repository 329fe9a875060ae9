//! What the machine decides. The engine adds the texts, and the adapter carries it out.

use super::alert::UserAlert;
use super::event::CompactionReason;
use crate::budget::Blocked;
use crate::ids::WindowId;
use crate::opening::RolloverPlan;
use crate::stored::CheckpointRequest;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Put a control message before the next request.
    Say(Control),
    /// Replace the last batch's largest results with excerpts, until this many tokens are freed.
    ShortenBatch(usize),
    /// The same for all the window's results, newest first.
    ShortenWindow(usize),
    /// Leave the last response and its results out of requests.
    OmitLastTurn,
    /// Record that the person's checkpoint request was cancelled.
    MarkCancelled,
    /// Record that a run was aborted only to be resumed, so that its request is still in progress.
    MarkHandover,
    /// Record that the next message starts a run, and so is no steer, although the last run never gave its answer.
    MarkNewRun,

    BlockCall(Blocked),
    /// Give this call's result Pi's `terminate`. The run ends if every result of the batch has it.
    Terminate,
    /// Make another request, even if the run would end here.
    Continue,
    /// Make a failed request again, in the new window.
    Retry,
    Abort,
    /// Start a run that takes up the interrupted work.
    Resume,

    /// Start a run with the person's checkpoint request, and send `CheckpointRunEnded`.
    RunCheckpoint(ManualRequest),
    /// Queue that request into the run that is under way.
    SteerCheckpoint(ManualRequest),
    /// Give this `/compact` the outcome of the one that is already open.
    JoinCompact,

    /// Let Pi and the other extensions compact as if we were not there.
    LeaveToPi,
    /// Start Pi's own compaction, so that other extensions and clients hear of it, and send `CompactionEnded`.
    AskPiToCompact(CompactionReason),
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

/// The person's request for a checkpoint.
#[derive(Clone, Debug, PartialEq)]
pub struct ManualRequest {
    pub then_wait: bool,
    pub instructions: Option<String>,
    pub output_room: usize,
}

/// A message for the model.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Reminder {
        tokens_left: usize,
    },
    CostReminder {
        used: usize,
    },
    /// `output_room` is what the response may take.
    Checkpoint {
        request: CheckpointRequest,
        output_room: usize,
    },
    SaveWasCut {
        output_room: usize,
    },
    FenceLifted,
    /// `new_context` was accepted, but a write in its batch failed.
    RolloverVetoed,
}

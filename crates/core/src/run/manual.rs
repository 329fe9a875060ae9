//! `/compact` and `/rollover`, which both mean: save a checkpoint, then roll over.
//!
//! `/compact` aborts any run, and keeps Pi's compaction open while a run of its own gets the checkpoint. That same
//! compaction then stores the rollover, and the work that was interrupted resumes. `/rollover` has such a run only if
//! Pi is idle. Otherwise its request is queued into the run under way, and the fence sees to the rest.
//!
//! Esc aborts the checkpoint run. The compaction is then cancelled, the window stays, the fence comes down, the request
//! leaves all later requests, and no work resumes. A run that ends with no save, and no Esc, keeps the window and leaves
//! the fence up, so that the next turn tries again.

use super::rollover::{Afterwards, Origin};
use super::{Action, ManualRequest, Notice, Phase, RolloverPlan, Transition, TurnReport};
use crate::budget::{CHECKPOINT_REQUEST_TOKENS, FENCED_TURNS, Step, Turn};
use crate::opening::Next;
use crate::stored::Cause;
use crate::{text, tokens};

pub const MAX_INSTRUCTION_CHARS: usize = 4000;
/// The turns that a checkpoint run may have: the fence's, and one to hear that they are over.
const MAX_CHECKPOINT_TURNS: u8 = FENCED_TURNS + 1;

/// A run that answers the person's checkpoint request.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckpointRun {
    /// [`Origin::Compact`] or [`Origin::Idle`].
    origin: Origin,
    /// What follows the rollover.
    next: Next,
    user_messages_before: usize,
    turns: u8,
    /// How the window ends, once that is settled.
    pub outcome: Option<RolloverPlan>,
    /// The error of the last request, if that failed.
    error: Option<String>,
    stop: Option<Stop>,
}

/// Who aborted a checkpoint run.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stop {
    Person,
    Ourselves,
}

impl Transition<'_> {
    pub(super) fn rollover_command(&mut self, instructions: Option<String>, working: bool, now: bool) {
        self.confirm_unless_run_is_ending();
        let Ok(instructions) = self.check_instructions(instructions) else { return };
        if !matches!(self.machine.phase, Phase::Idle | Phase::Running) {
            return self.count_as_repeat(now || instructions.is_some());
        }
        if !working {
            self.enter(Phase::Idle);
            return self.start_checkpoint(Origin::Idle, Next::Wait, instructions, now);
        }
        if now {
            return self.enter(Phase::RolloverQueued { instructions });
        }
        // A checkpoint that is already being asked for serves, unless there is something new to tell the model.
        if self.now.budget.fence.is_some_and(|fence| fence.request.manual || instructions.is_none()) {
            return self.count_as_repeat(instructions.is_some());
        }
        self.enter(Phase::CheckpointQueued);
        let output_room = self.now.limits.output_room(self.now.used() + CHECKPOINT_REQUEST_TOKENS);
        self.act(Action::SteerCheckpoint(ManualRequest {
            then_wait: !self.has_unfinished_work(),
            instructions,
            output_room,
        }));
    }

    /// A `/rollover` beside one that is under way does nothing. The person is told if it asked for more than that one.
    fn count_as_repeat(&mut self, asks_for_more: bool) {
        if asks_for_more {
            self.act(Action::Tell(Notice::AlreadyRollingOver));
        }
    }

    pub(super) fn compact_called(&mut self, working: bool) {
        let interrupted_work = match &self.machine.phase {
            Phase::CompactOpen { .. } | Phase::CompactRestarting { .. } => return self.act(Action::JoinCompact),
            Phase::RollingOver(handover) if handover.origin == Origin::Compact => return self.act(Action::JoinCompact),
            Phase::Checkpointing(run) if run.origin == Origin::Compact => {
                self.enter(Phase::CompactRestarting { interrupted_work: run.next == Next::Continue });
                return self.act(Action::RestartCompact);
            }
            Phase::Checkpointing(run) => self.next_after(run) == Next::Continue,
            _ => working,
        };
        self.abandon_rollover();
        self.enter(Phase::CompactOpen { interrupted_work });
    }

    /// Pi has aborted any run, and has found enough to compact.
    pub(super) fn compact_hook(&mut self, instructions: Option<String>) {
        let Ok(instructions) = self.check_instructions(instructions) else { return };
        match self.machine.phase {
            Phase::CompactOpen { interrupted_work } if interrupted_work && self.has_unfinished_work() => {
                self.act(Action::MarkHandover);
                self.start_checkpoint(Origin::Compact, Next::Continue, instructions, false);
            }
            Phase::CompactOpen { .. } => self.start_checkpoint(Origin::Compact, Next::Wait, instructions, false),
            // The call went past us, as it does where we cannot reach Pi's session, so no run can be held inside it.
            Phase::Idle | Phase::Running => {
                self.answer_hook(self.plan_without_turn(Next::Wait, instructions), Origin::Idle);
            }
            _ => {}
        }
    }

    fn check_instructions(&mut self, instructions: Option<String>) -> Result<Option<String>, ()> {
        match instructions {
            Some(text) if text::chars(&text) > MAX_INSTRUCTION_CHARS => {
                self.act(Action::Tell(Notice::InstructionsTooLong));
                Err(())
            }
            other => Ok(other.filter(|text| !text.trim().is_empty())),
        }
    }

    /// The plan of a rollover that asks the model nothing. It is also the way out of a lasting refusal.
    pub(super) fn plan_without_turn(&self, next: Next, instructions: Option<String>) -> RolloverPlan {
        RolloverPlan {
            instructions,
            images: self.images_after(self.now.last_refusal),
            ..RolloverPlan::new(Cause::Manual, next)
        }
    }

    fn has_unfinished_work(&self) -> bool {
        self.now.budget.turn != Turn::Answered || self.now.has_open_request
    }

    /// `now`: the person wants no model call.
    fn start_checkpoint(&mut self, origin: Origin, next: Next, instructions: Option<String>, now: bool) {
        if self.now.window_is_empty {
            return self.act(Action::Tell(Notice::NothingToRollOver));
        }
        let request_tokens = CHECKPOINT_REQUEST_TOKENS + instructions.as_deref().map_or(0, tokens::estimate);
        let excess = (self.now.used() + request_tokens).saturating_sub(self.now.limits.largest_request);
        // A checkpoint that an earlier attempt saved is reused, and another extension's summary takes the place of one.
        let needs_none = now || self.now.budget.has_checkpoint() || self.now.budget.neighbour_compacts;
        if needs_none || excess > self.now.counted(self.now.spare_tokens) {
            return self.finish_by_hand(self.plan_without_turn(next, instructions), origin);
        }
        if excess > 0 {
            self.act(Action::ShortenWindow(excess));
        }
        let output_room = self.now.limits.output_room(self.now.used() + request_tokens - excess);
        self.act(Action::RunCheckpoint(ManualRequest { then_wait: next == Next::Wait, instructions, output_room }));
        self.enter(Phase::Checkpointing(CheckpointRun {
            origin,
            next,
            user_messages_before: self.now.user_messages,
            turns: 0,
            outcome: None,
            error: None,
            stop: None,
        }));
    }

    /// The rollover itself waits until the run is over.
    pub(super) fn checkpoint_turn_ended(&mut self, step: Step, turn: &TurnReport) {
        let Phase::Checkpointing(mut run) = self.machine.phase.clone() else { return };
        run.turns = run.turns.saturating_add(1);
        run.error = turn.error.clone();
        let cause = match step {
            Step::Rollover(cause) => Some(cause),
            Step::Stop(_) => Some(Cause::NoRoom),
            _ => None,
        };
        if let Some(cause) = cause
            && run.outcome.is_none()
        {
            self.report_failure(cause, turn);
            run.outcome = Some(self.plan_after(cause, turn));
        }
        if cause == Some(Cause::Overflow) {
            self.act(Action::OmitLastTurn);
            // Pi sends the request again for as long as a message is queued, so the next one has to fit.
            if turn.queued {
                self.act(Action::ShortenWindow(self.now.used()));
            }
        } else if self.end_run().is_some() || turn.queued {
            self.make_room_in_checkpoint_run();
        }
        // Neither a failing request nor a call to an unknown tool can be told to end the run.
        // An abort is the last resort, because it cancels Pi's compaction too.
        let would_go_on = self.end_run().is_some() || (self.now.budget.turn == Turn::Broken && turn.queued);
        if run.turns > MAX_CHECKPOINT_TURNS && would_go_on {
            run.stop = Some(Stop::Ourselves);
            self.act(Action::Abort);
        }
        self.enter(Phase::Checkpointing(run));
    }

    /// A checkpoint run cannot roll over between its requests, so if the last batch cannot give enough room, as after a
    /// switch to a smaller model, the earlier results do.
    fn make_room_in_checkpoint_run(&mut self) {
        let excess = self.now.used().saturating_sub(self.now.limits.largest_request);
        if excess > self.now.counted(self.now.batch.spare_tokens) {
            self.act(Action::ShortenWindow(excess));
        } else {
            self.make_room_for_checkpoint();
        }
    }

    /// Withdraws the person's checkpoint request if its run was aborted before the save.
    pub(super) fn cancel_checkpoint(&mut self) {
        if let Phase::Checkpointing(run) = &mut self.machine.phase {
            if run.stop == Some(Stop::Ourselves) {
                return;
            }
            run.stop = Some(Stop::Person);
        }
        if self.now.budget.awaits_manual_save() {
            self.act(Action::MarkCancelled);
        }
    }

    pub(super) fn checkpoint_run_ended(&mut self, aborted: bool, error: Option<String>) {
        let Phase::Checkpointing(run) = self.machine.phase.clone() else { return };
        self.enter(run.origin.phase());
        if run.stop == Some(Stop::Person) || (aborted && run.stop.is_none()) {
            return;
        }
        let next = self.next_after(&run);
        let plan = match (self.now.budget.due_rollover(), run.outcome, error.or(run.error)) {
            (None, Some(plan), _) | (Some(Cause::NoCheckpoint), Some(plan), _) => RolloverPlan { next, ..plan },
            (Some(cause), ..) => RolloverPlan::new(cause, next),
            // No lasting error may trap a session.
            (_, _, Some(error)) => {
                self.act(Action::Tell(Notice::CheckpointFailed(error.clone())));
                RolloverPlan { error: Some(error), ..RolloverPlan::new(Cause::NoCheckpoint, next) }
            }
            _ => return self.act(Action::Tell(Notice::NothingSaved)),
        };
        if run.stop == Some(Stop::Ourselves) {
            self.store_past_pi(plan, run.origin);
        } else {
            self.finish_by_hand(plan, run.origin);
        }
    }

    /// A message that came into the checkpoint run is work in progress.
    fn next_after(&self, run: &CheckpointRun) -> Next {
        let has_new_request = self.now.user_messages > run.user_messages_before && self.now.has_open_request;
        if has_new_request { Next::Continue } else { run.next }
    }

    fn finish_by_hand(&mut self, plan: RolloverPlan, origin: Origin) {
        match origin {
            Origin::Compact => self.answer_hook(plan, origin),
            Origin::Idle | Origin::Run => self.roll_over(plan, origin, Afterwards::default()),
        }
    }

    pub(super) fn compact_returned(&mut self, error: Option<String>) {
        if let Phase::CompactRestarting { interrupted_work } = self.machine.phase {
            return self.enter(Phase::CompactOpen { interrupted_work });
        }
        if matches!(&self.machine.phase, Phase::RollingOver(handover) if handover.origin == Origin::Compact) {
            self.confirm(error);
        }
        if matches!(self.machine.phase, Phase::CompactOpen { .. }) {
            self.enter(Phase::Idle);
        }
    }
}

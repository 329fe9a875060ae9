//! `/compact` and `/rollover`, which both mean: save a checkpoint, then roll over.
//!
//! `/compact` aborts any run, and keeps Pi's compaction open while a run of its own gets the checkpoint. That same
//! compaction then stores the rollover, and the work that was interrupted resumes. `/rollover` has such a run only if
//! Pi is idle. Otherwise its request is queued into the run under way, and the fence sees to the rest.
//!
//! Esc aborts the checkpoint run. The compaction is then cancelled, the window stays, the fence comes down, the request
//! leaves all later requests, and no work resumes. A run that ends with no save, and no Esc, keeps the window and leaves
//! the fence up, so that the next turn tries again.

use super::phase::{AbortedBy, Afterwards, CheckpointRun, Origin, Phase, RolloverInFlight};
use super::{Action, Control, Signal, Transition, TurnReport};
use crate::alerts::UserAlert;
use crate::budget::{CHECKPOINT_REQUEST_TOKENS, FENCED_TURNS, LastResponse, Step};
use crate::opening::{Next, RolloverPlan};
use crate::stored::{self, Cause, ImageChoice};
use crate::{text, tokens};

const MAX_INSTRUCTION_CHARS: usize = 4000;
/// The turns that a checkpoint run may have: the fence's, and one to hear that they are over.
const MAX_CHECKPOINT_TURNS: u8 = FENCED_TURNS + 1;

impl Transition<'_> {
    pub(super) fn rollover_command(&mut self, instructions: Option<String>, working: bool, skip_checkpoint: bool) {
        self.finish_if_stored();
        let Ok(instructions) = self.check_instructions(instructions) else { return };
        if !matches!(self.machine.phase, Phase::Idle | Phase::Running) {
            return self.count_as_repeat(skip_checkpoint || instructions.is_some());
        }
        if !working {
            self.enter(Phase::Idle);
            return self.start_checkpoint(Origin::Idle, Next::Wait, instructions, skip_checkpoint);
        }
        if skip_checkpoint {
            return self.enter(Phase::RolloverQueued { instructions });
        }
        // A checkpoint that is already being asked for serves, unless there is something new to tell the model.
        if self.facts.budget.fence.is_some_and(|fence| fence.request.manual || instructions.is_none()) {
            return self.count_as_repeat(instructions.is_some());
        }
        self.enter(Phase::CheckpointQueued);
        let output_room = self.facts.limits.output_room(self.facts.used() + CHECKPOINT_REQUEST_TOKENS);
        self.act(Action::Send(Control::ManualCheckpoint {
            then_wait: !self.has_unfinished_work(),
            instructions,
            output_room,
        }));
    }

    /// A command beside one that is under way does nothing. The person is told if it asked for more than that one.
    fn count_as_repeat(&mut self, asks_for_more: bool) {
        if asks_for_more {
            self.tell(UserAlert::AlreadyRollingOver);
        }
    }

    pub(super) fn compact_called(&mut self, working: bool, instructions: Option<String>) {
        if self.machine.phase.is_in_compact() {
            self.count_as_repeat(instructions.is_some());
            return self.signal(Signal::JoinCompact);
        }
        let interrupted_work = match &self.machine.phase {
            Phase::Checkpointing(run) => self.next_after(run) == Next::Continue,
            _ => working,
        };
        // A rollover that is under way gives way. If it was not stored, that is no failure.
        if let Some(from) = self.stored_rollover() {
            self.act(Action::Announce { from, under_claim: false });
        }
        let earlier_instructions = match &self.machine.phase {
            Phase::RolloverQueued { instructions } => instructions.clone(),
            _ => None,
        };
        self.enter(Phase::CompactOpen { interrupted_work, earlier_instructions });
    }

    /// Pi has aborted any run, and has found enough to compact.
    pub(super) fn compact_hook(&mut self, instructions: Option<String>) {
        let Ok(instructions) = self.check_instructions(instructions) else { return };
        let instructions = match &self.machine.phase {
            Phase::CompactOpen { earlier_instructions: Some(earlier), .. } => {
                Some(instructions.map_or(earlier.clone(), |later| format!("{earlier}\n{later}")))
            }
            _ => instructions,
        };
        match self.machine.phase {
            Phase::CompactOpen { interrupted_work, .. } if interrupted_work && self.has_unfinished_work() => {
                self.mark_work_goes_on();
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
                self.tell(UserAlert::InstructionsTooLong(MAX_INSTRUCTION_CHARS));
                Err(())
            }
            other => Ok(other.filter(|text| !text.trim().is_empty())),
        }
    }

    /// The plan of a rollover that asks the model nothing. It is the way out of a lasting error, which an image may cause.
    pub(super) fn plan_without_turn(&self, next: Next, instructions: Option<String>) -> RolloverPlan {
        let images = if self.facts.last_request_got_error { ImageChoice::None } else { ImageChoice::Newest };
        RolloverPlan { instructions, images, ..RolloverPlan::new(Cause::Manual, next) }
    }

    fn has_unfinished_work(&self) -> bool {
        self.facts.exchange.last_response != LastResponse::Answer || self.facts.has_open_request
    }

    fn start_checkpoint(&mut self, origin: Origin, next: Next, instructions: Option<String>, skip_checkpoint: bool) {
        if self.facts.window_is_empty {
            return self.tell(UserAlert::NothingToRollOver);
        }
        let used = self.facts.budget.usage.used(&self.facts.limits);
        let request_tokens = CHECKPOINT_REQUEST_TOKENS + instructions.as_deref().map_or(0, tokens::estimate);
        let excess = (used + request_tokens).saturating_sub(self.facts.limits.largest_request);
        // A checkpoint that an earlier attempt saved is reused.
        let needs_none = skip_checkpoint || self.facts.budget.has_checkpoint();
        if needs_none || excess > self.facts.counted(self.facts.spare_tokens) {
            return self.finish_manual_rollover(self.plan_without_turn(next, instructions), origin);
        }
        if excess > 0 {
            self.act(Action::ShortenWindow(excess));
        }
        let output_room = self.facts.limits.output_room(used + request_tokens - excess);
        self.act(Action::RunCheckpoint(Control::ManualCheckpoint {
            then_wait: next == Next::Wait,
            instructions,
            output_room,
        }));
        self.enter(Phase::Checkpointing(CheckpointRun {
            origin,
            next,
            user_messages_before: self.facts.user_messages,
            turns: 0,
            outcome: None,
            error: None,
            aborted_by: None,
        }));
    }

    /// The rollover itself waits until the run is over.
    pub(super) fn checkpoint_turn_ended(&mut self, step: Step, turn: &TurnReport) {
        let Phase::Checkpointing(mut run) = self.machine.phase.clone() else { return };
        // Pi counts its own retries, but not those that a queued message causes.
        run.turns = run.turns.saturating_add(u8::from(turn.error.is_none() || turn.queued));
        run.error = turn.error.clone();
        let cause = match step {
            // The person asked for a checkpoint, so a mere reply keeps the window.
            _ if self.facts.exchange.last_response == LastResponse::Status && !turn.queued => None,
            Step::Rollover(cause) => Some(cause),
            Step::Stop(_) => Some(Cause::NoRoom),
            _ => None,
        };
        if let Some(cause) = cause
            && run.outcome.is_none()
        {
            self.report_lost_checkpoint(cause, turn);
            run.outcome = Some(self.plan_after(cause, turn));
        }
        if cause == Some(Cause::Overflow) {
            self.act(Action::OmitLastTurn);
            // Pi sends the request again for as long as a message is queued, so the next one has to fit.
            if turn.queued {
                self.act(Action::ShortenWindow(self.facts.used()));
            }
        } else if self.run_would_continue() || turn.queued {
            self.make_room_in_checkpoint_run();
        }
        // Neither a failing request nor a call to an unknown tool can be told to end the run.
        // An abort is the last resort, because it cancels Pi's compaction too.
        let would_go_on = self.run_would_continue() || (self.facts.request_failed() && turn.queued);
        if run.turns > MAX_CHECKPOINT_TURNS && would_go_on {
            run.aborted_by = Some(AbortedBy::Ourselves);
            self.signal(Signal::Abort);
        }
        self.enter(Phase::Checkpointing(run));
    }

    /// A checkpoint run cannot roll over between its requests, so if the last batch cannot give enough room, as after a
    /// switch to a smaller model, the earlier results do.
    fn make_room_in_checkpoint_run(&mut self) {
        let excess = self.facts.used().saturating_sub(self.facts.limits.largest_request);
        if excess > self.facts.counted(self.facts.batch.spare_tokens) {
            self.act(Action::ShortenWindow(excess));
        } else {
            self.make_room_for_checkpoint();
        }
    }

    /// Withdraws the person's checkpoint request if its run was aborted before the save.
    pub(super) fn cancel_checkpoint(&mut self) {
        if let Phase::Checkpointing(run) = &mut self.machine.phase {
            if run.aborted_by == Some(AbortedBy::Ourselves) {
                return;
            }
            run.aborted_by = Some(AbortedBy::Person);
        }
        if self.facts.budget.awaits_manual_save() {
            self.act(Action::Mark(stored::CANCEL));
        }
    }

    pub(super) fn checkpoint_run_ended(&mut self, aborted: bool, error: Option<String>) {
        let Phase::Checkpointing(run) = self.machine.phase.clone() else { return };
        self.enter(match run.origin {
            Origin::Compact => Phase::CompactOpen { interrupted_work: false, earlier_instructions: None },
            Origin::Idle | Origin::Run => Phase::Idle,
        });
        if run.aborted_by == Some(AbortedBy::Person) || (aborted && run.aborted_by.is_none()) {
            return;
        }
        let next = self.next_after(&run);
        let plan = match (self.facts.budget.due_rollover(), run.outcome, error.or(run.error)) {
            (None, Some(plan), _) | (Some(Cause::NoCheckpoint), Some(plan), _) => RolloverPlan { next, ..plan },
            (Some(cause), ..) => RolloverPlan::new(cause, next),
            (_, _, Some(error)) => return self.tell(UserAlert::CheckpointFailed(error)),
            _ => return self.tell(UserAlert::NothingSaved),
        };
        if run.aborted_by == Some(AbortedBy::Ourselves) && run.origin == Origin::Compact {
            let rollover = RolloverInFlight { outlives_cancel: true, ..self.begin_rollover(plan, run.origin) };
            self.enter(Phase::RollingOver(rollover));
        } else {
            self.finish_manual_rollover(plan, run.origin);
        }
    }

    /// A message that came into the checkpoint run is work in progress.
    fn next_after(&self, run: &CheckpointRun) -> Next {
        let has_new_request = self.facts.user_messages > run.user_messages_before && self.facts.has_open_request;
        if has_new_request { Next::Continue } else { run.next }
    }

    fn finish_manual_rollover(&mut self, plan: RolloverPlan, origin: Origin) {
        match origin {
            Origin::Compact => self.answer_hook(plan, origin),
            Origin::Idle | Origin::Run => self.roll_over(plan, origin, Afterwards::default()),
        }
    }

    pub(super) fn compact_returned(&mut self) {
        match &self.machine.phase {
            // If nothing was stored, Pi has told the person why.
            Phase::RollingOver(rollover) if rollover.origin == Origin::Compact => self.compaction_ended(true),
            Phase::CompactOpen { .. } => self.enter(Phase::Idle),
            _ => {}
        }
    }
}

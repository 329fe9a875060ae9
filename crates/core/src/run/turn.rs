//! A run from its prompt until it settles: what happens before the prompt, and at the end of each turn.

use super::phase::{Afterwards, Origin, Phase};
use super::{Action, Control, Signal, Transition, TurnReport};
use crate::alerts::UserAlert;
use crate::budget::{CHECKPOINT_REQUEST_TOKENS, Halt, Moment, Refusal, Step};
use crate::opening::{Next, RolloverPlan};
use crate::pi;
use crate::stored::{self, Cause, ImageChoice};

/// By how much Pi's estimate of the input, from which it limits the output, may exceed the provider's count.
const ESTIMATE_SLACK_TOKENS: usize = 4096;
/// The output that results are shortened for, after a save was cut.
const SECOND_TRY_OUTPUT_TOKENS: usize = 32_000;

impl Transition<'_> {
    pub(super) fn run_starting(&mut self) {
        self.finish_if_pi_is_done();
        if self.machine.phase != Phase::Idle && !self.machine.phase.is_ordinary_run() {
            return;
        }
        self.enter(Phase::Running);
        if self.facts.is_mid_work {
            self.act(Action::Mark(stored::NEW_RUN));
        }
        match self.facts.decide(Moment::Prompt) {
            Step::Rollover(cause) => {
                let waiting_tokens = self.facts.budget.last_unsent_tokens;
                let plan = RolloverPlan { waiting_tokens, ..RolloverPlan::new(cause, Next::Prompt) };
                self.roll_over(plan, Origin::Run, Afterwards::default());
            }
            step => self.say(step, self.facts.used()),
        }
    }

    pub(super) fn turn_started(&mut self, aborted: bool) {
        self.machine.calls = Default::default();
        // An aborted turn is only the run ending. A claim's owner is told once the run has settled.
        if !aborted {
            self.finish_if_pi_is_done();
        }
        if self.machine.phase == Phase::CheckpointQueued {
            self.enter(Phase::Running);
        }
    }

    /// Whether every result of this turn told Pi to end the run.
    fn batch_terminates(&self) -> bool {
        self.facts.batch.calls > 0 && self.machine.calls.terminating == self.facts.batch.calls
    }

    /// Whether the turn has results that Pi would send.
    pub(super) fn run_would_continue(&self) -> bool {
        self.facts.has_made_calls() && !self.batch_terminates()
    }

    /// What makes the run go on if it has work, even where our own results told Pi to end it.
    fn continue_if_needed(&self) -> Option<Action> {
        if self.batch_terminates() { Some(Action::Signal(Signal::Continue)) } else { None }
    }

    /// What makes the run end here.
    fn abort_if_needed(&self) -> Option<Action> {
        if self.run_would_continue() { Some(Action::Signal(Signal::Abort)) } else { None }
    }

    pub(super) fn turn_ended(&mut self, turn: &TurnReport) {
        let is_taken_over = matches!(self.machine.phase, Phase::CompactOpen { .. } | Phase::RollingOver(_));
        if turn.aborted || is_taken_over {
            return;
        }
        // Pi waits out a rate limit only if its retries are on. With them off, Pi alone would take some for an overflow
        // and try once more after compacting, so the first one gets one more try here too.
        if turn.refusal() == Some(Refusal::Rate) && self.facts.budget.broken_responses == 1 {
            self.act(Action::OmitLastTurn);
            return self.signal(Signal::Retry);
        }
        if turn.cut && self.facts.budget.fence.is_some_and(|fence| !fence.saved && !fence.has_run_out()) {
            return self.ask_again_after_cut();
        }
        if self.machine.calls.unrun_writes > 0 {
            self.tell(UserAlert::SaveWasBlocked);
        }
        let step = self.facts.decide(self.moment_after(turn));
        match (self.machine.phase.clone(), step) {
            (Phase::Checkpointing(_), _) => self.checkpoint_turn_ended(step, turn),
            (_, Step::Rollover(cause)) => self.roll_over_at_turn_end(self.plan_after(cause, turn), turn),
            (_, Step::Stop(halt)) => self.halt(halt, turn),
            (Phase::RolloverQueued { .. }, _) if self.facts.has_made_calls() => {
                self.roll_over_at_turn_end(self.plan_after(Cause::Manual, turn), turn);
            }
            _ => self.stay_in_window(step),
        }
    }

    fn moment_after(&self, turn: &TurnReport) -> Moment {
        let is_fenced = self.facts.budget.fence.is_some_and(|fence| !fence.saved);
        // A cut output is an overflow only if it was Pi that cut it, because the window left no more room.
        let had_no_room =
            turn.cut_early && pi::leaves_no_output(self.facts.limits.window, self.facts.used() + ESTIMATE_SLACK_TOKENS);
        match turn.refusal() {
            Some(Refusal::Tokens { .. } | Refusal::Bytes | Refusal::Images) => Moment::Overflow,
            _ if is_fenced && (turn.cut || self.machine.calls.unrun_writes > 0) => Moment::CheckpointFailed,
            _ if had_no_room => Moment::Overflow,
            // A checkpoint run may shorten any of the window's results, and an ordinary one only the last batch.
            _ if matches!(self.machine.phase, Phase::Checkpointing(_)) => {
                Moment::TurnEnd { queued: turn.queued, spare: self.facts.spare_tokens }
            }
            _ => Moment::TurnEnd { queued: turn.queued, spare: self.facts.batch.spare_tokens },
        }
    }

    /// Gives a save that the output limit cut one more try, with more room.
    fn ask_again_after_cut(&mut self) {
        let limits = &self.facts.limits;
        let used = self.facts.used().saturating_sub(self.facts.counted(self.facts.batch.tokens));
        let wanted = limits.output_room(0).min(SECOND_TRY_OUTPUT_TOKENS);
        let shortage = wanted.saturating_sub(limits.output_room(used + CHECKPOINT_REQUEST_TOKENS));
        let freed = shortage.min(self.facts.counted(self.facts.spare_tokens));
        self.act(Action::OmitLastTurn);
        if freed > 0 {
            self.act(Action::ShortenWindow(freed));
        }
        let output_room = self.facts.limits.output_room(used.saturating_sub(freed) + CHECKPOINT_REQUEST_TOKENS);
        self.act(Action::Say(Control::SaveWasCut { output_room }));
        self.signal(Signal::Continue);
    }

    /// The rollover that follows a turn.
    pub(super) fn plan_after(&self, cause: Cause, turn: &TurnReport) -> RolloverPlan {
        let facts = self.facts;
        let next = if facts.waits_for_user() && !(turn.queued && facts.has_replied_in_text()) {
            Next::Wait
        } else if !facts.has_replied_in_text() || turn.cut || cause == Cause::Overflow || self.prompt_has_waited() {
            Next::Continue
        } else if facts.budget.may_have_given_status(&facts.exchange) && !turn.queued {
            Next::ContinueAfterStatus
        } else {
            Next::Prompt
        };
        let images = match turn.refusal() {
            Some(Refusal::Images | Refusal::Bytes) if facts.budget.inherited.overflows > 0 => ImageChoice::None,
            Some(Refusal::Images | Refusal::Bytes) => ImageChoice::CurrentRequest,
            _ => ImageChoice::Newest,
        };
        RolloverPlan { error: turn.error.clone(), images, ..RolloverPlan::new(cause, next) }
    }

    /// Whether the last turn was the checkpoint for which a prompt is waiting.
    fn prompt_has_waited(&self) -> bool {
        let is_checkpoint_turn = self.facts.exchange.checkpoint.is_some();
        is_checkpoint_turn && self.facts.budget.fence.is_some_and(|fence| fence.request.prompt_waits)
    }

    fn roll_over_at_turn_end(&mut self, plan: RolloverPlan, turn: &TurnReport) {
        self.report_lost_checkpoint(plan.cause, turn);
        let if_stored = if plan.next == Next::Wait || self.is_for_companion(plan.next) {
            self.abort_if_needed()
        } else if self.facts.request_failed() {
            Some(Action::Signal(Signal::Retry))
        } else if self.facts.has_replied_in_text() && plan.next != Next::Prompt {
            Some(Action::Signal(Signal::Continue))
        } else {
            self.continue_if_needed()
        };
        let afterwards = Afterwards { if_stored, if_failed: self.continue_if_needed() };
        self.roll_over(plan, Origin::Run, afterwards);
    }

    pub(super) fn report_lost_checkpoint(&mut self, cause: Cause, turn: &TurnReport) {
        if cause == Cause::NoCheckpoint && turn.cut {
            self.tell(UserAlert::CheckpointWasCut);
        }
    }

    fn halt(&mut self, halt: Halt, turn: &TurnReport) {
        self.tell(UserAlert::Halted(halt, turn.error.clone()));
        // A failed request ends the run by itself, with the provider's own error in view.
        if !self.facts.has_made_calls() {
            return;
        }
        if turn.queued {
            // An aborted response would leave the queued message unanswered.
            self.actions.extend(self.abort_if_needed());
        } else {
            // The run ends with an aborted response, by which `pi -p` and a launcher tell that it failed.
            self.signal(Signal::Abort);
            self.actions.extend(self.continue_if_needed());
        }
    }

    fn stay_in_window(&mut self, step: Step) {
        if self.facts.budget.rollover_vetoed() {
            self.act(Action::Say(Control::RolloverVetoed));
        }
        let is_fenced = matches!(step, Step::Checkpoint(_)) || self.facts.budget.fence.is_some();
        let freed =
            if is_fenced { self.batch_excess().min(self.facts.counted(self.facts.batch.spare_tokens)) } else { 0 };
        self.say(step, self.facts.used().saturating_sub(freed));
        if is_fenced {
            self.make_room_for_checkpoint();
        }
        self.actions.extend(self.continue_if_needed());
    }

    /// How far a checkpoint request after the last batch could reach past the line that results are held to.
    fn batch_excess(&self) -> usize {
        let limits = self.facts.budget.armed_limits(&self.facts.limits);
        let line = limits.result_line().saturating_sub(CHECKPOINT_REQUEST_TOKENS);
        self.facts.budget.usage.uncounted_excess(line, &self.facts.limits)
    }

    /// Shortens the results of a batch that has jumped past the fence.
    pub(super) fn make_room_for_checkpoint(&mut self) {
        let excess = self.batch_excess();
        if excess > 0 && self.facts.has_made_calls() {
            self.act(Action::ShortenBatch(excess));
        }
    }

    /// `used` is the size of the request that the message goes into.
    fn say(&mut self, step: Step, used: usize) {
        let limits = self.facts.budget.armed_limits(&self.facts.limits);
        let control = match step {
            Step::Remind => {
                Control::Reminder { tokens_left: limits.fence().unwrap_or(limits.largest_request).saturating_sub(used) }
            }
            Step::RemindOfCost => Control::CostReminder { used },
            Step::Checkpoint(request) => {
                let used = if request.prompt_waits { self.facts.budget.used_without_prompt(&limits) } else { used };
                Control::Checkpoint { request, output_room: limits.output_room(used + CHECKPOINT_REQUEST_TOKENS) }
            }
            Step::LiftFence => Control::FenceLifted,
            Step::Nothing | Step::Rollover(_) | Step::Stop(_) => return,
        };
        self.act(Action::Say(control));
    }

    pub(super) fn run_settled(&mut self, aborted: bool) {
        let has_rolled = self.stored_rollover().is_some();
        self.finish_if_pi_is_done();
        if aborted && !has_rolled {
            self.cancel_checkpoint();
        }
        match self.machine.phase.clone() {
            Phase::RolloverQueued { .. } if !aborted => {
                self.roll_over(self.plan_without_turn(Next::Wait, None), Origin::Idle, Afterwards::default());
            }
            phase if phase.is_ordinary_run() => {
                // The request of a `/rollover` that was steered into this run got a reply, and no save.
                if self.facts.budget.awaits_manual_save() && !aborted && self.facts.has_replied_in_text() {
                    self.tell(UserAlert::NothingSaved);
                }
                let could_roll_over = matches!(self.facts.decide(Moment::Overflow), Step::Rollover(_));
                if self.facts.last_request_got_error && !aborted && could_roll_over {
                    self.tell(UserAlert::RequestFailed);
                }
                self.enter(Phase::Idle);
            }
            _ => {}
        }
    }
}

//! A run from its prompt until it settles: the gate before each call, and the end of each turn.

use super::rollover::{Afterwards, Origin};
use super::{Action, Control, Notice, Phase, RolloverPlan, Transition, TurnReport};
use crate::budget::{Blocked, CHECKPOINT_REQUEST_TOKENS, Halt, Moment, Step, Turn};
use crate::ids::{NotePath, Tool};
use crate::opening::Next;
use crate::pi;
use crate::stored::Cause;

/// By how much Pi's estimate of the input, from which it limits the output, may exceed the provider's count.
const ESTIMATE_SLACK_TOKENS: usize = 4096;

impl Transition<'_> {
    pub(super) fn run_starting(&mut self) {
        self.confirm_if_due();
        if !matches!(self.machine.phase, Phase::Idle | Phase::Running | Phase::CheckpointQueued) {
            return;
        }
        self.enter(Phase::Running);
        match self.now.budget.decide(Moment::Prompt, &self.now.limits) {
            Step::Rollover(cause) => {
                self.roll_over(RolloverPlan::new(cause, Next::Prompt), Origin::Run, Afterwards::default())
            }
            step => self.say(step),
        }
    }

    pub(super) fn turn_started(&mut self, aborted: bool) {
        self.machine.terminating_calls = 0;
        // An aborted turn is only the run ending. A claim's owner is told once the run has settled.
        if !aborted {
            self.confirm_if_due();
        }
        if self.machine.phase == Phase::CheckpointQueued {
            self.enter(Phase::Running);
        }
    }

    pub(super) fn tool_called(&mut self, name: &str, path: Option<&str>, nested: bool) {
        let Some((blocked, is_last_turn)) = self.gate(name, path) else { return };
        self.act(Action::BlockCall(blocked));
        if is_last_turn && self.rollover_ends_run() && !nested {
            self.terminate();
        }
    }

    /// Why a call is blocked, if it is, and whether the window rolls over after its batch.
    fn gate(&self, name: &str, path: Option<&str>) -> Option<(Blocked, bool)> {
        match &self.machine.phase {
            // `/compact` cannot finish while its run goes on, whatever the tool set, and even for a queued message.
            Phase::Checkpointing(run) if run.outcome.is_some() => return Some((Blocked::CheckpointIsOver, true)),
            Phase::Checkpointing(_) => {}
            _ if self.machine.failed_in == Some(self.now.window) => return None,
            _ => {}
        }
        let fence = self.now.budget.fence?;
        // A bad path is admitted, so that the write itself says what is wrong with it.
        let note = path.and_then(|path| NotePath::parse(path, self.now.agent).ok());
        let is_own_note = note.is_none_or(|note| note.agent == *self.now.agent);
        let blocked =
            fence.blocks(Tool::named(name).is_some_and(Tool::is_write) && is_own_note, self.now.has_full_set)?;
        Some((blocked, fence.saved || fence.has_run_out() || self.now.batch.has_write))
    }

    pub(super) fn tool_finished(&mut self, is_new_context: bool, ok: bool) {
        let budget = &self.now.budget;
        let ends_run = if ok {
            (budget.due_rollover().is_some() || self.now.batch.has_new_context) && self.rollover_ends_run()
        } else {
            is_new_context && budget.is_looping() && budget.loop_guard.refusals_left() <= 1
        };
        if ends_run {
            self.terminate();
        }
    }

    /// Whether someone other than the running loop takes over after this window's rollover.
    fn rollover_ends_run(&self) -> bool {
        matches!(self.machine.phase, Phase::Checkpointing(_)) || self.now.is_claimed || self.now.budget.waits_for_user()
    }

    fn terminate(&mut self) {
        self.machine.terminating_calls += 1;
        self.act(Action::Terminate);
    }

    /// Whether every result of this turn told Pi to end the run.
    fn batch_terminates(&self) -> bool {
        self.now.batch.calls > 0 && self.machine.terminating_calls == self.now.batch.calls
    }

    /// What makes the run go on if it has work, even where our own results told Pi to end it.
    fn keep_running(&self) -> Option<Action> {
        if self.batch_terminates() { Some(Action::Continue) } else { None }
    }

    /// What makes the run end here: nothing, unless it has results that Pi would send.
    pub(super) fn end_run(&self) -> Option<Action> {
        if self.now.budget.turn == Turn::Working && !self.batch_terminates() { Some(Action::Abort) } else { None }
    }

    pub(super) fn turn_ended(&mut self, turn: &TurnReport) {
        if turn.aborted {
            return;
        }
        let moment = if self.has_overflowed(turn) {
            Moment::Overflow
        } else {
            Moment::TurnEnd { queued: turn.queued, spare: self.now.batch.spare_tokens }
        };
        let step = self.now.budget.decide(moment, &self.now.limits);
        match (&self.machine.phase, step) {
            (Phase::CompactOpen { .. } | Phase::CompactRestarting { .. } | Phase::RollingOver(_), _) => {}
            (Phase::Checkpointing(_), _) => self.checkpoint_turn_ended(step, turn),
            (_, Step::Rollover(cause)) => self.roll_over_at_turn_end(cause, turn),
            (_, Step::Stop(halt)) => self.halt(halt, turn),
            _ => self.stay_in_window(step),
        }
    }

    /// A cut output counts only if it was Pi that cut it, because the window left no more room.
    fn has_overflowed(&self, turn: &TurnReport) -> bool {
        turn.too_large
            || (turn.cut && pi::leaves_no_output(self.now.limits.window, self.now.used() + ESTIMATE_SLACK_TOKENS))
    }

    fn roll_over_at_turn_end(&mut self, cause: Cause, turn: &TurnReport) {
        let next = if self.now.budget.turn == Turn::Answered && cause != Cause::Overflow {
            Next::Prompt
        } else if self.now.budget.waits_for_user() {
            Next::Wait
        } else {
            Next::Continue
        };
        if turn.too_large {
            self.act(Action::LearnFromRefusal);
        }
        let if_stored = if next == Next::Wait || self.is_for_companion(next) {
            self.end_run()
        } else if cause == Cause::Overflow {
            Some(Action::Retry)
        } else {
            self.keep_running()
        };
        let afterwards = Afterwards { if_stored, if_failed: self.keep_running() };
        self.roll_over(RolloverPlan::new(cause, next), Origin::Run, afterwards);
    }

    fn halt(&mut self, halt: Halt, turn: &TurnReport) {
        self.act(Action::Tell(Notice::Halted(halt)));
        match self.now.budget.turn {
            // An aborted response would leave the queued message unanswered.
            Turn::Working if turn.queued => self.actions.extend(self.end_run()),
            // The run ends with an aborted response, by which `pi -p` and a launcher tell that it failed.
            Turn::Working => {
                self.act(Action::Abort);
                self.actions.extend(self.keep_running());
            }
            // A failed request ends the run by itself, with the provider's own error in view.
            Turn::Waiting | Turn::Answered | Turn::Broken => {}
        }
    }

    fn stay_in_window(&mut self, step: Step) {
        if self.now.budget.rollover_vetoed() {
            self.act(Action::Say(Control::RolloverVetoed));
        }
        let is_fenced = matches!(step, Step::Checkpoint(_)) || self.now.budget.fence.is_some();
        self.say(step);
        if is_fenced {
            self.make_room_for_checkpoint();
        }
        self.actions.extend(self.keep_running());
    }

    /// Shortens the results of a batch that has jumped past the fence.
    pub(super) fn make_room_for_checkpoint(&mut self) {
        let excess = (self.now.used() + CHECKPOINT_REQUEST_TOKENS).saturating_sub(self.now.limits.result_line());
        if excess > 0 {
            self.act(Action::ShortenBatch(excess));
        }
    }

    fn say(&mut self, step: Step) {
        let control = match step {
            Step::Remind => {
                let limits = self.now.budget.armed_limits(&self.now.limits);
                Control::Reminder {
                    tokens_left: limits.fence().unwrap_or(limits.largest_request).saturating_sub(self.now.used()),
                }
            }
            Step::Checkpoint(request) => Control::Checkpoint(request),
            Step::LiftFence => Control::FenceLifted,
            Step::Nothing | Step::Rollover(_) | Step::Stop(_) => return,
        };
        self.act(Action::Say(control));
    }

    pub(super) fn run_settled(&mut self, aborted: bool) {
        self.confirm_if_due();
        self.cancel_checkpoint_if(aborted);
        if matches!(self.machine.phase, Phase::Running | Phase::CheckpointQueued) {
            self.enter(Phase::Idle);
        }
    }
}

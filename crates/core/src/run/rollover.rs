//! A rollover on its way to Pi, and the compactions that Pi wants of its own accord.
//!
//! A rollover goes through Pi's own compaction, so that other extensions and clients hear of it. We answer its hook
//! last, so the opening holds all that was stored while the others took their time. Where that compaction stores nothing,
//! because the session is too small or another extension cancelled it, the entry is stored without it. Either way the
//! rollover counts only once its entry is seen on the branch.

use super::phase::{Afterwards, Origin, Phase, RolloverInFlight};
use super::{Action, CompactionReason, Control, NeighboursAnswer, Signal, Transition};
use crate::alerts::UserAlert;
use crate::budget::{Moment, Step};
use crate::opening::{Next, RolloverPlan};
use crate::stored::{self, Cause};

impl Transition<'_> {
    /// Whether a companion is to resume the work after a rollover. A run that is just starting needs no resuming.
    pub(super) fn is_for_companion(&self, next: Next) -> bool {
        self.facts.is_claimed && next != Next::Prompt
    }

    /// Starts a compaction of Pi's for a rollover.
    pub(super) fn roll_over(&mut self, plan: RolloverPlan, origin: Origin, afterwards: Afterwards) {
        let reason = match plan.cause {
            Cause::Manual => CompactionReason::Manual,
            Cause::Overflow => CompactionReason::Overflow,
            Cause::Asked | Cause::Checkpoint | Cause::NoCheckpoint | Cause::NoRoom => CompactionReason::Threshold,
        };
        let rollover = RolloverInFlight { awaits_pi: true, afterwards, ..self.begin_rollover(plan, origin) };
        self.enter(Phase::RollingOver(rollover));
        self.signal(Signal::AskPiToCompact { reason });
    }

    /// Rolls over inside a compaction that Pi already has open.
    pub(super) fn answer_hook(&mut self, plan: RolloverPlan, origin: Origin) {
        let rollover = self.begin_rollover(plan, origin);
        self.act(Action::AnswerHook(rollover.plan.clone()));
        self.enter(Phase::RollingOver(rollover));
    }

    pub(super) fn begin_rollover(&mut self, mut plan: RolloverPlan, origin: Origin) -> RolloverInFlight {
        // A `/rollover --now` that was waiting is served by this rollover, whatever its cause.
        if let Phase::RolloverQueued { instructions } = &mut self.machine.phase {
            plan.instructions = instructions.take();
        }
        plan.opens_small = self.facts.budget.needs_more_room(plan.cause);
        if plan.next == Next::Continue {
            self.mark_work_goes_on();
        }
        RolloverInFlight {
            from: self.facts.window,
            origin,
            under_claim: self.is_for_companion(plan.next),
            plan,
            awaits_pi: origin == Origin::Compact,
            outlives_cancel: false,
            afterwards: Afterwards::default(),
        }
    }

    /// Records that work which was broken off is about to be resumed, so that its request stays in progress.
    pub(super) fn mark_work_goes_on(&mut self) {
        if self.facts.exchange.is_interrupted {
            self.act(Action::Mark(stored::HANDOVER));
        }
    }

    pub(super) fn auto_compaction_wanted(&mut self, reason: CompactionReason) {
        if let Some(plan) = self.plan_for_pi(reason) {
            let if_stored = if plan.cause == Cause::Overflow { Some(Action::Signal(Signal::Continue)) } else { None };
            self.roll_over(plan, Origin::Run, Afterwards { if_stored, if_failed: None });
        }
    }

    /// Another extension's summary wins, as it would without us. So does its cancelling, but for a compaction that we
    /// started ourselves.
    pub(super) fn compaction_hook(
        &mut self,
        reason: CompactionReason,
        instructions: Option<String>,
        neighbours: NeighboursAnswer,
    ) {
        match (&mut self.machine.phase, neighbours) {
            (Phase::RollingOver(rollover), NeighboursAnswer::Nothing) if rollover.awaits_pi => {
                self.actions.push(Action::AnswerHook(rollover.plan.clone()));
            }
            (Phase::RollingOver(rollover), NeighboursAnswer::Cancel) if rollover.awaits_pi => {
                rollover.outlives_cancel = true;
                self.tell(UserAlert::CancelledByNeighbour);
            }
            (_, NeighboursAnswer::Cancel | NeighboursAnswer::Summary) => self.signal(Signal::LeaveToPi),
            _ if reason == CompactionReason::Manual => self.compact_hook(instructions),
            _ => {
                if let Some(plan) = self.plan_for_pi(reason) {
                    self.answer_hook(plan, Origin::Run);
                }
            }
        }
    }

    /// The rollover that takes the place of a compaction that Pi wants. Most often there is none, because the fence
    /// lies under Pi's threshold. Before a prompt there is none either: that is decided when the run starts.
    fn plan_for_pi(&mut self, reason: CompactionReason) -> Option<RolloverPlan> {
        self.finish_if_stored();
        if !self.machine.phase.is_ordinary_run() {
            return None;
        }
        // Pi also calls it an overflow when a reply only ended past the window.
        let reply_stands = self.facts.has_replied_in_text() && !self.facts.response_is_omitted;
        let moment = if reason == CompactionReason::Overflow && !reply_stands {
            Moment::Overflow
        } else {
            Moment::TurnEnd { queued: false, spare: 0 }
        };
        match self.facts.decide(moment) {
            Step::Rollover(cause) => return Some(RolloverPlan::new(cause, Next::Continue)),
            Step::Stop(halt) => self.tell(UserAlert::Halted(halt, None)),
            _ => {}
        }
        None
    }

    /// The compaction that a rollover awaited is over. `cancelled`: by the person, another extension or ourselves.
    pub(super) fn compaction_ended(&mut self, cancelled: bool) {
        let Phase::RollingOver(rollover) = &mut self.machine.phase else { return };
        if !std::mem::take(&mut rollover.awaits_pi) {
            return;
        }
        let is_stored = self.facts.window > rollover.from;
        if !is_stored && cancelled && !rollover.outlives_cancel {
            // If the branch asks for the rollover, the next boundary makes it.
            self.machine.phase = phase_after(rollover.origin);
            return;
        }
        if !is_stored {
            self.actions.push(Action::StoreRollover(rollover.plan.clone()));
        } else if !self.facts.is_on {
            rollover.yield_to_summary();
        }
        self.actions.extend(rollover.afterwards.if_stored.clone());
        self.finish_if_stored();
    }

    pub(super) fn opening_failed(&mut self, why: String) {
        let Phase::RollingOver(rollover) = &mut self.machine.phase else { return };
        // When Pi's compaction is over it is built once more, and the run can then be steered.
        if rollover.awaits_pi {
            rollover.outlives_cancel = true;
            return;
        }
        self.actions.extend(rollover.afterwards.if_failed.take());
        self.finish_rollover(&format!("its opening could not be built: {why}"));
    }

    /// Ends a rollover whose entry is on the branch. A companion that is to resume the work hears of it only later,
    /// when the run has ended.
    pub(super) fn finish_if_stored(&mut self) {
        if let Phase::RollingOver(rollover) = &self.machine.phase
            && self.facts.window > rollover.from
            && !(rollover.under_claim && rollover.origin == Origin::Run)
        {
            self.finish_if_pi_is_done();
        }
    }

    /// Ends a rollover that Pi has had its chance to store.
    pub(super) fn finish_if_pi_is_done(&mut self) {
        if matches!(&self.machine.phase, Phase::RollingOver(rollover) if !rollover.awaits_pi) {
            self.finish_rollover("Pi did not store it; another extension may have dropped it");
        }
    }

    /// `why_not` is the reason to give if its entry is not on the branch.
    fn finish_rollover(&mut self, why_not: &str) {
        let Phase::RollingOver(rollover) = self.machine.phase.clone() else { return };
        self.enter(phase_after(rollover.origin));
        if self.facts.window <= rollover.from {
            self.machine.failed_in = Some(self.facts.window);
            return self.tell(UserAlert::RolloverFailed(why_not.into()));
        }
        self.act(Action::Announce { from: rollover.from, under_claim: rollover.under_claim });
        if rollover.under_claim {
            self.mark_work_goes_on();
        } else if rollover.plan.next == Next::Continue && rollover.origin != Origin::Run {
            self.act(Action::Send(Control::Resume));
        }
    }
}

fn phase_after(origin: Origin) -> Phase {
    if origin == Origin::Run { Phase::Running } else { Phase::Idle }
}

impl RolloverInFlight {
    /// Another extension's summary was stored in its place, so we stand aside and no companion is called on. That summary
    /// keeps the newest messages, and Pi cannot go on from a response, so a run that needs steering gets a message.
    fn yield_to_summary(&mut self) {
        let needs_steering = std::mem::take(&mut self.under_claim) || self.afterwards.if_stored.is_some();
        if self.origin == Origin::Run && needs_steering && self.plan.next != Next::Wait {
            self.afterwards.if_stored = Some(Action::Send(Control::Resume));
        }
    }
}

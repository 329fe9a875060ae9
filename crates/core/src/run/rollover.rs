//! A rollover on its way to Pi, and the compactions that Pi wants of its own accord.
//!
//! A rollover goes through Pi's own compaction, so that other extensions and clients hear of it. Where that stores
//! nothing, because the session is too small or another extension cancelled it, the entry is stored without it.
//! Either way the rollover counts only once its entry is seen on the branch.

use super::{Action, CompactionReason, Notice, Phase, RolloverPlan, Transition};
use crate::budget::{Moment, Step, Turn};
use crate::ids::WindowId;
use crate::opening::Next;
use crate::stored::Cause;

#[derive(Clone, Debug, PartialEq)]
pub struct Handover {
    pub from: WindowId,
    pub origin: Origin,
    plan: RolloverPlan,
    /// It began under a claim, so a companion resumes the work.
    under_claim: bool,
    /// We have started Pi's compaction, and it is not over yet.
    awaits_pi: bool,
    afterwards: Afterwards,
}

/// Where a rollover began, and so where the machine goes back to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Idle,
    Run,
    /// Inside a `/compact`.
    Compact,
}

/// What steers the run once the rollover has been handed to Pi, or could not be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Afterwards {
    pub if_stored: Option<Action>,
    pub if_failed: Option<Action>,
}

impl Origin {
    pub(super) fn phase(self) -> Phase {
        match self {
            Self::Idle => Phase::Idle,
            Self::Run => Phase::Running,
            Self::Compact => Phase::CompactOpen { interrupted_work: false },
        }
    }
}

impl Transition<'_> {
    /// Whether a companion is to resume the work after a rollover. A run that is just starting needs no resuming.
    pub(super) fn is_for_companion(&self, next: Next) -> bool {
        self.now.is_claimed && next != Next::Prompt
    }

    pub(super) fn has_asked_pi(&self) -> bool {
        matches!(&self.machine.phase, Phase::RollingOver(handover) if handover.awaits_pi)
    }

    pub(super) fn roll_over(&mut self, plan: RolloverPlan, origin: Origin, afterwards: Afterwards) {
        let reason = match plan.cause {
            Cause::Manual => CompactionReason::Manual,
            Cause::Overflow => CompactionReason::Overflow,
            Cause::Asked | Cause::Checkpoint | Cause::NoCheckpoint | Cause::NoRoom => CompactionReason::Threshold,
        };
        let handover = Handover { awaits_pi: true, afterwards, ..self.begin_handover(plan, origin) };
        self.enter(Phase::RollingOver(handover));
        self.act(Action::AskPiToCompact(reason));
    }

    /// Rolls over inside a compaction that Pi already has open.
    pub(super) fn answer_hook(&mut self, plan: RolloverPlan, origin: Origin) {
        let handover = self.begin_handover(plan, origin);
        self.act(Action::AnswerHook(handover.plan.clone()));
        self.enter(Phase::RollingOver(handover));
    }

    /// Rolls over where Pi's compaction has been cancelled for us.
    pub(super) fn store_past_pi(&mut self, plan: RolloverPlan, origin: Origin) {
        let handover = self.begin_handover(plan, origin);
        self.act(Action::StoreRollover(handover.plan.clone()));
        self.enter(Phase::RollingOver(handover));
    }

    fn begin_handover(&mut self, mut plan: RolloverPlan, origin: Origin) -> Handover {
        // A `/rollover --now` that was waiting is served by this rollover, whatever its cause.
        if let Phase::RolloverQueued { instructions } = &mut self.machine.phase {
            plan.instructions = instructions.take();
        }
        if plan.next == Next::Continue {
            self.act(Action::MarkHandover);
        }
        let under_claim = self.is_for_companion(plan.next);
        Handover {
            from: self.now.window,
            origin,
            plan,
            under_claim,
            awaits_pi: false,
            afterwards: Afterwards::default(),
        }
    }

    pub(super) fn auto_compaction_wanted(&mut self, reason: CompactionReason) {
        if let Some(plan) = self.plan_for_pi(reason) {
            let if_stored = if plan.cause == Cause::Overflow { Some(Action::Continue) } else { None };
            self.roll_over(plan, Origin::Run, Afterwards { if_stored, if_failed: None });
        }
    }

    pub(super) fn compaction_hook(&mut self, reason: CompactionReason) {
        if let Phase::RollingOver(handover) = &self.machine.phase
            && handover.awaits_pi
        {
            self.act(Action::AnswerHook(handover.plan.clone()));
        } else if let Some(plan) = self.plan_for_pi(reason) {
            self.answer_hook(plan, Origin::Run);
        }
    }

    /// The rollover that takes the place of a compaction that Pi wants. Most often there is none, because the fence
    /// lies under Pi's threshold. Before a prompt there is none either: that is decided when the run starts.
    fn plan_for_pi(&mut self, reason: CompactionReason) -> Option<RolloverPlan> {
        self.confirm_unless_run_is_ending();
        if !self.machine.phase.is_ordinary_run() {
            return None;
        }
        // Pi also calls it an overflow when a final answer only ended past the window.
        let answer_stands = self.now.budget.turn == Turn::Answered && !self.now.response_is_omitted;
        let moment = if reason == CompactionReason::Overflow && !answer_stands {
            Moment::Overflow
        } else {
            Moment::TurnEnd { queued: false, spare: 0 }
        };
        // No fence is kept beside an extension that writes summaries, so Pi's own threshold ends the window.
        if self.now.budget.neighbour_compacts
            && reason == CompactionReason::Threshold
            && self.now.budget.turn == Turn::Working
        {
            return Some(RolloverPlan::new(Cause::NoCheckpoint, Next::Continue));
        }
        match self.now.budget.decide(moment, &self.now.limits) {
            Step::Rollover(cause) => return Some(RolloverPlan::new(cause, Next::Continue)),
            Step::Stop(halt) => self.act(Action::Tell(Notice::Halted(halt, None))),
            _ => {}
        }
        None
    }

    /// A compaction that we started is stored without Pi. A `/compact` that is cancelled stays so.
    pub(super) fn neighbour_cancelled(&mut self) {
        if self.has_asked_pi() {
            self.act(Action::Tell(Notice::CancelledByNeighbour));
        }
    }

    pub(super) fn compaction_ended(&mut self, aborted: bool) {
        let Phase::RollingOver(handover) = &mut self.machine.phase else { return };
        if !handover.awaits_pi {
            return;
        }
        handover.awaits_pi = false;
        let is_stored = self.now.window > handover.from;
        if aborted && !is_stored {
            // The branch still asks for the rollover, so the next boundary makes it.
            self.machine.phase = handover.origin.phase();
            return;
        }
        if !is_stored {
            self.actions.push(Action::StoreRollover(handover.plan.clone()));
        }
        // Another extension's summary keeps the newest messages, and Pi cannot go on from a reply.
        if is_stored && self.now.budget.neighbour_compacts && handover.afterwards.if_stored == Some(Action::Continue) {
            self.actions.push(Action::Resume);
        }
        self.actions.extend(handover.afterwards.if_stored.clone());
        if is_stored {
            self.confirm_unless_run_is_ending();
        }
    }

    pub(super) fn opening_failed(&mut self, why: String) {
        let Phase::RollingOver(handover) = &mut self.machine.phase else { return };
        // When Pi's compaction is over it is built once more, and the run can then be steered.
        if handover.awaits_pi {
            return;
        }
        self.actions.extend(handover.afterwards.if_failed.take());
        self.confirm(Some(format!("its opening could not be built: {why}")));
    }

    /// As [`Self::confirm_if_due`], but a companion that is to resume the work is told only when the run has ended.
    pub(super) fn confirm_unless_run_is_ending(&mut self) {
        if let Phase::RollingOver(handover) = &self.machine.phase
            && !(handover.under_claim && handover.origin == Origin::Run && self.now.window > handover.from)
        {
            self.confirm_if_due();
        }
    }

    /// Confirms a handover, unless it is inside a compaction that is still open and will say when it is over.
    pub(super) fn confirm_if_due(&mut self) {
        if let Phase::RollingOver(handover) = &self.machine.phase
            && !handover.awaits_pi
            && handover.origin != Origin::Compact
        {
            self.confirm(None);
        }
    }

    /// Ends a handover that Pi has had its chance to store. `why_not` is the reason, if it is known to have failed.
    pub(super) fn confirm(&mut self, why_not: Option<String>) {
        let Phase::RollingOver(handover) = self.machine.phase.clone() else { return };
        self.enter(handover.origin.phase());
        if self.now.window <= handover.from {
            self.machine.failed_in = Some(self.now.window);
            let why = why_not.unwrap_or("Pi did not store it; another extension may have dropped it".into());
            return self.act(Action::Tell(Notice::RolloverFailed(why)));
        }
        self.act(Action::Announce { from: handover.from, under_claim: handover.under_claim });
        if handover.under_claim {
            self.act(Action::MarkHandover);
        } else if handover.plan.next == Next::Continue && handover.origin != Origin::Run {
            self.act(Action::Resume);
        }
    }

    /// Lets go of a handover because `/compact` takes over. One that was not stored is no failure.
    pub(super) fn abandon_rollover(&mut self) {
        if let Phase::RollingOver(handover) = &self.machine.phase
            && self.now.window > handover.from
        {
            self.act(Action::Announce { from: handover.from, under_claim: false });
        }
    }
}

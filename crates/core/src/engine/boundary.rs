//! The moments at which the budget acts: before a prompt, at the end of a turn, and when the run settles.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::excerpt::{Edit, saving};
use super::rollover::Compaction;
use super::{Control, Engine, NoDetails};
use crate::budget::{Budget, Cause, Halt, Moment, REQUEST_TOKENS, Step, Turn};
use crate::opening::Next;
use crate::session::{Host, Message, stored};
use crate::{json, prompts};

/// By how much Pi's estimate of the input, from which it clamps the output, may exceed the provider's count.
const CLAMP_SLACK: usize = 4096;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Prompt {
    /// The message that starts the run, which Pi has not stored yet.
    #[cfg_attr(test, ts(type = "unknown"))]
    message: Box<RawValue>,
    /// The files of Pi's skills.
    skills: Vec<String>,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PromptPlan {
    /// For the system prompt.
    guidance: Option<String>,
    /// To be stored before the prompt.
    rollover: Option<Compaction>,
    /// To follow the prompt.
    message: Option<Control>,
}

/// How Pi classes a response, and what is waiting behind it.
#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TurnEnd {
    /// The provider said that the request was too long.
    refused: bool,
    /// The output stopped short of the model's own limit.
    cut: bool,
    aborted: bool,
    queued: bool,
}

/// A message that Pi is about to store.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ending {
    #[cfg_attr(test, ts(type = "unknown"))]
    message: Box<RawValue>,
    turn: TurnEnd,
}

/// What to store at the end of a turn, in this order, and what the run does then.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Boundary {
    pub edits: Vec<Edit>,
    messages: Vec<Control>,
    rollover: Option<Compaction>,
    pub run: Run,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Run {
    /// It goes on if it has work, even if our own results told Pi to end it.
    #[default]
    Continue,
    /// It ends where our results told Pi so, and is not aborted otherwise.
    Finish,
    /// It ends, by an abort if it has calls to answer.
    End,
    /// It ends with an aborted response, by which `pi -p` and a launcher tell that it failed.
    Abort,
    /// The failed request is made again, in the new window.
    Retry,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Settled {
    pub aborted: bool,
}

impl Engine {
    /// The budget as it will be once Pi has stored `message`.
    fn budget_after(&self, message: &Message) -> Budget {
        let mut budget = self.session.budget;
        self.session.facts(message).for_each(|fact| budget.apply(fact));
        budget
    }

    pub(super) fn prompt(&mut self, host: &dyn Host, prompt: Prompt) -> Result<PromptPlan> {
        if !self.is_on() {
            return Ok(PromptPlan::default());
        }
        self.skills = prompt.skills;
        self.confirm(None);
        self.upkeep(host);
        if self.limits.is_cramped() && self.limits.enforced {
            let (fixed, window) = (self.limits.fixed / 100 * 100, self.limits.window);
            self.warn_once(format!(
                "The system prompt and tools (about {fixed} tokens) leave too little of this {window}-token window for a \
                 rollover to free anything, so there is no fence. Shorten them, or choose a larger model."
            ));
        }
        let mut plan = PromptPlan { guidance: Some(prompts::guidance(&self.kit)), ..PromptPlan::default() };
        let message: Message = json::parse(prompt.message.get())?;
        if message.custom_type == stored::COMPACT {
            return Ok(plan);
        }
        let budget = self.budget_after(&message);
        match budget.decide(Moment::Prompt, &self.limits) {
            Step::Rollover(cause) => plan.rollover = self.roll(host, cause, Next::Prompt, None),
            step => plan.message = self.control(step, &budget),
        }
        Ok(plan)
    }

    fn control(&self, step: Step, budget: &Budget) -> Option<Control> {
        match step {
            Step::Remind => {
                let limits = budget.armed(&self.limits);
                let left = limits.fence().unwrap_or(limits.room).saturating_sub(budget.used(&limits)) / 100 * 100;
                let bloat = self.session.notes.bloat_warning(self.settings.max_note_bytes);
                Some(Control::new(
                    stored::REMINDER,
                    prompts::reminder(&self.session, &self.kit, left, bloat),
                    NoDetails {},
                ))
            }
            Step::Checkpoint(request) => {
                Some(Control::new(stored::CHECKPOINT, prompts::checkpoint(&self.session, &self.kit), request))
            }
            Step::Lift => Some(Control::new(stored::LIFTED, prompts::LIFTED.into(), NoDetails {})),
            Step::Nothing | Step::Rollover(_) | Step::Stop(_) => None,
        }
    }

    /// A cut output counts only if it reached Pi's clamp, which keeps 15% of the input spare.
    fn overflowed(&self, turn: TurnEnd, budget: &Budget) -> bool {
        let used = budget.used(&self.limits);
        turn.refused || (turn.cut && used + (used * 15 / 100).max(4096) + CLAMP_SLACK > self.limits.window)
    }

    /// Whether `turn_end` has anything to do if this message is the turn's last. Listening for it on every turn
    /// would make Pi rebuild the branch each time.
    pub(super) fn foresee(&mut self, _: &dyn Host, Ending { message, turn }: Ending) -> Result<bool> {
        if !self.is_on() {
            return Ok(false);
        }
        let budget = self.budget_after(&json::parse(message.get())?);
        let step = budget.decide(Moment::TurnEnd { queued: turn.queued, spare: 0 }, &self.limits);
        let fenced = budget.fence.is_some() || self.compacting.is_some();
        Ok(step != Step::Nothing || fenced || budget.is_kept() || turn.refused || turn.cut)
    }

    pub(super) fn turn_end(&mut self, host: &dyn Host, turn: TurnEnd) -> Result<Boundary> {
        let mut boundary = Boundary::default();
        if !self.is_on() || turn.aborted {
            return Ok(boundary);
        }
        self.upkeep(host);
        let (budget, batch) = (self.session.budget, self.session.window.unseen_from..);
        let spare = self.results(batch.clone()).into_iter().map(saving).sum();
        let moment = if self.overflowed(turn, &budget) {
            Moment::Overflow
        } else {
            Moment::TurnEnd { queued: turn.queued, spare }
        };
        let step = budget.decide(moment, &self.limits);
        if self.compacting.is_some() {
            return self.checkpoint_turn_end(host, step, turn.queued);
        }
        match step {
            Step::Rollover(cause) => {
                let waits = self.waits_for_user();
                let queued = budget.turn == Turn::Answered && cause != Cause::Overflow;
                let next = if queued {
                    Next::Prompt
                } else if waits {
                    Next::Wait
                } else {
                    Next::Continue
                };
                if turn.refused {
                    self.learn_from_refusal(self.used());
                }
                boundary.rollover = self.roll(host, cause, next, None);
                match &self.rolling {
                    Some(rolling) if rolling.claimed || next == Next::Wait => boundary.run = Run::End,
                    Some(_) if cause == Cause::Overflow => boundary.run = Run::Retry,
                    _ => {}
                }
            }
            Step::Stop(halt) => {
                self.halt(halt);
                boundary.run = match budget.turn {
                    // An abort would leave the queued message unanswered.
                    Turn::Working if turn.queued => Run::End,
                    Turn::Working => Run::Abort,
                    _ if halt == Halt::Loop => Run::End,
                    // A failed request ends the run by itself, with the provider's own error in view.
                    _ => Run::Continue,
                };
            }
            _ => {
                boundary.messages.extend(budget.is_kept().then(|| Control::notice(prompts::KEPT)));
                boundary.messages.extend(self.control(step, &budget));
                if matches!(step, Step::Checkpoint(_)) || budget.fence.is_some() {
                    let mut results = self.results(batch);
                    results.sort_by_key(|item| std::cmp::Reverse(item.tokens));
                    let excess = (self.used() + REQUEST_TOKENS).saturating_sub(self.limits.result_line());
                    self.excerpt(host, &results, excess, &mut boundary.edits)?;
                }
            }
        }
        Ok(boundary)
    }

    /// The person asked for the rollover while no work was in progress.
    pub(super) fn waits_for_user(&self) -> bool {
        self.session.budget.fence.is_some_and(|fence| fence.request.manual && fence.request.wait)
    }

    pub(super) fn settled(&mut self, host: &dyn Host, Settled { aborted }: Settled) -> Result<()> {
        if !self.is_on() {
            return Ok(());
        }
        if self.confirm(None).is_some_and(|rolling| rolling.claimed) {
            self.hand_over(host)?;
        }
        if aborted && self.session.budget.fence.is_some_and(|fence| fence.request.manual && !fence.saved) {
            self.session.append(host, stored::CANCEL, NoDetails {})?;
        }
        self.upkeep(host);
        Ok(())
    }
}

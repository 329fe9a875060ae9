//! Making a rollover and seeing it through, or saying why the run cannot go on.

use anyhow::Result;
use serde::Serialize;

use super::{Engine, Json, Level, NoDetails};
use crate::budget::{Cause, Halt};
use crate::opening::{self, Brief, Next, Rollover};
use crate::session::{Host, WindowId, stored};
use crate::text;

pub struct Rolling {
    pub from: WindowId,
    /// It began under a claim, so the owner hears of it only when the run has ended.
    pub claimed: bool,
    /// Work is in progress that the rollover interrupts.
    pub resumes: bool,
}

/// One compaction entry that retains nothing.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    summary: String,
    details: Json,
    tokens_before: usize,
    receipt: Receipt,
}

/// What the TUI shows of a rollover.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pi_rollover: u32,
    window: String,
    /// Why the previous window ended, what was carried, and the notes among it.
    reason: &'static str,
    carried: String,
    notes: Vec<String>,
    before: usize,
    after: usize,
}

pub fn reason(cause: Cause) -> &'static str {
    match cause {
        Cause::Asked => "the model asked",
        Cause::Checkpoint => "checkpoint at the fence",
        Cause::Manual => "you asked",
        Cause::NoCheckpoint => "the model gave no checkpoint",
        Cause::NoRoom => "no room for a checkpoint",
        Cause::Overflow => "the request was too long",
    }
}

impl Engine {
    /// `instructions` are those of a `/compact` that had no turn.
    /// `None` if the opening cannot be built: the window then stays, and the person is told.
    pub(super) fn roll(
        &mut self,
        host: &dyn Host,
        cause: Cause,
        next: Next,
        instructions: Option<&str>,
    ) -> Option<Compaction> {
        self.publish();
        match self.build_rollover(host, cause, next, instructions) {
            Ok(compaction) => {
                let claimed = self.continuation.owner().is_some() && next != Next::Prompt;
                self.rolling =
                    Some(Rolling { from: self.session.branch.window(), claimed, resumes: next == Next::Continue });
                Some(compaction)
            }
            Err(error) => {
                self.fail(format!("its opening could not be built: {error:#}"));
                None
            }
        }
    }

    fn fail(&mut self, why: String) {
        let window = self.session.branch.window();
        if self.failed_in.replace(window) != Some(window) {
            self.tell(Level::Error, format!("The rollover failed and window {window} stays, because {why}."));
        }
        self.continuation.error = Some(why);
    }

    pub(super) fn brief<'a>(
        &'a self,
        skills: &'a [String],
        loose_ends: &'a str,
        next: Next,
        boundary: usize,
    ) -> Brief<'a> {
        Brief {
            agent: self.team.me(),
            kit: &self.kit,
            model: &self.model.key,
            usable: self.limits.usable(),
            next,
            boundary,
            skills,
            loose_ends,
            listing_error: None,
        }
    }

    fn build_rollover(
        &mut self,
        host: &dyn Host,
        cause: Cause,
        next: Next,
        instructions: Option<&str>,
    ) -> Result<Compaction> {
        if next == Next::Continue {
            self.hand_over(host)?;
        }
        let listing_error = self.gather_notes(host).err().map(|error| format!("{error:#}"));
        self.session.measure_said(host)?;
        let refused = self.model.just_refused.take();
        let (session, before) = (&self.session, self.used());
        let skills = opening::skills_read(session, &self.skills);
        let fence = session.budget.fence;
        let checkpointed = fence.is_some_and(|fence| fence.saved);
        let unheeded =
            session.window.instructions.as_deref().filter(|_| fence.is_some_and(|f| f.request.manual && !f.saved));
        let loose_ends =
            opening::loose_ends(session, host, !checkpointed && cause != Cause::Asked, instructions.or(unheeded))?;
        let brief = Brief {
            usable: self.limits_within(refused).usable(),
            listing_error: listing_error.as_deref(),
            ..self.brief(&skills, &loose_ends, next, session.branch.len())
        };
        let (summary, layout) = opening::build(session, host, &brief)?;
        let after = self.limits.fixed + layout.tokens;
        let mut carry = session.budget.carry_over(cause);
        carry.observe(after);
        let notes: Vec<_> = layout.parts.notes.iter().map(|(_, path)| text::one_line(path)).collect();
        let messages = layout.parts.items.len();
        let receipt = Receipt {
            pi_rollover: stored::VERSION,
            window: WindowId(session.branch.window().0 + 1).to_string(),
            reason: reason(cause),
            carried: format!("{} and {}", text::count(messages, "message"), text::count(notes.len(), "note")),
            notes,
            before,
            after,
        };
        let saved = !receipt.notes.is_empty() && !carry.unsaved;
        let details =
            Rollover { cause, saved, before, after, layout, carry, edited: opening::files_edited(session), skills };
        Ok(Compaction { summary, details: Json(stored::write(details)), tokens_before: before, receipt })
    }

    /// Pi has had its chance to store the rollover. `why_not` is the reason, if it says that it failed.
    pub(super) fn confirm(&mut self, why_not: Option<String>) -> Option<Rolling> {
        let rolling = self.rolling.take()?;
        if self.session.branch.window() > rolling.from {
            // To an owner, the previous window's id means "resume", which a run that is just starting does not need.
            let misleads = self.continuation.owner().is_some() && !rolling.claimed;
            self.continuation.previous = (!misleads).then_some(rolling.from);
            self.publish();
            return Some(rolling);
        }
        self.fail(why_not.unwrap_or("Pi did not store it; another extension may have dropped it".into()));
        self.publish();
        None
    }

    /// The run was ended only to be resumed, after a rollover or by a claim's owner, which interrupts no request.
    pub(super) fn hand_over(&mut self, host: &dyn Host) -> Result<()> {
        if self.session.branch.broken { self.session.append(host, stored::HANDOVER, NoDetails {}) } else { Ok(()) }
    }

    /// Tells the person why the run cannot go on. Pi may ask about one failure twice.
    pub(super) fn halt(&mut self, halt: Halt) {
        let (model, window, fixed) = (&self.model.key, self.limits.window, self.limits.fixed);
        let why = match halt {
            Halt::Loop => "the model kept opening new windows without making progress. Send a message to go on".into(),
            Halt::Cramped => format!(
                "the system prompt and tools (about {fixed} tokens) leave no room in the {window}-token window of \
                 {model}. Shorten them, or choose a larger model"
            ),
            Halt::PromptTooLarge => format!(
                "your last message can never fit the {window}-token window of {model}. Put it in a file and name the \
                 file, or choose a larger model"
            ),
            Halt::NeverFits => format!(
                "the request is too long for {model} even in a fresh window. Check the model's contextWindow, or choose \
                 a larger model"
            ),
        };
        let said = self.session.branch.said.last().map(|said| said.position);
        if self.told.insert(format!("{halt:?} {} {said:?}", self.session.generation)) {
            self.tell(Level::Error, format!("Stopped: {why}."));
        }
    }
}

//! Makes a rollover's entry, and announces one that has been stored.

use anyhow::Result;
use serde::Serialize;

use super::Engine;
use crate::ids::WindowId;
use crate::json::Json;
use crate::opening::{self, Next, OpeningInputs};
use crate::pi::Host;
use crate::run::RolloverPlan;
use crate::stored::{self, Cause, RolloverDetails};
use crate::views;

/// One compaction entry that retains nothing.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CompactionEntry {
    summary: String,
    details: Json,
    tokens_before: usize,
}

impl Engine {
    pub(super) fn opening_inputs<'a>(
        &'a self,
        skills: &'a [String],
        loose_ends: &'a str,
        next: Next,
        boundary: usize,
    ) -> OpeningInputs<'a> {
        OpeningInputs {
            agent: self.team.me(),
            tools: &self.tools,
            model: &self.model.key,
            usable: self.limits.usable(),
            next,
            boundary,
            skills,
            loose_ends,
            listing_error: None,
        }
    }

    pub(super) fn build_rollover(&mut self, host: &dyn Host, plan: &RolloverPlan) -> Result<CompactionEntry> {
        let listing_error = self.gather_notes(host).err().map(|error| format!("{error:#}"));
        self.session.measure_inputs(host)?;
        let refused = self.model.just_refused.take();
        let session = &self.session;
        let skills = opening::skills_read(session, &self.skill_files);
        let is_unheeded = session.budget.manual_fence().is_some_and(|fence| !fence.saved);
        let instructions =
            plan.instructions.as_deref().or(session.window.instructions.as_deref().filter(|_| is_unheeded));
        let unannounced = !session.budget.has_checkpoint() && plan.cause != Cause::Asked;
        let loose_ends = opening::loose_ends(session, host, unannounced, instructions)?;
        let inputs = OpeningInputs {
            usable: self.limits_within(refused).usable(),
            listing_error: listing_error.as_deref(),
            ..self.opening_inputs(&skills, &loose_ends, plan.next, session.branch.len())
        };
        let (summary, layout) = opening::build(session, host, &inputs)?;
        let tokens_after = self.limits.fixed + layout.tokens;
        let inherited = session.budget.state_for_next_window(plan.cause, tokens_after);
        let details = RolloverDetails {
            cause: plan.cause,
            notes_are_current: !layout.parts.notes.is_empty() && !inherited.has_unsaved_work,
            tokens_before: self.used(),
            tokens_after,
            layout,
            inherited,
            files_edited: opening::files_edited(session),
            skills_read: skills,
        };
        Ok(CompactionEntry { summary, details: Json(stored::write(details)), tokens_before: self.used() })
    }

    /// Tells companions, and gives the TUI its row.
    pub(super) fn announce_rollover(&mut self, host: &dyn Host, from: WindowId, under_claim: bool) -> Result<()> {
        // To a claim's owner the previous window's id means "resume", so it goes out only where that is meant.
        if under_claim || self.continuation.owner().is_none() {
            self.continuation.previous = Some(from);
        }
        if self.info.has_tui
            && let Some(receipt) = views::receipt(&self.session, host)?
        {
            self.session.append(host, stored::RECEIPT, receipt)?;
        }
        Ok(())
    }
}

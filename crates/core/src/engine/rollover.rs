//! Makes a rollover's entry, and announces one that has been stored.

use anyhow::Result;
use serde::Serialize;

use super::Engine;
use crate::alerts::Level;
use crate::budget::WindowLesson;
use crate::ids::WindowId;
use crate::json::Json;
use crate::opening::{self, RolloverPlan};
use crate::pi::Host;
use crate::{stored, text, views};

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
    pub(super) fn build_rollover(&mut self, host: &dyn Host, plan: &RolloverPlan) -> Result<CompactionEntry> {
        let listing_error = self.gather_notes(host).err().map(|error| format!("{error:#}"));
        let WindowLesson { real_window, just_refused, .. } = self.model.lesson;
        let smaller = real_window.into_iter().chain(just_refused).min();
        let limits = self.model.limits(smaller, self.limits.fixed, &self.settings);
        let mut context = self.view_context(host);
        let (session, mut opening_context) = context.for_opening();
        opening_context.limits = limits;
        let rollover = opening::for_rollover(session, host, &opening_context, plan, listing_error.as_deref())?;
        // Pi draws the summary without a filter.
        let summary = text::printable(&rollover.opening.text());
        Ok(CompactionEntry {
            summary,
            tokens_before: rollover.details.tokens_before,
            details: Json(stored::write(rollover)),
        })
    }

    /// Tells companions and the person.
    pub(super) fn announce_rollover(&mut self, host: &dyn Host, from: WindowId, under_claim: bool) -> Result<()> {
        // To a claim's owner the previous window's id means "resume", so it goes out only where that is meant.
        if under_claim || self.continuation.owner().is_none() {
            self.continuation.previous = Some(from);
        }
        self.model.lesson.window_opened();
        self.update_limits();
        let Some(rollover) = views::last_rollover(&self.session, host)? else { return Ok(()) };
        if self.info.has_tui {
            let receipt = views::receipt(&self.session, &rollover);
            self.session.append(host, stored::RECEIPT, receipt)?;
        } else if let Some(warning) = views::unasked_loss(&self.session, from, &rollover) {
            self.alerts.tell(Level::Warning, &warning);
        }
        Ok(())
    }
}

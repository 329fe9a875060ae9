//! What others have changed since the last step, and must be on the branch before any decision.

use anyhow::Result;

use super::Engine;
use crate::notes::import;
use crate::opening::{self, Next};
use crate::pi::Host;
use crate::session::Opening;
use crate::stored::{self, NoDetails, Refit, millis};

impl Engine {
    /// Takes over the notes that a root session had under pi-token-budget.
    fn import(&mut self, host: &dyn Host) -> Result<()> {
        let directory = import::directory(&self.info.directory, &self.info.id);
        if self.session.has_imported || self.info.file.is_none() || self.team.member.is_child() || !directory.is_dir() {
            return Ok(());
        }
        let (writes, warnings) = import::read(&directory, self.settings.max_note_bytes);
        for warning in warnings {
            self.notices.warn_once(warning);
        }
        for write in writes {
            if !self.session.notes.files.contains_key(&write.path) {
                self.session.append(host, stored::NOTE, write)?;
            }
        }
        self.session.append(host, stored::IMPORTED, NoDetails {})
    }

    /// Brings in the notes that others wrote: pi-token-budget's files, and the task's queue.
    pub(super) fn gather_notes(&mut self, host: &dyn Host) -> Result<()> {
        self.import(host)?;
        self.team.land(&mut self.session, host)
    }

    /// Brings the branch up to date. A failure is told once, and the run goes on.
    pub(super) fn apply_external_changes(&mut self, host: &dyn Host) {
        for outcome in [self.gather_notes(host), self.refit(host)] {
            if let Err(error) = outcome {
                self.notices.warn_once(format!("{error:#}"));
            }
        }
    }

    /// Fits the opening again for a model that it is too large for, or for the agent that was forked with it.
    fn refit(&mut self, host: &dyn Host) -> Result<()> {
        let Some(Opening { layout, .. }) = &self.session.window.opening else { return Ok(()) };
        let too_large = layout.model != self.model.key && layout.tokens > opening::bound(self.limits.usable());
        if !too_large && layout.agent == *self.team.me() {
            return Ok(());
        }
        let loose_ends = if layout.agent == *self.team.me() { layout.loose_ends.clone() } else { String::new() };
        self.session.measure_inputs(host)?;
        let skills = opening::skills_read(&self.session, &self.skill_files);
        let boundary = self.session.branch.boundaries.last().copied().unwrap_or_default();
        let (text, layout) =
            opening::build(&self.session, host, &self.opening_inputs(&skills, &loose_ends, Next::Prompt, boundary))?;
        self.session.append(host, stored::REFIT, Refit { text, layout, at: millis(std::time::SystemTime::now()) })
    }
}

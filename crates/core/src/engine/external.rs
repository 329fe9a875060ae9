//! What others have changed since the last step, and must be on the branch before any decision.

use anyhow::Result;

use super::Engine;
use crate::notes::import;
use crate::opening;
use crate::pi::Host;
use crate::stored::{self, NoDetails, Refit, StatedSize};

impl Engine {
    /// Takes over the notes that a root session had under pi-token-budget.
    fn import(&mut self, host: &dyn Host) -> Result<()> {
        let directory = import::directory(&self.info.directory, &self.info.id);
        if self.session.has_imported || self.info.file.is_none() || self.team.member.is_child() || !directory.is_dir() {
            return Ok(());
        }
        let (writes, warnings) = import::read(&directory, self.settings.max_note_bytes);
        self.alerts.warn_once(warnings);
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
            self.alerts.warn_of_error(outcome);
        }
    }

    /// Stores a new opening for the current window, if it needs one.
    fn refit(&mut self, host: &dyn Host) -> Result<()> {
        let mut context = self.view_context(host);
        let (session, opening_context) = context.for_opening();
        let Some(opening) = opening::refit(session, host, &opening_context)? else { return Ok(()) };
        self.session.append(host, stored::REFIT, Refit { opening })
    }

    /// Fixes the size that the window states, unless its opening does.
    pub(super) fn state_size(&mut self, host: &dyn Host) -> Result<()> {
        let window = &self.session.window;
        let opening_states_it = window.opening.as_ref().is_some_and(|opening| opening.stored.usable.is_some());
        if opening_states_it || window.stated_size.is_some() || !self.is_on() {
            return Ok(());
        }
        self.session.append(host, stored::SIZE, StatedSize { tokens: self.limits.stated_size() })
    }
}

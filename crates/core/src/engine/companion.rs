//! The engine's side of the continuation protocol.

use anyhow::Result;

use super::{Engine, Json};
use crate::continuation::{ClaimResult, Phase};

impl Engine {
    pub(super) fn claim(&mut self, payload: Json) -> Result<Option<ClaimResult>> {
        let session = self.is_started().then_some(self.info.id.as_str());
        let on = if self.is_started() { self.is_on() } else { self.settings.enabled };
        let result = self.continuation.claim(&payload.0, session, on);
        self.publish();
        Ok(result)
    }

    pub(super) fn release(&mut self, payload: Json) -> Result<()> {
        self.continuation.release(&payload.0);
        self.publish();
        Ok(())
    }

    pub(super) fn publish(&mut self) {
        let (budget, window) = (&self.session.budget, self.session.branch.window());
        let (window, phase) = match &self.rolling {
            _ if !self.is_on() => (window, Phase::Disabled),
            Some(rolling) => (rolling.from, Phase::RollingOver),
            None if budget.due().is_some() => (window, Phase::RolloverPending),
            None if budget.fence.is_some() => (window, Phase::CheckpointRequired),
            None => (window, Phase::Ready),
        };
        if self.is_started() {
            self.states.extend(self.continuation.publish(&self.info.id, window, phase));
        }
    }
}

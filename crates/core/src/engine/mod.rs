//! One session's engine. It owns the parts, and hands each of the host's calls to the part that it is for.

mod calls;
mod config;
mod effects;
mod events;
mod external;
mod request;
mod rollover;
mod start;
#[cfg(test)]
mod tests;
mod tool;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::alerts::{Alerts, UserAlert};
use crate::budget::Limits;
use crate::commands;
use crate::continuation::{ClaimResult, Continuation, CoordinationPhase, CoordinationState};
use crate::history::{Job, Pending};
use crate::ids::ActiveTools;
use crate::json::Json;
use crate::model::ModelFacts;
use crate::pi::{Host, torn};
use crate::run::Machine;
use crate::session::Session;
use crate::settings::Settings;
use crate::team::{SessionInfo, Team};
use crate::tools::BatchRoom;
use crate::views::ViewContext;

/// The value of a call that may first need history to be loaded.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Answer<T> {
    Ready {
        value: T,
    },
    /// Run the engine's job, and call again.
    AfterJob,
}

#[derive(Default)]
pub struct Engine {
    // What the host has told us.
    info: SessionInfo,
    settings: Settings,
    tools: ActiveTools,
    model: ModelFacts,
    limits: Limits,
    /// The files of Pi's skills.
    skill_files: Vec<String>,
    /// The last request showed that no other extension changes what the model is sent. Before the first, one may.
    is_unfiltered: bool,

    // The parts.
    session: Session,
    machine: Machine,
    team: Team,
    continuation: Continuation,
    batch_room: BatchRoom,

    // What waits for the host to take it.
    job: Option<Job>,
    alerts: Alerts,
    states: Vec<CoordinationState>,
}

impl Engine {
    /// The job that the last call left, for the host to run on another thread.
    pub fn take_job(&mut self) -> Option<Job> {
        self.job.take()
    }

    /// Makes the next call fold the branch again, since after a panic the fold may be half done.
    pub fn recover(&mut self) {
        self.session.reset();
    }

    /// An engine that is not on stands aside, and Pi compacts as usual.
    fn is_on(&self) -> bool {
        self.settings.enabled && self.session.is_managed_with(&self.tools)
    }

    fn is_started(&self) -> bool {
        !self.info.id.is_empty()
    }

    fn used(&self) -> usize {
        self.session.budget.used(&self.limits)
    }

    /// Catches up with Pi's branch.
    fn sync(&mut self, host: &dyn Host) -> Result<()> {
        if !self.settings.enabled {
            return Ok(());
        }
        if let Some(file) = &self.info.file {
            // A file that cannot be mended cannot be written either, which Pi reports.
            let _ = torn::mend(file);
        }
        self.session.sync(host)?;
        self.alerts.warn_of_error(self.team.share_forgotten(&mut self.session));
        commands::keep_forgotten(&mut self.session, host)?;
        self.alerts.warn_once(match std::mem::take(&mut self.session.problems).as_slice() {
            [] => None,
            [only] => Some(only.clone()),
            [first, others @ ..] => Some(format!("{first} And {} more.", others.len())),
        });
        if self.session.window.has_neighbours_summary {
            self.alert(&UserAlert::NeighbourSummarises);
        }
        let journaled = self.team.write_journal(&self.session, host);
        self.alerts.warn_of_error(journaled.context("Other agents cannot read this one's history"));
        Ok(())
    }

    fn alert(&mut self, alert: &UserAlert) {
        self.alerts.raise(alert, &self.session, &self.tools, &self.limits, &self.model.key);
    }

    fn view_context<'a>(&'a mut self, host: &'a dyn Host) -> ViewContext<'a> {
        ViewContext {
            session: &mut self.session,
            team: &mut self.team,
            session_file: self.info.file.as_deref(),
            host,
            settings: &self.settings,
            limits: &self.limits,
            tools: &self.tools,
            model: &self.model,
            skill_files: &self.skill_files,
            warnings: &self.alerts.warnings,
        }
    }

    /// Keeps the job of an answer that has to wait for one.
    fn answer<T>(&mut self, pending: Pending<T>) -> Answer<T> {
        match pending {
            Pending::Ready(value) => Answer::Ready { value },
            Pending::After(job) => {
                self.job = Some(job);
                Answer::AfterJob
            }
        }
    }

    fn claim(&mut self, payload: &Json) -> Option<ClaimResult> {
        let result = if self.is_started() {
            self.continuation.claim(&payload.0, Some(&self.info.id), self.is_on())
        } else {
            self.continuation.claim(&payload.0, None, self.settings.enabled)
        };
        self.publish();
        result
    }

    fn release(&mut self, payload: &Json) {
        self.continuation.release(&payload.0);
        self.publish();
    }

    /// Queues the continuation protocol's state, if it has changed.
    fn publish(&mut self) {
        if self.is_started() {
            let rolling_over_from = self.machine.rolling_over_from();
            let phase = CoordinationPhase::of(self.is_on(), rolling_over_from.is_some(), &self.session.budget);
            let window = rolling_over_from.unwrap_or(self.session.branch.window());
            self.states.extend(self.continuation.publish(&self.info.id, window, phase));
        }
    }
}

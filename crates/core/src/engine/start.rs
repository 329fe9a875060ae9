//! A session's start and end: its tool set, and its place in a task.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::ids::{ActiveTools, Tool, ToolSet};
use crate::pi::Host;
use crate::stored::{self, Member, Task};
use crate::team::{self, SessionInfo, TaskOptions, Team};
use crate::tools::choose_tools;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Start {
    session: SessionInfo,
    /// The sets of the entries that were loaded.
    sets: Vec<ToolSet>,
    /// A launcher started this session as a subagent of its parent session.
    child: bool,
    task: Option<TaskOptions>,
    registered_tools: Vec<String>,
    active_tools: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Started {
    /// The tools to make active, if they differ.
    active_tools: Option<Vec<String>>,
    /// Why the place that a launcher gave could not be taken.
    error: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TaskView {
    context: Task,
    agent_name: String,
}

impl Engine {
    pub(super) fn start(&mut self, host: &dyn Host, start: Start) -> Result<Started> {
        self.continuation.start(&start.session.id);
        self.machine = Default::default();
        self.team = Team::alone(&start.session);
        self.info = start.session.clone();
        let wanted = self.settings.tools.map_or(start.sets.clone(), |chosen| vec![chosen]);
        let mut active_tools = choose_tools(&wanted, &start.registered_tools, &start.active_tools);
        active_tools.retain(|name| self.settings.enabled || Tool::named(name).is_none());
        self.tools = ActiveTools::new(&active_tools);

        let mut started = Started { active_tools: None, error: None };
        if active_tools != start.active_tools {
            started.active_tools = Some(active_tools);
        }
        if self.settings.enabled
            && let Err(cause) = self.join_task(host, &start)
        {
            self.team.was_refused = true;
            let text = format!("This session cannot join its task, and goes on alone. {cause:#}");
            // A place that a host gave is that host's mistake. A child of pi-subagents may just have come too late.
            if start.task.is_some() && !start.child {
                started.error = Some(text);
            } else {
                self.alerts.warn_once([text]);
            }
        }
        self.alerts.warn_of_error(team::inherit_forgotten(&self.info, &mut self.session));
        self.sync(host)?;
        // This comes after the joining, which keeps this session's own task from counting as abandoned.
        team::remove_abandoned_tasks();
        Ok(started)
    }

    fn join_task(&mut self, host: &dyn Host, start: &Start) -> Result<()> {
        let stored = self.session.member.as_ref();
        let Some(member) = Member::find(&self.info, stored, start.task.as_ref(), start.child)? else { return Ok(()) };
        self.team = Team::join(member, &self.info)?;
        self.store_membership(host)
    }

    /// Stores the session's place, so that it finds it again after a resume or a reload.
    fn store_membership(&mut self, host: &dyn Host) -> Result<()> {
        if !self.is_membership_stored() {
            self.session.append(host, stored::MEMBER, &self.team.member)?;
        }
        self.team.write_journal(&self.session, host)
    }

    /// Whether the stored entry leads to this session's place, be it in a folder that has moved since.
    fn is_membership_stored(&self) -> bool {
        let stored = self.session.member.as_ref();
        stored.is_some_and(|stored| stored.located_from(self.info.file.as_deref()) == self.team.member)
    }

    /// This session's place in its task. `for_launcher`: the caller means to start agents that read this one.
    pub(super) fn task(&mut self, host: &dyn Host, for_launcher: bool) -> Result<Option<TaskView>> {
        if !self.settings.enabled || self.team.was_refused {
            return Ok(None);
        }
        if for_launcher {
            self.team.open_to_others()?;
        }
        if self.team.is_journaled() {
            self.store_membership(host)?;
        }
        let Member { task, agent, .. } = &self.team.member;
        Ok(Some(TaskView { context: task.clone(), agent_name: agent.to_string() }))
    }

    /// Ends the session. `is_reload`: it will start again at once.
    pub(super) fn leave(&mut self, is_reload: bool) {
        self.team.leave(is_reload);
        team::leave_forgotten(&self.info, &self.session);
        self.info = Default::default();
    }
}

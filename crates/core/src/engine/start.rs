//! A session's start and end: its tool set, and its place in a task.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::ids::{ActiveTools, Tool, ToolSet};
use crate::pi::{self, Host};
use crate::stored::{self, Member, Task};
use crate::team::{SessionInfo, TaskOptions, Team};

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

/// Whether Pi was given a list of tools. It then unregisters those that the list does not name, and activates the rest.
fn has_allowlist(start: &Start, registered: &[Tool]) -> bool {
    let is_idle = |name: &String| pi::OPTIONAL_TOOLS.contains(&name.as_str()) && !start.active_tools.contains(name);
    let some_are_unregistered = registered.len() < Tool::ALL.len() || !start.registered_tools.iter().any(is_idle);
    let active = ActiveTools::new(&start.active_tools);
    some_are_unregistered && registered.iter().all(|&tool| active.has(tool))
}

impl Engine {
    pub(super) fn start(&mut self, host: &dyn Host, start: Start) -> Result<Started> {
        self.team.leave();
        self.continuation.start(&start.session.id);
        self.archive = Default::default();
        self.machine = Default::default();
        self.team = Team::alone(&start.session);
        self.info = start.session.clone();
        let active = self.choose_tools(&start);
        self.tools = ActiveTools::new(&active);
        let mut error = None;
        if self.settings.enabled
            && let Err(cause) = self.join(host, &start)
        {
            self.team.refused = true;
            let text = format!("This session cannot join its task, and goes on alone. {cause:#}");
            if start.task.is_some() { error = Some(text) } else { self.notices.warn_once(text) }
        }
        Ok(Started { active_tools: (active != start.active_tools).then_some(active), error })
    }

    /// The tools that are to be active. Pi has activated the entries' tools, the ones that an allowlist names, or
    /// those of the resumed session.
    fn choose_tools(&self, start: &Start) -> Vec<String> {
        let mut active = start.active_tools.clone();
        if !self.settings.enabled {
            active.retain(|name| Tool::named(name).is_none());
            return active;
        }
        let registered: Vec<_> = start.registered_tools.iter().filter_map(|name| Tool::named(name)).collect();
        if has_allowlist(start, &registered) {
            return active;
        }
        let wanted_sets = self.settings.tools.map_or(start.sets.clone(), |set| vec![set]);
        let at_start = ActiveTools::new(&start.active_tools);
        // A set that is partly active is someone's choice, and stays as it is.
        for set in [ToolSet::Simple, ToolSet::Full] {
            let mut own_tools = registered.iter().filter(|tool| tool.only_in() == Some(set));
            if !wanted_sets.contains(&set) {
                if own_tools.all(|&tool| at_start.has(tool)) {
                    active.retain(|name| Tool::named(name).is_none_or(|tool| tool.only_in() != Some(set)));
                }
            } else if !own_tools.any(|&tool| at_start.has(tool)) {
                let so_far = ActiveTools::new(&active);
                let missing = registered.iter().filter(|&&tool| tool.is_in(set) && !so_far.has(tool));
                active.extend(missing.map(Tool::to_string));
            }
        }
        active
    }

    fn join(&mut self, host: &dyn Host, start: &Start) -> Result<()> {
        let stored = self.session.member.as_ref();
        let Some(member) = Member::find(&self.info, stored, start.task.as_ref(), start.child)? else { return Ok(()) };
        self.team = Team::join(member, &self.info)?;
        self.store_membership(host)
    }

    /// Lets the session find its place again after a resume or a reload.
    fn store_membership(&mut self, host: &dyn Host) -> Result<()> {
        if self.session.member.as_ref() != Some(&self.team.member) {
            self.session.append(host, stored::MEMBER, &self.team.member)?;
        }
        self.team.write_journal(&self.session, host)
    }

    /// This session's place in its task. `for_launcher`: the caller means to start agents that read this one.
    pub(super) fn task(&mut self, host: &dyn Host, for_launcher: bool) -> Result<Option<TaskView>> {
        if !self.settings.enabled || self.team.refused {
            return Ok(None);
        }
        if for_launcher {
            self.team.offer()?;
        }
        if self.team.is_journaled() {
            self.store_membership(host)?;
        }
        let Member { task, agent, .. } = &self.team.member;
        Ok(Some(TaskView { context: task.clone(), agent_name: agent.to_string() }))
    }

    /// Returns whether this agent keeps a journal, which every synced call brings up to date.
    pub(super) fn journal(&mut self, _: &dyn Host, (): ()) -> Result<bool> {
        Ok(self.team.is_journaled())
    }

    pub(super) fn leave(&mut self, (): ()) -> Result<()> {
        self.team.leave();
        self.team = Default::default();
        self.archive = Default::default();
        self.info = Default::default();
        Ok(())
    }
}

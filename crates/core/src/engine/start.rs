//! A session's start and end: its tool set, and its place in a task.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::session::{Host, stored};
use crate::settings::ToolSet;
use crate::team::{Member, SessionInfo, Task, TaskOptions, Team};
use crate::tools::{Kit, Tool};

/// Built-in tools that stay registered but inactive, unless there is an allowlist.
const PI_OPTIONAL_TOOLS: [&str; 4] = ["grep", "find", "ls", "powershell"];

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
        self.team.leave();
        self.continuation.start(&start.session.id);
        (self.archive, self.rolling, self.failed_in, self.compacting) = Default::default();
        self.team = Team::alone(&start.session);
        self.info = start.session.clone();
        let active = self.choose_tools(&start);
        self.kit = Kit::new(&active);
        let mut error = None;
        if self.settings.enabled
            && let Err(cause) = self.join(host, &start)
        {
            self.team.refused = true;
            let text = format!("This session cannot join its task, and goes on alone. {cause:#}");
            if start.task.is_some() { error = Some(text) } else { self.warn_once(text) }
        }
        Ok(Started { active_tools: (active != start.active_tools).then_some(active), error })
    }

    /// Pi has activated the entries' tools, the ones that an allowlist names, or those of the resumed session.
    fn choose_tools(&self, start: &Start) -> Vec<String> {
        let mut active = start.active_tools.clone();
        let (registered, now) = (Kit::new(&start.registered_tools), Kit::new(&active));
        let offered: Vec<_> = Tool::ALL.into_iter().filter(|&tool| registered.has(tool)).collect();
        // An allowlist unregisters the tools that it does not name, and activates the rest.
        let has_idle =
            start.registered_tools.iter().any(|name| PI_OPTIONAL_TOOLS.contains(&&**name) && !active.contains(name));
        let allowlisted = (offered.len() < Tool::ALL.len() || !has_idle) && offered.iter().all(|&tool| now.has(tool));
        if !self.settings.enabled {
            active.retain(|name| Tool::named(name).is_none());
        } else if !allowlisted {
            let wanted = self.settings.tools.map_or(start.sets.clone(), |set| vec![set]);
            for set in [ToolSet::Simple, ToolSet::Full] {
                let mut are_active =
                    offered.iter().filter(|tool| tool.only_in() == Some(set)).map(|&tool| now.has(tool));
                if !wanted.contains(&set) {
                    if are_active.all(|is| is) {
                        active.retain(|name| Tool::named(name).is_none_or(|tool| tool.only_in() != Some(set)));
                    }
                } else if !are_active.any(|is| is) {
                    let kit = Kit::new(&active);
                    active
                        .extend(offered.iter().filter(|&&tool| tool.is_in(set) && !kit.has(tool)).map(Tool::to_string));
                }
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

    /// `for_launcher`: the caller means to start agents that read this one.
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
        (self.team, self.archive, self.info) = Default::default();
        Ok(())
    }
}

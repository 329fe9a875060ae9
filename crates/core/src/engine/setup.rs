//! Settings, the model, the tool set and the team: what an engine knows before it decides anything.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Engine, Json, Level, NoDetails};
use crate::budget::Limits;
use crate::continuation::ClaimResult;
use crate::notes::import;
use crate::session::{Host, stored};
use crate::settings::{Compaction, Env, Settings, ToolSet};
use crate::team::{Member, SessionInfo, Task, TaskOptions, Team};
use crate::tools::{Kit, Tool};
use crate::{prompts, text};

/// What an opening is sized for when the model declares no window. No fence is enforced then.
const ASSUMED_WINDOW: usize = 128_000;
/// Built-in tools that stay registered but inactive, unless there is an allowlist.
const PI_OPTIONAL_TOOLS: [&str; 4] = ["grep", "find", "ls", "powershell"];
/// A refusal of less than this is not believed to show the provider's real window.
const LEAST_REAL_WINDOW: usize = 12_000;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The keys `tokenBudget` and `compaction` of Pi's settings.
    settings: Json,
    compaction: Json,
    env: Env,
    model: Option<Model>,
    active_tools: Vec<String>,
    system_prompt: String,
    /// The active tools' declarations, as JSON.
    declarations: String,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Model {
    /// `provider/id`.
    key: String,
    context_window: Option<f64>,
    max_tokens: Option<f64>,
    images: bool,
}

/// What the current model can take.
#[derive(Default)]
pub struct Capacity {
    pub key: String,
    pub max_output: usize,
    pub images: bool,
    declared: usize,
    pi: Compaction,
    /// The size of the last request that its provider refused, and the window that two refusals point to.
    refused: Option<usize>,
    real: Option<usize>,
}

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
    /// Returns whether the engine is switched on in the settings.
    pub(super) fn configure(&mut self, config: Config) -> Result<bool> {
        let key = config.model.as_ref().map_or("", |model| &model.key);
        let warnings;
        (self.settings, warnings) = Settings::read(&config.settings.0, &config.env, key);
        warnings.into_iter().for_each(|warning| self.warn_once(warning));
        self.kit = Kit::new(&config.active_tools);
        if self.model.key != key {
            self.model = Capacity { key: key.to_owned(), ..Capacity::default() };
        }
        self.model.pi = Compaction::read(&config.compaction.0, key);
        if let Some(model) = config.model {
            let tokens = |count: Option<f64>| count.unwrap_or_default() as u32 as usize;
            (self.model.declared, self.model.max_output) = (tokens(model.context_window), tokens(model.max_tokens));
            self.model.images = model.images;
        }
        let guidance = Some(prompts::guidance(&self.kit)).filter(|guidance| !config.system_prompt.contains(guidance));
        let fixed = [config.system_prompt, config.declarations, guidance.unwrap_or_default()];
        self.limits.fixed = fixed.iter().map(|text| text::tokens(text)).sum();
        self.limits = self.limits_within(self.model.real);
        Ok(self.settings.enabled)
    }

    /// The limits if the window is no larger than `real`.
    pub(super) fn limits_within(&self, real: Option<usize>) -> Limits {
        let Capacity { declared, pi, .. } = self.model;
        let window = if declared == 0 { ASSUMED_WINDOW } else { declared };
        let pi = Compaction { enabled: pi.enabled && declared > 0, ..pi };
        let mut limits =
            Limits::new(window.min(real.unwrap_or(window)), self.limits.fixed, &self.settings.thresholds, &pi);
        limits.pi_threshold = window.saturating_sub(pi.reserve);
        limits
    }

    /// One refusal may be a fluke. From the second on, the fence lies under the size that was refused.
    pub(super) fn learn_from_refusal(&mut self, tokens: usize) {
        if tokens < LEAST_REAL_WINDOW || tokens >= self.model.declared {
            return;
        }
        if let Some(before) = self.model.refused.replace(tokens) {
            let real = self.model.real.map_or(before.max(tokens), |real| real.min(tokens));
            self.model.real = Some(real);
            self.limits = self.limits_within(Some(real));
            let model = &self.model.key;
            self.tell(
                Level::Warning,
                format!("{model} refuses requests within its declared window. Treating it as {real} tokens."),
            );
        }
    }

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

    /// Takes over the notes that a root session had under pi-token-budget.
    pub(super) fn import(&mut self, host: &dyn Host) -> Result<()> {
        let directory = import::directory(&self.info.directory, &self.info.id);
        if self.session.imported || self.info.file.is_none() || self.team.member.is_child() || !directory.is_dir() {
            return Ok(());
        }
        let (writes, warnings) = import::read(&directory, self.settings.max_note_bytes);
        warnings.into_iter().for_each(|warning| self.warn_once(warning));
        for write in writes {
            if !self.session.notes.files.contains_key(&write.path) {
                self.session.append(host, stored::NOTE, write)?;
            }
        }
        self.session.append(host, stored::IMPORTED, NoDetails {})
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

    pub(super) fn leave(&mut self, (): ()) -> Result<()> {
        self.team.leave();
        (self.team, self.archive, self.info) = Default::default();
        Ok(())
    }
}

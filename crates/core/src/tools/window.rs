//! The two tools that are about the window itself.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::ToolContext;
use super::results::Remaining;
use crate::prompts;

const AGENTS_SHOWN: usize = 100;

impl ToolContext<'_> {
    /// Accepts or refuses. The rollover itself follows from the result on the branch.
    pub(super) fn new_context(&self) -> Result<Value> {
        let budget = &self.session.budget;
        ensure!(
            self.session.is_managed_with(self.tools),
            "In this session the context is compacted by itself, and needs no new_context. Go on."
        );
        ensure!(!budget.write_failed, prompts::WRITE_FAILED);
        ensure!(!budget.is_looping(), prompts::LOOPING);
        Ok(json!({ "status": "A fresh window opens after this batch of calls." }))
    }

    pub(super) fn remaining(&mut self) -> Remaining {
        let limits = self.session.budget.armed_limits(self.limits);
        let used = self.session.budget.used(&limits);
        let tokens_to = |threshold: Option<usize>| match threshold {
            Some(tokens) if self.session.is_managed_with(self.tools) => Some(tokens.saturating_sub(used)),
            _ => None,
        };
        // The counts matter more than a registry that cannot be read, of which the person is told elsewhere.
        let mut agents = self.team.agents().unwrap_or_else(|_| vec![self.team.me().clone()]);
        let earlier_agents = agents.len().saturating_sub(AGENTS_SHOWN);
        Remaining {
            tokens_left: limits.window.saturating_sub(used),
            tokens_to_fence: tokens_to(limits.fence()),
            tokens_to_hard_trigger: tokens_to(limits.hard_trigger),
            window_id: self.session.branch.window().to_string(),
            agent_name: self.team.me().clone(),
            task: self.team.member.task.run_id.clone(),
            agents: agents.split_off(earlier_agents),
            earlier_agents: if earlier_agents > 0 { Some(earlier_agents) } else { None },
            warning: self.session.notes.bloat_warning(self.settings.max_note_bytes),
        }
    }
}

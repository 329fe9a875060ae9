//! Whose history a call means: the caller's own, a teammate's, or that of a recalled session.
//!
//! The simple set has no `agent_name`. There a recalled session's address leads the query, or the window's id.

use anyhow::{Result, bail};

use super::ToolContext;
use crate::history::Pending;
use crate::ids::{Agent, Tool};
use crate::stored::Recall;
use crate::team::PeerHistory;
use crate::text;

/// A history that is not the caller's own.
pub enum Source {
    Teammate(Agent),
    Recalled(Recall),
}

impl Source {
    pub fn agent_name(&self) -> String {
        match self {
            Self::Teammate(agent) => agent.to_string(),
            Self::Recalled(recall) => recall.address(),
        }
    }
}

/// Divides a window's id into the address of the recalled session that it names, if it names one, and the rest.
pub fn split_window_id(window_id: &str) -> (Option<&str>, &str) {
    match window_id.rsplit_once('/') {
        Some((address, window)) if address.starts_with(Recall::ADDRESS_START) => (Some(address), window),
        _ => (None, window_id),
    }
}

impl ToolContext<'_> {
    /// The history that `name` means, unless that is the caller's.
    pub(super) fn source(&self, name: Option<&str>) -> Result<Option<Source>> {
        let Some(name) = name else { return Ok(None) };
        if !name.starts_with(Recall::ADDRESS_START) {
            let agent = Agent::parse(name, self.team.me())?;
            return Ok(if agent == *self.team.me() { None } else { Some(Source::Teammate(agent)) });
        }
        if let Some(recall) = self.session.recalled(name) {
            return Ok(Some(Source::Recalled(recall.clone())));
        }
        let name = text::quoted(text::head(name, 80));
        let known: Vec<_> = self.session.recalls.iter().map(Recall::address).collect();
        if known.is_empty() {
            bail!("There is no recalled session {name}. Only the user can bring one in, with /recall.");
        }
        bail!("There is no recalled session {name}. Use one of: {}.", known.join(", "))
    }

    pub(super) fn open_source(&mut self, source: &Source) -> Result<Pending<PeerHistory<'_>>> {
        match source {
            Source::Teammate(agent) => self.team.peer(agent)?.0.history(Vec::new()),
            Source::Recalled(recall) => self.team.recalled_history(recall, self.session),
        }
    }

    /// Divides a query into the address of the recalled session that leads it, if one does, and the rest.
    pub(super) fn split_query<'a>(&self, query: &'a str) -> (Option<&'a str>, &'a str) {
        match query.split_once(' ') {
            Some((address, rest)) if self.session.recalled(address).is_some() => (Some(address), rest),
            _ => (None, query),
        }
    }

    /// What goes before the ids of the windows of `source`, so that a read with no `agent_name` finds them.
    pub(super) fn window_prefix(&self, source: Option<&Source>) -> String {
        match source {
            Some(Source::Recalled(recall)) if !self.tools.has(Tool::HistoryReadItem) => recall.address() + "/",
            _ => String::new(),
        }
    }
}

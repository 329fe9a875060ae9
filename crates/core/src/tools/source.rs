//! How a call names another history. The simple set has no `agent_name`: there a recalled session's address leads the
//! query, or the window's id.

use anyhow::Result;

use super::ToolContext;
use crate::ids::Tool;
use crate::stored::Recall;
use crate::team::HistorySource;

/// Divides a window's id into the address of the recalled session that it names, if it names one, and the rest.
pub fn split_window_id(window_id: &str) -> (Option<&str>, &str) {
    match window_id.rsplit_once('/') {
        Some((address, window)) if address.starts_with(Recall::ADDRESS_START) => (Some(address), window),
        _ => (None, window_id),
    }
}

impl ToolContext<'_> {
    pub(super) fn source(&self, agent_name: Option<&str>, window_id: Option<&str>) -> Result<HistorySource> {
        let address = window_id.and_then(|window_id| split_window_id(window_id).0);
        HistorySource::named(address.or(agent_name), self.team.me(), self.session)
    }

    /// Divides a query into the address of the recalled session that leads it, if one does, and the rest.
    pub(super) fn split_query<'a>(&self, query: &'a str) -> (Option<&'a str>, &'a str) {
        match query.split_once(' ') {
            Some((address, rest)) if self.session.recalled(address).is_some() => (Some(address), rest),
            _ => (None, query),
        }
    }

    /// What goes before the ids of the windows of `source`, so that a read with no `agent_name` finds them.
    pub(super) fn window_prefix(&self, source: &HistorySource) -> String {
        match source {
            HistorySource::Recalled(recall) if !self.tools.has(Tool::HistoryReadItem) => recall.address() + "/",
            _ => String::new(),
        }
    }
}

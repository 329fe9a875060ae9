//! The calls by which the host shapes a request, or a summariser's input. Switched off, they change nothing.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::pi::{Host, Uncounted};
use crate::prompts;
use crate::request::{self, CompactionInput, Filtering, MessageKey, OpeningSources, RequestPlan};

/// A request as Pi has made it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct UnfilteredRequest {
    messages: Vec<MessageKey>,
    /// Another extension may change it.
    has_filters: bool,
}

/// What is done to a request before the filters see it.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct BeforeFilters {
    /// The indexes of the messages whose text gives way to `stand_in`.
    forgotten: Vec<usize>,
    stand_in: &'static str,
    /// What they must be shown of the opening, if there are filters and an opening.
    opening: Option<OpeningSources>,
}

/// A request as the filters have left it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FilteredRequest {
    messages: Vec<MessageKey>,
    filtering: Filtering,
}

impl Engine {
    /// Brings the window up to date. An engine that stands aside may have inherited an opening, so it does so too.
    pub(super) fn before_request(&mut self, host: &dyn Host, request: UnfilteredRequest) -> Result<BeforeFilters> {
        self.is_unfiltered = !request.has_filters;
        if !self.settings.enabled {
            return Ok(BeforeFilters::default());
        }
        self.apply_external_changes(host);
        self.state_size(host)?;
        let opening = self.session.window.opening.as_ref().filter(|_| request.has_filters);
        Ok(BeforeFilters {
            forgotten: request::forgotten(&self.session, &request.messages)?,
            stand_in: prompts::FORGOTTEN,
            opening: opening.map(request::sources),
        })
    }

    pub(super) fn request(&self, FilteredRequest { messages, filtering }: FilteredRequest) -> Option<RequestPlan> {
        self.settings.enabled.then(|| request::plan(&self.session, self.team.me(), &self.tools, &messages, filtering))
    }

    /// The count for the last response by which Pi takes the request to have the size that we do. Its own reckoning
    /// rests on the provider's last count, true or not.
    pub(super) fn count_for_pi(&self, after_response: Uncounted) -> Option<usize> {
        self.is_on().then(|| self.used().saturating_sub(after_response.tokens()).max(1))
    }

    pub(super) fn compaction_input(&mut self, host: &dyn Host, messages: Vec<MessageKey>) -> Result<CompactionInput> {
        if self.settings.enabled {
            self.apply_external_changes(host);
        }
        request::compaction_input(&self.session, &messages)
    }
}

//! What the person sees without asking. These calls add no entry, so the host may make them while it draws.

use anyhow::Result;

use super::Engine;
use crate::pi::Host;
use crate::settings::Surroundings;
use crate::stored::Receipt;
use crate::views::{self, CacheQuestion, CacheState, Gauge, ReceiptRow, ToolRow, ToolRowRequest};

impl Engine {
    pub(super) fn tool_row(&mut self, request: ToolRowRequest) -> Result<ToolRow> {
        Ok(views::tool_row(request))
    }

    pub(super) fn pin_row(&mut self, text: String) -> Result<views::Line> {
        Ok(views::pin_row(&text))
    }

    pub(super) fn check_settings(&mut self, surroundings: Surroundings) -> Result<()> {
        for warning in self.settings.unread(&surroundings) {
            self.notices.warn_once(warning);
        }
        Ok(())
    }

    pub(super) fn invocation(&mut self, line: String) -> Result<views::Invocation> {
        Ok(views::invocation(&line))
    }

    pub(super) fn gauge(&mut self, _: &dyn Host, (): ()) -> Result<Option<Gauge>> {
        Ok(if self.is_on() { Some(views::gauge(&self.session, &self.limits)) } else { None })
    }

    pub(super) fn cache_state(&mut self, host: &dyn Host, question: CacheQuestion) -> Result<Option<CacheState>> {
        if !self.is_on() {
            return Ok(None);
        }
        views::cache_state(&mut self.view_context(host), question)
    }

    pub(super) fn receipt_row(&mut self, host: &dyn Host, receipt: Receipt) -> Result<ReceiptRow> {
        views::receipt_row(&self.session, host, receipt)
    }

    pub(super) fn last_reply(&mut self, host: &dyn Host, (): ()) -> Result<Option<String>> {
        views::last_reply(&self.session, host)
    }
}

//! Learns from each of the provider's answers what it really takes.

use anyhow::Result;
use serde::Deserialize;

use super::Engine;
use crate::budget::Refusal;
use crate::pi::{self, Host};

/// A learned window leaves a response this much, even if the request is then refused.
const LEAST_OUTPUT_TOKENS: usize = 1024;

/// A response that Pi is about to store.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ResponseReport {
    error: Option<String>,
    /// Pi takes it to mean that the request was too large.
    too_large: bool,
    /// The provider's count of the request, or 0.
    input_tokens: Option<f64>,
}

impl Engine {
    /// Returns the error in other words, where Pi would misread the provider's own.
    pub(super) fn response(&mut self, _: &dyn Host, response: ResponseReport) -> Result<Option<String>> {
        if !self.is_on() {
            return Ok(None);
        }
        let error = response.error.as_deref();
        match (Refusal::read(error, response.too_large), error) {
            // Pi waits out an error that has these words, and never takes it for an overflow.
            (Some(Refusal::Rate), Some(error)) => {
                return Ok(response.too_large.then(|| format!("Rate limit: {error}")));
            }
            (Some(refusal), _) => self.learn_from_refusal(refusal),
            (None, None) => self.learn_from_count(response.input_tokens.unwrap_or_default() as usize),
            (None, Some(_)) => {}
        }
        self.update_limits();
        Ok(None)
    }

    /// The most output to ask for under a learned window. Pi limits it by the declared one.
    pub(super) fn output_limit(&mut self, _: &dyn Host, (): ()) -> Result<Option<usize>> {
        let window = self.model.lesson.real_window.filter(|_| self.is_on());
        Ok(window.map(|window| pi::output_room(window, self.used()).max(LEAST_OUTPUT_TOKENS)))
    }

    /// Only a limit on tokens teaches a smaller window.
    fn learn_from_refusal(&mut self, refusal: Refusal) {
        let used = self.used();
        if self.session.budget.inherited.overflows > 0 && refusal != Refusal::Images {
            self.model.lesson.fresh_window_refused(used);
        }
        if let Refusal::Tokens { limit } = refusal
            && let Some(real_window) = self.model.lesson.refused_for_tokens(limit, used, self.limits.declared_window)
        {
            self.notices.warn_once(format!(
                "{} refuses requests within its declared window. Treating it as {real_window} tokens. To keep that, set \
                 its contextWindow in Pi's models.json.",
                self.model.facts.key
            ));
        }
    }

    fn learn_from_count(&mut self, count: usize) {
        let usage = self.session.budget.usage;
        self.model.lesson.accepted(usage.surely_sent(count, &self.limits));
        if self.model.cut_watch.seems_cut(count, usage.certain_estimate()) {
            self.notices.warn_once(format!(
                "The server of {} seems to cut requests in silence: its token counts have stopped growing. Unless an \
                 extension prunes them, raise the server's context size, or lower the model's contextWindow in Pi's \
                 models.json to match it.",
                self.model.facts.key
            ));
        }
    }
}

//! Takes in what the host says of the settings, the model and its responses, and keeps the limits in step.

use serde::Deserialize;

use super::Engine;
use crate::alerts::UserAlert;
use crate::ids::{ActiveTools, Tool};
use crate::json::Json;
use crate::model::{DeclaredModel, ResponseReport};
use crate::pi::CompactionSettings;
use crate::settings::{Env, Settings};
use crate::{prompts, tokens};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The keys `tokenBudget` and `compaction` of Pi's settings.
    settings: Json,
    compaction: Json,
    env: Env,
    /// The model whose limits apply. Under a virtual model, that is the one that it last routed to.
    model: Option<DeclaredModel>,
    /// `provider/id` of the model that is selected, by which settings are chosen.
    selected_model: Option<String>,
    active_tools: Vec<String>,
    system_prompt: String,
    /// The active tools' declarations, as JSON.
    declarations: String,
}

impl Engine {
    pub(super) fn configure(&mut self, config: Config) {
        let model = config.model.unwrap_or_default();
        let selected = config.selected_model.unwrap_or(model.key.clone());
        let (settings, warnings) = Settings::read(&config.settings.0, &config.env, &selected);
        self.settings = settings;
        self.alerts.warn_once(warnings);

        let tools = ActiveTools::new(&config.active_tools);
        if self.is_started() && self.is_on() && !tools.is_sufficient() {
            self.alert(&UserAlert::ToolsWereSwitchedOff);
        }
        // A cost reminder asks for `new_context`.
        self.settings.cost_reminders &= tools.has(Tool::NewContext);
        self.tools = tools;

        let has_long_cache = config.env.get("PI_CACHE_RETENTION").is_some_and(|retention| retention == "long");
        self.model.declare(model, CompactionSettings::read(&config.compaction.0, &selected), has_long_cache);
        let guidance = prompts::guidance(&self.tools);
        self.limits.fixed = tokens::estimate(&config.system_prompt) + tokens::estimate(&config.declarations);
        if !config.system_prompt.contains(&guidance) {
            self.limits.fixed += tokens::estimate(&guidance);
        }
        self.alerts.warn_once(self.settings.trigger_warning(self.limits.fixed));
        self.update_limits();
    }

    /// Returns the response's error in other words, where Pi would misread the provider's own.
    pub(super) fn response(&mut self, response: ResponseReport) -> Option<String> {
        if !self.is_on() {
            return None;
        }
        self.alerts.warn_once(self.model.learn(&response, &self.session.budget, &self.limits));
        self.update_limits();
        response.reworded_error()
    }

    pub(super) fn update_limits(&mut self) {
        self.limits = self.model.limits(self.model.lesson.real_window, self.limits.fixed, &self.settings);
    }
}

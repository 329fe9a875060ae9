//! The settings and the model, and the limits that follow from them.

use anyhow::Result;
use serde::Deserialize;

use super::Engine;
use super::notices::Level;
use crate::budget::Limits;
use crate::ids::ActiveTools;
use crate::json::Json;
use crate::pi::CompactionSettings;
use crate::settings::{Env, Settings};
use crate::{prompts, tokens};

/// What an opening is sized for when the model declares no window. No fence is enforced then.
const ASSUMED_WINDOW: usize = 128_000;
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
    images: bool,
}

/// What the current model can take.
#[derive(Default)]
pub struct CurrentModel {
    pub key: String,
    pub sees_images: bool,
    declared: usize,
    pi: CompactionSettings,
    /// The size of the last request that its provider refused, and the window that two refusals point to.
    refused: Option<usize>,
    real: Option<usize>,
    /// The size that the next opening is fitted for, since it is the best evidence of what the provider takes.
    pub just_refused: Option<usize>,
}

impl Engine {
    pub(super) fn configure(&mut self, config: Config) -> Result<()> {
        let key = config.model.as_ref().map_or("", |model| &model.key);
        let warnings;
        (self.settings, warnings) = Settings::read(&config.settings.0, &config.env, key);
        warnings.into_iter().for_each(|warning| self.notices.warn_once(warning));
        self.tools = ActiveTools::new(&config.active_tools);
        if self.model.key != key {
            self.model = CurrentModel { key: key.to_owned(), ..CurrentModel::default() };
        }
        self.model.pi = CompactionSettings::read(&config.compaction.0, key);
        if let Some(model) = config.model {
            self.model.declared = model.context_window.unwrap_or_default() as u32 as usize;
            self.model.sees_images = model.images;
        }
        let guidance = Some(prompts::guidance(&self.tools)).filter(|guidance| !config.system_prompt.contains(guidance));
        let fixed = [config.system_prompt, config.declarations, guidance.unwrap_or_default()];
        self.limits.fixed = fixed.iter().map(|text| tokens::estimate(text)).sum();
        self.limits = self.limits_within(None);
        Ok(())
    }

    /// The limits for the window that the provider is known to take, or for a `smaller` one.
    pub(super) fn limits_within(&self, smaller: Option<usize>) -> Limits {
        let CurrentModel { declared, real, pi, .. } = self.model;
        let pi = CompactionSettings { enabled: pi.enabled && declared > 0, ..pi };
        let declared = if declared == 0 { ASSUMED_WINDOW } else { declared };
        let window = [real, smaller].into_iter().flatten().fold(declared, usize::min);
        Limits::new(window, self.limits.fixed, &self.settings.thresholds, &pi)
    }

    /// One refusal may be a fluke. From the second on, the fence lies under the size that was refused.
    pub(super) fn learn_from_refusal(&mut self) {
        let tokens = self.used();
        let credible = tokens >= LEAST_REAL_WINDOW || self.session.budget.inherited.overflows > 0;
        self.model.just_refused = credible.then_some(tokens.max(LEAST_REAL_WINDOW));
        if tokens < LEAST_REAL_WINDOW || tokens >= self.model.declared {
            return;
        }
        if let Some(before) = self.model.refused.replace(tokens) {
            let real = self.model.real.map_or(before.max(tokens), |real| real.min(tokens));
            self.model.real = Some(real);
            self.limits = self.limits_within(None);
            let model = &self.model.key;
            self.notices.tell(
                Level::Warning,
                &format!("{model} refuses requests within its declared window. Treating it as {real} tokens."),
            );
        }
    }
}
